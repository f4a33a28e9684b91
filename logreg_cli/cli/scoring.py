"""The commands that apply a model to rows."""

import sys
from contextlib import nullcontext
from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import notify, progress_bar, reader_may_leave, report
from logreg_cli.errors import UsageError
from logreg_cli.runtime.output import atomic_write, check_outputs


@click.command(cls=options.Command)
@options.model_argument
@options.data_argument
@click.option("-o", "--output", type=options.FILE, metavar="FILE", help="Default: standard output.")
@click.option(
    "--explain", type=click.IntRange(0, 1000), default=0, metavar="K",
    help="Add each row's K strongest contributions to the log-odds.",
)  # fmt: skip
@options.strict_option
@options.setting_options("predict")
def predict(
    model_path: str,
    data: tuple[str, ...],
    output: str | None,
    explain: int,
    strict: bool,
    **flags: Any,
) -> None:
    """Write each row's class and probabilities as TSV.

    Columns are matched by name. With no DATA, the table is read from standard input.

    \b
    Examples:
      logreg predict horseColic.model.json horseColic
      logreg predict export.model.json new.tsv --explain 3 -o scored.tsv
    """
    job = options.make_job("predict", data, flags)
    output = None if output == "-" else output
    check_outputs([output], [*job.inputs, model_path])

    from logreg_cli.reports.predictions import PredictionWriter

    model, notes = options.load_model(model_path), list[str]()
    writer = PredictionWriter(model.scorer(), explain)
    with (
        reader_may_leave(),
        progress_bar() if output else nullcontext(),
        atomic_write(output) if output else nullcontext(sys.stdout.buffer) as file,
    ):
        for position, (header, rows) in enumerate(
            model.run_predictions(job, strict, explain, writer, notes)
        ):
            file.writelines([rows] if position else [header, rows])
    notify(notes)


@click.command(cls=options.Command)
@options.model_argument
@options.data_argument
@options.require_option
@click.option(
    "--baseline", type=options.FILE, metavar="MODEL", help="Score this model on the same rows too."
)
@click.option(
    "--max-drop", multiple=True, metavar="auc=0.01",
    help="Exit with 1 if a metric is worse than the baseline's by more than this.",
)  # fmt: skip
@options.plot_option("Draw ROC, precision-recall, calibration and confusion.")
@options.strict_option
@options.format_option
@options.setting_options("evaluate")
def evaluate(
    model_path: str,
    data: tuple[str, ...],
    require: tuple[str, ...],
    baseline: str | None,
    max_drop: tuple[str, ...],
    plot: str | None,
    strict: bool,
    style: str,
    **flags: Any,
) -> int:
    """Measure a model on labelled rows, and gate on the result.

    \b
    Examples:
      logreg evaluate horseColic.model.json horseColic --plot quality.png
      logreg evaluate new.json test.tsv --require 'auc>=0.8'
      logreg evaluate new.json test.tsv --baseline old.json --max-drop auc=0.01
    """
    if max_drop and not baseline:
        raise UsageError("--max-drop needs a model to compare with. Name it with --baseline.")
    job = options.make_job("evaluate", data, flags)
    check_outputs([plot], [*job.inputs, model_path, baseline])

    from logreg_cli.jobs.evaluate import compare
    from logreg_cli.metrics.gates import parse_gates
    from logreg_cli.reports.evaluation import evaluation_page

    gates, model = parse_gates(require, max_drop), options.load_model(model_path)
    with progress_bar():
        if baseline:
            result = compare(model, options.load_model(baseline), job, strict)
        else:
            result = model.run_evaluation(job, strict)
    result["gates"] = [gate.check(result, result.get("baseline")) for gate in gates]
    if plot:
        from logreg_cli.reports.plots import plot_evaluation

        plot_evaluation(result, plot)
    report(result, lambda: evaluation_page(model, result), style)
    return 0 if all(gate["passed"] for gate in result["gates"]) else 1

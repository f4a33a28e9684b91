"""`logreg evaluate`."""

from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import progress_bar, report
from logreg_cli.errors import UsageError
from logreg_cli.runtime.output import check_outputs


@click.command(cls=options.Command)
@options.model_argument
@options.data_argument
@options.require_option
@click.option(
    "--baseline", type=options.FILE, metavar="MODEL",
    help="Score this model on the same rows too, and test the difference in AUC.",
)  # fmt: skip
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
      logreg evaluate new.json unlabelled.tsv --require 'drift<=0.2'
      logreg evaluate new.json test.tsv --by region --gains
      logreg evaluate new.json test.tsv --baseline old.json --max-drop auc=0.01
    """
    if max_drop and not baseline:
        raise UsageError("--max-drop needs a model to compare with. Name it with --baseline.")
    job = options.make_job("evaluate", data, flags)
    check_outputs([plot], [*job.inputs, model_path, baseline])

    from logreg_cli.frozen import replace
    from logreg_cli.jobs.evaluate import run_evaluation
    from logreg_cli.jobs.monitor import has_labels, run_monitoring
    from logreg_cli.metrics.gates import (
        COMPARED,
        DRIFT,
        OF_EVALUATE,
        check_segments,
        exit_code,
        parse_gates,
    )
    from logreg_cli.readers.sources import open_files
    from logreg_cli.reports.evaluation import drift_page, evaluation_page

    gates = parse_gates(require, max_drop, OF_EVALUATE)
    if not baseline and (compared := [gate.metric for gate in gates if gate.metric in COMPARED]):
        raise UsageError(f"{compared[0]} needs a model to compare with. Name it with --baseline.")
    model = options.load_model(model_path)
    if {gate.metric for gate in gates} == {DRIFT} and not (baseline or plot):
        job = replace(job, data=open_files(job.data, job.settings))
        if not has_labels(model, job):
            with progress_bar():
                drift = run_monitoring(model, job, strict)
            drift["gates"] = [gate.check(drift) for gate in gates]
            report(drift, lambda: drift_page(drift), style)
            return exit_code(drift["gates"])
    earlier = options.load_model(baseline) if baseline else None
    with progress_bar():
        result = run_evaluation(model, job, strict, earlier, gates)
    verdicts, notes = check_segments(gates, result.get("segments", {}))
    result["gates"] = [gate.check(result, result.get("baseline")) for gate in gates] + verdicts
    result["warnings"] += notes
    if plot:
        from logreg_cli.reports.plot_evaluation import plot_evaluation

        plot_evaluation(result, plot)
    report(result, lambda: evaluation_page(model, result), style)
    return exit_code(result["gates"])

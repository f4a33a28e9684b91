"""The commands that fit models."""

from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import progress_bar, report
from logreg_cli.errors import UsageError
from logreg_cli.runtime.output import check_outputs


@click.command(cls=options.Command)
@options.data_argument
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    metavar="MODEL",
    help="Default: NAME.model.json, after the data.",
)
@click.option(
    "--resume",
    type=options.FILE,
    metavar="MODEL",
    help="Go on from this model, with the new rows only.",
)
@options.plot_option("Draw the loss and the weights by pass.")
@options.format_option
@options.setting_options("train")
def train(
    data: tuple[str, ...],
    output: str | None,
    resume: str | None,
    plot: str | None,
    style: str,
    **flags: Any,
) -> None:
    """Fit a model to a table and save it.

    DATA is a path, several shards of one table, - for standard input, or a bundled name:
    horseColic, testSet or iris.

    \b
    Examples:
      logreg train horseColic
      logreg train export.tsv --target churned --holdout 0.2
      logreg train testSet -c book-sgd1 --plot passes.png
    """
    if output == "-":
        raise UsageError("Standard output is for the report. Name a file for the model with -o.")
    job = options.make_job("train", data, flags)
    output = output or f"{job.name}.model.json"
    check_outputs([output, plot], [*job.inputs, resume])

    from logreg_cli.jobs.train import run_training
    from logreg_cli.reports.training import training_page, training_result

    with progress_bar():
        model = run_training(job, options.load_model(resume) if resume else None, record=bool(plot))
    training = model.training
    assert training is not None
    if plot:
        from logreg_cli.reports.plots import plot_history

        plot_history(model, training, plot)
    model.save(output)
    report(
        training_result(model, training, output),
        lambda: training_page(model, training, output),
        style,
    )


@click.command(cls=options.Command)
@options.data_argument
@options.require_option
@options.format_option
@options.setting_options("multitest")
def multitest(data: tuple[str, ...], require: tuple[str, ...], style: str, **flags: Any) -> int:
    """Train and test several times, and compare solvers.

    Each run has its own seed, and is scored on the test file or else on stratified folds.
    --solver takes several names, or all.

    \b
    Examples:
      logreg multitest horseColic
      logreg multitest iris --solver sgd1,newton --runs 3
      logreg multitest export.tsv --l2 auto --require 'auc>=0.8'
    """
    job = options.make_job("multitest", data, flags)

    from logreg_cli.jobs.multitest import run_multitest
    from logreg_cli.metrics.gates import parse_gates
    from logreg_cli.reports.evaluation import multitest_page

    gates = parse_gates(require)
    with progress_bar():
        result = run_multitest(job)
    result["gates"] = [
        {
            "solver": each["solver"],
            **gate.check({k.removeprefix("mean_"): v for k, v in each.items()}),
        }
        for each in result["results"]
        for gate in gates
    ]
    report(result, lambda: multitest_page(result), style)
    return 0 if all(gate["passed"] for gate in result["gates"]) else 1

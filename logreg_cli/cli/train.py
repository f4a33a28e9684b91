"""`logreg train`."""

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
      logreg train births.tsv --l2 0 --terms 'race*smoke, spline(age, 3)'
      logreg train book.xlsx --terms auto --order-by day --holdout 0.2
      logreg train testSet -c book-sgd1 --plot passes.png
    """
    if output == "-":
        raise UsageError("Standard output is for the report. Name a file for the model with -o.")
    job = options.make_job("train", data, flags)
    output = output or f"{job.name}.model.json"
    check_outputs([output, plot], [*job.inputs, resume])

    from logreg_cli.jobs.train import run_training
    from logreg_cli.model.file import write_model
    from logreg_cli.reports.training import training_page, training_result

    with progress_bar():
        model, training = run_training(
            job, options.load_model(resume) if resume else None, record=bool(plot)
        )
    if plot:
        from logreg_cli.reports.plot_history import plot_history

        plot_history(model, training, plot)
    write_model(model, output)
    report(
        training_result(model, training, output, ranked=style == "json"),
        lambda: training_page(model, training, output),
        style,
    )

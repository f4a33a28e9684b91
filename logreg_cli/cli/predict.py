"""`logreg predict`."""

import sys
from contextlib import nullcontext
from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import notify, progress_bar, reader_may_leave
from logreg_cli.runtime.output import atomic_write, check_outputs


@click.command(cls=options.Command)
@options.model_argument
@options.data_argument
@click.option("-o", "--output", type=options.FILE, metavar="FILE", help="Default: standard output.")
@click.option(
    "--explain", type=click.IntRange(0, 1000), default=0, metavar="K",
    help="Add each row's K strongest contributions to the log-odds.",
)  # fmt: skip
@click.option(
    "--interval",
    is_flag=True,
    help="Add each probability's 95% interval. Needs a fit with --l2 0 or --firth.",
)
@options.strict_option
@options.setting_options("predict")
def predict(
    model_path: str,
    data: tuple[str, ...],
    output: str | None,
    explain: int,
    interval: bool,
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

    from logreg_cli.runtime.workspace import settle_threads

    settle_threads(job.settings)  # before the writer imports polars

    from logreg_cli.jobs.predict import PredictionRun
    from logreg_cli.reports.predictions import FORMULA_NOTICE, PredictionWriter

    model, has_formulas = options.load_model(model_path), False
    writer = PredictionWriter(model.scorer(), explain)
    run = PredictionRun(model, job, strict, explain, writer, interval)
    with (
        reader_may_leave(),
        progress_bar() if output else nullcontext(),
        atomic_write(output) if output else nullcontext(sys.stdout.buffer) as file,
    ):
        for position, lines in enumerate(run):
            file.writelines([lines.rows] if position else [lines.header, lines.rows])
            has_formulas |= lines.has_formulas
    notify([*run.notes, FORMULA_NOTICE] if has_formulas else run.notes)

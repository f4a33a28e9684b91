"""`logreg inspect`."""

from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import progress_bar, report, report_as_tsv
from logreg_cli.runtime.output import check_outputs


@click.command(cls=options.Command)
@options.model_argument
@options.data_argument
@click.option("--margins", is_flag=True, help="Add average marginal effects. Needs DATA.")
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="Show the N strongest terms and coefficients. Default: all, or 20 of a large model.",
)
@options.plot_option("Draw the curves and pairs, or else the odds ratios.")
@click.option(
    "--format", "style", type=click.Choice(["table", "json", "markdown", "tsv"]), default="table",
    help="Default: table.",
)  # fmt: skip
@options.setting_options("inspect")
def inspect(
    model_path: str,
    data: tuple[str, ...],
    margins: bool,
    top: int | None,
    plot: str | None,
    style: str,
    **flags: Any,
) -> None:
    """Show coefficients, odds ratios, intervals and tests.

    Standard errors, intervals and p-values need a model with no penalty (--l2 0). DATA is the
    training table: it adds rows and events by level, and likelihood-ratio tests.

    \b
    Examples:
      logreg train horseColic --l2 0
      logreg inspect horseColic.model.json --plot odds.png
      logreg inspect horseColic.model.json horseColic --margins --format markdown
    """
    job = options.make_job("inspect", data, flags) if data else None
    check_outputs([plot], [*(job.inputs if job else []), model_path])

    from logreg_cli.jobs.inspect import run_inspection
    from logreg_cli.reports.importance import has_curves
    from logreg_cli.reports.inspection import footnotes, inspection_page, inspection_sheet

    model = options.load_model(model_path)
    with progress_bar():
        result = run_inspection(model, job, margins)
    if plot and has_curves(model.schema):
        from logreg_cli.reports.plot_terms import plot_terms

        plot_terms(model, result["importance"], plot)
    elif plot:
        from logreg_cli.reports.plot_forest import plot_forest

        plot_forest(model, result, plot)
    if style == "tsv":
        notes = result["warnings"] + footnotes(model, result)
        report_as_tsv(notes, inspection_sheet(model, result, top))
    else:
        report(result, lambda: inspection_page(model, result, top), style)

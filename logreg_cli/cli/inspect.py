"""`logreg inspect`."""

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import report
from logreg_cli.runtime.output import check_outputs


@click.command(cls=options.Command)
@options.model_argument
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="Show the N strongest terms and weights. Default: all, or 20 of a large model.",
)
@options.plot_option("Draw the curves and pairs, or else the odds ratios.")
@options.format_option
def inspect(model_path: str, top: int | None, plot: str | None, style: str) -> None:
    """Show weights, odds ratios and their intervals.

    Standard errors, intervals and p-values need a model with no penalty (--l2 0).

    \b
    Examples:
      logreg train horseColic --l2 0
      logreg inspect horseColic.model.json --plot odds.png
    """
    check_outputs([plot], [model_path])

    from logreg_cli.inference.summary import summarise
    from logreg_cli.reports.importance import has_curves
    from logreg_cli.reports.inspection import inspection_page

    model = options.load_model(model_path)
    result = summarise(model)
    if plot and has_curves(model.schema):
        from logreg_cli.reports.plot_terms import plot_terms

        plot_terms(model, result["importance"], plot)
    elif plot:
        from logreg_cli.reports.plot_forest import plot_forest

        plot_forest(model, result, plot)
    report(result, lambda: inspection_page(model, result, top), style)

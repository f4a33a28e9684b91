"""`logreg inspect`."""

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import report
from logreg_cli.runtime.output import check_outputs


@click.command(cls=options.Command)
@options.model_argument
@options.plot_option("Draw the odds ratios as a forest plot.")
@options.format_option
def inspect(model_path: str, plot: str | None, style: str) -> None:
    """Show weights, odds ratios and their intervals.

    Standard errors, intervals and p-values need a model with no penalty (--l2 0).

    \b
    Examples:
      logreg train horseColic --l2 0
      logreg inspect horseColic.model.json --plot odds.png
    """
    check_outputs([plot], [model_path])

    from logreg_cli.inference.summary import summarise
    from logreg_cli.reports.inspection import inspection_page

    model = options.load_model(model_path)
    result = summarise(model)
    if plot:
        from logreg_cli.reports.plots import plot_forest

        plot_forest(model, result, plot)
    report(result, lambda: inspection_page(model, result), style)

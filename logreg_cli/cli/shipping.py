"""The commands that show a model, or hand it to other systems."""

from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import reader_may_leave, report, say, write
from logreg_cli.runtime.output import atomic_write, check_outputs


@click.command("plot-boundary", cls=options.Command)
@options.model_argument
@options.data_argument
@click.option(
    "-o", "--output", type=options.FILE, metavar="FILE", default="boundary.png",
    callback=options.plot_path, help="A .png, .svg or .pdf file. Default: boundary.png.",
)  # fmt: skip
@click.option("--x", metavar="COL", help="The feature across. Default: one of the two strongest.")
@click.option("--y", metavar="COL", help="The feature up. Default: the other.")
@options.setting_options("plot-boundary")
def plot_boundary(
    model_path: str, data: tuple[str, ...], output: str, x: str | None, y: str | None, **flags: Any
) -> None:
    """Draw the decision boundary over two features.

    The rows of DATA are drawn as points. Other features are held at their means.

    \b
    Examples:
      logreg plot-boundary testSet.model.json testSet
      logreg plot-boundary iris.model.json iris --x sepal_length --y petal_width -o iris.svg
    """
    job = options.make_job("plot-boundary", data, flags) if data else None
    check_outputs([output], [*(job.inputs if job else ()), model_path])

    from logreg_cli.reports.plot_boundary import plot_boundary as draw

    draw(options.load_model(model_path), job, x, y, output)
    say(f"Saved {output}" + ("" if job else ", with no points, as no DATA was given."))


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

    from logreg_cli.inference import summary as statistics
    from logreg_cli.reports.inspection import inspection_page

    model = options.load_model(model_path)
    result = statistics.inspect(model)
    if plot:
        from logreg_cli.reports.plots import plot_forest

        plot_forest(model, result, plot)
    report(result, lambda: inspection_page(model, result), style)


@click.command(cls=options.Command)
@options.model_argument
@click.option(
    "--to",
    "language",
    type=click.Choice(["sql", "python"]),
    required=True,
    help="One SELECT, or one file that needs only the standard library.",
)
@click.option("-o", "--output", type=options.FILE, metavar="FILE", help="Default: standard output.")
@click.option(
    "--table", default="data", metavar="NAME", help="The table that the SQL reads. Default: data."
)
def export(model_path: str, language: str, output: str | None, table: str) -> None:
    """Write a model, with its preparation, as SQL or Python.

    \b
    Examples:
      logreg export iris.model.json --to sql --table flowers
      logreg export iris.model.json --to python -o iris_model.py
    """
    output = None if output == "-" else output
    check_outputs([output], [model_path])

    from logreg_cli.export.python import export_python
    from logreg_cli.export.sql import export_sql

    model = options.load_model(model_path)
    code = export_sql(model, table) if language == "sql" else export_python(model)
    with reader_may_leave():
        if output:
            with atomic_write(output) as file:
                file.write(code.encode(errors="replace"))
        else:
            write(code)

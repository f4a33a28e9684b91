"""`logreg plot-boundary`."""

from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import notify, say
from logreg_cli.runtime.output import check_outputs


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
      logreg plot-boundary iris.model.json iris --x sepal_length -o iris.svg
    """
    job = options.make_job("plot-boundary", data, flags) if data else None
    check_outputs([output], [*(job.inputs if job else ()), model_path])

    from logreg_cli.reports.plot_boundary import plot_boundary as draw

    notify(draw(options.load_model(model_path), job, x, y, output))
    say(f"Saved {output}" + ("" if job else ", with no points, as no DATA was given."))

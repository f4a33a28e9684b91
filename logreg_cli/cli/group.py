"""The commands under one name, and click's own endings as exit codes."""

from typing import Any

import click

from logreg_cli import __version__
from logreg_cli.cli import evaluate, export, inspect, multitest, plot_boundary, predict, train
from logreg_cli.errors import UsageError


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (EOFError, BrokenPipeError) as error:  # click takes these for Ctrl-C and for exit 1
            raise RuntimeError(repr(error)) from error


def _print_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from logreg_cli.solvers.kernels import COMPILED

        loops = "compiled loops" if COMPILED else "pure Python loops, not compiled"
        click.echo(f"logreg {__version__} ({loops})")
        context.exit()


@click.group(
    cls=_Group,
    commands=[
        train.train,
        predict.predict,
        evaluate.evaluate,
        multitest.multitest,
        plot_boundary.plot_boundary,
        inspect.inspect,
        export.export,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version", is_flag=True, expose_value=False, is_eager=True, callback=_print_version,
    help="Show the version, and whether the per-row loops are compiled.",
)  # fmt: skip
def logreg() -> None:
    """Train, test and ship logistic regression on tables.

    \b
    Examples:
      logreg multitest horseColic
      logreg train export.tsv --target churned
      logreg predict export.model.json new.tsv
    """


def run_command() -> int:
    try:
        return logreg.main(prog_name="logreg", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return UsageError.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None

"""The `logreg` command, and the one place where failures become exit codes.

Commands import what they need when they run, so that --help and completion stay quick.
"""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from logreg_cli import __version__
from logreg_cli.cli import fitting, scoring, shipping
from logreg_cli.cli.terminal import say
from logreg_cli.errors import DataError, LogregError


def _print_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from logreg_cli.solvers.kernels import COMPILED

        loops = "compiled loops" if COMPILED else "pure Python loops, not compiled"
        click.echo(f"logreg {__version__} ({loops})")
        context.exit()


@click.group(
    commands=[
        fitting.train,
        scoring.predict,
        scoring.evaluate,
        fitting.multitest,
        shipping.plot_boundary,
        shipping.inspect,
        shipping.export,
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


def main() -> NoReturn:
    # Blocks run side by side, so BLAS's own threads would only cost time to start.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(100_000)  # imports make many objects, and hardly any garbage
    # Freeing one large buffer teaches glibc to reuse such memory, and not to fault it in anew.
    bytes(24 << 20)
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) != signal.SIG_IGN:  # nohup asks to ignore a hang-up
            signal.signal(ending, lambda number, _: sys.exit(128 + number))  # runs the clean-ups
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = _run()
    gc.freeze()  # spares the exit a last search for cycles
    sys.exit(code)


def _run() -> int:
    try:
        code = logreg.main(prog_name="logreg", standalone_mode=False)
        sys.stdout.flush()
        return code or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except LogregError as error:
        return _fail(error)
    except (click.Abort, KeyboardInterrupt):
        return 128 + signal.SIGINT
    except MemoryError:
        return _fail(DataError("Out of memory. Set --memory lower, or use fewer columns."))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        return _fail(DataError(f"Cannot write the output: {error.strerror}."))


def _fail(error: LogregError) -> int:
    say(f"Error: {error}")
    return error.exit_code

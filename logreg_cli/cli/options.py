"""Flags made from the declared settings, and help that groups them by topic."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from logreg_cli.cli.terminal import say
from logreg_cli.errors import UsageError
from logreg_cli.options.config import Job, bundled_names, resolve
from logreg_cli.options.settings import COMMAND_SETTINGS, DECLARATIONS, TOPICS, flag
from logreg_cli.solvers import SOLVERS

if TYPE_CHECKING:
    from logreg_cli.model.model import FittedModel

Decorator = Callable[[Any], Any]
_PLOT_KINDS = (".png", ".svg", ".pdf")
_NAME_WIDTH = 24


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        topics: dict[str, list[tuple[str, str]]] = {t: [] for t in ("Options", *TOPICS)}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                declared = DECLARATIONS.get(str(parameter.name))
                name = re.sub(r"--(\S+) / --no-\1", r"--[no-]\1", record[0]).ljust(_NAME_WIDTH)
                topics[declared.topic if declared else "Options"].append((name, record[1]))
        for topic, records in topics.items():
            if records:
                with formatter.section(topic):
                    formatter.write_dl(records, col_max=_NAME_WIDTH)


def _completer(words: Callable[[], Iterable[str]], files: bool = False) -> Any:
    def complete(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
        matches = [CompletionItem(word) for word in words() if word.startswith(start)]
        if files and not (start and matches):
            return [CompletionItem(start, type="file")]
        return matches

    return complete


FILE = click.Path(readable=False)
_file_or_bundled = _completer(bundled_names, files=True)

data_argument = click.argument("data", nargs=-1, shell_complete=_file_or_bundled)
model_argument = click.argument("model_path", metavar="MODEL", type=FILE)
format_option = click.option(
    "--format", "style", type=click.Choice(["table", "json", "markdown"]), default="table",
    help="Default: table.",
)  # fmt: skip
strict_option = click.option(
    "--strict", is_flag=True, help="Refuse unseen levels, far values, blank features and drift."
)
require_option = click.option(
    "--require", multiple=True, metavar="'auc>=0.8'", help="Exit with 1 unless this holds."
)


def plot_path(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    if path is not None and not path.lower().endswith(_PLOT_KINDS):
        raise click.BadParameter(f"{path!r} must end in one of {', '.join(_PLOT_KINDS)}.")
    return path


def plot_option(help: str) -> Decorator:
    return click.option("--plot", type=FILE, metavar="FILE", callback=plot_path, help=help)


def setting_options(command_name: str) -> Decorator:
    names = COMMAND_SETTINGS[command_name]

    def decorate(command: Any) -> Any:
        for name in reversed([name for name in DECLARATIONS if name in names]):
            command = _setting_option(name)(command)
        return click.option(
            "-c", "--config", metavar="FILE|NAME", shell_complete=_file_or_bundled,
            help="A YAML file, or a recipe such as book-sgd1.",
        )(command)  # fmt: skip

    return decorate


def _setting_option(name: str) -> Decorator:
    declared = DECLARATIONS[name]
    if not declared.metavar:
        spelling = f"{flag(name)}/--no-{flag(name)[2:]}"
        return click.option(spelling, name, default=None, help=declared.help)
    choices = [word for word in declared.metavar.split("|") if word.islower() and "=" not in word]
    help = declared.help
    if name == "solver":
        choices, help = list(SOLVERS), f"{', '.join(SOLVERS)}. {help}"
    return click.option(
        flag(name), name, metavar=declared.metavar, multiple=declared.many, help=help,
        shell_complete=_completer(lambda: choices, files=declared.metavar == "FILE"),
    )  # fmt: skip


def make_job(command: str, data: Iterable[str], flags: dict[str, Any]) -> Job:
    config = flags.pop("config")
    job = resolve(command, list(data), config, {k: v for k, v in flags.items() if v != ()})
    if job.defaulted:
        say(f"Note: No DATA was given, so this uses {job.name}. To read standard input, give -.")
    elif not data and job.data == ["-"] and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("Name a DATA file, or pipe a table to standard input.")
    if job.settings.threads:
        os.environ["POLARS_MAX_THREADS"] = str(job.settings.threads)
    return job


def load_model(path: str) -> "FittedModel":
    from logreg_cli.model.file import read_model

    return read_model(path)

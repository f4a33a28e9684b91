"""Layers of settings: defaults < a bundled data set's config < a config file < flags."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logreg_cli import limits
from logreg_cli.errors import UsageError, listing, quote
from logreg_cli.options.settings import COMMAND_SETTINGS, DECLARATIONS, PAIRED, Settings, convert

FilePath = str | os.PathLike[str]

DEFAULT_DATA = "horseColic"
_SPLITS = ("test", "holdout", "folds")

_PACKAGE = Path(__file__).parents[1]
# A wheel holds configs/ inside the package; a checkout holds it beside.
BUNDLED = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"


@dataclass(frozen=True)
class Job:
    """The tables that a command is to read, and the settings that were given for it."""

    data: list[Any]
    given: dict[str, Any]
    name: str
    config: str | None
    defaulted: bool  # whether the tables are the default ones, as no one named any

    @property
    def inputs(self) -> list[Any]:
        return [*self.data, self.given.get("test"), self.config]

    @property
    def settings(self) -> Settings:
        return Settings(**self.given)


def resolve(command: str, data: Any, config: Any, flags: Mapping[str, Any]) -> Job:
    tables = as_tables(data)
    trains = command in ("train", "multitest")
    config = None if config is None else os.fspath(config)
    from_file = read_config(config, command) if config else {}
    configured = from_file.pop("data", [])
    defaulted = trains and not tables
    if defaulted:
        tables = configured or [DEFAULT_DATA]
    name = _short_name(tables[0]) if tables else "stdin"
    if defaulted and configured and _bundled(config):
        name = config

    from_bundle = {}
    if len(tables) == 1 and _bundled(tables[0]):
        from_bundle = read_config(tables[0], command)
        if "data" not in from_bundle:
            raise UsageError(f"{tables[0]} is a recipe, not a data set. Pass it as -c {tables[0]}.")
        tables = from_bundle.pop("data")
        if command in ("predict", "evaluate") and "test" in from_bundle:
            tables = [from_bundle["test"]]
    elif _bundled(config) and not defaulted:
        from_file.pop("test", None)  # a recipe's test file belongs to the recipe's own data

    from_flags = {key: convert(key, value) for key, value in flags.items() if value is not None}
    given: dict[str, Any] = {}
    for layer in (from_bundle, from_file, from_flags):
        given = overlay(given, layer)
    if _bundled(given.get("test")):
        bundle = read_config(given["test"], command)
        given["test"] = bundle.get("test", bundle.get("data", given["test"]))
    if "cluster" not in COMMAND_SETTINGS[command]:
        given.pop("cluster", None)  # a config may name one for the other commands
    return Job(tables or ["-"], given, name, config, defaulted and not configured)


def as_tables(data: Any) -> list[Any]:
    """A list of paths as text, or of one table in memory."""
    tables = [] if data is None else list(data) if _is_paths(data) else [data]
    return [os.fspath(table) if isinstance(table, os.PathLike) else table for table in tables]


def overlay(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """One way of holding out rows replaces another, so that --folds overrides a test file."""
    replaced = _SPLITS if any(key in upper for key in _SPLITS) else ()
    return {key: value for key, value in lower.items() if key not in replaced} | dict(upper)


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.yaml"))


def read_config(name: str, command: str) -> dict[str, Any]:
    path = BUNDLED / f"{name}.yaml" if _bundled(name) else Path(name)
    shared, sections = {}, {}
    for key, (place, node) in _entries(_compose(path), path).items():
        if (section := key.replace("_", "-")) in COMMAND_SETTINGS:
            entries = _entries(node, path).items()
            sections[section] = {k: _value(k, *entry, path) for k, entry in entries}
        else:
            shared[key] = _value(key, place, node, path)
    return overlay(shared, sections.get(command, {}))


def _bundled(name: object) -> bool:
    if not isinstance(name, str) or name not in bundled_names():
        return False
    return os.path.isdir(name) or not os.path.exists(name)


def _is_paths(data: object) -> bool:
    return isinstance(data, list | tuple) and all(isinstance(x, str | os.PathLike) for x in data)


def _short_name(table: object) -> str:
    if not isinstance(table, str):
        return "data"
    name = Path(table).name
    return "stdin" if table == "-" else Path(name[:-3] if name.lower()[-3:] == ".gz" else name).stem


def _compose(path: Path) -> Any:
    """The YAML node tree, whose scalars stay text: YAML's own guesses spoil 1e-3, no and 010."""
    import yaml

    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot read the config {path}: {getattr(error, 'strerror', error)}. "
            f"The bundled ones are {listing(bundled_names(), 20)}."
        ) from None
    if len(content) > limits.CONFIG_BYTES:
        raise UsageError(f"{path}: a config may be at most {limits.CONFIG_BYTES >> 20} MB.")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(content, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.NESTING:
                raise UsageError(f"{path}: a config may be nested at most {limits.NESTING} deep.")
        return yaml.compose(content, loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            f"{path}, line {line}: not valid YAML: {error.problem}. "
            "Indent with spaces, and put values such as '?' and ',' in quotes."
        ) from None
    except (yaml.YAMLError, ValueError):
        raise UsageError(f"{path} is not YAML text. Save it as UTF-8.") from None


def _place(node: Any, path: Path) -> str:
    return f"{path}, line {node.start_mark.line + 1}"


def _entries(node: Any, path: Path) -> dict[str, tuple[str, Any]]:
    """Each key's place and the node of its value."""
    if node is None or node.value == "":
        return {}
    if node.id != "mapping":
        raise UsageError(f"{_place(node, path)}: expected lines of the form 'setting: value'.")
    entries = {}
    for key_node, value in node.value:
        key = _scalar(key_node, path).replace("-", "_")
        if key in entries:
            raise UsageError(f"{_place(key_node, path)}: {quote(key)} is set twice. Keep one.")
        entries[key] = _place(key_node, path), value
    return entries


def _scalar(node: Any, path: Path) -> str:
    if node.id != "scalar" or "\0" in node.value:
        raise UsageError(f"{_place(node, path)}: expected a single value of plain text.")
    return str(node.value)


def _value(key: str, place: str, node: Any, path: Path) -> Any:
    value: Any
    if node.id == "mapping":
        value = {_scalar(k, path): _scalar(v, path) for k, v in node.value}
        if key == "data" or (key in DECLARATIONS and key not in PAIRED):
            raise UsageError(f"{place}: {key} takes no entries of the form 'name: value'.")
    elif node.id == "sequence":
        value = [_scalar(item, path) for item in node.value]
    else:
        value = _scalar(node, path)
        if not value and not node.style:
            raise UsageError(f"{place}: {quote(key)} has no value. Give one, or delete the line.")
    if key == "data":
        return [_relative(item, path) for item in ([value] if isinstance(value, str) else value)]
    value = convert(key, value, place)
    return _relative(value, path) if key == "test" else value


def _relative(name: str, config: Path) -> str:
    beside = os.path.normpath(config.parent / os.path.expanduser(name))
    return name if name == "-" or (_bundled(name) and not os.path.isfile(beside)) else beside

"""Opening a training table, and finding the part that each of its columns is to play."""

from collections.abc import Mapping, Sequence
from typing import Any

from logreg_cli.errors import DataError, UsageError, count, quote
from logreg_cli.frozen import Frozen
from logreg_cli.options.settings import Settings, flag
from logreg_cli.readers import cells
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import PAIRS
from logreg_cli.readers.sources import Source, open_sources
from logreg_cli.table.names import Names, header_names


class Roles(Frozen, frozen=True):
    sources: list[Source]
    names: Names
    target: str
    weight: str | None
    trials: str | None
    group: str | None
    order_by: str | None
    ids: tuple[str, ...]
    features: tuple[str, ...]
    listed: frozenset[str]  # in --features
    as_typed: frozenset[str]
    ignored: frozenset[str]

    @property
    def title(self) -> str:
        others = len(self.sources) - 1
        return self.sources[0].name + (f" and {count(others, 'other file')}" if others else "")

    @property
    def pairs(self) -> str | None:
        """The column of a sparse table's values."""
        return PAIRS if holds_pairs(self.sources[0]) else None

    def positions(self, wanted: Sequence[str]) -> list[dict[str, int]]:
        """For each shard, where these columns are."""
        first, found = self.sources[0], self.names.positions(wanted)
        return [_shard_positions(source, first, found) for source in self.sources]


def open_table(tables: Sequence[Any], settings: Settings) -> Roles:
    sources = open_sources(tables, settings, Expected(_mentioned_names(settings)), like_first=True)
    names, target = _name_columns(sources[0], settings)
    weight, trials, group, order_by = (
        None if (given := getattr(settings, role)) is None else names.choose_one(role, given)
        for role in ("weight", "trials", "group", "order_by")
    )
    ids, listed, ignored, as_typed = (
        names.choose(role, getattr(settings, role))
        for role in ("id", "features", "ignore", "categorical")
    )
    lists = {"features": listed, "ignore": ignored, "id": ids}
    singles = {"weight": weight, "trials": trials, "group": group, "order_by": order_by}
    for setting, own in (lists | {role: [n] for role, n in singles.items() if n}).items():
        if target in own:
            raise UsageError(
                f"{quote(target)} is the label, so it cannot also be in {flag(setting)}. "
                "Name the label with --target."
            )
    unused = {target, *ignored} | (set() if listed else {*singles.values(), *ids})
    features = tuple(name for name in dict.fromkeys(listed or names.names) if name not in unused)
    if any(map(holds_pairs, sources)):
        _check_sparse(sources, settings)
        refuse_pairs(sources[0], {"weight": [weight], "categorical": as_typed})
        refuse_pairs(
            sources[0], {"target": [target], "id": ids, "group": [group], "order_by": [order_by]}
        )
    return Roles(
        sources, names, target, weight, trials, group, order_by, tuple(dict.fromkeys(ids)),
        features, frozenset(listed) - unused, frozenset(as_typed), frozenset(ignored),
    )  # fmt: skip


def holds_pairs(source: Source) -> bool:
    return source.declared_kind(source.width - 1) == PAIRS


def refuse_pairs(source: Source, chosen: Mapping[str, Sequence[str | None]]) -> None:
    """`chosen` has the columns that some settings name."""
    for setting, names in chosen.items():
        if PAIRS in names and holds_pairs(source):
            raise UsageError(
                f"{quote(PAIRS)} stands for all the values of a row of {source.name}, so it cannot "
                f"be in {flag(setting)}. Leave that out."
            )


def _check_sparse(sources: list[Source], settings: Settings) -> None:
    name = next(source.name for source in sources if holds_pairs(source))
    if others := [source.name for source in sources if not holds_pairs(source)]:
        raise DataError(f"{name} is sparse and {others[0]} is not. Give shards of one kind.")
    refused = ("terms", "features", "ignore", "trials", "na", "impute")
    if given := [flag(setting) for setting in refused if getattr(settings, setting)]:
        raise UsageError(
            f"{name} is sparse: each row is a label and values that are used as they are. "
            f"Leave out {given[0]}."
        )


def given_names(settings: Settings, source: Source | None = None) -> list[str]:
    """`--names`, which must fit a `source` that has no header."""
    given = list(settings.names[0].split(",") if len(settings.names) == 1 else settings.names)
    if source and source.header is None and given and len(given) != source.width:
        raise UsageError(
            f"--names lists {count(len(given), 'column')}, but {source.name} has {source.width}."
        )
    return given


def _mentioned_names(settings: Settings) -> set[str]:
    mentioned = [settings.target or "", *settings.features, *settings.ignore, *settings.id]
    names = {cells.fold(name) for text in (*mentioned, *settings.names) for name in text.split(",")}
    # Positions and y also refer to columns of a file with no header.
    return {name for name in names if not name.isdecimal() and name not in ("", "y")}


def _name_columns(source: Source, settings: Settings) -> tuple[Names, str]:
    given = given_names(settings, source)
    if source.width < 2 and holds_pairs(source):
        raise UsageError("A sparse matrix holds no labels. Pass them too, as in train(x, y).")
    if source.width < 2:
        raise DataError(
            f"{source.name} has only one column, but training needs features and a label. "
            "If its columns were not told apart, set --delimiter."
        )
    listed = header_names(source.header or given or [f"x{i + 1}" for i in range(source.width)])
    unnamed = source.header is None and not given
    if settings.target is None or (unnamed and cells.fold(settings.target) == "y"):
        target = listed[0 if holds_pairs(source) else -1]
    else:
        target = Names(listed, source.name).choose_one("target", settings.target)
    if unnamed:
        listed[listed.index(target)], target = "y", "y"
    return Names(listed, source.name), target


def _shard_positions(source: Source, first: Source, positions: dict[str, int]) -> dict[str, int]:
    if source is first or (source.header is None and source.width == first.width):
        return positions
    if source.header is None or first.header is None:
        raise DataError(
            f"{source.name} does not have the columns of {first.name}. Shards of one table need "
            "the same number of columns, or a header each."
        )
    return Names(header_names(source.header), source.name).positions(positions)

"""Finding a table's columns by name or position."""

from collections.abc import Iterable, Sequence

from logreg_cli.errors import DataError, UsageError, quote, quoted, suggestion
from logreg_cli.options.settings import flag
from logreg_cli.readers.cells import fold


def header_names(header: Sequence[str]) -> list[str]:
    return [name.strip() or f"column {i}" for i, name in enumerate(header, 1)]


class Names:
    """A table's column names, matched exactly or else regardless of case and spacing."""

    def __init__(self, names: Sequence[str], table: str) -> None:
        self.names, self.table = list(names), table
        keys = list(map(fold, names))
        self._last = dict(zip(keys, range(len(names)), strict=True))
        self._shared: dict[str, list[int]] = {}  # where a key is several columns'
        for position, key in enumerate(keys if len(self._last) < len(names) else ()):
            if self._last[key] != position or key in self._shared:
                self._shared.setdefault(key, []).append(position)

    def position(self, name: str) -> int | None:
        if (alike := self._shared.get(key := fold(name))) is None:
            return self._last.get(key)
        found = [i for i in alike if self.names[i] == name] or alike
        if len(found) > 1:
            raise DataError(
                f"{self.table}: columns {found[0] + 1} and {found[1] + 1} are both named "
                f"{quote(name)}. Rename one."
            )
        return found[0]

    def positions(self, wanted: Iterable[str]) -> dict[str, int]:
        """Where each wanted column is. Two wanted names never share one column."""
        found = {name: self.position(name) for name in wanted}
        exact = {i for name, i in found.items() if i is not None and self.names[i] == name}
        kept = {
            name: i
            for name, i in found.items()
            if i is not None and (self.names[i] == name or i not in exact)
        }
        if missing := [name for name in found if name not in kept]:
            others = [name for i, name in enumerate(self.names) if i not in exact]
            raise DataError(
                f"{self.table} has no column {quoted(missing)}.{suggestion(missing[0], others)} "
                f"Its columns are {quoted(self.names)}."
            )
        return kept

    def choose(self, setting: str, references: Iterable[str]) -> list[str]:
        """The columns that a setting means, by name, 1-based position or range of positions."""
        return [name for text in references for name in self._referenced(setting, text)]

    def choose_one(self, setting: str, reference: str) -> str:
        chosen = self._referenced(setting, reference)
        if len(chosen) != 1:
            raise UsageError(f"{flag(setting)} takes one column, not {quote(reference)}.")
        return chosen[0]

    def _referenced(self, setting: str, text: str) -> list[str]:
        if (position := self.position(text)) is not None:
            return [self.names[position]]
        if "," in text:
            return self.choose(setting, filter(str.strip, text.split(",")))
        ends = text.strip().split("-")
        if len(ends) <= 2 and all(end.isdecimal() and len(end) < 10 for end in ends):
            first, last = int(ends[0]), int(ends[-1])
            if 1 <= first <= last <= len(self.names):
                # `positions` refuses a name that two columns have, which would choose both.
                return list(self.positions(self.names[first - 1 : last]))
        raise UsageError(
            f"{flag(setting)}: {self.table} has no column {quote(text)}."
            f"{suggestion(text, self.names)} Its columns are {quoted(self.names)}."
        )

"""SQL that SQLite, DuckDB and PostgreSQL all run: its words, and a query built in steps."""

import json
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from logreg_cli.errors import UsageError

_WIDEST_STEP = 2000
_LONGEST_ALIAS = 56  # bytes, as PostgreSQL cuts names at 63


def name(text: str) -> str:
    return '"' + text.replace("\0", "").replace('"', '""') + '"'


def literal(value: str | float) -> str:
    if isinstance(value, str):
        value = value.replace("\0", "")
        if value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        # The three have no escapes in common but JSON's.
        return f"(SELECT key FROM JSON_EACH({literal(json.dumps({value: 0}))}))"
    if isinstance(value, int):
        return str(value)
    text = repr(max(-1e308, min(1e308, float(value))))
    return text if "e" in text else text + "e0"  # or DuckDB would take it for a fixed-point number


def real(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def among(value: str, choices: Iterable[str | float]) -> str:
    """In short lists: DuckDB makes a join of a long one, and plans many joins very slowly."""
    unique = list(dict.fromkeys(map(literal, choices)))
    tests = [f"{value} IN ({', '.join(unique[i : i + 4])})" for i in range(0, len(unique), 4)]
    return "(" + "\n  OR ".join(tests) + ")" if tests[1:] else tests[0]


def case(cases: Iterable[tuple[str, str]], otherwise: str | None = None, of: str = "") -> str:
    lines = [f"WHEN {condition} THEN {value}" for condition, value in cases]
    if not lines:
        return otherwise or "NULL"
    lines += [] if otherwise is None else [f"ELSE {otherwise}"]
    return f"CASE {of}".rstrip() + "\n" + _indented("\n".join(lines)) + "\nEND"


def _indented(text: str) -> str:
    """A line break inside a column's name must stay as it is."""
    lines, quote = [], ""
    for line in text.split("\n"):
        lines.append(line if quote else "  " + line)
        if quote or '"' in line:
            for mark in (character for character in line if character in "\"'"):
                quote = mark if not quote else "" if mark == quote else quote
    return "\n".join(lines)


@dataclass
class _Column:
    alias: str
    value: str
    step: int
    last_use: int


class Query:
    """Columns are defined by what they use, and each goes into the first step that can hold it."""

    def __init__(self, table: str, constants: dict[str, str]) -> None:
        self._table, self._constants = table, constants
        self._columns: dict[Hashable, _Column] = {}
        self._aliases = set(constants)
        self._used: list[list[_Column]] = [[]]

    def given(self, column: str) -> str:
        """A column of the table, which only a definition that uses no other may read."""
        return f"t.{name(column)}"

    def define(self, key: Hashable, alias: str, value: Callable[[], str]) -> str:
        """The name of the column that holds this value."""
        if key not in self._columns:
            self._used.append([])
            text = value()
            used = self._used.pop()
            step = 1 + max((column.step for column in used), default=0)
            for column in used:
                column.last_use = max(column.last_use, step)
            self._columns[key] = _Column(self._free_alias(alias), text, step, step)
        self._used[-1].append(self._columns[key])
        return self._columns[key].alias

    def _free_alias(self, wanted: str) -> str:
        printable = "".join(c if c.isprintable() else " " for c in wanted)
        stem = printable.encode()[:_LONGEST_ALIAS].decode(errors="ignore")
        alias, number = stem, 1
        while alias.lower() in self._aliases:
            alias = f"{stem} {(number := number + 1)}"
        self._aliases.add(alias.lower())
        return name(alias)

    def select(self, outputs: list[tuple[str, str]]) -> str:
        """The whole query, for outputs whose values were made from the columns."""
        columns = list(self._columns.values())
        steps = max(column.step for column in columns)
        for column in self._used[0]:
            column.last_use = steps + 1
        prefix = "step" if not self._table.lower().startswith("step") else "stage"
        constants = [(alias, literal(text)) for alias, text in self._constants.items()]
        parts = [f"{prefix}_0 AS (\n{_indented(_select(constants, None))}\n)"]
        source = f"{'.'.join(map(name, self._table.split('.')))} AS t CROSS JOIN {prefix}_0 AS c"
        for step in range(1, steps + 1):
            kept = [(c.alias, c.alias) for c in columns if c.step < step < c.last_use]
            query = _select(kept + [(c.alias, c.value) for c in columns if c.step == step], source)
            source = f"{prefix}_{step}"
            # Or SQLite would paste each step into the next, which grows exponentially.
            parts.append(f"{source} AS MATERIALIZED (\n{_indented(query)}\n)")
        return f"WITH {', '.join(parts)}\n{_select(outputs, source)};\n"


def _select(columns: list[tuple[str, str]], source: str | None) -> str:
    if len(columns) > _WIDEST_STEP:
        raise UsageError(
            f"This model's SQL would need more than {_WIDEST_STEP:,} columns in one step, "
            "which SQLite and PostgreSQL refuse. Use --to python."
        )
    lines = ",\n".join(
        value if value == alias else f"{value} AS {alias}" for alias, value in columns
    )
    return f"SELECT\n{_indented(lines)}" + (f"\nFROM {source}" if source else "")

"""What a number's cell means, in SQL. A column may be typed or all text. A bad cell gives NULL."""

from collections.abc import Callable
from functools import partial

from logreg_cli import limits
from logreg_cli.export.sql_query import Query, among, case, literal, real
from logreg_cli.readers import cells
from logreg_cli.terms.inputs import NumberColumn
from logreg_cli.terms.schema import Schema

CONSTANTS = {"blanks": " \t\n\r", "no_break_space": "\xa0", "narrow_space": "\u202f"}
DIGITS = "'0123456789'"
MISSING_WORDS = cells.BLANKS + cells.NULLS + cells.NA_WORDS
_FEW_NUMBERS = 100

Rewrite = Callable[[str], str]


def as_text(value: str, *spaces: str) -> str:
    """`spaces` names the constants that count as a plain space."""
    text = f"COALESCE(CAST({value} AS VARCHAR), '')"
    for space in spaces:
        text = f"REPLACE({text}, c.{space}, ' ')"
    return f"TRIM({text}, c.blanks)"


def without_trailing_zeros(text: str) -> str:
    return f"CASE WHEN {text} LIKE '%.%' THEN RTRIM(RTRIM({text}, '0'), '.') ELSE {text} END"


class NumberReader:
    def __init__(self, query: Query, schema: Schema, number: NumberColumn) -> None:
        self._query, self.number, self._notation = query, number, number.notation
        self._tokens = sorted(schema.plan.na.get(number.name, ()))
        # A model does not record brackets or spaces between digits, so they are expected wherever
        # the training values could have had them. In a wide table that would cost too much time.
        plain = number.notation == cells.Notation()
        styled = self._notation.kind == cells.NUMBER and (
            not plain or len(schema.numbers) <= _FEW_NUMBERS
        )
        self._signed = styled and (number.low < 0 or not plain)
        self._grouped = styled and max(number.high, -number.low) >= 1000

    def _define(self, what: str, value: Callable[[], str]) -> str:
        column = self.number.name
        return self._query.define((what, column), f"{column} {what}".rstrip(), value)

    def text(self) -> str:
        """The cell, trimmed and in lower case."""
        spaced = self._grouped or self._notation.unit or self._notation.kind == cells.DATE
        spaces = ("no_break_space", "narrow_space") if spaced else ()
        given = self._query.given(self.number.name)
        return self._define("as text", lambda: f"LOWER({as_text(given, *spaces)})")

    def is_missing(self) -> str:
        return self._define("is missing", lambda: case(self._gaps("1", if_bad="0"), "0")) + " = 1"

    def filled(self) -> str:
        return self._define("", self._filled)

    def _filled(self) -> str:
        fill = literal(self.number.fill)
        if self._notation.kind == cells.BOOLEAN:
            truths = cells.BOOLEANS | {"0": 0.0, "1": 1.0}
            answers = [(literal(word), literal(value)) for word, value in truths.items()]
            answer = case(answers, of=without_trailing_zeros(self.text()))
            return case([(self._lacks(), real(fill))], answer)
        value = self._value()
        size = real(self._plain()) if self._rewrites() else value
        in_range = f"ABS({size}) <= {literal(limits.MAGNITUDE)}"
        cases = [*self._gaps(fill, if_bad="NULL"), (self._is_bad(), "NULL"), (in_range, value)]
        return case(dict.fromkeys(cases))

    def _lacks(self) -> str:
        return among(self.text(), [*MISSING_WORDS, *self._tokens])

    def _gaps(self, result: str, if_bad: str) -> list[tuple[str, str]]:
        """A token that is a number is also sought by its value, which only a number has."""
        values = [value for token in self._tokens for value in cells.token_values(token)]
        cases = [(self._lacks(), result)]
        if values and self._notation.kind == cells.NUMBER:
            cases += [(self._is_bad(), if_bad), (among(self._value(), values), result)]
        return cases

    def _is_bad(self) -> str:
        """SQLite would cast any text to a number, and the others would stop."""
        text = self._plain()
        exponent = f"LTRIM(SUBSTR({text}, 2), '.0123456789')"
        return (
            f"SUBSTR(LTRIM({text}, '+-.'), 1, 1) NOT BETWEEN '0' AND '9'\n"
            f"  OR {text} LIKE '%.%.%'\n"
            f"  OR {exponent} <> '' AND NOT (RTRIM({text}, 'e+-') = {text}\n"
            f"    AND RTRIM({exponent}, {DIGITS}) IN ('e', 'e+', 'e-'))"
        )

    def _value(self) -> str:
        """A typed number is taken as it is, as its text may have fewer digits."""
        given = self._define("as given", lambda: self._query.given(self.number.name))
        if not self._rewrites():
            return real(given)
        plain = self._plain()
        return case([(f"{plain} = CAST({given} AS VARCHAR)", real(given))], real(plain))

    def _plain(self) -> str:
        """The text as a database would write the number. Empty if its meaning is in doubt."""
        text: Callable[[], str] = self.text
        for what, rewrite in self._rewrites():
            text = partial(self._rewritten, what, rewrite, text)
        return text()

    def _rewritten(self, what: str, rewrite: Rewrite, text: Callable[[], str]) -> str:
        return self._define(what, lambda: rewrite(text()))

    def _rewrites(self) -> list[tuple[str, Rewrite]]:
        has_groups = self._grouped or bool(self._notation.decimal_mark)
        steps: list[tuple[bool, str, Rewrite]] = [
            (bool(self._notation.unit), "without unit", self._without_unit),
            (self._signed, "with sign", _with_sign),
            (has_groups, "in groups", self._in_groups),
            (has_groups, "made plain", _without_groups),
        ]
        return [(what, rewrite) for needed, what, rewrite in steps if needed]

    def _has_unit(self) -> str:
        return f"REPLACE({self.text()}, {literal(self._notation.unit)}, '') <> {self.text()}"

    def _without_unit(self, text: str) -> str:
        """An accountant's $ - is 0. Of bare numbers, a column of percents takes only 0."""
        bare = f"TRIM(REPLACE({text}, {literal(self._notation.unit)}, ' '))"
        cases = [(self._has_unit(), f"COALESCE(NULLIF({bare}, '-'), '0')")]
        if self._notation.unit == "%":
            cases.append((f"TRIM({text}, '0.,') <> ''", "''"))
        return case(cases, text)

    def _in_groups(self, text: str) -> str:
        """With a decimal point, and with spaces between the groups of digits."""
        mark, spaced = self._notation.decimal_mark, text
        apostrophes = "'\u2019" if self._grouped else ""
        for separator in apostrophes + ("," if mark == "." else ""):
            spaced = f"REPLACE({spaced}, {literal(separator)}, ' ')"
        if mark != ",":
            return spaced
        swapped = f"REPLACE(REPLACE({spaced}, '.', ' '), ',', '.')"
        written = [f"{text} NOT LIKE '%.%'", f"{text} LIKE '%,%'", f"{text} LIKE '%.%.%'"]
        written += [self._has_unit()] if self._notation.unit else []
        cases = [(" OR ".join(written), swapped)]
        if self._grouped:  # 1.234 may be text for 1234, or a typed 1.234
            whole = f"LTRIM({text}, '+-0')"
            cases.append((f"{whole} LIKE '%_.___' AND LENGTH({whole}) <= 7", "''"))
        return case(cases, text)


def _with_sign(text: str) -> str:
    """An accountant's (12) is -12."""
    return case(
        [
            (f"{text} LIKE '(%)'", f"'-' || TRIM({text}, '( )')"),
            (f"SUBSTR({text}, 1, 1) IN ('-', '\u2212')", f"'-' || LTRIM(SUBSTR({text}, 2))"),
            (f"{text} LIKE '+ %'", f"LTRIM(SUBSTR({text}, 2))"),
        ],
        text,
    )


def _without_groups(text: str) -> str:
    grouped = (
        f"SUBSTR(LTRIM({text}, '+-0'), 2, 3) LIKE '% %' AND {text} || '.' LIKE '% ___.%'\n"
        f"  AND {text} NOT LIKE '% _ %' AND {text} NOT LIKE '%.% %'"
    )
    return case([(grouped, f"REPLACE({text}, ' ', '')")], text)

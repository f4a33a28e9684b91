"""What a cell means, in SQL. A column may be typed or all text. A bad cell gives NULL."""

import unicodedata
from collections.abc import Iterable

from logreg_cli import limits
from logreg_cli.export.sql_query import REAL, Query, among, case, literal
from logreg_cli.readers import cells
from logreg_cli.terms.expression import Level
from logreg_cli.terms.inputs import NumberColumn
from logreg_cli.terms.schema import Schema

CONSTANTS = {"blanks": " \t\n\r", "no_break_space": "\xa0"}
DIGITS = "'0123456789'"


class CellReader:
    def __init__(self, query: Query, schema: Schema) -> None:
        self.query, self._na = query, schema.plan.na
        self.numbers = {number.name: number for number in schema.numbers}

    def text(self, column: str) -> str:
        """A number column's cell, trimmed and in lower case."""
        value = f"LOWER(TRIM({self._as_text(column)}, c.blanks))"
        return self.query.define(("text", column), f"{column} as text", lambda: value)

    def _as_text(self, column: str) -> str:
        return f"COALESCE(CAST({self.query.given(column)} AS VARCHAR), '')"

    def is_missing(self, column: str) -> str:
        def value() -> str:
            return case([(self.lacks(column), "1"), *self._token_cases(column, "1")], "0")

        return self.query.define(("missing", column), f"{column} is missing", value) + " = 1"

    def lacks(self, column: str) -> str:
        tokens = sorted(self._na.get(column, ()))
        return among(self.text(column), [*cells.BLANKS, *cells.NULLS, *cells.NA_WORDS, *tokens])

    def filled(self, column: str) -> str:
        def value() -> str:
            number = self.numbers[column]
            gaps = [(self.lacks(column), literal(number.fill))]
            if number.notation.kind == cells.BOOLEAN:
                return case(gaps + self._truth_cases(column))
            is_number, real = self._real(number)
            by_value = (
                [(among(real, values), literal(number.fill))]
                if (values := self._values(column))
                else []
            )
            sound = (f"ABS({real}) <= {literal(limits.MAGNITUDE)}", real)
            return case([*gaps, (f"NOT ({is_number})", "NULL"), *by_value, sound])

        return self.query.define(("filled", column), column, value)

    def _values(self, column: str) -> list[float]:
        return [v for token in sorted(self._na.get(column, ())) for v in cells.token_values(token)]

    def _token_cases(self, column: str, result: str) -> list[tuple[str, str]]:
        number = self.numbers[column]
        if number.notation.kind != cells.NUMBER or not (values := self._values(column)):
            return []
        is_number, real = self._real(number)
        return [(f"NOT ({is_number})", "0"), (among(real, values), result)]

    def _truth_cases(self, column: str) -> list[tuple[str, str]]:
        words = cells.BOOLEANS | {"0": 0.0, "1": 1.0}
        text = _without_trailing_zeros(self.text(column))
        return [(among(text, [w for w in words if words[w] == v]), literal(v)) for v in (0.0, 1.0)]

    def _real(self, number: NumberColumn) -> tuple[str, str]:
        """Whether the cell is a number, as SQLite would cast anything to one, and that number."""
        column = number.name
        if number.notation.unit or number.notation.decimal_mark:
            text = source = self.query.define(
                ("plain", column), f"{column} made plain", lambda: self._plain(number)
            )
        else:  # its text may have fewer digits
            text = self.text(column)
            source = self.query.define(
                ("given", column), f"{column} as given", lambda: self.query.given(column)
            )
        marks = f"TRIM(LTRIM({text}, '+-'), {DIGITS})"
        is_number = (
            f"TRIM({text}, '+-.e') <> '' AND {text} NOT LIKE '--%'\n"
            f"  AND ({marks} IN ('', '.')\n"
            f"    OR LTRIM({marks}, '.0123456789') IN ('e', 'e+', 'e-'))"
        )
        return is_number, f"CAST({source} AS {REAL})"

    def _plain(self, number: NumberColumn) -> str:
        """The text without its unit and grouping, and with a decimal point."""
        unit, mark = number.notation.unit, number.notation.decimal_mark

        def amount() -> str:
            text = bare = self.text(number.name)
            for old, new in [(unit, "")] * bool(unit) + [(" ", ""), ("(", "-"), (")", "")]:
                bare = f"REPLACE({bare}, {literal(old)}, {literal(new)})"
            if unit != "%":
                return bare
            return case([(f"REPLACE({text}, '%', '') <> {text} OR TRIM({text}, '0.') = ''", bare)])

        x = self.query.define(("amount", number.name), f"{number.name} as amount", amount)
        if mark == ".":
            grouped = f"({x} LIKE '%,___' OR {x} LIKE '%,___.%')"
            grouped += f" AND {x} NOT LIKE '0,%' AND {x} NOT LIKE '%.%,%'"
            return case([(grouped, f"REPLACE({x}, ',', '')")], x)
        if mark == ",":
            swapped = f"REPLACE(REPLACE({x}, '.', ''), ',', '.')"
            cases = [
                (f"({x} LIKE '%,%' OR {x} LIKE '%.___.___') AND {x} NOT LIKE '%,%.%'", swapped)
            ]
            if (
                max(number.high, -number.low) >= 1000
            ):  # 1.234 may be text for 1234, or a typed 1.234
                unsigned = f"LTRIM({x}, '+-')"
                either = (
                    f"{x} LIKE '%_.___' AND LENGTH({unsigned}) <= 7 AND {unsigned} NOT LIKE '0%'"
                )
                cases.append((either, swapped if unit == "%" else "NULL"))
            return case(cases, x)
        return x

    def level(self, node: Level) -> str:
        return self.query.define(node, node.column, lambda: self._level(node))

    def _level(self, node: Level) -> str:
        """As `Levels.find`. Each level is sought by the loosest key that tells it apart."""
        trimmed = f"TRIM(REPLACE({self._as_text(node.column)}, c.no_break_space, ' '), c.blanks)"
        text = self.query.define(("level", node.column), f"{node.column} as text", lambda: trimmed)
        levels, names = cells.Levels(node.levels, node.as_typed), list(map(literal, node.names))
        gap, lower = names[-1 if levels.gap is None else levels.gap], f"LOWER({text})"
        keys = {
            cells.fold: lower,
            cells.without_trailing_zeros: _without_trailing_zeros(text),
            cells.without_zeros: f"LTRIM({_without_trailing_zeros(text)}, '0')",
            cells.squeezed: f"REPLACE({lower}, ' ', '')",
        }
        result = names[-1]
        if gap != result:
            result = case([(among(lower, cells.NA_WORDS), gap)], result)
        sought = {
            code for code, level in enumerate(node.levels) if level and not cells.is_null(level)
        }
        for key, codes in reversed(levels.keys):
            if key is cells.truth:
                found = [
                    (literal(w), names[codes[v]]) for w, v in cells.TRUTHS.items() if v in codes
                ]
                result = case(found, result, of=_without_trailing_zeros(lower))
                continue
            own = [code for code in codes.values() if code in sought]
            sought.difference_update(own)
            found = [(form, names[code]) for code in own for form in _forms(node.levels[code], key)]
            result = case(found, result, of=keys[key])
        result = case([(among(lower, cells.BLANKS + cells.NULLS), gap)], result)
        sought.update(
            code for code, level in enumerate(node.levels) if level and cells.is_null(level)
        )
        exact = [
            (literal(node.levels[code].replace("\xa0", " ")), names[code])
            for code in sorted(sought)
        ]
        result = case(exact, result, of=text)
        if tokens := sorted(self._na.get(node.column, ())):
            result = case(
                [
                    (
                        among(
                            _without_trailing_zeros(lower),
                            map(cells.without_trailing_zeros, tokens),
                        ),
                        gap,
                    )
                ],
                result,
            )
        return result


def _without_trailing_zeros(text: str) -> str:
    return f"CASE WHEN {text} LIKE '%.%' THEN RTRIM(RTRIM({text}, '0'), '.') ELSE {text} END"


def _forms(level: str, key: cells.Key) -> Iterable[str]:
    """What SQL's own key makes of the level. It cannot fold Unicode, so forms are spelled out."""
    if key not in (cells.fold, cells.squeezed):
        return [literal(str(key(level)))]
    spellings = {level.replace("\xa0", " "), cells.tidy(level)}
    if key is cells.squeezed:
        spellings = {spelling.replace(" ", "") for spelling in spellings}
    if level.isascii():
        return sorted(literal(spelling.lower()) for spelling in spellings)
    cases = (str, str.lower, str.upper, str.title, str.capitalize, str.casefold)
    cased = {change(spelling) for spelling in spellings for change in cases}
    forms = {unicodedata.normalize(form, spelling) for spelling in cased for form in ("NFC", "NFD")}
    return [
        f"LOWER({literal(form)})" for form in sorted({f.encode().lower().decode() for f in forms})
    ]

"""The level that a category's cell means, in SQL."""

import unicodedata
from collections.abc import Iterable

from logreg_cli.export.sql_cells import MISSING_WORDS, as_text, without_trailing_zeros
from logreg_cli.export.sql_query import Query, among, case, literal
from logreg_cli.readers import cells
from logreg_cli.terms.expression import Level

_KEYS: dict[cells.Key, tuple[str, str]] = {
    cells.fold: ("in lower case", "{0}"),
    cells.squeezed: ("without spaces", "REPLACE({0}, ' ', '')"),
    cells.without_zeros: ("without zeros", f"LTRIM({without_trailing_zeros('{0}')}, '0')"),
    **dict.fromkeys(
        (cells.without_trailing_zeros, cells.truth),
        ("without trailing zeros", without_trailing_zeros("{0}")),
    ),
}


class LevelReader:
    """As `Levels.find`. Each level is sought by the loosest key that tells it apart."""

    def __init__(self, query: Query, level: Level, tokens: Iterable[str]) -> None:
        self._query, self._column, self._tokens = query, level.column, sorted(tokens)
        self._levels = cells.Levels(level.levels, level.as_typed)

    def choose(self, results: list[str]) -> str:
        """`results` has one for each level, and then one for any other value.

        The search is built from the inside out, so its last resort comes first.
        """
        levels, other = self._levels, results[-1]
        gap = other if levels.gap is None else results[levels.gap]
        result = other if gap == other else case([(self._among(MISSING_WORDS), gap)], other)
        sought = {code: name for code, name in enumerate(levels.names) if name}
        misleading = []
        for key, codes in reversed(levels.keys):
            if key is cells.truth:
                answers = {word: codes[v] for word, v in cells.TRUTHS.items() if v in codes}
                found = [(literal(word), results[code]) for word, code in answers.items()]
            else:
                own = [c for c in codes.values() if c in sought and not cells.is_null(sought[c])]
                names = {code: sought.pop(code) for code in own}
                found = [(form, results[c]) for c in own for form in _forms(names[c], key)]
            if found:
                result = case(found, result, of=self._key(key))
                misleading += [null for null in cells.BLANKS + cells.NULLS if key(null) in codes]
        if misleading:  # without its zeros, the code 0 is like an empty cell
            result = case([(self._among(misleading), gap)], result)
        if sought:
            exact = [(literal(name.replace("\xa0", " ")), results[c]) for c, name in sought.items()]
            result = case(exact, result, of=self._text())
        if self._tokens:
            tokens = map(cells.without_trailing_zeros, self._tokens)
            result = case([(among(self._key(cells.without_trailing_zeros), tokens), gap)], result)
        return result

    def _text(self) -> str:
        text = as_text(self._query.given(self._column), "no_break_space")
        return self._query.define(("level", self._column), f"{self._column} as text", lambda: text)

    def _among(self, words: Iterable[str]) -> str:
        return among(f"LOWER({self._text()})", words)

    def _key(self, key: cells.Key) -> str:
        """A column of its own, or DuckDB would work it out again for every level."""
        what, template = _KEYS[key]
        return self._query.define(
            (what, self._column),
            f"{self._column} {what}",
            lambda: template.format(f"LOWER({self._text()})"),
        )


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

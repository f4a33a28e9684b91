"""The classes of a label column."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, lru_cache

from msgspec import Struct

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError, count, quote, quoted
from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.table.kinds import FREE_TEXT, are_phrases
from logreg_cli.table.levels import MANY, sort_values

MISSING, UNKNOWN = -1, -2
_DECIMAL_COMMA = re.compile(r"^(\s*[+-]?\d+),(\d+\s*)$")
_NA = cells.NA_WORDS + cells.NULLS
_EVENTS = {"1", "true", "t", "yes", "y", "positive", "pos"}
_MAJORITY = 0.6  # of the rows: a class this common is seldom the event that is looked for


class Labels(Struct, frozen=True, dict=True):
    column: str
    classes: tuple[str, ...]
    positive: str | None
    as_typed: bool = False
    python_type: str = "str"  # what `Model.predict` returns, after the labels it was given

    @property
    def modelled(self) -> tuple[str, ...]:
        """The classes in the order of their codes, which puts a positive class last."""
        return tuple(sorted(self.classes, key=lambda name: name == self.positive))

    @property
    def codes(self) -> list[int]:
        """The code of each of `classes`."""
        return [self._codes[label_key(name, self.as_typed)] for name in self.classes]

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {label_key(name, self.as_typed): code for code, name in enumerate(self.modelled)}

    @cached_property
    def _levels(self) -> cells.Levels:
        return cells.Levels(self.modelled, self.as_typed)

    def code(self, text: str) -> int:
        if (code := self._codes.get(label_key(text, self.as_typed))) is not None:
            return code
        if cells.is_missing_number(text, ()):
            return MISSING
        return UNKNOWN if (code := self._levels.find(text)) is None else code

    def find(self, text: str, flag: str) -> int:
        if (code := self.code(text)) < 0:
            raise UsageError(
                f"{flag}: {quote(text)} is not a class of {quote(self.column)}. "
                f"The classes are {quoted(self.classes)}."
            )
        return code

    def with_positive(self, given: str | None) -> "Labels":
        if given is None:
            return self
        if self.positive is None:
            raise UsageError(
                f"--positive needs two classes, but {quote(self.column)} has "
                f"{quoted(self.classes)}."
            )
        return replace(self, positive=self.modelled[self.find(given, "--positive")])

    def require_chosen_positive(self, share: float, subject: str) -> None:
        """Refuse to judge by the usual class, if it is positive only for sorting later."""
        if self.positive and share >= _MAJORITY and cells.value_key(self.positive) not in _EVENTS:
            other, positive = map(quote, self.modelled)
            raise UsageError(
                f"{subject} would be about {positive}, which holds {share:.0%} of the rows and is "
                f"positive only because it sorts later. Pass --positive {other} if that is the "
                f"event to find, or else --positive {positive}."
            )


def outcome_labels(column: str, settings: Settings) -> Labels:
    """For a label that counts successes."""
    return Labels(column, ("0", "1"), "1").with_positive(settings.positive)


@lru_cache(maxsize=4 * limits.CLASSES)
def label_key(text: str, as_typed: bool = False) -> str:
    return text.strip() if as_typed else cells.value_key(_DECIMAL_COMMA.sub(r"\1.\2", text))


def _is_word(label: str) -> bool:
    return cells.read_number(label_key(label)) is None


def find_classes(
    spellings: Counter[str], column: str, table: str, as_typed: bool, settings: Settings
) -> tuple[Labels, list[str]]:
    """The classes among a label column's spellings, and notices about them."""
    where = f"{table}, column {quote(column)}"
    present = _present(spellings, where, settings)
    sizes = _class_sizes(present, as_typed)
    if (
        len(sizes) == 1
        and len({text.strip() for text in present}) > 1
        and _is_code(next(iter(sizes)))
    ):
        as_typed, sizes = True, _class_sizes(present, as_typed=True)  # such as AA, Aa and aa
    if not as_typed:
        _refuse_non_classes(sizes, where, column)
        _refuse_slips(sizes, column)
    classes = tuple(sort_values(sizes))
    _refuse_too_few_or_many(classes, where)
    labels = Labels(column, classes, classes[1] if len(classes) == 2 else None, as_typed)

    notes = []
    if variants := sorted(s for s in present if _is_word(s) and s.strip() not in sizes):
        notes.append(
            f"Merged the labels {quoted(variants)} into the classes {quoted(classes)}. "
            f"To keep them apart, pass --categorical {quote(column)}."
        )
    if rare := [name for name in classes if sizes[name] == 1 and present.total() > 10]:
        notes.append(f"Only one row has the label {quoted(rare)}. Check for a typing mistake.")
    return labels.with_positive(settings.positive), notes


def _is_code(label: str) -> bool:
    return _is_word(label) and len(label) <= 2 and cells.truth(label) is None


def _present(spellings: Counter[str], where: str, settings: Settings) -> Counter[str]:
    present = Counter({s: n for s, n in spellings.items() if cells.fold(s) not in cells.BLANKS})
    na = Counter({s: n for s, n in present.items() if cells.fold(s) in _NA})
    if na and settings.label_na is None and any(map(_is_word, present - na)):
        raise DataError(
            f"{where}: the label {quote(min(na))} could be a class or a missing label. "
            "Pass --label-na class to keep those rows, or --label-na missing to drop them."
        )
    return present if settings.label_na == "class" else present - na


def _class_sizes(spellings: Mapping[str, int], as_typed: bool) -> dict[str, int]:
    """A word's class is named by its commonest spelling, and a number's by its value."""
    names, sizes = dict[str, str](), Counter[str]()
    for spelling, rows in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        key = label_key(spelling, as_typed)
        sizes[names.setdefault(key, spelling.strip() if _is_word(spelling) else key)] += rows
    return sizes


def _refuse_too_few_or_many(classes: tuple[str, ...], where: str) -> None:
    if len(classes) > limits.CLASSES:
        raise DataError(f"{where} has more classes than the limit of {limits.CLASSES:,}.")
    if len(classes) < 2:
        found = f"only one class, {quote(classes[0])}" if classes else "no labels"
        raise DataError(
            f"{where} has {found}. A classifier needs at least two classes: "
            "add rows of another, or name the label with --target."
        )


def _refuse_non_classes(sizes: dict[str, int], where: str, column: str) -> None:
    rows = sum(sizes.values())
    numbers = {name: cells.read_number(name) for name in sizes}
    fractions = any(number is not None and number % 1 for number in numbers.values())
    # Many classes are numbered from 0 or 1 with few gaps, and ages or scores are not.
    values = set(numbers.values())
    numbered = None in values or (bool(values & {0, 1}) and values <= set(range(2 * len(sizes))))
    if len(sizes) > 2 and (
        len(sizes) > limits.CLASSES
        or (fractions and len(sizes) > min(5, rows / 2))
        or (len(sizes) > MANY and (len(sizes) > rows / 5 or not numbered))
        or (rows >= 8 and len(sizes) > 0.8 * rows)
    ):
        kind = "an identifier" if None in numbers.values() else "a continuous quantity"
        how = "--target"
        if are_phrases(sizes):
            kind, how = FREE_TEXT, "--target, as in --target 1 for the first column"
        raise DataError(
            f"{where} has {len(sizes):,} different values in {count(rows, 'row')}, so it looks "
            f"like {kind}, not a class label. Name the label with {how}, or {_remedy(column)}"
        )


def _refuse_slips(sizes: dict[str, int], column: str) -> None:
    """Refuse a label that would make a class of its own by mistake."""
    remedy, rows = f"Correct it, or {_remedy(column)}", sum(sizes.values())
    truths = len(sizes) > 2 and all(cells.fold(name) in cells.TRUTHS for name in sizes)
    meanings: dict[str | float, str] = {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        meaning = cells.TRUTHS[cells.fold(name)] if truths else cells.fold(name).rstrip(".")
        if (usual := meanings.setdefault(meaning, name)) != name:
            raise StrayLabel(name, f"looks like another spelling of {quote(usual)}. {remedy}")
    numbers = {name: cells.read_number(name) for name in sizes}
    odd = [name for name, number in numbers.items() if number is None or abs(number) > 1e300]
    odd = [name for name in odd if cells.fold(name) not in _NA]
    if odd and len(sizes) - len(odd) >= 2 and sum(sizes[name] for name in odd) <= 0.1 * rows:
        raise StrayLabel(odd[0], f"is not a number like the other labels. {remedy}")


def _remedy(column: str) -> str:
    return f"pass --categorical {quote(column)} if each of its values really is a class."


class StrayLabel(Exception):
    """A label that is a mistake. The loader finds its line."""

    def __init__(self, label: str, complaint: str) -> None:
        self.label, self.complaint = label, complaint

"""The classes of a label column."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError, count, quote, quoted
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells

MISSING, UNKNOWN = -1, -2
_DECIMAL_COMMA = re.compile(r"^(\s*[+-]?\d+),(\d+\s*)$")
_TRUTH = cells.BOOLEANS | {"1": 1.0, "y": 1.0, "0": 0.0, "n": 0.0}


@dataclass(frozen=True)
class Labels:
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

    def code(self, text: str) -> int:
        if (code := self._codes.get(label_key(text, self.as_typed))) is not None:
            return code
        return MISSING if cells.fold(text) in cells.BLANKS + cells.NA_WORDS else UNKNOWN

    def find(self, text: str, flag: str) -> int:
        if (code := self.code(text)) < 0:
            raise UsageError(
                f"{flag}: {quote(text)} is not a class of {quote(self.column)}. "
                f"The classes are {quoted(self.classes)}."
            )
        return code


def label_key(text: str, as_typed: bool = False) -> str:
    return text.strip() if as_typed else cells.value_key(_DECIMAL_COMMA.sub(r"\1.\2", text))


def _is_word(label: str) -> bool:
    return cells.read_number(label_key(label)) is None


def sort_values(values: Iterable[str]) -> list[str]:
    """As numbers if all are numbers, else as text. Case must not decide which comes last."""
    numbers = {value: cells.read_number(value) for value in values}
    if None in numbers.values():
        return sorted(numbers, key=lambda value: (cells.fold(value), value))
    return sorted(numbers, key=lambda value: (numbers[value] or 0, value))


def group_spellings(
    spellings: Mapping[str, float], key: Callable[[str], str]
) -> dict[str, tuple[str, float]]:
    """For each key, its commonest spelling and its total."""
    groups: dict[str, tuple[str, float]] = {}
    for spelling, amount in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        name, total = groups.get(shared := key(spelling), (spelling.strip(), 0))
        groups[shared] = name, total + amount
    return groups


def find_classes(
    spellings: Counter[str], column: str, table: str, as_typed: bool, settings: Settings
) -> tuple[Labels, list[str]]:
    """The classes among a label column's spellings, and notices about them."""
    where = f"{table}, column {quote(column)}"
    present = Counter({s: n for s, n in spellings.items() if cells.fold(s) not in cells.BLANKS})
    na = [spelling for spelling in present if cells.fold(spelling) in cells.NA_WORDS]
    words = [s for s in present if s not in na and _is_word(s)]
    if na and words and settings.label_na is None:
        raise DataError(
            f"{where}: the label {quote(na[0])} could be a class or a missing label. "
            "Pass --label-na class to keep those rows, or --label-na missing to drop them."
        )
    for spelling in na if settings.label_na != "class" else ():
        del present[spelling]

    groups = group_spellings(present, lambda spelling: label_key(spelling, as_typed))
    sizes = {
        name if as_typed or _is_word(name) else key: int(rows)
        for key, (name, rows) in groups.items()
    }
    if not as_typed:
        _refuse_non_classes(sizes, where, column)
        _refuse_slips(sizes, column)
    if len(sizes) > limits.CLASSES:
        raise DataError(f"{where} has more classes than the limit of {limits.CLASSES:,}.")
    classes = tuple(sort_values(sizes))
    if len(classes) < 2:
        found = f"only one class, {quote(classes[0])}" if classes else "no labels"
        raise DataError(
            f"{where} has {found}. A classifier needs at least two classes: "
            "add rows of another, or name the label with --target."
        )

    labels = Labels(column, classes, classes[1] if len(classes) == 2 else None, as_typed)
    if settings.positive is not None:
        if len(classes) > 2:
            raise UsageError(f"--positive needs two classes, but {where} has {quoted(classes)}.")
        positive = classes[labels.find(settings.positive, "--positive")]
        labels = Labels(column, classes, positive, as_typed)

    notes = []
    if variants := sorted(s for s in words if s.strip() not in sizes):
        notes.append(f"Merged the labels {quoted(variants)} into the classes {quoted(classes)}.")
    if rare := [name for name in classes if sizes[name] == 1 and present.total() > 10]:
        notes.append(f"Only one row has the label {quoted(rare)}. Check for a typing mistake.")
    return labels, notes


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
        or (len(sizes) > 20 and (len(sizes) > rows / 5 or not numbered))
        or (rows >= 8 and len(sizes) > 0.8 * rows)
    ):
        kind = "an identifier" if None in numbers.values() else "a continuous quantity"
        raise DataError(
            f"{where} has {len(sizes):,} different values in {count(rows, 'row')}, so it looks "
            f"like {kind}, not a class label. Name the label with --target, or {_remedy(column)}"
        )


def _refuse_slips(sizes: dict[str, int], column: str) -> None:
    """Refuse a label that would make a class of its own by mistake."""
    remedy, rows = f"Correct it, or {_remedy(column)}", sum(sizes.values())
    truths = len(sizes) > 2 and all(cells.fold(name) in _TRUTH for name in sizes)
    meanings: dict[str | float, str] = {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        meaning = _TRUTH[cells.fold(name)] if truths else cells.fold(name).rstrip(".")
        if (usual := meanings.setdefault(meaning, name)) != name:
            raise StrayLabel(name, f"looks like another spelling of {quote(usual)}. {remedy}")
    numbers = {name: cells.read_number(name) for name in sizes}
    odd = [name for name, number in numbers.items() if number is None or abs(number) > 1e300]
    odd = [name for name in odd if cells.fold(name) not in cells.NA_WORDS]
    if odd and len(sizes) - len(odd) >= 2 and sum(sizes[name] for name in odd) <= 0.1 * rows:
        raise StrayLabel(odd[0], f"is not a number like the other labels. {remedy}")


def _remedy(column: str) -> str:
    return f"pass --categorical {quote(column)} if each of its values really is a class."


class StrayLabel(Exception):
    """A label that is a mistake. The loader finds its line."""

    def __init__(self, label: str, complaint: str) -> None:
        self.label, self.complaint = label, complaint

"""From a category's spellings to its levels: which are one, which are rare, and their order."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from logreg_cli.readers import cells

RARE = "(rare)"
MANY = 20  # more distinct values than a hand-made list of choices has
# Statistics offices commonly publish no cell of fewer than 5 rows, and for sensitive data, 10.
FEW_ROWS, LEAST_ROWS = 5, 10

_REPEATS = re.compile(r"(?:(.)\1+)+")
_NUMBERS = re.compile(r"((?:(?<![\w.])-)?\d+(?:,\d{3})*(?:\.\d+)?)", re.ASCII)
_BOUND = re.compile(
    r"(?:(<=?|≤|under|below|less than|up to)|(>=?|≥|over|above|more than))? ?[$€£]?"
)


@dataclass
class ValueCounts:
    """How many rows hold each value, in bounded memory (Misra and Gries 1982).

    Once it is `crowded`, counts may be too low, but every value that holds more than one in
    `capacity` of the rows is still among them.
    """

    counts: Counter[str]
    capacity: int
    pruned: bool = False

    @property
    def crowded(self) -> bool:
        return self.pruned or len(self.counts) > self.capacity

    def __iadd__(self, other: "ValueCounts") -> "ValueCounts":
        self.counts.update(other.counts)
        self.pruned |= other.pruned
        if len(self.counts) > 3 * self.capacity:
            cut = sorted(self.counts.values())[-self.capacity - 1]
            self.counts = Counter({value: n - cut for value, n in self.counts.items() if n > cut})
            self.pruned = True
        return self


def group_spellings(spellings: Mapping[str, float], as_typed: bool) -> dict[str, list[str]]:
    """Each level, named by its commonest spelling, and all its spellings. The missing one is ""."""
    present = [text for text in spellings if not cells.is_null(text)]
    codes = {text for text in present if cells.is_plain_code(text.strip())}
    whole = not any("." in cells.without_trailing_zeros(code) for code in codes)
    if codes and all(cells.is_missing_number(text, ()) for text in present if text not in codes):
        present = list(codes)  # among numbers, NA can mean nothing else
    groups: dict[str, list[str]] = {}
    for text in sorted(present, key=lambda text: (-spellings[text], text)):
        if text in codes:  # 1.0 is what a program makes of 1, but 1.10 is not 1.1
            key = cells.without_trailing_zeros(text) if whole else text.strip()
        else:
            key = text.strip() if as_typed else cells.fold(text)
        groups.setdefault(key, []).append(text)

    answers = groups.keys() == {"m", "f"} or groups.keys() <= {*cells.TRUTHS, *cells.NA_WORDS}
    levels: dict[str, list[str]] = {}
    for key, own in groups.items():
        if len(own) == 1 or answers or own[0] in codes or _is_one_word(key, own):
            levels[own[0].strip()] = own
        else:
            for text in own:
                levels.setdefault(text.strip(), []).append(text)
    if gaps := sorted(spellings.keys() - set(present)):
        levels[""] = gaps
    return levels


def _is_one_word(folded: str, spellings: list[str]) -> bool:
    """Whether case is only style here, as in Oslo and OSLO, or tells codes apart, as in Aa."""
    forms = set(map(cells.tidy, spellings))
    if len(forms) == 1 or folded in ("no", "ok", *cells.NA_WORDS):
        return True
    letters = "".join(filter(str.isalpha, folded))
    if len(letters) < 3 or _REPEATS.fullmatch(letters):
        return False
    odd = [f for f in forms if f not in (f.lower(), f.upper(), f.title(), f.capitalize())]
    return not odd or " " in folded or (len(odd) == 1 and len(letters) == len(folded) > 4)


def least_rows(sizes: Collection[float], given: int | None) -> float:
    """How many rows a level needs to keep its name: `given`, or some if most levels are rare."""
    if given is not None:
        return given
    sizes = np.fromiter(sizes, float)
    all_single = len(sizes) >= 8 and sizes.max() <= 1
    mostly_rare = len(sizes) > MANY and np.count_nonzero(sizes < FEW_ROWS) > len(sizes) / 2
    return LEAST_ROWS if all_single or mostly_rare else 0


def means_missing(level: str, levels: Collection[str]) -> bool:
    """Whether a level stands for a gap. Among such as EU and SA, NA is a code like them."""
    if not cells.is_missing_number(level, ()):
        return False
    others = [name for name in levels if not cells.is_missing_number(name, ())]
    alike = sum(name.isalpha() and name.isupper() and len(name) == 2 for name in others)
    return level != "NA" or 2 * alike < len(others)


def sort_values(values: Iterable[str]) -> list[str]:
    """As numbers if all are numbers, else as text. Case must not decide which comes last."""
    numbers = {value: cells.read_number(value) for value in values}
    if None in numbers.values():
        return sorted(numbers, key=lambda value: (cells.fold(value), value))
    return sorted(numbers, key=lambda value: (numbers[value] or 0, value))


def natural_order(levels: Iterable[str]) -> list[str]:
    """With the numbers in them compared as numbers: <18, 18-39, 40-119, 120+."""

    def key(level: str) -> tuple[list[str | float], str]:
        parts: list[str | float] = list(_NUMBERS.split(cells.fold(level)))
        parts[1::2] = [float(str(number).replace(",", "")) for number in parts[1::2]]
        if len(parts) > 1 and (bound := _BOUND.fullmatch(str(parts[0]))):
            parts[0], parts[2] = "", f"{0 if bound[1] else 2 if bound[2] else 1}{parts[2]}"
        return parts, level

    return sorted(levels, key=key)

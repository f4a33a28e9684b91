"""A logistic regression exported by logreg. It needs only Python 3.10 or later.

`predict_proba(row)` and `predict(row)` take a mapping from column names to values.
As a script, it reads a tab-separated table with a header from a path or standard input.
"""

import csv
import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from functools import cache
from typing import Any

from logreg_cli.readers.cells import (
    EPOCH,
    FORMULA,
    Levels,
    Notation,
    as_text,
    fold,
    is_missing_number,
    split_unit,
    token_values,
    value_key,
)
from logreg_cli.readers.words import pieces_of

MODEL: dict[str, Any] = {}


def _scores(row: "_Row") -> list[float]:
    """The log-odds of the positive class, or with more than two classes, a score for each."""
    raise NotImplementedError


def predict_proba(row: Mapping[str, Any]) -> dict[str, float]:
    """Each class's probability."""
    scores = _scores(_Row(row))
    scores = [0.0, *scores] if len(scores) == 1 else scores
    odds = [math.exp(score - max(scores)) for score in scores]
    return {
        name: odds[k] / sum(odds) for name, k in zip(MODEL["classes"], MODEL["codes"], strict=True)
    }


def predict(row: Mapping[str, Any]) -> str:
    return _decide(predict_proba(row))


def _decide(probabilities: dict[str, float]) -> str:
    if len(probabilities) > 2:
        return max(probabilities, key=probabilities.__getitem__)
    negative, positive = (MODEL["classes"][MODEL["codes"].index(code)] for code in (0, 1))
    return str(positive if probabilities[positive] > MODEL["threshold"] else negative)


class _Row:
    def __init__(self, row: Mapping[str, Any]) -> None:
        self._row = row
        self.given = {name: _number(name, _value(row, name)) for name in MODEL["fills"]}
        self.filled = {n: MODEL["fills"][n] if v is None else v for n, v in self.given.items()}
        if MODEL["imputer"]:
            known = list(self.given)[: len(MODEL["imputer"]["means"])]
            self.filled.update(zip(known, _imputed([self.given[n] for n in known]), strict=True))

    def level(self, position: int) -> str:
        category = MODEL["categories"][position]
        text = as_text(_value(self._row, category["column"]))
        na = MODEL["na"].get(category["column"], ())
        code = _levels(position).find("" if na and value_key(text) in na else text)
        return str(category["names"][-1 if code is None else code])

    def text_score(self, name: str, unit: str, longest: int, position: int) -> float:
        text, known = as_text(_value(self._row, name)), MODEL["vocabularies"][position]
        if is_missing_number(text, MODEL["na"].get(name, ())):
            return 0.0
        rare = next(reversed(known))
        counts = Counter(own if own in known else rare for own in pieces_of(text, unit, longest))
        values = {word: times * known[word][0] for word, times in counts.items()}
        length = math.hypot(*values.values())
        return math.fsum(value / length * known[word][1] for word, value in values.items())

    def date_part(self, name: str, part: str) -> int:
        elapsed = timedelta(seconds=math.floor(self.filled[name]))
        return elapsed.days if part == "days" else int(getattr(EPOCH + elapsed, part))


@cache
def _levels(position: int) -> Levels:
    category = MODEL["categories"][position]
    return Levels(category["levels"], category["as_typed"])


def _first(cases: list[tuple[bool, Any]]) -> Any:
    return next(value for holds, value in cases if holds)


def _value(row: Mapping[str, Any], name: str) -> Any:
    keys = [name] if name in row else [k for k in dict(row) if fold(str(k)) == fold(name)]
    if not keys:
        raise KeyError(f"the row has no column {name!r}")
    return row[keys[0]]


def _number(name: str, value: Any) -> float | None:
    text, na = as_text(value), MODEL["na"].get(name, ())
    if is_missing_number(text, na):
        return None
    notation = Notation(**MODEL["notations"].get(name, {}))
    is_typed = hasattr(value, "__float__") and not isinstance(value, str)  # NumPy's text has it too
    if notation.takes_typed_numbers and is_typed and text not in ("true", "false"):
        number: float | None = float(value)
    elif (number := notation.read(text)) is None and notation.takes_typed_numbers:
        # Text from elsewhere may lack the currency sign, or have a point that can only be decimal.
        unit, amount = split_unit(text)
        others = [Notation(decimal_mark=notation.decimal_mark), Notation()]
        found = [n for other in others if (n := other.read(amount)) is not None]
        number = found[0] if found and unit in ("", notation.unit) else None
    if any(number in token_values(token) for token in na):
        return None
    if number is None or abs(number) > MODEL["largest"]:
        raise ValueError(
            f"column {name!r}: {text!r} is not a {notation.kind} like those in training"
        )
    if number <= MODEL["floors"].get(name, -math.inf):
        raise ValueError(f"column {name!r}: {text!r} is not above {MODEL['floors'][name]}")
    return number


def _imputed(given: list[float | None]) -> list[float]:
    imputer = MODEL["imputer"]
    means, deviations, matrix = imputer["means"], imputer["deviations"], imputer["matrix"]
    known = {i: (v - means[i]) / deviations[i] for i, v in enumerate(given) if v is not None}
    gaps = [i for i in range(len(given)) if i not in known]
    if imputer["method"] == "similar":
        guesses = min(
            matrix,
            key=lambda centre: (
                sum((centre[i] - z) ** 2 for i, z in known.items())
                + 1e-9 * sum(c * c for c in centre)
            ),
        )
    else:
        pull = [-sum(matrix[g][i] * z for i, z in known.items()) for g in gaps]
        solved = _solve([[matrix[g][h] for h in gaps] for g in gaps], pull)
        guesses = dict(zip(gaps, solved, strict=True))
    least = dict(imputer["least"])
    return [
        max(means[i] + deviations[i] * guesses[i], least.get(i, -math.inf)) if v is None else v
        for i, v in enumerate(given)
    ]


def _solve(matrix: list[list[float]], right: list[float]) -> list[float]:
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix."""
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def _main() -> None:
    with (
        open(sys.argv[1] if sys.argv[1:] else 0, encoding="utf-8-sig", newline="") as source,
        open(1, "w", encoding="utf-8", newline="", closefd=False) as output,
    ):
        csv.field_size_limit(1 << 24)
        lines = csv.reader(source, delimiter="\t", strict=True)
        writer = csv.writer(output, delimiter="\t", lineterminator="\n")

        def write(texts: list[str], numbers: Iterable[float] = ()) -> None:
            # A leading quote keeps a spreadsheet from running a cell.
            writer.writerow([*(f"'{t}" if re.match(FORMULA, t) else t for t in texts), *numbers])

        try:
            header = next(lines, [])
            ids = [name for name in MODEL["ids"] if fold(name) in map(fold, header)]
            write([*ids, "prediction", *(f"p_{name}" for name in MODEL["classes"])])
            for fields in filter(lambda fields: "".join(fields).strip(), lines):
                if len(fields) < len(header) or any(fields[len(header) :]):
                    raise ValueError("the number of fields differs from the header's")
                row = dict(zip(header, fields, strict=False))
                shares = predict_proba(row)
                write([*(_value(row, name) for name in ids), _decide(shares)], shares.values())
        except (KeyError, ValueError, csv.Error) as error:
            sys.exit(f"Line {lines.line_num}: {error.args[0]}.")


if __name__ == "__main__":
    _main()

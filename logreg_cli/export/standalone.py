"""A logistic regression exported by logreg. It needs only Python 3.10 or later.

`predict_proba(row)` and `predict(row)` take a mapping from column names to values.
As a script, it reads a tab-separated table with a header from a path or standard input.
"""

import csv
import math
import sys
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from logreg_cli.readers.cells import fold, level_key, number_name, parse_feature

MODEL: dict[str, Any] = {}


def predict_proba(row: Mapping[str, Any]) -> dict[str, float]:
    """Each class's probability."""
    na = frozenset(MODEL["na"])
    given = [_number(row, number, na) for number in MODEL["numbers"]]
    values = zip(MODEL["numbers"], _filled(given), strict=True)
    pushes = [(value - number["centre"], number["weights"]) for number, value in values]
    for flag in MODEL["indicators"]:
        pushes.append(((given[flag["number"]] is None) - flag["centre"], flag["weights"]))
    for category in MODEL["categories"]:
        key = level_key(_cell(row, category["name"]), category["as_typed"], na)
        pushes.append((1.0, category["levels"].get(key, category["unseen"])))
    scores = [
        math.fsum([start, *(size * weights[k] for size, weights in pushes)])
        for k, start in enumerate(MODEL["start"])
    ]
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


def _cell(row: Mapping[str, Any], name: str) -> str:
    key = name if name in row else next((k for k in row if fold(str(k)) == fold(name)), None)
    if key is None:
        raise KeyError(f"the row has no column {name!r}")
    value = row[key]
    if isinstance(value, Real) and not isinstance(value, Integral):
        return "" if math.isnan(value) else number_name(float(value))
    return "" if value is None or type(value).__name__ == "NAType" else str(value)  # pandas.NA


def _number(row: Mapping[str, Any], number: dict[str, Any], na: frozenset[str]) -> float | None:
    text = _cell(row, number["name"])
    value = parse_feature(text, number["boolean"], na)
    if value is None or math.isinf(value):
        raise ValueError(f"column {number['name']!r}: {text!r} is not a finite number")
    return None if math.isnan(value) else value


def _filled(given: list[float | None]) -> list[float]:
    imputer = MODEL["imputer"]
    if imputer is None or None not in given:
        return [n["fill"] if v is None else v for n, v in zip(MODEL["numbers"], given, strict=True)]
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
    return [means[i] + deviations[i] * guesses[i] if v is None else v for i, v in enumerate(given)]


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
        lines = csv.reader(source, delimiter="\t", strict=True)
        write = csv.writer(output, delimiter="\t", lineterminator="\n").writerow
        try:
            header = next(lines, [])
            ids = [name for name in MODEL["ids"] if fold(name) in map(fold, header)]
            write([*ids, "prediction", *(f"p_{name}" for name in MODEL["classes"])])
            for fields in filter(lambda fields: "".join(fields).strip(), lines):
                if len(fields) < len(header) or any(fields[len(header) :]):
                    raise ValueError("the number of fields differs from the header's")
                row = dict(zip(header, fields, strict=False))
                shares = predict_proba(row)
                write([*(_cell(row, name) for name in ids), _decide(shares), *shares.values()])
        except (KeyError, ValueError, csv.Error) as error:
            sys.exit(f"Line {lines.line_num}: {error.args[0]}.")


if __name__ == "__main__":
    _main()

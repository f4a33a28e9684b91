"""The saved model: versioned JSON, described in docs/model-format.md."""

import json
import math
import os
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.matrix.block import Floats
from logreg_cli.model.documents import build, to_json
from logreg_cli.runtime.output import FilePath, atomic_write
from logreg_cli.terms.schema import Schema, Units

FORMAT, VERSION = "logreg-model", 1
_LEAST_DIVISOR = 1e-308  # the reciprocal of anything much smaller overflows

ByClass = dict[str, dict[str, float]]  # class, then term


@dataclass(frozen=True)
class FitRecord:
    solver: str
    converged: bool
    iterations: int
    rows: int
    l2: float
    l1: float
    firth: bool
    objective: float
    log_likelihood: float
    null_log_likelihood: float
    total_weight: float  # of all rows so far, those before a --resume included
    information: float  # about how sharply those rows fix a standardised weight
    std_errors: ByClass | None = None
    no_std_errors: str | None = None  # why not
    aliased: tuple[str, ...] = ()


@dataclass(frozen=True)
class Saved:
    threshold: float
    coefficients: ByClass
    scores_at_means: tuple[float, ...]
    fit: FitRecord
    settings: dict[str, Any]
    schema: Schema

    def weights(self) -> Floats:
        """(outputs, slots), in `schema.units`."""
        schema = self.schema
        weights, slots = np.zeros(schema.shape), [term.slot for term in schema.terms]
        for output, name in enumerate(output_names(schema)):
            weights[output, slots] = [self.coefficients[name][term.name] for term in schema.terms]
        if schema.intercept:
            weights[:, 0] = self.scores_at_means
        return schema.with_average_effects(weights)


def output_names(schema: Schema) -> tuple[str, ...]:
    return schema.labels.modelled[-schema.shape[0] :]


def uncentred(schema: Schema, weights: Floats) -> Floats:
    """From `schema.units` to the file's own, where the intercept is the score at zero."""
    return schema.convert(weights, schema.units, Units(np.zeros(schema.dense), schema.units.scale))


def by_class(schema: Schema, matrix: Floats) -> ByClass:
    names, slots = zip(*((term.name, term.slot) for term in schema.terms), strict=True)
    rows = zip(output_names(schema), (matrix[:, list(slots)] + 0.0).tolist(), strict=True)
    return {name: dict(zip(names, row, strict=True)) for name, row in rows}


def write_model(saved: Saved, path: FilePath) -> None:
    labels = saved.schema.labels
    head = {"format": FORMAT, "format_version": VERSION, "classes": labels.classes}
    text = to_json(head | vars(saved)) + "\n"
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))


def read_model(path: FilePath) -> Saved:
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            start = file.read(1 << 10)
            if not start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
                raise _not_a_model(name)
            too_large = os.fstat(file.fileno()).st_size > limits.MODEL_BYTES
            # A pipe has no size, and read(limit) would reserve that much memory first.
            chunks = iter(lambda: file.read(1 << 20), b"")
            content = start + b"".join(islice(chunks, 0 if too_large else limits.MODEL_BYTES >> 20))
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot read the model {name}: {getattr(error, 'strerror', error)}."
        ) from None
    if too_large or len(content) > limits.MODEL_BYTES:
        raise DataError(
            f"{name} is larger than the limit of {limits.MODEL_BYTES >> 20} MB for a model."
        )
    try:
        document = json.loads(content)
        if document.get("format") != FORMAT:
            raise _not_a_model(name)
        version = document.get("format_version")
        if type(version) is int and version > VERSION:
            raise DataError(
                f"{name} has model format {version}, which is newer than this logreg can read "
                f"(format {VERSION}). Upgrade logreg."
            )
        if version != VERSION:
            raise ValueError(f"format_version is {quote(version)}")
        saved = build(Saved, document)
        _check(saved, document.get("classes"))
        return saved
    except (ValueError, RecursionError) as problem:
        reason = "it is nested too deeply" if isinstance(problem, RecursionError) else problem
        raise DataError(
            f"The model {name} is damaged ({reason}). Restore it or train again."
        ) from None


def _not_a_model(name: str) -> DataError:
    return DataError(f"{name} is not a logreg model. Give the JSON file that `logreg train` wrote.")


def _check(saved: Saved, classes: Any) -> None:
    schema, labels = saved.schema, saved.schema.labels
    numbers, imputer = schema.plan.numbers, schema.imputer
    used = [*numbers, *schema.plan.texts, labels.column]
    _require(
        "the classes",
        classes == list(labels.classes)
        and 2 <= len(classes) == len(set(labels.codes)) <= limits.CLASSES
        and (labels.positive in classes if len(classes) == 2 else labels.positive is None)
        and labels.python_type in ("str", "bool", "int", "float"),
    )
    _require(
        "the columns", 1 < len(used) == len(set(used)) and set(used) <= set(schema.columns.names)
    )
    _require("the size", math.prod(schema.shape) <= limits.WEIGHTS)
    to_json(saved.settings)  # they have no types to check, but must be fit to save again
    _require("the threshold", 0 <= saved.threshold <= 1)
    _require("the fit", saved.fit.total_weight > 0 and saved.fit.information >= 0)
    for number in schema.numbers:
        largest = max(
            map(abs, (number.mean, number.deviation / 2, number.fill, number.low, number.high))
        )
        divisor = number.deviation == 0 or number.deviation > _LEAST_DIVISOR
        _require(quote(number.name), divisor and largest <= limits.MAGNITUDE)
    for flag in schema.indicators:
        _require(quote(flag.name), flag.name in numbers and 0 <= flag.mean <= 1)
    for category in schema.categories:
        whole = len(category.codes) == len(category.levels) == len(category.shares) > 1
        shares = whole and min(category.shares) >= 0 and max(category.shares) <= 1
        _require(quote(category.name), shares and abs(sum(category.shares) - 1) < 1e-6)
    if imputer:
        sound = imputer.is_sound(len(numbers)) and min(imputer.deviations) > _LEAST_DIVISOR
        _require("the imputer", sound)

    terms, outputs = {term.name for term in schema.terms}, output_names(schema)
    named = {name: own.keys() for name, own in saved.coefficients.items()}
    complete = named == dict.fromkeys(outputs, terms)
    _require("the coefficients", complete and len(saved.scores_at_means) == len(outputs))
    errors = (saved.fit.std_errors or {}).values()
    _require("the standard errors", all(error > 0 for own in errors for error in own.values()))
    with np.errstate(all="ignore"):
        weights = saved.weights()
        reach = np.abs(weights[:, : schema.dense]) @ (1 + np.abs(schema.units.centre))
        _require("the coefficients", bool(reach.max() < 1e300 and np.abs(weights).max() < 1e300))
    if schema.intercept:
        stated = [saved.coefficients[name][schema.terms[0].name] for name in outputs]
        gap = np.abs(uncentred(schema, weights)[:, 0] - stated)
        _require("the intercept and scores_at_means", bool((gap <= 1e-12 * (1 + reach)).all()))


def _require(part: str, sound: bool) -> None:
    if not sound:
        raise ValueError(f"there is a contradiction in {part}")

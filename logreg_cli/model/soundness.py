"""Whether the parts of a model that was read from a file agree with each other."""

import math

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import quote
from logreg_cli.model.model import FittedModel, output_names
from logreg_cli.model.packing import unpacked
from logreg_cli.readers.cells import BOOLEAN, DATE, NUMBER
from logreg_cli.table.weights import COUNTS, SAMPLING
from logreg_cli.terms.category import Category
from logreg_cli.terms.learning import dense_first
from logreg_cli.terms.schema import Schema

_LEAST_DIVISOR = 1e-308  # the reciprocal of anything much smaller overflows
_LARGEST = 1e300  # leaves room for a few sums and small factors
_DATE_RANGE = -62_135_596_800, 253_402_300_800  # the years 1 to 9999, in seconds


def check_model(model: FittedModel, classes: object) -> None:
    """Raises ValueError with the part that does not."""
    labels, fit = model.schema.labels, model.fit
    _require(
        "the classes",
        classes == list(labels.classes)
        and 2 <= len(labels.classes) == len(set(labels.codes)) <= limits.CLASSES
        and labels.positive in (labels.classes if len(labels.classes) == 2 else [None])
        and labels.python_type in ("str", "bool", "int", "float"),
    )
    _check_terms(model.schema)
    _check_columns(model.schema)
    _require("the threshold", 0 <= model.threshold <= 1)
    _require("the fit", fit.total_weight > 0 and fit.information >= 0)
    errors = (fit.std_errors or {}).values()
    _require("the standard errors", all(0 < e < _LARGEST for own in errors for e in own.values()))
    importance = (fit.importance or {}).values()
    _require("the importance", all(0 <= own < limits.MAGNITUDE for own in importance))
    _check_coefficients(model)
    _check_curvature(model)
    _check_inference(model)
    _check_covariance(model)


def _check_terms(schema: Schema) -> None:
    _require("the terms", bool(schema.terms))
    for term in schema.walk():
        _require(f"the term on {quote(', '.join(term.reads))}", term.is_sound())
    alone = len(schema.terms) == 1 or schema.indexed is None
    _require("the order of the terms", alone and schema.terms == dense_first(schema.terms))
    _require("the penalties", all(0 < own < 1e100 for own in schema.penalties.values()))
    _require("the size", math.prod(schema.shape) <= limits.WEIGHTS)


def _check_columns(schema: Schema) -> None:
    kinds = {number.name: number.notation.kind for number in schema.numbers}
    used = [*schema.plan.features, schema.labels.column]
    known = len(used) == len(set(used)) and set(used) <= set(schema.columns.names)
    _require("the columns", known and schema.columns.weight_kind in (None, COUNTS, SAMPLING))
    for term in schema.walk():
        if not (term.arguments or term.bags or isinstance(term, Category)):
            wanted = (
                (DATE,)
                if term.takes == DATE
                else (NUMBER, BOOLEAN, *([] if term.labels else [DATE]))
            )
            _require("the columns", all(kinds.get(name) in wanted for name in term.reads))
    for number in schema.numbers:
        values, notation = (number.mean, number.fill, number.low, number.high), number.notation
        low, high = _DATE_RANGE if notation.kind == DATE else (-limits.MAGNITUDE, limits.MAGNITUDE)
        floor = schema.plan.floors.get(number.name)
        within = (
            low <= min(values)
            and max(values) <= high
            and not (floor and min(values) <= floor.bound)
        )
        _require(quote(number.name), within and notation.decimal_mark in ("", ".", ","))
    if imputer := schema.imputer:
        sound = len(imputer.means) <= len(kinds) and imputer.is_sound(len(imputer.means))
        _require("the imputer", sound and min(imputer.deviations) > _LEAST_DIVISOR)


def _check_coefficients(model: FittedModel) -> None:
    schema, outputs = model.schema, output_names(model.schema)
    sizes = {name: len(own) for name, own in model.coefficients.items()}
    complete = sizes == dict.fromkeys(outputs, len(schema.free))  # `weights` looks up their names
    _require("the coefficients", complete and len(model.scores_at_means) == len(outputs))
    with np.errstate(all="ignore"):
        weights = model.weights
        reach = np.abs(weights[:, : schema.dense]) @ (1 + np.abs(schema.units.centre))
        _require(
            "the coefficients", bool(reach.max() < _LARGEST and np.abs(weights).max() < _LARGEST)
        )
    if schema.intercept:
        stated = np.array([model.coefficients[name][schema.slots.names[0]] for name in outputs])
        gap = np.abs(schema.reported(weights)[:, 0] - stated)
        rounding = 1e-6 if schema.is_centred_within else 1e-12
        _require(
            "the intercept and scores_at_means",
            bool((gap <= rounding * (1 + reach + schema.spillover_reach(weights))).all()),
        )


def _check_curvature(model: FittedModel) -> None:
    if (curvature := model.curvature) is None:
        return
    (outputs, slots), core = model.schema.shape, list(curvature.core)
    side = outputs * len(core)
    sound = core == sorted(set(core)) and all(0 <= slot < slots for slot in core)
    sound &= len(curvature.hessian) == 4 * side * (side + 1)
    sound &= curvature.gradient is None or len(curvature.gradient) == 8 * outputs * slots
    _require("the curvature", sound)


def _check_inference(model: FittedModel) -> None:
    fit = model.fit
    errors = fit.std_errors or {}
    known = all(own.keys() <= model.coefficients.get(c, {}).keys() for c, own in errors.items())
    _require("the standard errors", known)
    _require("the clusters", not fit.clusters or (fit.robust and fit.clusters.count > 1))
    weights = math.prod(model.schema.shape)
    for test in fit.tests or ():
        _require("the tests", 0 < test.df <= weights and 0 <= (test.chi_square or 0) < math.inf)
    fitted = errors.get(model.schema.labels.positive or "", {})
    for name, own in (fit.profiles or {}).items():
        sound = fit.firth and name in fitted and own.low <= own.high and own.chi_square >= 0
        _require("the profile intervals", sound)


def _check_covariance(model: FittedModel) -> None:
    if (covariance := model.covariance) is None:
        return
    free, size = list(covariance.free), len(covariance.free)
    sound = bool(model.fit.std_errors and free) and free == sorted(set(free))
    sound = sound and free[0] >= 0 and free[-1] < math.prod(model.schema.shape)
    _require("the covariance", sound and len(covariance.root) == 4 * size * (size + 1))
    _require("the covariance", bool((np.abs(unpacked(covariance.root)) < 1e100).all()))


def _require(part: str, sound: bool) -> None:
    if not sound:
        raise ValueError(f"there is a contradiction in {part}")

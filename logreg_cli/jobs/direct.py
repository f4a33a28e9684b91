"""Scoring an array or frame of numbers where it lies, if there is nothing to say about its rows.

No notice or refusal is worded here. Whatever might earn one is left to `predict`.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from logreg_cli import limits
from logreg_cli.frozen import Frozen, replace
from logreg_cli.jobs.drift import LEAST_ROWS, measure_drift
from logreg_cli.jobs.drift_screen import DriftScreen
from logreg_cli.matrix import Floats, Ints
from logreg_cli.model.model import FittedModel
from logreg_cli.options.settings import Settings
from logreg_cli.readers.in_memory import is_number_type, is_pandas_frame
from logreg_cli.readers.piece import piece_rows
from logreg_cli.runtime.dataset import R
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.table.rows import Rows
from logreg_cli.terms.histograms import count_new
from logreg_cli.terms.numbers import Numbers

_TILE_CELLS = 1 << 16  # 0.5 MB stay in the CPU's cache from the product to the range check
_RUN_CELLS = 1 << 11  # NumPy finds the extremes of shorter rows slowly
_MOST_CANCELLED = 1e3  # uncentred, a score is off by 1e-16 of what cancels in it

Link = Callable[[Floats], Floats]  # what becomes of scores, row by row
_Piece = tuple[int, np.ndarray]  # its place among the pieces, and its rows


class _ArrayRows(Rows, frozen=True):
    """Its `matrix` is a view of the caller's array, and so has no spare column."""

    @property
    def numbers(self) -> Floats:
        return self.matrix

    def take(self, rows: Ints) -> Rows:
        taken = np.ascontiguousarray(self.matrix.T[rows].T)
        return replace(self, matrix=taken, weight=self.weight[rows], y=self.y[rows])


class DirectScorer(Frozen, frozen=True):
    """For a model of plain numbers. The arrays have an entry for each column of a table."""

    model: FittedModel
    names: list[str]
    used: slice | Ints
    low: Floats
    high: Floats
    common: tuple[float, float] | None  # a range within every column's, if it holds training's rows
    slopes: Floats  # (outputs, columns)
    intercepts: Floats | None  # None if the columns must be centred first
    screen: DriftScreen | None  # None if the model has no profile

    @classmethod
    def of(cls, model: FittedModel) -> "DirectScorer | None":
        schema, plan = model.schema, model.schema.plan
        if [type(term) for term in schema.terms] != [Numbers] or plan.notations or plan.na:
            return None
        names = [name for name in schema.columns.names if name != schema.labels.column]
        position = {name: column for column, name in enumerate(names)}
        if schema.terms[0].reads != plan.numbers or len(position) < len(names):
            return None
        used = np.array([position[name] for name in plan.numbers])
        ranges = np.outer([-1, 1], np.full(len(names), limits.MAGNITUDE))
        ranges[:, used] = np.clip(schema.usual_range, -limits.MAGNITUDE, limits.MAGNITUDE)
        low, high = ranges[0].max(), ranges[1].min()
        alike = all(low <= number.low and number.high <= high for number in schema.numbers)
        common = (low, high) if alike else None
        coefficients = schema.reported(model.weights)
        slopes = np.zeros((len(coefficients), len(names)))
        slopes[:, used] = coefficients[:, schema.intercept :]
        cancelled = (np.abs(model.weights) @ np.abs(schema.units.centre)).max()
        intercepts = coefficients[:, :1] * schema.intercept if cancelled < _MOST_CANCELLED else None
        chosen = slice(None) if plan.numbers == tuple(names) else used
        screen = DriftScreen.of(schema.profile, chosen) if schema.profile else None
        return cls(model, names, chosen, ranges[0], ranges[1], common, slopes, intercepts, screen)

    def scores(self, x: Any, strict: bool = False, link: Link = np.asarray) -> Floats | None:
        """`link` of (outputs, rows), or None if these rows need `predict`."""
        if is_pandas_frame(x) and _holds_numbers(x, self.names):
            x, strict = x.to_numpy(), True  # only an array's drift is left to the screen
        if type(x) is not np.ndarray or x.dtype.kind not in "iuf" or x.dtype.itemsize > 8:
            return None
        if x.shape[1:] != self.low.shape or not len(x):
            return None
        # Cut as `open_new` cuts it, since samples are drawn from each piece.
        length = piece_rows(x.shape[1], 1 + len(self.model.schema.labels.classes) // x.shape[1])
        pieces = list(enumerate(x[start : start + length] for start in range(0, len(x), length)))
        scores = [part for part in _each(partial(self._linked, link), pieces) if part is not None]
        if len(scores) < len(pieces):
            return None
        in_doubt = self.screen and len(x) >= LEAST_ROWS and (strict or not self.screen.passes(x))
        if in_doubt and self._has_drifted(pieces):
            return None
        return np.concatenate(scores, axis=1)

    def _has_drifted(self, pieces: list[_Piece]) -> bool:
        schema = self.model.schema
        counts = _each(lambda piece: count_new(schema, len(pieces), self._rows(*piece)), pieces)
        drift = measure_drift(schema, reduce(add, counts), schema.columns.weight_kind is None)
        return bool(drift and drift.moved)

    def _linked(self, link: Link, piece: _Piece) -> Floats | None:
        scores = self._of_piece(piece)
        return None if scores is None else link(scores)  # while they are in the CPU's cache

    def _of_piece(self, piece: _Piece) -> Floats | None:
        x = np.asarray(piece[1], float)
        if x.size <= _TILE_CELLS or self.intercepts is None:
            if not self._is_usual(x):
                return None
            return self.model.schema.encode(self._rows(piece[0], x)).scores(self.model.weights)
        scores, length = np.empty((len(self.slopes), len(x))), _tile_rows(x)
        with np.errstate(all="ignore"):  # the product comes first, as it fetches a tile faster
            for start in range(0, len(x), length):
                tile = x[start : start + length]
                scores[:, start : start + length] = self.slopes @ tile.T
                if not self._is_usual(tile):
                    return None
        return scores + self.intercepts

    def _is_usual(self, x: Floats) -> bool:
        """A missing value is not."""
        if self.common and self.common[0] <= x.min() and x.max() <= self.common[1]:
            return True
        lowest = highest = x
        if x.size > 4 * _RUN_CELLS:
            run = math.gcd(len(x), _run_rows(x))
            runs = x.reshape(-1, run * x.shape[1])
            lowest, highest = runs.min(axis=0).reshape(run, -1), runs.max(axis=0).reshape(run, -1)
        return bool(((lowest >= self.low) & (highest <= self.high)).all())

    def _rows(self, index: int, x: Floats) -> Rows:
        names, weight = self.model.schema.plan.numbers, np.ones(len(x))
        return _ArrayRows(index, names, x.T[self.used], True, {}, weight, np.zeros(len(x), np.intp))


def _holds_numbers(frame: Any, names: list[str]) -> bool:
    named_alike = list(map(str, frame.columns.tolist())) == names
    return named_alike and all(map(is_number_type, frame.dtypes.tolist()))


def _each(function: Callable[[_Piece], R], pieces: list[_Piece]) -> list[R]:
    if len(pieces) == 1:
        return [function(pieces[0])]
    with open_workspace(Settings()) as workspace:
        return list(workspace.dataset(pieces, pieces[0][1].shape[1]).map(function))


def _run_rows(x: Floats) -> int:
    """How many rows may be taken for one long one."""
    return max(1, _RUN_CELLS // x.shape[1]) if x.flags.c_contiguous else 1


def _tile_rows(x: Floats) -> int:
    if not x.flags.c_contiguous:
        return len(x)
    return _run_rows(x) * max(4, _TILE_CELLS // x.shape[1] // _run_rows(x))

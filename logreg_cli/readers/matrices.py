"""A SciPy sparse matrix as a source. Its columns are numbered as a LIBSVM file's are."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from logreg_cli import limits
from logreg_cli.errors import DataError
from logreg_cli.frozen import Frozen, replace
from logreg_cli.readers.arrays import ArrayPiece, ArraySource
from logreg_cli.readers.piece import PAIRS, PIECE_CELLS, Cells, Pairs, Plan, check_shape


class MatrixPiece(Frozen, frozen=True):
    source: "MatrixSource"
    labels: ArrayPiece

    def read(self, plan: Plan) -> Cells:
        read = self.labels.read(replace(plan, bags=()))
        x = self.source.matrix[self.labels.rows].astype(float, copy=False)
        x.sum_duplicates()
        if len(wrong := np.flatnonzero(~(np.abs(x.data) <= limits.MAGNITUDE))):
            row = int(np.searchsorted(x.indptr, wrong[0], "right")) - 1
            raise DataError(
                f"{self.place(row)}, column {x.indices[wrong[0]] + 1}: {x.data[wrong[0]]} cannot "
                f"be in a sparse matrix. Give a number of at most {limits.MAGNITUDE:g}."
            )
        read.pairs = Pairs(x.indptr, x.indices + self.source.first_index, x.data)
        return read

    def place(self, line: int) -> str:
        return self.labels.place(line)


class MatrixSource:
    """A table of the labels, if there are any, and one column that holds all of a row's values."""

    is_text = False

    def __init__(
        self, name: str, matrix: Any, labels: Mapping[str, np.ndarray], first_index: int
    ) -> None:
        self.matrix, self.first_index = sparse.csr_array(matrix), first_index
        if self.matrix.ndim != 2 or self.matrix.dtype.kind not in "biuf":
            raise ValueError("a sparse matrix must have rows and columns of real numbers")
        rows, columns = self.matrix.shape
        check_shape(name, rows, min(columns, 1))
        if columns > limits.INDEX:
            raise DataError(f"{name} has more columns than the limit of {limits.INDEX:,}.")
        self._labels = ArraySource(name, [*labels.values(), np.empty(rows, bool)], None, set())
        self.name, self.width, self.notes = name, len(labels) + 1, list[str]()
        self.header: list[str] | None = [*labels, PAIRS]

    def sample(self, position: int) -> Sequence[str]:
        return ()

    def declared_kind(self, position: int) -> str | None:
        return PAIRS if position == self.width - 1 else None

    def python_type(self, position: int) -> str:
        return self._labels.python_type(position)

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[MatrixPiece]:
        rows = self.matrix.shape[0]
        length = max(1, PIECE_CELLS * rows // (self.matrix.nnz + rows) // split)
        return [
            MatrixPiece(self, ArrayPiece(self._labels, positions, slice(start, start + length)))
            for start in range(0, rows, length)
        ]

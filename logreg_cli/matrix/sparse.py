"""Columns of which each row touches a few: a text's words, or the pairs of a LIBSVM line."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.part import Entries, Part


@dataclass(frozen=True)
class Sparse(Part):
    x: sparse.csr_array  # (rows, slots), with no slot twice in a row

    @property
    def size(self) -> int:
        return int(self.x.shape[1])

    @property
    def stored(self) -> int:
        return int(self.x.nnz)

    @property
    def nbytes(self) -> int:
        return bytes_of(self.x)

    def times(self, weights: Floats) -> Floats:
        return (self.x @ weights.T).T

    def sums(self, values: Floats) -> Floats:
        return (self.x.T @ values.T).T

    def squares(self, values: Floats) -> Floats:
        return Sparse(with_values(self.x, np.square(self.x.data))).sums(values)

    def gram(self, curvature: Floats, precision: type) -> Floats:
        return self.cross(self, curvature)

    def cross(self, earlier: Part, curvature: Floats) -> Floats:
        if isinstance(earlier, Dense):
            return self.sums(earlier.x * curvature)
        if not isinstance(earlier, Sparse):
            rows, slots, values = earlier.entries()
            earlier = Sparse(
                sparse.csr_array((values, (rows, slots)), (len(curvature), earlier.size))
            )
        return (earlier.x.T.tocsr() @ rows_times(self.x, curvature)).toarray()

    def entries(self) -> Entries:
        rows = np.repeat(np.arange(self.x.shape[0]), np.diff(self.x.indptr))
        return Entries(rows, self.x.indices.astype(np.intp), self.x.data)

    def take(self, rows: slice | Ints, copy: bool) -> "Sparse":
        return Sparse(self.x[rows])

    def joined(self, other: "Sparse") -> "Sparse":
        return Sparse(sparse.vstack([self.x, other.x], format="csr"))

    def restrict(self, slots: Ints) -> "Sparse":
        return self if len(slots) == self.size else Sparse(self.x[:, slots])


def compressed(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, width: int
) -> sparse.csr_array:
    """Row i has the entries from `starts[i]` to `starts[i + 1]`. 32-bit positions are quicker."""
    columns, starts = (own.astype(np.int32, copy=False) for own in (columns, starts))
    return sparse.csr_array((values, columns, starts), (len(starts) - 1, width))


def with_values(x: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return compressed(values, x.indices, x.indptr, x.shape[1])


def rows_times(x: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    return with_values(x, x.data * np.repeat(factors, np.diff(x.indptr)))


def bytes_of(x: sparse.csr_array) -> int:
    return int(x.data.nbytes + x.indices.nbytes + x.indptr.nbytes)

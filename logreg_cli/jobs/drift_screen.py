"""A glance at an array of numbers, to spare healthy rows the whole comparison with training."""

import math

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats
from logreg_cli.table.deciles import BINS, EDGES
from logreg_cli.terms.profile import Profile

_TAILS = (0.2, 0.8)  # a shift fills one tail, and other units fill or empty both
_CELLS, _ROWS = 40_000, (100, 2_000)  # 100 rows show a shift of a deviation among 15,000 columns
_FALSE_ALARMS = 0.02  # the share of healthy batches that are compared in full


class DriftScreen(Frozen, frozen=True):
    """Three bins a column: below a low edge of the profile, above a high one, and between."""

    edges: Floats  # (2, 1, columns)
    roots: Floats  # (3, columns): of each bin's share in training
    rows: float  # in training

    @classmethod
    def of(cls, profile: Profile) -> "DriftScreen":
        """For a profile of numbers alone. Rows that match either of its weightings are healthy."""
        saved, columns = profile.unweighted or profile.weighted, np.arange(len(profile.numbers))
        below = saved.cells.reshape(-1, BINS)[:, :-1].cumsum(axis=1)
        nearest = [
            np.abs(below[:, :EDGES] - tail * below[:, -1:]).argmin(axis=1) for tail in _TAILS
        ]
        shares = np.diff(below[columns, nearest], axis=0, prepend=0, append=below[None, :, -1])
        return cls(profile.edge_table[columns, nearest][:, None], np.sqrt(shares), saved.rows)

    def glanced(self, x: np.ndarray) -> np.ndarray:
        """A few evenly spaced rows."""
        least, most = _ROWS
        return x[:: max(1, len(x) // min(max(least, _CELLS // x.shape[1]), most))]

    def fires(self, x: np.ndarray) -> bool:
        """By the statistic of Freeman and Tukey (1950), chi-square with two degrees of freedom."""
        rows, columns = x.shape
        counts = np.empty(self.roots.shape)
        counts[1:] = (x > self.edges).view(np.uint8).sum(axis=1, dtype=np.min_scalar_type(rows))
        counts[0] = rows
        counts[:2] -= counts[1:]
        overlap = np.einsum("ij,ij->j", np.sqrt(counts), self.roots).min() / math.sqrt(rows)
        statistic = 8 * (1 - overlap) / (1 / rows + 1 / self.rows)
        return bool(statistic > 2 * math.log(columns / _FALSE_ALARMS))

"""A glance at an array of numbers, to spare healthy rows the whole comparison with training."""

import math

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints, Mask
from logreg_cli.table.deciles import BINS, EDGES
from logreg_cli.terms.profile import Profile

_TAILS = (0.2, 0.8)  # a shift fills one tail, and other units fill or empty both
_CELLS, _LEAST_ROWS, _MOST_ROWS = 40_000, 100, 2_000  # of a glance
_FALSE_ALARMS = 0.02  # of healthy columns at the first look, and of healthy batches at the second


class DriftScreen(Frozen, frozen=True):
    """Three bins a number: below a low edge of the profile, above a high one, and between."""

    used: slice | Ints  # the numbers' columns in an array
    edges: Floats  # (2, 1, numbers)
    roots: Floats  # (3, numbers): of each bin's share in training
    rows: float  # in training

    @classmethod
    def of(cls, profile: Profile, used: slice | Ints) -> "DriftScreen":
        """For a profile of numbers alone. Rows that match either of its weightings are healthy."""
        saved, numbers = profile.unweighted or profile.weighted, np.arange(len(profile.numbers))
        below = saved.cells.reshape(-1, BINS)[:, :-1].cumsum(axis=1)
        nearest = [np.abs(below[:, :EDGES] - tail * below[:, -1:]).argmin(1) for tail in _TAILS]
        shares = np.diff(below[numbers, nearest], axis=0, prepend=0, append=below[None, :, -1])
        return cls(used, profile.edge_table[numbers, nearest][:, None], np.sqrt(shares), saved.rows)

    def passes(self, x: np.ndarray) -> bool:
        """Numbers that look odd on a few rows get a second look on more. Too few rows fail."""
        if len(x) < _LEAST_ROWS:
            return False
        few = _spaced(x, min(max(_LEAST_ROWS, _CELLS // x.shape[1]), _MOST_ROWS))
        odd = self._moved(few[:, self.used], slice(None), _FALSE_ALARMS)
        if not odd.any():
            return True
        more = _spaced(x, _MOST_ROWS)[:, np.arange(x.shape[1])[self.used][odd]]
        return not self._moved(more, odd, _FALSE_ALARMS / len(odd)).any()

    def _moved(self, x: np.ndarray, numbers: slice | Mask, chance: float) -> Mask:
        """By the statistic of Freeman and Tukey (1950), chi-square with two degrees of freedom."""
        rows, counts = len(x), np.empty((3, x.shape[1]))
        above = (x > self.edges[..., numbers]).view(np.uint8)
        counts[0], counts[1:] = rows, above.sum(axis=1, dtype=np.min_scalar_type(rows))
        counts[:2] -= counts[1:]
        overlap = np.einsum("ij,ij->j", np.sqrt(counts / rows), self.roots[:, numbers])
        return 1 - overlap > -2 * math.log(chance) * (1 / rows + 1 / self.rows) / 8


def _spaced(x: np.ndarray, rows: int) -> np.ndarray:
    return x[:: max(1, len(x) // rows)]

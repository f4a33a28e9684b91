"""A quadratic function of the weights, which can stand in for the loss of rows that are gone."""

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints


class Substitution(Frozen, frozen=True):
    """Old weights in terms of new ones, for each output alike.

    New slot j adds `factors[j]` times its weight to the old slot `origins[j]`, and `shifts[j]`
    times it to the old intercept. A slot that is new has the factor 0.
    """

    origins: Ints
    factors: Floats
    shifts: Floats


class Quadratic(Frozen, frozen=True):
    """g'd + d'H d / 2, where d is the weights' distance from `centre`.

    H is whole among the `core` slots, and diagonal elsewhere. Arrays are (outputs, slots),
    except that `whole` has a row and a column for each output's core slots in turn.
    """

    centre: Floats
    gradient: Floats
    diagonal: Floats  # added to `whole` in the core
    core: Ints
    whole: Floats

    def at(self, weights: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""
        distance = weights - self.centre
        pull = self.diagonal * distance
        pull[:, self.core] += self._by_output(self.whole @ distance[:, self.core].ravel())
        return float(np.vdot(self.gradient + pull / 2, distance)), self.gradient + pull

    def hessian(self, outputs: Ints, slots: Ints) -> Floats:
        """Among these weights."""
        places = np.full(self.centre.shape, -1)
        places[:, self.core] = self._by_output(np.arange(len(self.whole)))
        own = places[outputs, slots]
        hessian = np.diag(self.diagonal[outputs, slots])
        hessian[np.ix_(own >= 0, own >= 0)] += self.whole[np.ix_(own[own >= 0], own[own >= 0])]
        return hessian

    def bound(self) -> Floats:
        """A diagonal Hessian that is nowhere flatter than H, by Gershgorin's theorem."""
        bound, lengths = self.diagonal.copy(), np.sqrt(np.diag(self.whole))
        reach = np.abs(self.whole) @ (1 / np.where(lengths, lengths, 1))
        bound[:, self.core] += self._by_output(lengths * reach)
        return bound

    def substituted(self, change: Substitution, centre: Floats) -> "Quadratic":
        """The same function of new weights. `centre` is the old one in their terms."""
        origins, factors, shifts = change.origins, change.factors, change.shifts
        inherited = np.isin(origins, self.core) & (factors != 0)
        core = np.flatnonzero(inherited | ((factors == 0) & (shifts != 0) & (0 in self.core)))
        places = np.searchsorted(self.core, origins[core]).clip(max=len(self.core) - 1)
        own, shared = factors[core] * inherited[core], shifts[core] * (0 in self.core)

        def times_jacobian(matrix: Floats) -> Floats:
            old = matrix.reshape(len(matrix), len(centre), len(self.core))
            new = old[..., places] * own + old[..., :1] * shared
            return new.reshape(len(matrix), len(centre) * len(core))

        return Quadratic(
            centre,
            self.gradient[:, origins] * factors + self.gradient[:, :1] * shifts,
            self.diagonal[:, origins] * factors**2,
            core,
            times_jacobian(times_jacobian(self.whole).T),
        )

    def _by_output(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(self.centre), len(self.core))

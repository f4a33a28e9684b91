"""Adding curves, codes and pairs to a linear model while they earn their place."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.runtime.progress import track
from logreg_cli.selection.evidence import (
    Columns,
    Group,
    Outcome,
    Posterior,
    evidence_gain,
    standardised,
)

# These were chosen by validation within the training rows of twelve public tables.
_ROUNDS, _SHORTLIST, _PAIRS_A_ROUND = 6, 36, 8
_VARIANCES = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1, 3])  # of a new group's share of the score
_LEAST_CHANCE = 0.25  # that a pair is real
_LEAST_FREEDOM, _NEGLIGIBLE = 0.5, 5e-4
_MOST_PAIR_COLUMNS = 800
_STRONG = 3.0  # a log Bayes factor (Kass and Raftery 1995)
_ROWS_OF_VARIANCES = 2000  # with more rows, smaller effects can be told from nothing
PAIR, CODES = "pair", "codes"


def search(
    required: Sequence[Group],
    optional: Sequence[Group],
    codes: Mapping[Hashable, Columns],
    factors: Mapping[Hashable, Columns],
    barred: set[Hashable],
    outcome: Outcome,
) -> Posterior:
    """A pair is the product of two `factors`, and has their keys as its own. None is `barred`."""
    posterior = Posterior([*required, *optional], outcome).fit(3)
    droppable = {group.key for group in optional}
    screen, tried = _Screen(factors, outcome.weight), set(barred)
    for done in track(range(_ROUNDS), "Choosing terms", _ROUNDS):
        kept = _useful(posterior, droppable)
        added = _new_codes(posterior, codes) if codes and not done else []
        added = added or _new_pairs(posterior, screen, tried)
        if not added:
            break
        tried.update(group.key for group in added)
        droppable |= tried
        posterior = Posterior(kept + added, outcome).fit(2)
    kept = _useful(posterior, droppable)
    return posterior if len(kept) == len(posterior.groups) else Posterior(kept, outcome).fit(0)


def earns_its_place(richer: Posterior, poorer: Posterior) -> bool:
    """Each variance that is fitted to noise raises the evidence a little."""
    extra = max(0, len(richer.groups) - len(poorer.groups))
    return richer.evidence - poorer.evidence > _STRONG + extra / 2


def _useful(posterior: Posterior, droppable: set[Hashable]) -> list[Group]:
    """Where rows are few, doubtful groups help together. Where many, they only cost a reader."""
    slight = _NEGLIGIBLE * posterior.expected_loss
    return [
        group
        for group, worth in zip(posterior.groups, posterior.worths(), strict=True)
        if group.key not in droppable
        or group.freedom > (_LEAST_FREEDOM if worth > 0 else max(_LEAST_FREEDOM, slight))
    ]


def _weighed(posterior: Posterior, candidates: list[Columns]) -> tuple[Floats, Floats]:
    """Each one's log Bayes factor, and a variance to start from."""
    gains = posterior.gains(candidates, _VARIANCES)
    sizeable = gains[:, 2 if posterior.outcome.weight.sum() < 10 * _ROWS_OF_VARIANCES else 0 :]
    factors = np.logaddexp.reduce(sizeable, axis=1) - np.log(sizeable.shape[1])
    return factors, _VARIANCES[gains.argmax(axis=1)] / 2


def _new_codes(posterior: Posterior, codes: Mapping[Hashable, Columns]) -> list[Group]:
    factors, variances = _weighed(posterior, list(codes.values()))
    return [
        Group(key, CODES, codes[key], float(variance))
        for key, factor, variance in zip(codes, factors, variances, strict=True)
        if factor > _STRONG + np.log(len(codes))
    ]


def _new_pairs(posterior: Posterior, screen: "_Screen", tried: set[Hashable]) -> list[Group]:
    pairs = [group for group in posterior.groups if group.kind == PAIR]
    if sum(len(group.columns) for group in pairs) > _MOST_PAIR_COLUMNS - 16 * _PAIRS_A_ROUND:
        return []
    if not (shortlist := screen.shortlist(posterior, tried)):
        return []
    candidates = list(map(screen.product, shortlist))
    factors, variances = _weighed(posterior, candidates)
    chances = _chances(factors, len(pairs), screen.pairs)
    least = _LEAST_CHANCE if pairs or factors.max() > _STRONG else 1
    best = [i for i in np.argsort(-factors)[:_PAIRS_A_ROUND] if chances[i] > least]
    return [Group(shortlist[i], PAIR, candidates[i], float(variances[i])) for i in best]


def _chances(factors: Floats, found: int, pairs: int) -> Floats:
    """That each is real. The share of real pairs is estimated too (Scott and Berger 2010).

    So on noise a pair must stand out from all others, and where most interact it need not.
    """
    share = 0.1
    for _ in range(30):
        chances = np.exp(-np.logaddexp(0, np.log(1 / share - 1) - factors))
        share = (chances.sum() + found + 0.2) / (pairs + 2)
    return chances


class _Screen:
    """Ranks all pairs at once, as if their columns were independent of each other and the model."""

    def __init__(self, factors: Mapping[Hashable, Columns], weight: Floats) -> None:
        self._factors, self._weight, self._keys = factors, weight, list(factors)
        self.pairs = len(factors) * (len(factors) - 1) // 2
        if self.pairs:
            self._starts = np.cumsum([0, *map(len, factors.values())])[:-1]
            self._x = np.concatenate([np.linalg.eigh(x @ x.T)[1].T @ x for x in factors.values()])

    def shortlist(
        self, posterior: Posterior, tried: set[Hashable]
    ) -> list[tuple[Hashable, Hashable]]:
        if not self.pairs:
            return []
        gains, squares = np.zeros((len(_VARIANCES), len(self._keys), len(self._keys))), self._x**2
        for residual, curvature in zip(posterior.residuals, posterior.curvatures, strict=True):
            slopes, stiffness = (self._x * residual) @ self._x.T, (squares * curvature) @ squares.T
            for gain, variance in zip(gains, _VARIANCES.tolist(), strict=True):
                cells = evidence_gain(slopes, stiffness, variance)
                gain += np.add.reduceat(np.add.reduceat(cells, self._starts), self._starts, axis=1)
        firsts, seconds = np.triu_indices(len(self._keys), 1)
        order = np.argsort(-gains.max(axis=0)[firsts, seconds], kind="stable")[
            : _SHORTLIST + len(tried)
        ]
        pairs = [(self._keys[firsts[i]], self._keys[seconds[i]]) for i in order]
        return [pair for pair in pairs if pair not in tried][:_SHORTLIST]

    def product(self, pair: tuple[Hashable, Hashable]) -> Columns:
        first, second = (self._factors[key] for key in pair)
        return standardised((first[:, None] * second).reshape(-1, first.shape[1]), self._weight)

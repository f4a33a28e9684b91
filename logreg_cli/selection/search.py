"""Adding curves, codes, pairs and triples to a linear model while they earn their place."""

from collections.abc import Hashable, Mapping, Sequence
from typing import cast

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.runtime.progress import track
from logreg_cli.selection.evidence import (
    Columns,
    Group,
    Outcome,
    Posterior,
)
from logreg_cli.selection.screen import VARIANCES, Keys, Screen

PAIR, TRIPLE, CODES = "pair", "triple", "codes"
# These were chosen by validation within the training rows of twelve public tables.
_ROUNDS, _PER_ROUND, _SHORTLISTS = 6, 8, {PAIR: 36, TRIPLE: 24}
_LEAST_CHANCE = 0.25  # that a pair or a triple is real
_LEAST_FREEDOM, _NEGLIGIBLE = 0.5, 5e-4
_MOST_PRODUCT_COLUMNS = 672
_STRONG = 3.0  # a log Bayes factor (Kass and Raftery 1995)
_ROWS_OF_VARIANCES = 2000  # with more rows, smaller effects can be told from nothing


def search(
    required: Sequence[Group],
    optional: Sequence[Group],
    codes: Mapping[Hashable, Columns],
    factors: Mapping[Hashable, Columns],
    barred: set[Hashable],
    outcome: Outcome,
) -> Posterior:
    """A product of `factors` has their keys as its own. None is `barred`."""
    posterior = Posterior([*required, *optional], outcome).fit(3)
    droppable = {group.key for group in optional}
    screen, tried = Screen(factors, outcome.weight) if len(factors) > 1 else None, set(barred)
    for done in track(range(_ROUNDS), "Choosing terms", _ROUNDS):
        kept = _useful(posterior, droppable)
        added = _new_codes(posterior, codes) if codes and not done else []
        added = added or (_new_products(posterior, screen, tried) if screen else [])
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
    gains = posterior.gains(candidates, VARIANCES)
    sizeable = gains[:, 2 if posterior.outcome.weight.sum() < 10 * _ROWS_OF_VARIANCES else 0 :]
    factors = np.logaddexp.reduce(sizeable, axis=1) - np.log(sizeable.shape[1])
    return factors, VARIANCES[gains.argmax(axis=1)] / 2


def _new_codes(posterior: Posterior, codes: Mapping[Hashable, Columns]) -> list[Group]:
    factors, variances = _weighed(posterior, list(codes.values()))
    return [
        Group(key, CODES, codes[key], float(variance))
        for key, factor, variance in zip(codes, factors, variances, strict=True)
        if factor > _STRONG + np.log(len(codes))
    ]


def _new_products(posterior: Posterior, screen: Screen, tried: set[Hashable]) -> list[Group]:
    products = [group for group in posterior.groups if group.kind in (PAIR, TRIPLE)]
    if sum(len(group.columns) for group in products) > _MOST_PRODUCT_COLUMNS:
        return []
    added = _likely(posterior, PAIR, screen.pairs(posterior), screen, tried)
    if pairs := [cast(Keys, group.key) for group in products if group.kind == PAIR]:
        added += _likely(posterior, TRIPLE, screen.triples(posterior, pairs), screen, tried)
    return added


def _likely(
    posterior: Posterior, kind: str, ranked: list[Keys], screen: Screen, tried: set[Hashable]
) -> list[Group]:
    """The first of a kind must be strong."""
    if not (shortlist := [keys for keys in ranked if keys not in tried][: _SHORTLISTS[kind]]):
        return []
    candidates = list(map(screen.columns, shortlist))
    factors, variances = _weighed(posterior, candidates)
    found = sum(group.kind == kind for group in posterior.groups)
    chances = _chances(factors, found, len(ranked))
    least = _LEAST_CHANCE if found or factors.max() > _STRONG else 1
    best = [i for i in np.argsort(-factors)[:_PER_ROUND] if chances[i] > least]
    return [Group(shortlist[i], kind, candidates[i], float(variances[i])) for i in best]


def _chances(factors: Floats, found: int, pairs: int) -> Floats:
    """That each is real. The share of real pairs is estimated too (Scott and Berger 2010).

    So on noise a pair must stand out from all others, and where most interact it need not.
    """
    share = 0.1
    for _ in range(30):
        chances = np.exp(-np.logaddexp(0, np.log(1 / share - 1) - factors))
        share = (chances.sum() + found + 0.2) / (pairs + 2)
    return chances

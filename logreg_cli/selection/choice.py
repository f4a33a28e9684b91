"""From a formula to the one that a search of its training rows prefers, with each penalty."""

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import UsageError
from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.selection.candidates import Candidates, with_candidates
from logreg_cli.selection.evidence import Outcome, Posterior
from logreg_cli.selection.sample import draw_sample
from logreg_cli.selection.search import earns_its_place, search
from logreg_cli.table.loader import Table
from logreg_cli.terms.formula import Formula
from logreg_cli.terms.learning import NoUsableColumns

_WORTHWHILE = 0.005  # the share of the loss that penalties of their own must save the plain terms


def choose_terms(table: Table, formula: Formula, settings: Settings) -> Formula:
    """Without `auto` among the terms, only their penalties are chosen."""
    if len(formula.plain) + len(formula.terms) > limits.SEARCHED_TERMS:
        raise UsageError(
            f"Terms and their penalties are chosen among at most {limits.SEARCHED_TERMS:,} "
            "columns. Name some with --features, or list the terms and give --l2."
        )
    offered = with_candidates(formula, settings) if formula.auto else formula
    try:
        sample = draw_sample(table, offered, settings)
    except NoUsableColumns:  # the formula's own refusal names no candidates
        return formula
    candidates, outcome = Candidates(formula, offered, sample, settings), sample.outcome
    asked = Posterior(candidates.asked(), outcome).fit(3)
    if (inflation := _design_effect(asked, sample.groups)) > 1:
        outcome = replace(outcome, weight=outcome.weight / inflation)
        asked = Posterior(asked.groups, outcome).fit(2)
    if not formula.auto:
        return candidates.formula(asked.fit(3))
    required, optional, codes, factors = candidates.to_search(asked)
    richest = search(
        required, optional, codes, factors, candidates.written_products(factors), outcome
    )
    for column in formula.spare:
        richest = _without_needless(column, richest, candidates)
    if earns_its_place(richest, asked):
        return candidates.formula(richest)
    if len(asked.groups) == 1 and optional:  # a model needs a term besides its intercept
        return candidates.formula(Posterior([*required, *optional], outcome).fit(3))
    if asked.expected_loss < (1 - _WORTHWHILE) * _at_default(candidates, outcome).expected_loss:
        return candidates.formula(asked)
    return formula


def _without_needless(column: str, posterior: Posterior, candidates: Candidates) -> Posterior:
    """A date or text must earn its place as a whole, as every prediction will then need it."""
    rest = [replace(g) for g in posterior.groups if column not in candidates.reads(g.key)]
    if len(rest) == len(posterior.groups):
        return posterior
    without = Posterior(rest, posterior.outcome).fit(1, tune=False)
    return posterior if earns_its_place(posterior, without) else without


def _at_default(candidates: Candidates, outcome: Outcome) -> Posterior:
    return Posterior(candidates.asked(penalty=1), outcome).fit(3, tune=False)


def _design_effect(posterior: Posterior, groups: np.ndarray | None) -> float:
    """How many rows say as much as one, as those of a group err together (Kish 1965)."""
    if groups is None:
        return 1
    residuals = posterior.residuals
    together = sum(np.square(np.bincount(groups, own)).sum() for own in residuals)
    return float(together / max(np.square(residuals).sum(), 1e-30))

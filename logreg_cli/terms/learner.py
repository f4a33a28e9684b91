"""Letting terms learn from rows, in as few visits as their nesting allows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError, quote
from logreg_cli.frozen import Frozen
from logreg_cli.runtime.dataset import Dataset, T
from logreg_cli.table.rows import Rows
from logreg_cli.terms.inputs import Filler, Inputs
from logreg_cli.terms.moments import Moments
from logreg_cli.terms.term import Numeric, Term


class Learner(Frozen, frozen=True):
    """Visits rows for terms. All terms that are ready for a visit share it."""

    rows: Dataset[Rows]
    filler: Filler | None
    counted: bool

    def summaries(self, terms: Sequence[Term]) -> dict[Term, Any]:
        curious = [term for term in terms if type(term).summarise is not Term.summarise]
        return dict.fromkeys(terms) | self._visit(_summary, curious)

    def learn(self, terms: Sequence[Term], known: Mapping[Term, Any]) -> dict[Term, Term | None]:
        """Each term as it has learned, or None. `known` has summaries that are already made."""
        inner = list(dict.fromkeys(argument for term in terms for argument in term.arguments))
        arguments = self.learn(inner, known) if inner else {}
        pending: dict[Term, Term] = {}
        for term in terms:
            own = tuple(arguments[argument] for argument in term.arguments)
            if None not in own:
                pending[term] = _within_limit(term.changed(arguments=own) if own else term)
        found: dict[Term, Term | None] = dict.fromkeys(terms)
        while pending:
            summaries = self.summaries([t for t in pending.values() if t not in known]) | dict(
                known
            )
            learned = {asked: term.learned(summaries[term]) for asked, term in pending.items()}
            found |= learned
            pending = {
                asked: t for asked, t in learned.items() if t is not None and not t.is_learned
            }
        return found | self._measured(found)

    def _measured(self, terms: Mapping[Term, Term | None]) -> dict[Term, Term | None]:
        new = {asked: t for asked, t in terms.items() if isinstance(t, Numeric) and not t.means}
        moments = self.moments(list(new.values()))
        for term, own in moments.items():
            if not np.maximum(own.high, -own.low).max() <= limits.MAGNITUDE:
                raise DataError(
                    f"{term.label} has values past the limit of {limits.MAGNITUDE:g}. "
                    "Give its columns in larger units."
                )
        return {asked: term.measured(moments[term]) for asked, term in new.items()}

    def moments(self, terms: Sequence[Numeric]) -> dict[Numeric, Moments]:
        return self._visit(_moments, terms)

    def _visit(self, function: Callable[[Any, Inputs], Any], terms: Sequence[T]) -> dict[T, Any]:
        if not terms:
            return {}
        sums = self.rows.sum(partial(_for_each, function, terms, self.filler, self.counted))
        return dict(zip(terms, sums, strict=True))


def _for_each(
    function: Callable[[Any, Inputs], Any],
    terms: Sequence[Any],
    filler: Filler | None,
    counted: bool,
    rows: Rows,
) -> tuple[Any, ...]:
    inputs = Inputs(rows, filler, counted)
    return tuple(function(term, inputs) for term in terms)


def _summary(term: Term, inputs: Inputs) -> Any:
    return term.summarise(inputs)


def _moments(term: Numeric, inputs: Inputs) -> Moments:
    with np.errstate(all="ignore"):  # the caller refuses values that overflow
        return term.moments(inputs)


def _within_limit(term: Term) -> Term:
    """Categories are crossed only where they meet in a row, so their levels are counted later."""
    size = prod(len(own.means) for own in term.arguments if isinstance(own, Numeric))
    if size > limits.TERM_WEIGHTS:
        raise too_large(term, size)
    return term


def too_large(term: Term, size: int) -> UsageError:
    return UsageError(
        f"The term {quote(term.label)} needs {size:,} weights, and the limit for one term is "
        f"{limits.TERM_WEIGHTS:,}. Use smaller factors, or pool rare levels with --min-count."
    )

"""The terms that `auto` may choose, as groups of a sample's columns, and the way back."""

from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import Any

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.selection.evidence import Columns, Group, Posterior, standardised
from logreg_cli.selection.products import Products
from logreg_cli.selection.sample import Sample
from logreg_cli.terms.bins import MOST_BINS, Bins
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.curve import DEFAULT_SIZE, Curve
from logreg_cli.terms.date import DateNumber
from logreg_cli.terms.formula import Formula
from logreg_cli.terms.numbers import Missing, Numbers
from logreg_cli.terms.surface import own_slots
from logreg_cli.terms.term import Numeric, Term

_ALL_STEPS = 1000  # that the search affords for all curves together
_PAIR_SIZE = 4  # of each curve in a pair
_LEAST_CODES, _MOST_CODES, _CODE_COLUMNS, _CODED_NUMBERS = 5, 200, 40, 20
_WILD = 5  # deviations. Past them, a straight line would rest on a few rows
_FIRST_VARIANCE, _SLIGHT_VARIANCE, _FLAT = 0.05, 1e-3, 1e4


def with_candidates(formula: Formula, settings: Settings) -> Formula:
    numbers: list[Numeric] = [Numbers((name,)) for name in formula.plain]
    numbers += [term for term in formula.optional if isinstance(term, DateNumber)]
    size = int(np.clip(_ALL_STEPS // max(len(numbers), 1), _PAIR_SIZE, DEFAULT_SIZE))
    curves = [Curve(own, arguments=(number,)) for number in numbers for own in (size, _PAIR_SIZE)]
    missing = [Missing((name,)) for name in formula.plain if not settings.missing_indicator]
    terms = {term.label: term for term in (*curves, *missing, *formula.optional, *formula.terms)}
    return replace(formula, terms=tuple(terms.values()))


class Candidates:
    """A group's key is its effect's name, a tuple of those, or a term that the sample lacks."""

    def __init__(
        self, formula: Formula, offered: Formula, sample: Sample, settings: Settings
    ) -> None:
        self._formula, self._sample, self._min_count = formula, sample, settings.min_count
        self._learned = {e.name: term for term in sample.schema.terms for e in term.effects}
        unlearned = {term.label: term for term in offered.terms}
        self._terms: dict[Any, Term] = {
            name: Numbers((name,)) if isinstance(term, Numbers) else unlearned.get(term.label, term)
            for name, term in self._learned.items()
            if len(sample.columns[name])
        }
        for name, term in self._terms.items():  # the sample's knots spare sorting all rows
            if isinstance(curve := self._learned[name], Curve):
                self._terms[name] = term.changed(knots=curve.knots)
        extra = unlearned.keys() - {term.label for term in formula.terms}
        self._extra = [name for name in self._terms if self._learned[name].label in extra]
        self._curves: dict[str, list[str]] = {}  # of each number: the fine one, and the coarse one
        for name in self._extra:
            if isinstance(curve := self._learned[name], Curve):
                self._curves.setdefault(curve.argument.effects[0].name, []).append(name)

    def asked(self, penalty: float = 0) -> list[Group]:
        """The formula's own terms."""
        ones = np.ones((1, len(self._sample.outcome.y)), np.float32)
        groups = [self._group(name) for name in self._terms if name not in self._extra]
        for group in groups if penalty else ():
            group.variance = _width(self._terms[group.key], group) / penalty
        return [Group(None, None, ones, _FLAT), *groups]

    def to_search(
        self, asked: Posterior
    ) -> tuple[list[Group], list[Group], dict[Hashable, Columns], dict[Hashable, Columns]]:
        """The required groups, the optional ones, the codes and the factors of products."""
        columns, weight = self._sample.columns, self._sample.outcome.weight
        bent = {number: own for number, own in self._curves.items() if len(columns[own[0]]) > 1}
        wild = {number for number in bent if np.abs(columns[number]).max() > _WILD}
        unused = {name for own in self._curves.values() for name in own} - {
            own[0] for own in bent.values()
        }
        required = [replace(group) for group in asked.groups if group.key not in wild]
        optional = [self._group(name) for name in self._extra if name not in unused]
        factors: dict[Hashable, Columns] = {}
        for name in self._terms:
            if isinstance(term := self._learned[name], Categorical):
                own = np.isin(self._sample.slots[name], own_slots(term))
                factors[name] = standardised(columns[name][own if own.any() else slice(1)], weight)
            elif name in self._curves:
                coarse = bent[name][-1] if name in bent else name
                factors[coarse] = self._group(coarse).columns
        return required, optional, self._codes(), factors

    def written_products(self, factors: Iterable[Hashable]) -> set[Hashable]:
        """Those that the formula has already, in any order and with curves of any size."""
        written = {frozenset(map(_subject, term.arguments)) for term in self._formula.terms}
        readers, subjects = (
            {key: _subject(self._terms[key]) for key in factors},
            set().union(*written),
        )
        used = [key for key, subject in readers.items() if subject in subjects]
        return {
            keys
            for size in (2, 3)
            for keys in combinations(used, size)
            if frozenset(map(readers.get, keys)) in written
        }

    def reads(self, key: Hashable) -> set[str]:
        """The columns behind a group's effect or product."""
        names = key if isinstance(key, tuple) else (key,)
        return {column for n in names if n in self._terms for column in self._terms[n].reads}

    def formula(self, posterior: Posterior) -> Formula:
        formula, kept = self._formula, {group.key for group in posterior.groups}
        terms, penalties = list(formula.terms), {}
        products = Products(self._terms, self._learned, self._curves, self._min_count)
        sizes = products.sizes(posterior)
        for group in posterior.groups[1:]:
            key = group.key
            if isinstance(key, tuple):
                term, width = products.term(key, sizes[key], kept)
            else:
                term = key if isinstance(key, Term) else self._terms[key]
                width = _width(term, group)
            terms += [term] if key in self._extra or key not in self._terms else []
            penalties[key if isinstance(key, str) else term.label] = float(width / group.variance)
        plain = [n for n in formula.plain if n in kept or kept.isdisjoint(self._curves.get(n, ()))]
        penalties |= {name: 1 / _SLIGHT_VARIANCE for name in plain if name not in kept}
        return replace(formula, plain=tuple(plain), terms=tuple(terms), penalties=penalties)

    def _group(self, name: str) -> Group:
        term, columns = self._learned[name], self._sample.columns[name]
        kind = "line" if len(columns) == 1 and isinstance(term, Numeric) else type(term).__name__
        if isinstance(term, Numeric):
            columns = columns / np.float32(np.sqrt(len(columns)))
        return Group(name, kind, columns, 1.0 if term.bags else _FIRST_VARIANCE)

    def _codes(self) -> dict[Hashable, Columns]:
        """Whole numbers with few values may be a category's codes."""
        found: dict[Hashable, Columns] = {}
        written = {term.label for term in self._formula.terms}
        for name, values in zip(
            self._sample.schema.plan.numbers, self._sample.numbers, strict=True
        ):
            if name in self._formula.plain and not (values % 1 > 0).any():
                codes, rows = np.unique(values[~np.isnan(values)], return_counts=True)
                if _LEAST_CODES <= len(codes) <= _MOST_CODES and len(found) < _CODED_NUMBERS:
                    commonest = codes[np.argsort(-rows, kind="stable")[:_CODE_COLUMNS]]
                    term = Bins(count=MOST_BINS, arguments=(Numbers((name,)),))
                    if term.label not in written:
                        found[term] = (values == commonest[:, None]).astype(np.float32)
        return found


def _width(term: Term, group: Group) -> int:
    """The penalty of each of its weights, times its variance. A row has only one level."""
    return len(group.columns) if isinstance(term, Numeric) else 1


def _subject(factor: Term) -> str:
    return f"curve({factor.argument.label})" if isinstance(factor, Curve) else factor.label

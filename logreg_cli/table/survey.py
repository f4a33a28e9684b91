"""Reading a training table while settling, over all its rows, what each column holds."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats
from logreg_cli.readers.cells import BOOLEAN, DATE, NUMBER, Notation, is_null
from logreg_cli.readers.piece import Plan
from logreg_cli.runtime.dataset import Dataset, merge
from logreg_cli.table import kinds
from logreg_cli.table.distribution import Distribution
from logreg_cli.table.kinds import CATEGORY, IDENTIFIER
from logreg_cli.table.levels import LEAST_ROWS, RARE, ValueCounts
from logreg_cli.table.notation import POINT
from logreg_cli.table.reading import Fault, Numbered, Reading, first_faults, read_piece, refusal
from logreg_cli.table.rows import Rows
from logreg_cli.table.shards import Shards
from logreg_cli.table.weights import WeightSums


class Survey(NamedTuple):
    rows: int
    weights: WeightSums
    unlabelled: int  # under --trials
    labels: Counter[str]  # of the rows that have weight
    texts: dict[str, ValueCounts]
    unreadable: dict[str, ValueCounts]
    faults: list[Fault]
    numbers: np.ndarray  # how many cells of each number column are numbers
    suspects: dict[str, Distribution]  # of the number columns that are named like identifiers
    magnitudes: Floats  # `_magnitudes` of each column whose points might separate thousands
    matched: Counter[tuple[str, str]]


class Surveyed(Frozen, frozen=True):
    rows: Dataset[Rows]
    kind_of: dict[str, str]
    plans: list[Plan]
    survey: Survey


class Wishes(Frozen, frozen=True):
    """What the user has said about the columns."""

    kinds: Mapping[str, str]  # beyond doubt
    trusted: Collection[str]  # asked for by name, and so no identifiers
    as_typed: Collection[str]
    min_count: int | None


class _Overturned(Exception):
    """Ends a reading early, before a column that is not needed as text can fill the memory."""


class _Undecided(Exception):
    """Ends a reading early, as a crowded column cannot be judged by the rows read so far."""

    def __init__(self, column: str) -> None:
        self.column = column


class Surveyor:
    """Reads with guessed kinds, and reads again whenever the whole table overturns a guess.

    `fixed` plans the label, group, order and weight columns. `written` has each feature's name as
    it stands in the file.
    """

    def __init__(
        self,
        table: str,
        shards: Shards,
        fixed: Plan,
        label: str | None,
        written: Mapping[str, str],
        wishes: Wishes,
    ) -> None:
        self._table, self._shards, self._fixed, self._label = table, shards, fixed, label
        self._wishes = wishes
        self._kind_of = {name: self._guess(name) for name in written}
        self._settled = set(wishes.kinds)
        suggested = {
            n: kinds.name_suggests(w) for n, w in written.items() if n not in wishes.trusted
        }
        self._suggested = {name: how for name, how in suggested.items() if how}
        self._survey: Survey | None = None

    def read(self) -> Surveyed:
        while True:
            plans, self._survey = self._shards.plans(self._plan(), fresh=True), None
            plan, unsure = plans[0], self._unsure_of_points(plans)
            suspects = [name for name in self._suggested if self._kind_of[name] == NUMBER]
            summarise = partial(
                _summarise, self._label, self._named(CATEGORY), suspects, unsure, limits.LEVELS
            )
            try:
                readings = self._shards.numbered.view(partial(read_piece, plans))
                readings = readings.keep(summarise, self._receive)
            except _Overturned:
                continue
            except _Undecided as undecided:
                self._judged(undecided.column, self._spread_sample(undecided.column))
                continue
            survey = self._survey
            assert survey is not None
            if self._kinds_hold(plan, survey) and self._notations_hold(plans, survey, unsure):
                break
            del readings
        self._find_identifiers(survey)
        needed = {*self._plan().numeric}
        if faults := [fault for fault in survey.faults if fault.column in needed]:
            raise refusal(faults, self._shards.pieces)
        rows = self._pooled(readings.view(attrgetter("rows")), survey)
        return Surveyed(rows, self._kind_of, plans, survey)

    def _guess(self, name: str) -> str:
        declared = self._shards.declared_kind(name)
        if declared == IDENTIFIER and name in self._wishes.trusted:
            declared = None
        known = self._wishes.kinds.get(name) or declared
        return known or kinds.guess(self._shards.sample(name), self._fixed.na.get(name, ()))

    def _named(self, *wanted: str) -> tuple[str, ...]:
        return tuple(name for name, kind in self._kind_of.items() if kind in wanted)

    def _plan(self) -> Plan:
        dates = tuple(name for name in self._named(DATE) if self._wishes.kinds.get(name) == DATE)
        notations = {name: Notation(self._kind_of[name]) for name in self._named(BOOLEAN) + dates}
        return replace(
            self._fixed,
            numbers=tuple(
                dict.fromkeys(self._named(NUMBER, BOOLEAN) + dates + self._fixed.numbers)
            ),
            texts=tuple(dict.fromkeys(self._fixed.texts + self._named(CATEGORY))),
            notations={**self._fixed.notations, **notations},
        )

    def _unsure_of_points(self, plans: list[Plan]) -> tuple[str, ...]:
        """The columns that a float parser would read without noticing a 1.200 beside a 950."""
        plan, shards = plans[0], self._shards
        if not shards.sources[0].is_text:
            return ()
        plain = (name for name in plan.numbers if name not in plan.notations)
        return tuple(n for n in plain if POINT not in shards.clues(n, plan.notation(n), 0))

    def _receive(self, part: Survey) -> None:
        survey = part if self._survey is None else merge(self._survey, part)
        self._survey = survey._replace(faults=first_faults(survey.faults))
        if len(survey.labels) > limits.LEVELS:
            raise DataError(
                f"{self._table}, column {quote(self._label)} has too many different values "
                f"to be a class label (the limit is {limits.CLASSES:,}). Name one with --target."
            )
        for name, values in survey.unreadable.items():
            if values.crowded and self._doubts_number(name, 0, values):
                raise _Overturned
        for name, values in survey.texts.items():
            if values.crowded and name in self._wishes.as_typed and not self._wishes.min_count:
                raise DataError(
                    f"{self._table}, column {quote(name)} has more levels than the limit of "
                    f"{limits.LEVELS:,}. Pool its rare ones with --min-count, or --ignore it."
                )
            if (values.crowded or kinds.is_prose(values.counts)) and name not in self._settled:
                # Sorting puts the numbers of a mixed column first, and pruning drops rare values.
                kind = self._verdict(name, values.counts)
                if values.pruned or kind in (NUMBER, BOOLEAN):
                    raise _Undecided(name)
                self._settle(name, kind, len(values.counts))
                if self._kind_of[name] != CATEGORY:
                    raise _Overturned

    def _spread_sample(self, name: str) -> Counter[str]:
        plans = [Plan(texts=(name,), na=self._fixed.na)] * len(self._shards.sources)
        rows = 1 + limits.LEVELS // len(self._shards.pieces)
        return self._shards.numbered.sum(partial(_sample_of_piece, plans, rows))

    def _doubts_number(self, name: str, numbers: int, others: ValueCounts) -> bool:
        """If a number column has many words, it is read as text and judged as such."""
        if name in self._settled or self._kind_of.get(name) != NUMBER:
            return False
        if self._suggested.get(name) != kinds.SURE and kinds.has_few_words(numbers, others.counts):
            return False
        self._kind_of[name] = CATEGORY
        return True

    def _verdict(self, name: str, spellings: Counter[str]) -> str:
        return kinds.judge_text(spellings, self._suggested.get(name), name in self._wishes.trusted)

    def _judged(self, name: str, spellings: Counter[str]) -> str:
        if name not in self._settled:
            self._settle(name, self._verdict(name, spellings), len(spellings))
        return self._kind_of[name]

    def _settle(self, name: str, kind: str, distinct: int) -> None:
        if kind == IDENTIFIER or self._shards.declared_kind(name) != CATEGORY:
            self._kind_of[name] = kind
        elif self._suggested.get(name) == kinds.SURE and distinct > 2:
            self._kind_of[name] = IDENTIFIER
        self._settled.add(name)

    def _kinds_hold(self, plan: Plan, survey: Survey) -> bool:
        """Update the kinds, and say whether the rows were read as they need to be."""
        numbers = dict(zip(plan.numbers, survey.numbers.tolist(), strict=True))
        doubts = [
            self._doubts_number(name, numbers.get(name, 0), others)
            for name, others in survey.unreadable.items()
        ]
        judged = [self._judged(name, values.counts) for name, values in survey.texts.items()]
        return not any(doubts) and NUMBER not in judged and BOOLEAN not in judged

    def _notations_hold(self, plans: list[Plan], survey: Survey, unsure: tuple[str, ...]) -> bool:
        hundreds, fractions, others = survey.magnitudes
        pointed = np.flatnonzero((hundreds > 0) & (fractions > 0) & (others == 0))
        doubtful = self._shards.without_sure_point([unsure[column] for column in pointed])
        for name, values in survey.unreadable.items():
            if plans[0].notation(name).kind == DATE or any(map(kinds.is_amount, values.counts)):
                doubtful.append(name)
        if not doubtful and not len(pointed):
            return True
        self._shards.examine(doubtful, plans[0])
        settled = self._shards.plans(self._plan(), fresh=True)
        return [plan.notations for plan in settled] == [plan.notations for plan in plans]

    def _find_identifiers(self, survey: Survey) -> None:
        for name, values in survey.suspects.items():
            if kinds.are_identifying_numbers(self._suggested[name], values):
                self._kind_of[name] = IDENTIFIER

    def _pooled(self, rows: Dataset[Rows], survey: Survey) -> Dataset[Rows]:
        """With all but the common values of each crowded category pooled, to bound their number."""
        crowded = [name for name in self._named(CATEGORY) if survey.texts[name].crowded]
        if not crowded:
            return rows
        candidates = {name: frozenset(survey.texts[name].counts) for name in crowded}
        least = max(self._wishes.min_count or LEAST_ROWS, 1 + survey.rows // limits.LEVELS)
        common = {
            name: frozenset(value for value, size in counts.items() if size >= least)
            for name, counts in rows.sum(partial(_count_candidates, candidates)).items()
        }
        return rows.view(partial(_pool, common, self._fixed.texts)).keep(consume=True)


def _summarise(
    label: str | None,
    categories: tuple[str, ...],
    suspects: list[str],
    unsure: tuple[str, ...],
    capacity: int,
    reading: Reading,
) -> Survey:
    rows, labels = reading.rows, Counter[str]()
    if label is not None:
        labels = replace(rows.texts[label], codes=rows.texts[label].codes[rows.weight > 0]).totals()
    missing = 0 if rows.complete else np.isnan(rows.numbers).sum(axis=1)
    columns = dict(zip(suspects, rows.columns(tuple(suspects)), strict=True))
    return Survey(
        len(rows),
        WeightSums.of(rows),
        0 if rows.successes is None else int(np.isnan(rows.successes).sum()),
        labels,
        {name: ValueCounts(rows.texts[name].totals(), capacity) for name in categories},
        {name: ValueCounts(own.copy(), capacity) for name, own in reading.unreadable.items()},
        list(reading.faults),
        np.full(len(rows.names), len(rows)) - missing,
        {name: Distribution.of(own, np.ones(len(rows))) for name, own in columns.items()},
        _magnitudes(rows.columns(unsure)),
        Counter(reading.matched),
    )


def _sample_of_piece(plans: list[Plan], rows: int, numbered: Numbered) -> Counter[str]:
    (text,) = read_piece(plans, numbered).rows.texts.values()
    return replace(text, codes=text.codes[:: 1 + len(text.codes) // rows]).totals()


def _magnitudes(columns: Floats) -> Floats:
    """For each column, whether it has values like 950, like 1.2, and unlike either."""
    counts = np.zeros((3, len(columns)))
    highest = np.fmax.reduce(columns, axis=1, initial=0)
    counts[2] = highest >= 1000
    small = np.flatnonzero(highest < 1000)
    counts[0, small] = highest[small] >= 100
    counts[1, small] = (np.floor(columns[small]) < columns[small]).any(axis=1)
    return counts


def _count_candidates(candidates: dict[str, frozenset[str]], rows: Rows) -> dict[str, Counter[str]]:
    return {
        name: Counter({v: n for v, n in rows.texts[name].totals().items() if v in own})
        for name, own in candidates.items()
    }


def _pool(common: dict[str, frozenset[str]], spared: tuple[str, ...], rows: Rows) -> Rows:
    texts = dict(rows.texts)
    for name, own in common.items():
        if name not in spared:  # a group that is a feature too must keep its values
            kept = [v if v in own or is_null(v) else RARE for v in texts[name].values]
            texts[name] = texts[name].renamed(kept)
    return replace(rows, texts=texts)

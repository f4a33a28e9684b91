"""Finding test rows that are exact copies of training rows, and scoring the rest."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from logreg_cli.errors import quoted
from logreg_cli.frozen import Frozen
from logreg_cli.jobs.evaluate import score_held_out
from logreg_cli.jobs.excerpt import Excerpt, cells_of
from logreg_cli.jobs.preparation import Learned
from logreg_cli.matrix import Floats, Ints, Mask
from logreg_cli.matrix.draws import mixed, uniform_draws
from logreg_cli.metrics.measures import METRICS, Value, mean
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.scoring import Scorer
from logreg_cli.options.settings import Settings
from logreg_cli.readers.piece import Plan
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.table.splits import divides_rows

Hashes = np.ndarray  # of uint64

_MOST_KEYS = 1_000_000  # 8 MB
_LABEL_BITS = 16
_GLANCED = 6  # columns
_CHUNK_CELLS = 1 << 16  # so that the temporary arrays stay in the CPU's cache
_EXAMPLES, _EXAMPLE_CELLS, _JUDGED_COLUMNS = 2000, 200_000, 200
# These keep the notice off nearly all tables of R's packages in which equal rows are natural.
_LEAST_COPIES, _LEAST_SHARE, _SURE_SHARE, _MOST_CONFLICTS = 5, 0.02, 0.1, 0.05
_RARE, _LEAST_RARE = 0.005, 40  # chance gives a rare row fewer equals; so many are looked at
_ENTRY_CHANCE = 0.2  # that another row has one given word or pair


class Known(Frozen, frozen=True):
    """The training rows' keys: a hash of the features, and then the label's code.

    Of very many rows, only those are compared whose hash `stride` divides, on both sides.
    """

    plan: Plan
    rows: int
    stride: int
    keys: Hashes  # sorted and distinct

    @classmethod
    def of(cls, plan: Plan, rows: Dataset[Rows], about: int) -> "Known":
        """`about` is roughly the number of rows."""
        stride = 1 + (about - 1) // _MOST_KEYS
        sizes, keys = zip(*rows.map(partial(_sampled_keys, plan, stride)), strict=True)
        return cls(plan, sum(sizes), stride, _distinct(np.concatenate(keys)))

    @classmethod
    def of_training(cls, learned: Learned) -> "Known":
        return cls.of(learned.schema.plan, learned.rows, learned.census.rows)

    def compare(self, rows: Rows) -> tuple[Mask, Mask, Mask]:
        """Which rows are compared, which are copies, and which have a twin of another class."""
        keys, compared = _keys(self.plan, self.stride, rows)
        lowest = keys >> _LABEL_BITS << _LABEL_BITS
        twins = self._count(lowest, lowest + (1 << _LABEL_BITS) - 1)
        copies = twins > 0
        copies[copies] = self._count(keys[copies], keys[copies]) > 0
        return compared, copies, twins > copies

    def _count(self, lowest: Hashes, highest: Hashes) -> Ints:
        order, counts = np.argsort(lowest), np.empty(len(lowest), np.intp)  # far quicker in order
        ends = self.keys.searchsorted(highest[order], "right")
        counts[order] = ends - self.keys.searchsorted(lowest[order])
        return counts


def may_split_copies(table: Table, learned: Learned, settings: Settings) -> bool:
    """A few columns mostly show that too few rows repeat, which spares comparing them whole."""
    if not (table.order or table.roles.group) and divides_rows(table):
        return False  # the people of one row are shared out between the sides on purpose
    plan = learned.schema.plan
    numbers, texts = (own[:: 1 + len(own) // _GLANCED] for own in (plan.numbers, plan.texts))
    known = Known.of(Plan(numbers, texts, bags=plan.bags), table.rows, learned.census.rows)
    repeats = known.rows - known.stride * len(known.keys)
    return repeats >= max(_LEAST_COPIES, _LEAST_SHARE * (settings.holdout or 0.5) * known.rows)


class _Examples(NamedTuple):
    """Some test rows, by which to judge whether their copies could be chance."""

    values: Floats
    entries: Ints  # how many words or pairs each has
    is_copy: Mask


class Copies(NamedTuple):
    """Of one model's test rows."""

    training_rows: int
    stride: int
    compared: int
    copies: int
    conflicts: int
    rest: Floats  # the weight of each class among the rows that are no copies
    error_rate: Value  # of those
    auc: Value
    examples: _Examples | None  # if there are copies


def find_copies(
    known: Known, rows: Dataset[Rows], scorer: Scorer, outcomes: Outcomes, settings: Settings
) -> Copies:
    """`outcomes` are those of all these rows."""
    compared, copies, conflicts = rows.sum(partial(_tally, known))
    counts = known.rows, known.stride, compared, copies, conflicts
    examples = None
    if copies:
        wanted = min(_EXAMPLES, _EXAMPLE_CELLS / len(known.plan.features))
        chance = wanted / max(compared, len(known.keys) / 4)  # many folds add up to few rows too
        parts = zip(*rows.map(partial(_examples, known, chance)), strict=True)
        examples = _Examples(*map(np.hstack, parts))
    if copies == compared:
        return Copies(*counts, np.zeros(len(outcomes.confusion)), None, None, examples)
    if copies:
        outcomes = score_held_out(scorer, rows.view(partial(_originals, known)), settings)
    error_rate, auc = (METRICS[name].compute(outcomes) for name in ("error_rate", "auc"))
    return Copies(*counts, outcomes.confusion.sum(axis=1), error_rate, auc, examples)


def are_many(found: Sequence[Copies], excerpt: Excerpt | None) -> bool:
    """Rows that are equal by nature have common values, or differ in label. Copies do neither."""
    compared, copies, conflicts = np.sum([(f.compared, f.copies, f.conflicts) for f in found], 0)
    if copies < max(_LEAST_COPIES, _LEAST_SHARE * compared) or conflicts > _MOST_CONFLICTS * copies:
        return False
    parts = zip(*(own.examples for own in found if own.examples), strict=True)
    examples = _Examples(*map(np.hstack, parts))
    equals = _log_chances(examples, excerpt) + np.log(found[0].training_rows)
    rarest = np.argsort(equals, kind="stable")[: max(_LEAST_RARE, len(equals) // 4)]
    is_copy = examples.is_copy[rarest[equals[rarest] < np.log(_RARE)]]
    needed = np.clip(copies / compared / 2, _LEAST_SHARE, _SURE_SHARE)
    return bool(is_copy.sum() >= max(3, needed * len(is_copy)))


def describe_copies(found: Sequence[Copies], classes: Sequence[str], apart: Value = None) -> str:
    """`apart` is the AUC of folds that keep equal rows together."""
    copies, compared = np.sum([(f.stride * f.copies, f.stride * f.compared) for f in found], 0)
    about = "About " if any(f.stride > 1 for f in found) else ""
    return (
        f"{about}{copies:,} of {compared:,} test rows are exact copies of training rows. "
        + _describe_rest(found, classes)
        + ("" if apart is None else f" With copies kept in one fold, the AUC is {apart:.4f}.")
        + " Remove repeats before splitting, or keep them together with --group."
    )


def _describe_rest(found: Sequence[Copies], classes: Sequence[str]) -> str:
    rest = np.sum([f.rest for f in found], axis=0)
    if not rest.any():
        return "None is left to score."
    error_rate = sum((f.error_rate or 0) * f.rest.sum() for f in found) / rest.sum()
    if (auc := mean(f.auc for f in found)) is not None:
        return f"On the rest, the error rate is {error_rate:.4f} and the AUC {auc:.4f}."
    left = [name for name, weight in zip(classes, rest, strict=True) if weight]
    only = f", all of the class {quoted(left)}," if len(left) == 1 else ","
    return f"On the rest{only} the error rate is {error_rate:.4f}."


def _log_chances(examples: _Examples, excerpt: Excerpt | None) -> Floats:
    """That another row equals each of these, were the columns independent."""
    chances = examples.entries * np.log(_ENTRY_CHANCE)
    if not len(examples.values):
        return chances
    values = np.hstack([examples.values, *([excerpt.values] if excerpt else [])])
    # Each different row counts once, or copies would make their own values look common.
    _, firsts, places = np.unique(_hash_sums(values), return_index=True, return_inverse=True)
    for column in values[:_JUDGED_COLUMNS, firsts]:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        own = np.log((counts - 0.9) / len(firsts))[codes[places[: len(chances)]]]
        chances += own / 2 if len(counts) == 2 else own  # often one of a category's many dummies
    return chances


def _examples(known: Known, chance: float, rows: Rows) -> _Examples:
    rows = rows.select(uniform_draws(rows.index, len(rows)) < chance)
    compared, copies, _ = known.compare(rows)
    rows, entries = rows.select(compared), np.zeros(compared.sum(), np.intp)
    for bag in known.plan.bags:
        entries += np.diff(rows.bags[bag].values.indptr)
    return _Examples(cells_of(known.plan, rows), entries, copies[compared])


def _tally(known: Known, rows: Rows) -> tuple[int, ...]:
    return tuple(int(np.count_nonzero(mask)) for mask in known.compare(rows))


def _originals(known: Known, rows: Rows) -> Rows:
    compared, copies, _ = known.compare(rows)
    return rows.select(compared & ~copies)


def _sampled_keys(plan: Plan, stride: int, rows: Rows) -> tuple[int, Hashes]:
    keys, compared = _keys(plan, stride, rows)
    return len(rows), _distinct(keys[compared])


def _distinct(keys: Hashes) -> Hashes:
    keys = np.sort(keys)  # far quicker than np.unique, which builds a hash table
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


def _keys(plan: Plan, stride: int, rows: Rows) -> tuple[Hashes, Mask]:
    hashes = row_hashes(plan, rows)
    return hashes << _LABEL_BITS | rows.y.astype(np.uint64), hashes % stride == 0


def row_hashes(plan: Plan, rows: Rows) -> Hashes:
    """48 bits of the cells that a model reads."""
    sums = _hash_sums(rows.columns(plan.numbers))
    if plan.texts:
        sums = mixed(sums) + _hash_sums(cells_of(Plan(texts=plan.texts), rows))
    for bag in map(rows.bags.__getitem__, plan.bags):
        values = bag.values.data.astype(float).view(np.uint64)
        entries = mixed(mixed(bag.keys)[bag.values.indices] + values)
        sums = mixed(sums) + np.diff(np.r_[np.uint64(0), entries.cumsum()][bag.values.indptr])
    return mixed(sums) >> _LABEL_BITS


def _hash_sums(columns: Floats) -> Hashes:
    """For each row, the sum of each cell's bits times its column's own factor."""
    width, length = columns.shape
    factors = mixed(np.arange(1, 1 + width, dtype=np.uint64)) | 1
    sums, step = np.zeros(length, np.uint64), 1 + _CHUNK_CELLS // (1 + length)
    for start in range(0, width, step):
        bits = columns[start : start + step].view(np.uint64)
        # A round number's bits are all at the top, where a product would lose them.
        sums += np.einsum("i,ij->j", factors[start : start + step], bits ^ bits >> 32)
    return sums

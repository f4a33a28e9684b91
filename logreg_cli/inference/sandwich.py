"""The middle of Huber and White's sandwich: the sum of g g' over independent units.

A unit is a person or a cluster, and g is the gradient of its loss. The sum is scaled by
n / (n - 1) for n units, as in Stata.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import combinations_with_replacement

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.matrix import Floats, Ints, Mask, links, pairs
from logreg_cli.matrix.block import Block
from logreg_cli.matrix.part import Entries
from logreg_cli.objective import Objective
from logreg_cli.readers.cells import value_key
from logreg_cli.runtime.dataset import merge
from logreg_cli.table.rows import Rows

_GRADIENT_CELLS = 2_000_000  # 16 MB of clusters' gradients are added up in one visit
_SPARSE_COST, _ENTRY_CELLS = 20, 4  # a sparse entry's time and memory, in dense ones


def with_groups(column: str, encode: Callable[[Rows], Block], rows: Rows) -> Block:
    """A group's key is a hash of its value, so that blocks need not know of each other."""
    from hashlib import blake2b

    def key(value: str) -> int:
        digest = blake2b(value_key(value).encode(errors="surrogatepass"), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)

    return replace(encode(rows), groups=rows.texts[column].translate(key))


def cluster_keys(objective: Objective) -> Ints:
    """Sorted."""
    return np.unique(np.concatenate([*objective.blocks.map(_keys)]))


def lone_levels(objective: Objective) -> Ints:
    """The slots whose rows are all of one cluster. Its gradient there is 0, and shows no error."""
    lowest, highest = zip(*objective.blocks.map(_key_ranges), strict=True)
    return np.flatnonzero(np.min(lowest, axis=0) == np.max(highest, axis=0))


def _key_ranges(block: Block) -> tuple[Ints, Ints]:
    assert block.groups is not None
    rows, slots, _ = block.other_entries()
    bounds, size = np.iinfo(np.int64), block.spans[-1].stop
    lowest, highest = np.full(size, bounds.max), np.full(size, bounds.min)
    np.minimum.at(lowest, slots, block.groups[rows])
    np.maximum.at(highest, slots, block.groups[rows])
    return lowest, highest


def by_person(objective: Objective, w: Floats, counted: bool) -> Floats:
    """If weights are `counted`, a row stands for so many independent people."""
    people = objective.design.total_weight if counted else objective.design.rows
    weights = objective.matrix(w)
    if crossing := pairs.Crossing.of(*np.nonzero(objective.free)):
        products = crossing.whole(objective.sum(partial(_crossed, weights, crossing, counted)))
    else:
        products = objective.sum(partial(_row_products, weights, objective.free, counted))
    return products * (people / (people - 1))


def by_cluster(objective: Objective, w: Floats, keys: Ints) -> Floats:
    """A cluster may span blocks, so its gradient is added up before it is squared."""
    if len(keys) == objective.design.rows:
        return by_person(objective, w, counted=False)
    design, weights = objective.design, objective.matrix(w)
    touched = objective.outputs * (design.dense + design.entries * design.rows / len(keys))
    if _SPARSE_COST * touched < objective.size:
        add_up, cells = _sparse_products, _ENTRY_CELLS * touched
    else:
        add_up, cells = _dense_products, objective.size
    step = max(1, int(_GRADIENT_CELLS / cells))
    ranges = np.split(keys, range(step, len(keys), step))
    products = reduce(merge, (add_up(objective, weights, some) for some in ranges))
    return products * (len(keys) / (len(keys) - 1))


def _dense_products(objective: Objective, weights: Floats, keys: Ints) -> Floats:
    gradients = np.zeros((len(keys), objective.size))
    in_range = partial(_cluster_sums, weights, objective.free, keys[0], keys[-1])
    for own, sums in objective.blocks.map(in_range):
        gradients[np.searchsorted(keys, own)] += sums
    return gradients.T @ gradients


def _sparse_products(objective: Objective, weights: Floats, keys: Ints) -> Floats:
    """For small clusters, each of which touches few of many levels."""
    from scipy import sparse

    in_range = partial(_cluster_entries, weights, objective.free, keys[0], keys[-1])
    own, columns, values = map(np.concatenate, zip(*objective.blocks.map(in_range), strict=True))
    shape = (len(keys), objective.size)
    gradients = sparse.csr_array((values, (np.searchsorted(keys, own), columns)), shape)
    return (gradients.T @ gradients).toarray()


def _keys(block: Block) -> Ints:
    assert block.groups is not None
    return np.unique(block.groups)


def _slopes(weights: Floats, block: Block) -> Floats:
    return links.losses(block.scores(weights), block.y)[1]


def _people_slopes(weights: Floats, counted: bool, block: Block) -> Floats:
    """Their squares add up over the row's people."""
    return _slopes(weights, block) * (np.sqrt(block.weight) if counted else block.weight)


def _crossed(weights: Floats, crossing: pairs.Crossing, counted: bool, block: Block) -> Floats:
    slopes = _people_slopes(weights, counted, block)[crossing.outputs]
    return pairs.crossed_grams(block.columns(crossing.slots), slopes)


def _row_products(weights: Floats, free: Mask, counted: bool, block: Block) -> Floats:
    slopes = _people_slopes(weights, counted, block)
    outputs, slots = np.nonzero(free)
    products = np.empty((len(slots),) * 2)
    for one, other in combinations_with_replacement(np.unique(outputs), 2):
        factor = slopes[one] * slopes[other]
        gram = block.gram(np.maximum(factor, 0))
        if one != other:
            gram -= block.gram(np.maximum(-factor, 0))
        rows, columns = outputs == one, outputs == other
        products[np.ix_(rows, columns)] = own = gram[np.ix_(slots[rows], slots[columns])]
        products[np.ix_(columns, rows)] = own.T
    return products


def _cluster_sums(
    weights: Floats, free: Mask, first: int, last: int, block: Block
) -> tuple[Ints, Floats]:
    """The block's keys in this range, and its share of their gradients: (keys, free weights)."""
    keys, codes, block = _in_range(first, last, block)
    slopes = _slopes(weights, block) * block.weight
    sums = (block.sums_by(codes, len(keys), own) for own in slopes)
    return keys, np.hstack([own[:, slots] for own, slots in zip(sums, free, strict=True)])


def _cluster_entries(
    weights: Floats, free: Mask, first: int, last: int, block: Block
) -> tuple[Ints, Ints, Floats]:
    """As `_cluster_sums`, but the key, position and value of each sum that is not 0."""
    from scipy import sparse

    keys, codes, block = _in_range(first, last, block)
    entries = zip(block.dense.entries(), block.other_entries(), strict=True)
    rows, slots, values = Entries._make(map(np.concatenate, entries))
    shape, by_output = (len(keys), free.shape[1]), []
    for slopes, own in zip(_slopes(weights, block) * block.weight, free, strict=True):
        sums = sparse.csr_array((values * slopes[rows], (codes[rows], slots)), shape)
        by_output.append(sums[:, np.flatnonzero(own)])
    whole = sparse.hstack(by_output, format="csr")
    return keys.repeat(np.diff(whole.indptr)), whole.indices.astype(np.intp), whole.data


def _in_range(first: int, last: int, block: Block) -> tuple[Ints, Ints, Block]:
    """The block's keys in this range, each such row's place among them, and those rows."""
    assert block.groups is not None
    rows = np.flatnonzero((block.groups >= first) & (block.groups <= last))
    keys, codes = np.unique(block.groups[rows], return_inverse=True)
    return keys, codes, block.take(rows)

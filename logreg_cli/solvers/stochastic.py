"""Gradient steps on one row at a time."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from logreg_cli.matrix.block import Block, Floats
from logreg_cli.objective import Objective
from logreg_cli.solvers.kernels import sgd_rows
from logreg_cli.solvers.loop import Iterates, Run

_BURST = 400  # the textbook's schedule is 4 / age + 0.01
_STRATA = 32
_HAND_CELLS = 250_000
_TRACED_MOMENTS, _TRACED_CELLS = 3000, 2_000_000

Hand = tuple[memoryview, ...]


def constant_step(objective: Objective, start: Floats, run: Run) -> Iterates:
    return _descend(objective, start, run, burst=0)


def falling_step(objective: Objective, start: Floats, run: Run) -> Iterates:
    return _descend(objective, start, run, burst=_BURST)


def _descend(objective: Objective, start: Floats, run: Run, burst: float) -> Iterates:
    design, free = objective.design, objective.free
    weights, lag = objective.matrix(start), np.zeros(free.shape)
    # A row bears the penalty of the slots that it touches, in proportion to its weight there.
    touched = np.concatenate(
        [np.full(design.dense, design.total_weight), design.mass[design.dense :]]
    )
    decay = objective.ridge / touched
    rest = np.zeros(free.shape)
    if objective.anchor:
        rest = objective.anchor[0] * objective.anchor[1] / objective.ridge
    state = _flat(weights, lag, np.empty(objective.outputs), decay, rest, free.astype(float))
    stiffest = decay[: design.dense].max(initial=0)
    step = run.step or _safe_step(objective, run, stiffest)
    limit = (0.0 if run.step else objective.variance_bound, stiffest)
    clock = -(design.rows * run.iterations // 2) if run.average else -np.inf

    def current() -> Floats:
        return (weights + lag / clock if clock > 0 else weights)[free]

    moments = min(_TRACED_MOMENTS, 1 + _TRACED_CELLS // weights.size)
    stride = 1 + design.rows * run.iterations // moments if run.trace else design.rows
    generator = np.random.default_rng(run.seed)
    for done, hands in enumerate(_passes(objective, generator if run.shuffle else None)):
        visited = 0
        for hand in hands:
            rows = len(hand[-1])
            order = (generator.permutation(rows) if run.shuffle else np.arange(rows)).data
            for first in range(0, rows, stride):
                part, age = order[first : first + stride], 1 + done + visited
                arguments = (*hand, part, *state, step, burst * step, age, clock, *limit)
                sgd_rows(*arguments)
                visited, clock = visited + len(part), clock + len(part)
                if run.trace and visited < design.rows:
                    run.trace(done + visited / design.rows, current())
        yield current()


def _safe_step(objective: Objective, run: Run, decay: float) -> float:
    """Small against a typical row's curvature, and smaller as the run gets longer."""
    total = objective.design.total_weight
    # Typical of the weight, not of the rows: heavy rows whose steps were capped would count less.
    weight = objective.blocks.sum(lambda block: block.weight / total @ block.weight)
    curvature = weight * (objective.variance_bound * objective.design.mass.sum() / total + decay)
    return 1 / (curvature * (4 + np.sqrt(total / weight * run.iterations) / 25))


def _passes(
    objective: Objective, generator: np.random.Generator | None
) -> Iterator[Iterator[Hand]]:
    """For each pass, all rows in hands that are small enough to shuffle within the CPU's cache."""
    blocks = objective.blocks
    if len(blocks) == 1:
        hand = _hand([blocks.block(0)])
        return (iter([hand]) for _ in count())
    if generator is None:
        return (blocks.map(lambda block: _hand([block])) for _ in count())
    width = objective.design.dense + len(objective.design.sizes)
    length = max(8, _HAND_CELLS // _STRATA // width)
    cards = [
        (index, start)
        for index, rows in enumerate(blocks.map(len))
        for start in range(0, rows, length)
    ]

    def card(index: int, start: int) -> Block:
        return blocks.block(index).take(slice(start, start + length))

    def deal() -> Iterator[Hand]:
        """Each hand has a card from every stretch of the file, which may be sorted by label."""
        strata = [generator.permutation(s) for s in np.array_split(range(len(cards)), _STRATA)]
        deals = [[cards[s[i]] for s in strata if i < len(s)] for i in range(len(strata[0]))]
        return blocks.ahead(deals[::-1], lambda dealt: _hand([card(*place) for place in dealt]))

    return (deal() for _ in count())


def _hand(blocks: list[Block]) -> Hand:
    """The rows one after another in memory, with each level as its slot."""
    first, rows = blocks[0], sum(map(len, blocks))
    x, levels = np.empty((rows, len(first.x))), np.empty((rows, len(first.sizes)), np.intp)
    np.concatenate([block.x.T for block in blocks], out=x)
    np.concatenate([block.codes.T for block in blocks], out=levels)
    levels += np.array([span.start for span in first.spans], np.intp)
    y, weight = np.concatenate([b.y for b in blocks]), np.concatenate([b.weight for b in blocks])
    return _flat(x, levels, y, weight)


def _flat(*arrays: np.ndarray) -> tuple[memoryview, ...]:
    return tuple(array.reshape(-1).data for array in arrays)

"""Gradient steps on one row at a time."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.matrix.block import Block
from logreg_cli.objective import Objective
from logreg_cli.solvers.kernels import sgd_rows
from logreg_cli.solvers.loop import Iterate, Iterates, Run

_BURST = 400  # the textbook's schedule is 4 / age + 0.01
_STRATA = 32
_BUFFER_CELLS = 250_000  # 2 MB: rows in random order are then read from the CPU's cache
_TRACED_MOMENTS, _TRACED_CELLS = 3000, 2_000_000


class Buffer(NamedTuple):
    """Rows that are shuffled together."""

    x: Floats  # (rows, dense slots)
    others: tuple[memoryview, ...]  # as `sgd_rows` takes them


def constant_step(objective: Objective, start: Iterate, run: Run) -> Iterates:
    return _descend(objective, start.point.w, run, burst=0)


def falling_step(objective: Objective, start: Iterate, run: Run) -> Iterates:
    return _descend(objective, start.point.w, run, burst=_BURST)


def _descend(objective: Objective, start: Floats, run: Run, burst: float) -> Iterates:
    """The later iterates are averaged, after Polyak and Juditsky (1992)."""
    design, free = objective.design, objective.free
    weights, lag, rest = objective.matrix(start), np.zeros(free.shape), np.zeros(free.shape)
    decay = objective.penalty_curvature / _touching_weight(objective)
    state = _flat(weights, lag, np.empty(objective.outputs), decay, rest, free.astype(float))
    stiffest = decay[: design.dense].max(initial=0)
    step = run.step or _safe_step(objective, run, stiffest)
    limit = (0.0 if run.step else objective.variance_bound, stiffest)
    clock = -np.inf if run.averaged_from is None else -int(design.rows * run.averaged_from)

    def current() -> Floats:
        return (weights + lag / clock if clock > 0 else weights)[free]

    moments = min(_TRACED_MOMENTS, 1 + _TRACED_CELLS // weights.size)
    stride = 1 + design.rows * run.iterations // moments if run.trace else design.rows
    generator = np.random.default_rng(run.seed)
    for done, buffers in enumerate(_passes(objective, generator if run.shuffle else None)):
        visited = 0
        for buffer in buffers:
            if objective.prior:  # the loop knows only diagonal penalties, so aim one at the prior
                w = weights[free]
                curvature = objective.penalty_curvature[objective.slots]
                rest[free] = w - objective.penalty(w)[1] / curvature
            rows = len(buffer.x)
            order = generator.permutation(rows) if run.shuffle else np.arange(rows)
            for first in range(0, rows, stride):
                part, age = order[first : first + stride], 1 + done + visited
                arrays = (*_flat(buffer.x.take(part, axis=0)), *buffer.others, part.data, *state)
                arguments = (*arrays, step, burst * step, age, clock, *limit)
                sgd_rows(*arguments)
                visited, clock = visited + len(part), clock + len(part)
                if run.trace and visited < design.rows:
                    run.trace(done + visited / design.rows, current())
        yield Iterate(objective.at(current()))


def _touching_weight(objective: Objective) -> Floats:
    """By slot, the weight of the rows that touch it, and so share its penalty between them."""
    design = objective.design

    def of_block(block: Block) -> Floats:
        rows, slots, _ = block.other_entries()
        return np.bincount(slots, block.weight[rows], len(design.mass)).astype(float)

    touching = objective.blocks.sum(of_block)
    return np.where(touching > 0, touching, design.total_weight)


def _safe_step(objective: Objective, run: Run, decay: float) -> float:
    """Small against a typical row's curvature, and smaller as the run gets longer."""
    total = objective.design.total_weight
    # Typical of the weight, not of the rows: heavy rows whose steps were capped would count less.
    weight = objective.blocks.sum(lambda block: block.weight / total @ block.weight)
    curvature = weight * (objective.variance_bound * objective.design.mass.sum() / total + decay)
    return 1 / (curvature * (4 + np.sqrt(total / weight * run.iterations) / 25))


def _passes(
    objective: Objective, generator: np.random.Generator | None
) -> Iterator[Iterator[Buffer]]:
    """For each pass, all rows in shuffle buffers."""
    blocks = objective.blocks
    if len(blocks) == 1:
        buffer = _whole_buffer(blocks.block(0))
        return (iter([buffer]) for _ in count())
    if generator is None:
        return (blocks.map(_whole_buffer) for _ in count())
    width = objective.design.dense + round(objective.design.entries)
    length = max(8, _BUFFER_CELLS // _STRATA // width)
    minibatches = [
        (index, slice(start, min(rows, start + length)))
        for index, rows in enumerate(blocks.map(len))
        for start in range(0, rows, length)
    ]

    def filled(chosen: list[tuple[int, slice]]) -> Buffer:
        shape = (sum(rows.stop - rows.start for _, rows in chosen), objective.design.dense)
        return _buffer(shape, (blocks.block(index).take(rows) for index, rows in chosen))

    def shuffled() -> Iterator[Buffer]:
        """Each buffer has a minibatch from every stretch of the file, which may be sorted."""
        stretches = np.array_split(range(len(minibatches)), _STRATA)
        strata = [generator.permutation(stretch) for stretch in stretches]
        draws = [[minibatches[s[i]] for s in strata if i < len(s)] for i in range(len(strata[0]))]
        return blocks.ahead(draws[::-1], filled)

    return (shuffled() for _ in count())


def _whole_buffer(block: Block) -> Buffer:
    return _buffer((len(block), block.dense.size), [block])


def _buffer(shape: tuple[int, int], blocks: Iterable[Block]) -> Buffer:
    """The rows one after another. Each block is turned over while it is still in the cache."""
    x, offset, counts = np.empty(shape), np.zeros(shape[0]), np.zeros(1 + shape[0], np.intp)
    by_block, span = [], slice(0)
    for block in blocks:
        span = slice(span.stop, span.stop + len(block))
        x[span], (rows, slots, values) = block.dense.x.T, block.other_entries()
        if block.others:
            counts[1:][span] = np.bincount(rows, minlength=len(block))
        if block.offset is not None:
            offset[span] = block.offset
        by_block.append((slots, values, block.y, block.weight))
    slots, values, y, weight = map(np.concatenate, zip(*by_block, strict=True))
    return Buffer(x, _flat(counts.cumsum(), slots, values, offset, y, weight))


def _flat(*arrays: np.ndarray) -> tuple[memoryview, ...]:
    return tuple(array.reshape(-1).data for array in arrays)

# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# mypy: ignore-errors
"""The loops that cannot be vectorised. Cython compiles this file, and it also runs as it is.

Matrices are passed as flat, row-major memoryviews, which are the quickest thing to index in
both worlds. Both do the same operations in the same order, so their results agree to the bit.
"""

import cython
from cython.cimports.libc.math import exp

COMPILED = cython.compiled


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(
    a: cython.const[cython.double][::1],
    i: cython.Py_ssize_t,
    b: cython.const[cython.double][::1],
    j: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.double:
    """Of stretches that start at `i` and `j`. Four sums need not wait for each other."""
    first: cython.double = 0.0
    second: cython.double = 0.0
    third: cython.double = 0.0
    fourth: cython.double = 0.0
    n: cython.Py_ssize_t

    for n in range(0, length - 3, 4):
        first += a[i + n] * b[j + n]
        second += a[i + n + 1] * b[j + n + 1]
        third += a[i + n + 2] * b[j + n + 2]
        fourth += a[i + n + 3] * b[j + n + 3]
    for n in range(length - length % 4, length):
        first += a[i + n] * b[j + n]
    return (first + third) + (second + fourth)


def sgd_rows(
    x: cython.const[cython.double][::1],
    starts: cython.const[cython.Py_ssize_t][::1],
    entry_slots: cython.const[cython.Py_ssize_t][::1],
    entry_values: cython.const[cython.double][::1],
    offset: cython.const[cython.double][::1],
    y: cython.const[cython.Py_ssize_t][::1],
    weight: cython.const[cython.double][::1],
    order: cython.const[cython.Py_ssize_t][::1],
    w: cython.double[::1],
    lag: cython.double[::1],
    scores: cython.double[::1],
    decay: cython.const[cython.double][::1],
    rest: cython.const[cython.double][::1],
    free: cython.const[cython.double][::1],
    step: cython.double,
    burst: cython.double,
    age: cython.double,
    clock: cython.double,
    bound: cython.double,
    stiffest: cython.double,
) -> None:
    """Update `w` for each row in `order`, with the step `burst / age + step`; age counts up.

    `x` has the dense slots of those rows, already in that order, as memory is quickest so.
    A row's other slots are the entries from `starts[row]` to `starts[row + 1]`.
    The penalty pulls each weight towards `rest`, at the rate `decay`.
    Once `clock` has counted up past 0, `w + lag / clock` is the mean of the iterates since.
    If `bound` is not 0, no row's step exceeds one over the curvature of its own loss.
    """
    outputs: cython.Py_ssize_t = len(scores)
    slots: cython.Py_ssize_t = len(decay)
    dense: cython.Py_ssize_t = len(x) // len(order)
    position: cython.Py_ssize_t
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    own: cython.Py_ssize_t
    slot: cython.Py_ssize_t
    j: cython.Py_ssize_t
    k: cython.Py_ssize_t
    norm: cython.double
    total: cython.double
    top: cython.double
    rate: cython.double
    since: cython.double
    residual: cython.double
    pull: cython.double
    change: cython.double

    with cython.nogil:
        for position in range(len(order)):
            row = order[position]
            at = position * dense
            norm = _dot(x, at, x, at, dense)
            for j in range(starts[row], starts[row + 1]):
                norm += entry_values[j] * entry_values[j]
            for k in range(outputs):
                own = k * slots
                total = offset[row] + _dot(w, own, x, at, dense)
                for j in range(starts[row], starts[row + 1]):
                    total += w[own + entry_slots[j]] * entry_values[j]
                scores[k] = total

            if outputs == 1:
                scores[0] = 1.0 / (1.0 + exp(min(-scores[0], 700.0))) - y[row]
            else:
                top, total = scores[0], 0.0
                for k in range(outputs):
                    top = max(top, scores[k])
                for k in range(outputs):
                    scores[k] = exp(scores[k] - top)
                    total += scores[k]
                for k in range(outputs):
                    scores[k] = scores[k] / total - (1.0 if k == y[row] else 0.0)

            rate = (burst / (age + position) + step) * weight[row]
            if bound != 0.0 and rate * (bound * norm + stiffest) > 1.0:
                rate = 1.0 / (bound * norm + stiffest)
            since = max(clock + position, 0.0)
            for k in range(outputs):
                own, residual = k * slots, scores[k]
                if free[own] != 0.0:  # dense slots are free together, or pinned together
                    for j in range(dense):
                        pull = decay[j] * (w[own + j] - rest[own + j])
                        change = rate * (residual * x[at + j] + pull)
                        w[own + j] -= change
                        lag[own + j] += since * change
                for j in range(starts[row], starts[row + 1]):
                    slot = entry_slots[j]
                    pull = decay[slot] * (w[own + slot] - rest[own + slot])
                    change = free[own + slot] * rate * (residual * entry_values[j] + pull)
                    if bound != 0.0:  # a rare level's few rows bear all of its penalty
                        change /= 1.0 + rate * decay[slot]
                    w[own + slot] -= change
                    lag[own + slot] += since * change


def coordinate_sweeps(
    hessian: cython.const[cython.double][::1],
    lasso: cython.const[cython.double][::1],
    w: cython.double[::1],
    gradient: cython.double[::1],
    sweeps: cython.Py_ssize_t,
) -> None:
    """Coordinate descent on a quadratic plus an L1 term. `gradient` is the quadratic's, at `w`."""
    size: cython.Py_ssize_t = len(w)
    _sweep: cython.Py_ssize_t
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    pull: cython.double
    best: cython.double
    change: cython.double

    with cython.nogil:
        for _sweep in range(sweeps):
            for i in range(size):
                pull = hessian[i * size + i] * w[i] - gradient[i]
                best = (max(pull - lasso[i], 0.0) + min(pull + lasso[i], 0.0)) / hessian[
                    i * size + i
                ]
                change = best - w[i]
                if change != 0.0:
                    w[i] = best
                    for j in range(size):
                        gradient[j] += change * hessian[i * size + j]

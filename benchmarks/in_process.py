"""Time `train` and `predict_proba` on arrays against scikit-learn, inside one process.

Run `python -m benchmarks.in_process` from the repository root. Both sides minimise the same
objective: the columns are standardised beforehand, outside the timing, and scikit-learn gets the
loosest tolerance at which it comes within `_GAP` of the optimum.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import logreg_cli

Call = Callable[[], object]

SHAPES = {"small": (400, 15), "wide": (300, 15_000), "tall": (400_000, 40)}
_TRAINING_TARGETS = {"small": 1, "wide": 1, "tall": 4}
_GAP = 1e-6  # of the objective
_LEAST_SECONDS = 0.05  # a quicker call is repeated for this long in each turn


def make_table(rows: int, columns: int, factors: int = 5) -> tuple[np.ndarray, np.ndarray]:
    """Standardised columns that share some factors, as real ones are correlated."""
    draw = np.random.default_rng(0)
    x = draw.normal(size=(rows, columns))
    x += draw.normal(size=(rows, factors)) @ draw.normal(size=(factors, columns))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    scores = x @ draw.normal(size=columns)
    return x, (2 * scores / scores.std() + draw.logistic(size=rows) > 0).astype(int)


def objective(x: np.ndarray, y: np.ndarray, intercept: float, w: np.ndarray) -> float:
    return float(np.logaddexp(0, (1 - 2 * y) * (x @ w + intercept)).sum() + w @ w / 2)


def equally_accurate(x: np.ndarray, y: np.ndarray, model: logreg_cli.Model) -> LogisticRegression:
    intercept, *w = model.coefficients.values()
    ours = objective(x, y, intercept, np.array(w))
    for tolerance in 10.0 ** -np.arange(3, 12):
        peer = LogisticRegression(tol=tolerance, max_iter=10_000).fit(x, y)
        theirs = objective(x, y, peer.intercept_[0], peer.coef_[0])
        if theirs < ours * (1 - _GAP):
            raise SystemExit(f"logreg stopped at {ours}, and scikit-learn reached {theirs}.")
        if theirs <= ours * (1 + _GAP):
            break
    return peer


def seconds(call: Call) -> float:
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < _LEAST_SECONDS or not calls:
        call()
        calls += 1
    return elapsed / calls


def alternate(ours: Call, theirs: Call, repeats: int) -> tuple[float, float]:
    """Median times, taken in turns. The peer's is the better with one BLAS thread or with all."""
    rounds = []
    for _ in range(repeats):
        with threadpool_limits(1):
            alone = seconds(theirs)
        rounds.append((seconds(ours), alone, seconds(theirs)))
    own, *peer = map(median, zip(*rounds, strict=True))
    return own, min(peer)


def jobs(shape: str, factors: int) -> Iterator[tuple[str, float, list[Call]]]:
    """Each job's title, its target, and its call on both sides."""
    x, y = make_table(*SHAPES[shape], factors)
    model, size = logreg_cli.train(x, y), "{:,} x {:,}".format(*x.shape)
    with threadpool_limits(1):
        peer = equally_accurate(x, y, model)
    fits = [partial(logreg_cli.train, x, y), partial(peer.fit, x, y)]
    yield f"`train`, {size}", _TRAINING_TARGETS[shape], fits
    batches = {size: x} | ({f"one row of {x.shape[1]}": x[:1]} if shape == "small" else {})
    for title, rows in batches.items():
        yield (
            f"`predict_proba`, {title}",
            1,
            [partial(m.predict_proba, rows) for m in (model, peer)],
        )


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.in_process", description=__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="all by default")
    parser.add_argument("--repeats", type=int, default=7, help="turns of each side (default: 7)")
    parser.add_argument("--factors", type=int, default=5, help="0 for independent columns")
    options = parser.parse_args()
    warnings.simplefilter("ignore", logreg_cli.LogregWarning)
    columns = ["Job", "logreg", "scikit-learn", "Speed-up", "Target"]
    print(line(columns), line(["---"] * len(columns)), sep="\n")
    for shape in options.shape or SHAPES:
        for title, target, calls in jobs(shape, options.factors):
            ours, theirs = alternate(*calls, options.repeats)
            verdict = f"{target}x" + (", missed" if theirs < target * ours else "")
            times = [f"{1000 * own:,.3f} ms" for own in (ours, theirs)]
            print(line([title, *times, f"{theirs / ours:.2f}x", verdict]), flush=True)


if __name__ == "__main__":
    main()

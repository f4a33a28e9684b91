"""DATA LIBRARY SOLVER DTYPE TOL L2: fit with scikit-learn or glum. L2 is as logreg's --l2."""

import sys

import numpy as np
import polars as pl

from .common import read, report


def main(path: str, library: str, solver: str, dtype: str, tol: str, l2: str) -> None:
    frame = read(path, dtype)
    y = frame.drop_in_place("y").to_numpy()
    numbers = frame.select(pl.exclude(pl.String))
    terms = numbers.columns
    mean, std = np.array(numbers.mean().row(0)), np.array(numbers.std(ddof=0).row(0))
    x = numbers.to_numpy(order="c" if solver == "sgd" else "fortran", writable=True)
    x -= mean.astype(dtype)
    x /= std.astype(dtype)
    codes = []
    for column in frame.select(pl.col(pl.String)):
        levels = column.unique().sort()
        terms += [f"{column.name}={level}" for level in levels]
        codes.append((column.cast(pl.Enum(levels)).to_physical().to_numpy(), len(levels)))
    del frame, numbers

    if library == "glum":
        import tabmat
        from glum import GeneralizedLinearRegressor

        if codes:
            blocks = [
                tabmat.CategoricalMatrix(c.astype("int32"), categories=np.arange(n), dtype=x.dtype)
                for c, n in codes
            ]
            x = tabmat.SplitMatrix([tabmat.DenseMatrix(x), *blocks])
        model = GeneralizedLinearRegressor(
            family="binomial",
            alpha=float(l2) / len(y),
            l1_ratio=0,
            solver=solver,
            gradient_tol=float(tol),
        )
    else:
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier

        if codes:
            ones, starts = np.ones(len(y), dtype), np.arange(len(y) + 1)
            blocks = [sparse.csr_matrix((ones, c, starts), (len(y), n)) for c, n in codes]
            x = sparse.hstack([sparse.csr_matrix(x), *blocks], format="csr")
        if solver == "sgd":
            # Averaging with a small constant step; the default schedule ends far from the optimum.
            steps = {"learning_rate": "constant", "eta0": 0.002, "average": True, "max_iter": 5}
            model = SGDClassifier("log_loss", alpha=1 / len(y), tol=None, random_state=0, **steps)
        elif l2 == "auto":  # its ten penalties and five folds, on all cores
            search = {"scoring": "neg_log_loss", "l1_ratios": (0,), "n_jobs": -1}
            model = LogisticRegressionCV(solver=solver, tol=float(tol), max_iter=10_000, **search)
        else:
            c = 1 / float(l2) if float(l2) else np.inf
            model = LogisticRegression(C=c, solver=solver, tol=float(tol), max_iter=10_000)
    model.fit(x, y)
    report(terms, model.coef_, model.intercept_, mean, std)


if __name__ == "__main__":
    main(*sys.argv[1:])

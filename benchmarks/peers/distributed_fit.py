"""DATA SCHEDULER SOLVER TOL: fit with dask-ml, each worker parsing its own byte range."""

import sys
from itertools import pairwise
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import polars as pl
from dask_ml.linear_model import LogisticRegression
from distributed import Client

from .common import report


def parse(path: str, start: int, stop: int, columns: list[str]) -> np.ndarray:
    with Path(path).open("rb") as file:
        file.seek(start)
        text = file.read(stop - start)
    schema = dict.fromkeys(columns, pl.Float64)
    return pl.read_csv(text, separator="\t", has_header=False, schema=schema).to_numpy()


def main(path: str, scheduler: str, solver: str, tol: str) -> None:
    with Client(scheduler) as client, Path(path).open("rb") as file:
        # One block a worker keeps the scheduler's share of each iteration smallest.
        workers, size = list(client.nthreads()), Path(path).stat().st_size
        columns, cuts = file.readline().decode().split(), [file.tell()]
        for i in range(1, len(workers) + 1):
            file.seek(size * i // len(workers))
            file.readline()
            cuts.append(file.tell())
        parts = [
            client.submit(parse, path, *span, columns, workers=[worker], pure=False)
            for span, worker in zip(pairwise(cuts), workers, strict=True)
        ]
        shapes = client.gather(client.map(np.shape, parts))
        blocks = [da.from_delayed(p, s, float) for p, s in zip(parts, shapes, strict=True)]
        table = da.concatenate(blocks)
        x = table[:, :-1]
        mean, std = dask.compute(x.mean(axis=0), x.std(axis=0))
        # dask-ml would add the column of ones again in every iteration; we keep it in the block.
        x = da.concatenate([(x - mean) / std, da.ones_like(x[:, :1])], axis=1).rechunk({1: -1})
        x, y = dask.persist(x, table[:, -1])
        # The columns are standardised already, and admm has tolerances of its own.
        options = {"normalize": False}
        if solver == "admm":
            options |= {"abstol": float(tol) / 100, "reltol": float(tol)}
        model = LogisticRegression(
            solver=solver, tol=float(tol), max_iter=500, fit_intercept=False, solver_kwargs=options
        )
        w = model.fit(x, y).coef_
    report(columns[:-1], w[:-1], w[-1], mean, std)


if __name__ == "__main__":
    main(*sys.argv[1:])

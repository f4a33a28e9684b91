"""Reading and reporting shared by the peers."""

import json
from pathlib import Path

import numpy as np
import polars as pl


def read(path: str, dtype: str = "float64") -> pl.DataFrame:
    """Parse a generated table with its types given, which spares polars the guessing."""
    types = {"x": getattr(pl, dtype.title()), "c": pl.String, "y": pl.Int32}
    if path.endswith(".parquet"):
        return pl.read_parquet(path).cast({pl.Float64: types["x"]})
    with Path(path).open() as file:
        schema = {name: types[name[0]] for name in file.readline().split()}
    return pl.read_csv(path, separator="\t", schema=schema)


def report(
    terms: list[str], w: np.ndarray, b: np.ndarray, mean: np.ndarray, std: np.ndarray
) -> None:
    """Print weights in the file's units. The standardised columns come first in `w`."""
    w = np.array(w, dtype=float, ndmin=2)
    w[:, : len(std)] /= std
    intercepts = b - w[:, : len(mean)] @ mean
    maps = [
        dict(zip(["intercept", *terms], [intercept, *row], strict=True))
        for intercept, row in zip(intercepts, w, strict=True)
    ]
    print(json.dumps({"coefficients": maps[0] if len(maps) == 1 else dict(enumerate(maps))}))

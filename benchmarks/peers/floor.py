"""DATA: import NumPy and polars and parse the file, which every contender has to do."""

import sys

import numpy  # noqa: F401
import polars as pl

if __name__ == "__main__":
    if sys.argv[1].endswith(".parquet"):
        pl.read_parquet(sys.argv[1])
    else:  # horse colic has columns whose first fraction comes after polars has guessed integers
        pl.read_csv(sys.argv[1], separator="\t", ignore_errors=True)

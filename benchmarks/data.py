"""Seeded tables that are as awkward as real ones: correlated, unevenly scaled, skewed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

CELLS_PER_CHUNK = 5_000_000
FACTORS = 5


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    numbers: int
    levels: tuple[int, ...] = ()  # one entry a categorical column
    classes: int = 2
    informative: int | None = None  # how many numeric columns matter; all by default
    seed: int = 1  # of the rows alone: tables of one shape share their true model


TALL = Table("tall", 1_000_000, 50)
CATEGORIES = Table("categories", 1_000_000, 10, (3, 5, 12, 20, 40, 70, 150, 300, 500, 700))
WIDE = Table("wide", 20_000, 2_000)
CLASSES = Table("classes", 200_000, 50, classes=10)
LASSO = Table("lasso", 100_000, 100, informative=20)
LASSO_HELD_OUT = Table("lasso-held-out", 100_000, 100, informative=20, seed=2)
HUNDRED_CLASSES = Table("hundred-classes", 100_000, 30, classes=100)
LEVELS = Table("levels", 500_000, 5, (50_000,))
LEVELS_HELD_OUT = Table("levels-held-out", 500_000, 5, (50_000,), seed=2)
HUGE = Table("huge", 5_200_000, 50)  # about 2 GB of text


def generate(table: Table, folder: Path, shrink: float) -> Path:
    """Return the table's file, writing it first unless an earlier run has."""
    rows = max(200, round(table.rows * shrink))
    path = folder / f"{table.name}-{rows}.tsv"
    if not path.exists():
        partial = path.with_suffix(".partial")  # an interrupted run must not poison the cache
        write(table, rows, partial)
        partial.replace(path)
    return path


def as_parquet(text: Path) -> Path:
    """The same table as pandas writes it: through pyarrow, with a million rows to a row group."""
    path = text.with_name(f"{text.stem}-pandas.parquet")
    if not path.exists():
        partial = path.with_suffix(".partial")
        pl.read_csv(text, separator="\t").to_pandas().to_parquet(partial)
        partial.replace(path)
    return path


def write(table: Table, rows: int, path: Path) -> None:
    model, draw = np.random.default_rng(0), np.random.default_rng(table.seed)
    loadings = model.normal(size=(FACTORS, table.numbers)) / np.sqrt(FACTORS)
    scales = 10 ** model.uniform(-1, 3, table.numbers)
    offsets = scales * model.uniform(-3, 6, table.numbers)
    informative = table.informative or table.numbers
    weights = model.normal(size=(table.numbers, table.classes)) / np.sqrt(informative)
    weights[informative:] = 0
    effects = [model.normal(scale=0.3, size=(count, table.classes)) for count in table.levels]
    names = [f"x{i + 1}" for i in range(table.numbers)]

    step = CELLS_PER_CHUNK // table.numbers
    with path.open("wb") as file:
        for start in range(0, rows, step):
            size = min(step, rows - start)
            x = draw.normal(size=(size, FACTORS)) @ loadings
            x += 0.6 * draw.normal(size=x.shape)
            scores = x @ weights
            frame = pl.DataFrame(x * scales + offsets, schema=names, orient="row")
            frame = frame.select(pl.all().round_sig_figs(6))
            for i, effect in enumerate(effects):
                zipf = 1 / np.arange(1, len(effect) + 1)
                codes = draw.choice(len(effect), size, p=zipf / zipf.sum())
                scores += effect[codes]
                frame = frame.with_columns(("k" + pl.Series(codes).cast(str)).alias(f"c{i + 1}"))
            # The largest score after Gumbel noise is an exact draw from the softmax.
            labels = (scores + draw.gumbel(size=scores.shape)).argmax(axis=1)
            frame.with_columns(y=labels).write_csv(file, separator="\t", include_header=not start)

"""Seeded texts whose words follow a Zipf curve within topics, as a table or as LIBSVM tf-idf."""

from pathlib import Path
from string import ascii_lowercase

import numpy as np

ROWS, TOPICS, MEAN_LENGTH, SHORTEST = 200_000, 50, 80, 6
ROWS_PER_WORD = 4  # so that at any size, every word is in several rows
TOPICAL, INFORMATIVE = 0.3, 0.2  # shares of a text's words, and of the vocabulary
TEXT, LIBSVM = ".text", ".libsvm"


def generate(suffix: str, folder: Path, shrink: float) -> Path:
    """Return the file of that form, writing it first unless an earlier run has."""
    rows = max(200, round(ROWS * shrink))
    path = folder / f"documents-{suffix[1:]}-{rows}{suffix}"  # calibrations are kept by stem
    if not path.exists():
        partial = path.with_suffix(".partial")
        write(suffix, rows, partial)
        partial.replace(path)
    return path


def write(suffix: str, rows: int, path: Path) -> None:
    from scipy import sparse
    from sklearn.datasets import dump_svmlight_file
    from sklearn.feature_extraction.text import TfidfTransformer

    draw, size = np.random.default_rng(1), rows // ROWS_PER_WORD
    lengths = SHORTEST - 1 + draw.geometric(1 / (MEAN_LENGTH - SHORTEST + 1), rows)
    starts = np.r_[0, lengths.cumsum()].astype(np.int32)
    zipf = 1 / np.arange(3, size + 3)
    ranks = draw.choice(size, starts[-1], p=zipf / zipf.sum())
    # A topic is the same curve, started at another word.
    origins = draw.choice(draw.integers(size, size=TOPICS), rows).repeat(lengths)
    words = ((ranks + origins * (draw.random(len(ranks)) < TOPICAL)) % size).astype(np.int32)

    counts = sparse.csr_array((np.ones(len(words)), words, starts), (rows, size), copy=True)
    counts.sum_duplicates()
    x = TfidfTransformer().fit_transform(counts)
    scores = x @ np.where(draw.random(size) < INFORMATIVE, draw.normal(size=size), 0)
    labels = (draw.logistic(size=rows) < 4 * (scores - scores.mean()) / scores.std()).astype(int)
    if suffix == LIBSVM:
        x.data = x.data.round(6)
        dump_svmlight_file(x, labels, str(path), zero_based=False)
        return

    letters = np.array(list(ascii_lowercase))
    widths = np.minimum(9, 3 + np.log(np.arange(2, size + 2)) // 1.5).astype(int)
    spellings = np.array(["".join(draw.choice(letters, width)) for width in widths], object)
    with path.open("w") as file:
        file.write("text\ty\n")
        for text, label in zip(np.split(spellings[words], starts[1:-1]), labels, strict=True):
            file.write(f"{' '.join(text).capitalize()}.\t{label}\n")

"""DATA SOLVER DTYPE TOL: fit scikit-learn to the tf-idf of a text, with l2 = 1."""

import sys

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from .common import report


def main(path: str, solver: str, dtype: str, tol: str) -> None:
    frame, vectorizer = pl.read_csv(path, separator="\t"), TfidfVectorizer(dtype=getattr(np, dtype))
    x = vectorizer.fit_transform(frame["text"].to_list())
    model = LogisticRegression(solver=solver, tol=float(tol), max_iter=10_000, random_state=0)
    model.fit(x, frame["y"].to_numpy())
    terms = [f"text={word}" for word in vectorizer.get_feature_names_out()]
    report(terms, model.coef_, model.intercept_, np.empty(0), np.empty(0))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Seeded tables, and the optimum that scikit-learn finds on them."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

EXACT = ["newton", "dfp", "lbfgs", "auto"]
BUDGET = ["grad-ascent", "gd", "sgd0", "sgd1"]


def table(rows=300, numbers=3, levels=(), classes=2, seed=0, signal=1.0, shared=0.5):
    """Correlated numbers x0... on different scales, categories c0..., and a softmax label y."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, numbers)) + shared * random.normal(size=(rows, 1))
    scores = x @ random.normal(size=(numbers, classes)) / np.sqrt(numbers)
    columns = {f"x{j}": x[:, j] * 10.0 ** (j % 3 - 1) + j for j in range(numbers)}
    for j, size in enumerate(levels):
        codes = random.integers(size, size=rows)
        scores += random.normal(0, 0.5, (size, classes))[codes]
        columns[f"c{j}"] = [f"level{code:03}" for code in codes]
    y = (signal * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return pd.DataFrame(columns | {"y": y})


def with_gaps(frame, share=0.15, seed=0):
    frame, random = frame.copy(), np.random.default_rng(seed)
    for name in frame.filter(regex="^x"):
        frame.loc[random.random(len(frame)) < share, name] = np.nan
    return frame


def saved(frame, name="table.tsv"):
    frame.to_csv(name, sep="\t", index=False)
    return name


def design(frame, weight=None, scale=True, drop_first=False):
    """The standardised numbers and one-hot levels, named as the model names its terms."""
    x = frame.filter(regex="^x")
    if scale:
        x = x - np.average(x, axis=0, weights=weight)
        x = x / np.sqrt(np.average(x**2, axis=0, weights=weight))
    x = x.join(frame.filter(regex="^c"))
    return pd.get_dummies(x, prefix_sep="=", drop_first=drop_first, dtype=float)


def peer(x, y, weight=None, l2=1.0, l1=0.0, intercept=True):
    """scikit-learn's objective value, probabilities and weights."""
    fitted = LogisticRegression(
        C=1 / (l1 + l2) if l1 + l2 else np.inf,
        l1_ratio=l1 / (l1 + l2) if l1 else 0,
        solver="saga" if l1 else "newton-cg",
        fit_intercept=intercept,
        tol=1e-10,
        max_iter=20_000,
        random_state=0,
    ).fit(x, y, sample_weight=weight)
    p, w = fitted.predict_proba(x), fitted.coef_
    losses = -np.log(p[np.arange(len(y)), y]) * (1 if weight is None else weight)
    return losses.sum() + l2 / 2 * np.square(w).sum() + l1 * np.abs(w).sum(), p, w

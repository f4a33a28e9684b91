"""Seeded tables whose true log-odds are known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def columns(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(4), columns=["a", "b", "c"])
    return frame.assign(kind=random.choice(["x", "y", "z"], rows))


def dates(rows=1500, seed=0):
    days = np.random.default_rng([seed, 1]).integers(1000, size=rows)
    return pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))


def texts(rows=1500, seed=0):
    words = [
        "late",
        "paid",
        "order",
        "box",
        "sent",
        "again",
        "broken",
        "thanks",
        "call",
        "week",
        "help",
        "wrong",
    ]
    random = np.random.default_rng([seed, 2])
    return pd.Series([" ".join(random.choice(words, 7)) for _ in range(rows)])


def labelled(frame, score, seed=0):
    noise = np.random.default_rng([seed, 3]).logistic(size=len(frame))
    return frame.assign(y=(score + noise > 0).astype(int))


def bent(frame):
    """A curve, a pair of numbers, and a slope for one level."""
    return frame.a**2 - 1 + 1.2 * frame.b * frame.c + 1.5 * frame.b * (frame.kind == "x")


def curved(rows=1500, seed=0):
    frame = columns(rows, seed)
    return labelled(frame, bent(frame), seed)


def error(model, frame, score):
    """How far the model's probabilities are from the true ones, on average."""
    return np.abs(model.predict_proba(frame)[:, 1] - expit(np.asarray(score, float))).mean()


def pairs(model):
    return [term for term in model.terms if ":" in term]

"""One table in each form that a user may hand over, and statsmodels' fit of it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm

ROWS = 120


def people(rows=ROWS, **columns):
    """A number x and a label y, beside these columns. A short one is repeated."""
    random = np.random.default_rng(rows)
    x = random.normal(size=rows).round(2)
    filled = {name: np.resize(np.array(own, object), rows) for name, own in columns.items()}
    return pd.DataFrame({"x": x, "y": (x + random.logistic(size=rows) > 0) * 1} | filled)[
        [*(name for name in filled if name not in ("x", "y")), "x", "y"]
    ]


def as_text(frame, name="table"):
    frame.to_csv(f"{name}.tsv", sep="\t", index=False)
    return f"{name}.tsv"


def as_shards(frame, name="table"):
    half = (len(frame) + 1) // 2
    parts = [part for part in (frame[:half], frame[half:]) if len(part)]
    return [as_text(part, f"{name}-{i}") for i, part in enumerate(parts)]


def as_polars(frame, name=None):
    known = frame.astype(object).where(frame.notna(), None)
    return pl.DataFrame(known.to_dict("list"), strict=False)


def as_parquet(frame, name="table"):
    as_polars(frame).write_parquet(f"{name}.parquet")
    return f"{name}.parquet"


def as_workbook(frame):
    frame.to_excel("table.xlsx", index=False, engine="xlsxwriter")
    return "table.xlsx"


FORMS = {
    "small text": as_text,
    "large text": as_text,
    "shards": as_shards,
    "parquet": as_parquet,
    "pandas": lambda frame, name=None: frame,
    "polars": as_polars,
}


@pytest.fixture(params=FORMS)
def form(request):
    if request.param == "large text":
        request.getfixturevalue("small_blocks")
    return FORMS[request.param]


def levels_of(model, column):
    names = [name.partition("=") for name in model.coefficients]
    return sorted(level for own, _, level in names if own == column and level)


def peer_fit(frame, weight=None):
    """Unpenalised, of a frame whose numbers are typed as such."""
    x = pd.get_dummies(frame.drop(columns="y"), prefix_sep="=", drop_first=True, dtype=float)
    x = x.astype(float).assign(intercept=1.0)
    return sm.GLM(frame.y, x, sm.families.Binomial(), freq_weights=weight).fit(tol=1e-12)


def assert_same_fit(model, frame, weight=None):
    assert model.coefficients == pytest.approx(peer_fit(frame, weight).params.to_dict(), rel=1e-5)

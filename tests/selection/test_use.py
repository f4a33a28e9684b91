"""A model with chosen terms is used like any other."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn import saved
from planted import bent, columns, curved, dates, error, labelled
from scipy.special import logit

from logreg_cli import load, train
from logreg_cli.export.python import export_python
from logreg_cli.export.sql import export_sql


def rich(rows, seed=0):
    frame = columns(rows, seed).assign(day=dates(rows, seed), shop=np.arange(rows) * 7 % 30)
    gap = frame.index % 7 == 0
    score = bent(frame) + 2 * (frame.day.dt.month == 3) + 2 * gap + 2 * (frame.shop % 2) - 1
    return labelled(frame.assign(a=frame.a.mask(gap), day=frame.day.astype(str)), score, seed)


@pytest.fixture(scope="module")
def model():
    return train(rich(3000), terms="auto")


@pytest.mark.filterwarnings("ignore:Column")
def test_the_file_and_both_exports_agree(model):
    assert {"missing(a)", "month(day)", "bins(shop, 1000)", "curve(b, 12):kind"} <= set(model.terms)
    new = rich(60, 1).drop(columns="y")
    new.loc[:3, "kind"], new.loc[2:5, "b"] = "unheard of", [-50, 50, np.nan, 0]
    expected = pytest.approx(model.predict_proba(new), abs=1e-9)
    model.save("model.json")
    assert load("model.json").predict_proba(new) == expected
    exec(export_python(model.saved), names := {"__name__": "exported"})
    rows = new.to_dict("records")
    assert np.array([[*names["predict_proba"](row).values()] for row in rows]) == expected
    with closing(sqlite3.connect(":memory:")) as base:
        new.to_sql("data", base, index=False)
        found = base.execute(export_sql(model.saved, "data")).fetchall()
    assert np.array(found)[:, 1:].astype(float) == expected


def test_contributions_add_up(model, logreg):
    model.save("model.json")
    text = logreg("predict", "model.json", saved(rich(3000)), "--explain", 99).stdout
    found = pd.read_csv(io.StringIO(text), sep="\t")
    odds = logit(found.p_1.to_numpy())
    total = found.filter(like="contribution").sum(axis=1).to_numpy()
    assert total == pytest.approx(odds - odds.mean(), abs=1e-6)
    reasons = found.filter(like="reason").iloc[0].tolist()
    assert {"a", "b:c", "b:kind"} <= set(reasons)
    assert not [name for name in reasons if "curve" in name or "missing" in name]


def test_the_terms_in_a_config_train_nearly_the_same_model(model, logreg):
    frame = rich(3000)
    Path("again.yaml").write_text(f"terms: {json.dumps(model.terms)}", "utf-8")
    report = logreg.json("train", saved(frame), "-c", "again.yaml", "--memory", "250MB")
    assert sorted(report["terms"]) == sorted(model.terms)
    again = load("table.model.json")
    assert np.abs(again.predict_proba(frame) - model.predict_proba(frame)).mean() < 0.005


def test_one_seed_gives_one_model_from_a_sample(monkeypatch):
    monkeypatch.setattr("logreg_cli.selection.sample._MOST_ROWS", 1000)
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 20_000)
    path = saved(curved(3000))
    first = train(path, terms="auto", seed=1, threads=1)
    assert first.fit.rows == 3000
    assert train(path, terms="auto", seed=2).coefficients != first.coefficients
    assert train(path, terms="auto", seed=1, threads=2).coefficients == first.coefficients
    monkeypatch.setattr("logreg_cli.runtime.local.Machine.admit", lambda *_: False)
    assert train(path, terms="auto", seed=1).coefficients == pytest.approx(first.coefficients)


@pytest.mark.filterwarnings("ignore:Column")
def test_resuming_keeps_the_terms_and_their_penalties():
    first, more, new = train(curved(), terms="auto"), curved(6000, 1), columns(seed=2)
    more.loc[::50, "kind"] = "new"
    first.save("first.json")
    train(more, resume="first.json").save("second.json")
    second = load("second.json")
    assert (second.terms, second.schema.penalties) == (first.terms, first.schema.penalties)
    assert error(second, new, bent(new)) < error(first, new, bent(new))


def test_a_cluster_gives_the_same_model(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    from dask_processes import running

    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 20_000)
    path = saved(rich(1500).assign(family=np.arange(1500) // 3))
    settings = {"terms": "auto", "target": "y", "group": "family"}
    with running(tmp_path, workers=1) as dask:
        remote = train(path, cluster=dask.address, **settings)
    assert remote.coefficients == pytest.approx(train(path, **settings).coefficients, abs=1e-5)


def test_a_libsvm_file_is_refused(logreg):
    Path("rows.svm").write_text("1 1:0.5 3:2\n0 2:1\n" * 10, "utf-8")
    assert "Leave out --terms" in logreg("train", "rows.svm", "--terms", "auto", code=2).stderr


def test_many_classes_resume_on_a_small_batch():
    random = np.random.default_rng(0)
    x = random.normal(size=(3060, 1)) + 0.3 * random.normal(size=(3060, 8))
    scores = 3 * np.sin(2 * x[:, :5]) + 3 * x[:, 3:] * x[:, :5]
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    model = train(x[:3000], y[:3000], terms="auto")
    quick, exact = (train(x[3000:], y[3000:], resume=model, solver=s) for s in ("auto", "newton"))
    assert quick.predict_proba(x) == pytest.approx(exact.predict_proba(x), abs=1e-5)

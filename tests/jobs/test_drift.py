"""New rows are compared with training's, and chance is not taken for change."""

import json
import warnings
from base64 import b64encode
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dask_processes import running
from drawn import saved, table, with_gaps
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse, stats

import logreg_cli
from logreg_cli import DataError, train
from logreg_cli.frozen import replace
from logreg_cli.jobs.new_data import open_new
from logreg_cli.metrics.stability import _chi_square_above
from logreg_cli.options.keywords import python_job
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.table.deciles import BINS, bins_of, deciles
from logreg_cli.terms.profile import deflated

WHOLE = table(4000, 3, (4,))
OLD, NEW = WHOLE[:2000], WHOLE[2000:]
MOVED = NEW.assign(x0=NEW.x0 + 0.1, c0=NEW.c0.mask(NEW.x1 > 1, "level000"))


@pytest.fixture(scope="module")
def model():
    return train(OLD)


def drift(model, rows, **settings):
    job = python_job("evaluate", rows, None, settings)
    with open_workspace(job.settings) as workspace:
        data = open_new(
            job.data, model.schema, job.settings, workspace, labelled=True, needs_label=False
        )
        return data.drift(data.read()[0].sum(attrgetter("oddities")))


def notices(model, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict_proba(rows)
    return [str(own.message) for own in caught if "drift" in str(own.message).lower()]


def psi(old, new):
    """As analysts work it out."""
    if pd.api.types.is_numeric_dtype(old):
        edges = [-np.inf, *old.quantile(np.arange(1, 10) / 10).unique(), np.inf]
        old, new = (pd.cut(own, edges, labels=False).fillna(-1) for own in (old, new))
    old, new = (own.value_counts(normalize=True) for own in (old, new))
    return ((new - old) * np.log(new / old)).sum()


def test_the_index_is_the_textbooks():
    old, new = with_gaps(OLD, 0.05), with_gaps(MOVED, 0.1)
    found = drift(train(old), new)
    expected = {name: psi(old[name], new[name]) for name in ("x0", "x1", "x2", "c0")}
    assert found.by_column == approx(expected, abs=0.003)
    assert found.largest == approx(max(expected.values()), abs=0.003)
    assert set(found.moved) == {name for name in expected if expected[name] > 0.2} == {"c0", "x0"}


@pytest.mark.parametrize("share", [0.03, 0.5, 0.97])
def test_a_flag_has_two_bins(share):
    old = OLD.assign(flag=(np.arange(2000) < 2000 * share) * 1)
    found = drift(train(old, target="y"), NEW.assign(flag=(np.arange(2000) < 400) * 1))
    assert found.by_column["flag"] == approx(psi(old.flag.map(str), pd.Series([*"10000"])))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"x2": NEW.x2 * 100}, "'x2' has drifted"),
        ({"x1": NEW.x1.mask(np.arange(2000) % 5 > 0)}, "80% of rows are blank, against 0% in"),
        ({"c0": "level002"}, "100% of rows are 'level002', against 2"),
        ({"c0": "other"}, "100% of rows are blank or of an unseen level, against 0%"),
    ],
)
@pytest.mark.parametrize("rows", [50, 2000])
def test_a_fault_gets_one_line(model, change, words, rows):
    (notice,) = notices(model, NEW.assign(**change)[:rows])
    assert words in notice


def test_many_columns_get_few_lines():
    wide = table(200, 12)
    found = notices(train(wide), wide + 100)
    assert len(found) == 4 and found[-1].startswith("Drift in 9 more columns")


def test_a_column_that_is_all_blank_is_named_once(model):
    assert not notices(model, NEW.assign(x0=np.nan))
    assert drift(model, NEW.assign(x0=np.nan)).moved == ["x0"]


@pytest.mark.parametrize("training", [40, 2000])
@pytest.mark.parametrize("rows", [1, 30, 300])
def test_a_healthy_batch_passes_a_gate(training, rows):
    fitted = train(OLD[:training])
    assert max(drift(fitted, NEW.sample(rows, random_state=s)).largest for s in range(10)) < 0.1


@pytest.mark.parametrize("min_count", [None, 1, 2, 5])
def test_thousands_of_levels(min_count):
    random = np.random.default_rng(0)
    shops = np.where(random.random(4000) < 0.3, 0, random.integers(1, 1000, 4000))
    whole = WHOLE.assign(c0=[f"shop{shop}" for shop in shops])
    fitted = train(whole[:2000], min_count=min_count)
    assert drift(fitted, whole[2000:]).largest < 0.05
    assert drift(fitted, whole[2000:].query("c0 != 'shop0'")).moved == ["c0"]


def test_dates_do_not_count():
    days = WHOLE.assign(day=pd.date_range("2001-01-01", periods=4000))
    fitted = train(days[:2000], target="y", terms="days(day), month(day), spline(x0)")
    assert drift(fitted, days[2000:2100]).by_column.keys() == {"x0", "x1", "x2", "c0"}


def test_texts_are_followed_by_their_length():
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["ab", "cd", "ef"], n)) for n in random.integers(9, size=600)]
    whole = WHOLE[:600].assign(note=texts)
    fitted, new = train(whole[:300], target="y", terms="words(note)", l2=1), whole[300:]
    assert drift(fitted, new).moved == []
    assert drift(fitted, new.assign(note=new.note.str[:2])).moved == ["note"]


@pytest.mark.parametrize(("width", "moved"), [(20, {"x3", "pairs"}), (300, {"pairs"})])
def test_sparse_rows(width, moved):
    x = sparse.random_array((900, width), density=0.5, random_state=0).tocsr()
    first = train(x[:300], WHOLE.y[:300])
    train(x[300:600], WHOLE.y[300:600], resume=first).save("model.json")
    fitted = logreg_cli.load("model.json")
    assert drift(fitted, x[600:]).moved == []
    assert set(drift(fitted, x[600:].multiply(np.r_[1, 1, 100, [1] * (width - 3)])).moved) == moved


def test_counts_are_repeated_rows():
    old, new = (own.assign(w=1 + (own.x0 > 0)) for own in (OLD, MOVED))
    repeated = [own.loc[own.index.repeat(own.w)].drop(columns="w") for own in (old, new)]
    expected = drift(train(repeated[0]), repeated[1]).by_column
    assert drift(train(old, target="y", weight="w"), new).by_column == approx(expected, abs=1e-6)


@pytest.mark.parametrize("factor", [1, 0.37])
def test_rows_without_weights_may_be_like_the_rows_or_like_the_people(factor):
    old, new = (own.assign(w=factor * (1 + 9 * (own.x0 > 0))) for own in (OLD, NEW))
    fitted = train(old, target="y", weight="w")
    for rows in (new, NEW, NEW.sample(500, weights=new.w, replace=True, random_state=0)):
        assert drift(fitted, rows).largest < 0.1
    assert "x0" in drift(fitted, NEW.assign(w=1)).moved
    assert drift(fitted, MOVED.drop(columns="x0").assign(x0=NEW.x0 - 0.2)).moved[0] == "x0"


def test_a_table_of_frequencies_counts_its_people():
    old = pd.DataFrame({"sex": [*"ffmm"], "n": [300, 200, 100, 400], "y": [0, 1, 0, 1]})
    found = drift(train(old, weight="n"), old.assign(n=[50, 50, 400, 500]))
    assert found.by_column == approx({"sex": 0.4 * np.log(9)})


def test_large_whole_weights_do_not_make_a_small_batch_large():
    whole = WHOLE[["c0", "y"]].assign(w=np.arange(4000) % 900 + 100)
    assert drift(train(whole[:2000], target="y", weight="w"), whole[2000:2030]).largest == 0


def test_rows_of_trials_are_counted_whole():
    whole = WHOLE.assign(n=1000, y=np.where(WHOLE.x0 > 0, 400, 0))
    fitted = train(whole[:2000], target="y", trials="n")
    assert drift(fitted, whole[:2000].drop(columns=["y", "n"])).largest == approx(0, abs=1e-9)
    assert drift(fitted, whole[2000:2030]).largest == 0


def test_rows_with_no_label_count(model):
    expected = drift(model, MOVED)
    assert drift(model, MOVED.drop(columns="y")) == expected
    assert drift(model, MOVED.assign(y=MOVED.y.mask(MOVED.x0 > 0))) == expected
    assert drift(model, MOVED.assign(y=None)) == expected


@pytest.mark.parametrize("settings", [{}, {"weight": "w"}, {"impute": "drop"}], ids=str)
def test_resuming_pools_the_rows(settings):
    first = with_gaps(OLD).assign(w=2, idle=1, kind="a")
    second = MOVED.assign(w=1, idle=NEW.x2, kind=NEW.c0, c0=NEW.c0.replace("level001", "new"))
    if "impute" in settings:
        first, second = first.dropna(), with_gaps(second)
    train(second, resume=train(first, target="y", **settings)).save("model.json")
    resumed = logreg_cli.load("model.json")
    found = drift(resumed, pd.concat([first, second]))
    assert {"idle", "kind"} < found.by_column.keys() and found.largest < 1e-3
    assert {"idle", "kind", "c0"} <= set(drift(resumed, first).moved)


def test_rows_that_the_fit_drops_are_in_the_profile():
    assert drift(train(with_gaps(OLD), impute="drop"), with_gaps(NEW, seed=1)).largest < 0.05


def test_blocks_change_nothing(model, small_blocks):
    fitted = train(saved(OLD[:300]))
    expected = drift(train(OLD[:300]), MOVED[:300]).by_column
    assert drift(fitted, saved(MOVED[:300])).by_column == approx(expected)


def test_disk_and_cluster_take_the_same_sample(monkeypatch, tmp_path):
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 40_000)
    monkeypatch.setattr("logreg_cli.terms.histograms._SAMPLE_ROWS", (500, 500))
    old, new = tmp_path / saved(OLD, "old.tsv"), tmp_path / saved(MOVED[:400], "new.tsv")

    def outcome(**settings):
        fitted = train(old, **settings)
        return fitted.schema.profile, drift(fitted, new, **settings)

    expected = outcome()
    with running(tmp_path, 1) as dask:
        assert outcome(cluster=dask.address) == expected
    monkeypatch.setattr("logreg_cli.runtime.local.Machine.admit", lambda *_: False)
    assert outcome() == expected


def test_a_sample_is_not_fooled_by_a_period(monkeypatch):
    monkeypatch.setattr("logreg_cli.terms.histograms._SAMPLE_ROWS", (500, 500))
    old = OLD.assign(x1=np.arange(2000) % 4)
    found = drift(train(old), MOVED.assign(x1=np.arange(1, 2001) % 4))
    assert found.by_column["x1"] < 0.1  # every fourth row would give about 6
    assert found.by_column["c0"] == approx(psi(OLD.c0, MOVED.c0), rel=0.25)


def test_strict_leaves_no_file(logreg, model):
    model.save("model.json")
    saved(MOVED)
    done = logreg("predict", "model.json", "table.tsv", "--strict", "-o", "out.tsv", code=3)
    assert "'c0' has drifted" in done.stderr and "--strict" in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "table.tsv"]
    with pytest.raises(DataError, match="has drifted"):
        model.evaluate(MOVED, strict=True)


def test_test_rows_are_compared_too():
    assert any("Test rows: Column 'c0' has" in w for w in train(OLD, test=MOVED).training.warnings)


def test_a_model_with_no_profile_is_quiet(model):
    bare = logreg_cli.Model(replace(model.saved, schema=replace(model.schema, profile=None)))
    assert not notices(bare, MOVED) and drift(bare, MOVED) is None
    assert train(NEW, resume=bare).schema.profile is None


def packed(values, layout):
    return b64encode(deflated(values, layout)).decode()


@pytest.mark.parametrize(
    "damage",
    [
        {"numbers": ["x0", "x1", "c0"]},
        {"edges": "AAAA"},
        {"edges": packed(np.zeros(18), "<f8")},
        {"edges": packed(np.full(27, np.nan), "<f8")},
        {"weighted": {"total": 9, "rows": 9, "shares": packed(np.full(38, 0.5), "<f4")}},
        {"unweighted": {"total": 9, "rows": 0, "shares": ""}},
    ],
)
def test_a_damaged_profile_is_refused(model, damage):
    model.save("model.json")
    document = json.loads(Path("model.json").read_text())
    document["schema"]["profile"] |= damage
    Path("model.json").write_text(json.dumps(document))
    with pytest.raises(DataError, match="damaged"):
        logreg_cli.load("model.json")


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(-2, 6), st.integers(-200, 100))
def test_edges_part_the_rows_and_are_none_of_them(seed, rows, digits, power):
    values = np.random.default_rng(seed).lognormal(3, 2, (3, rows)).round(digits) * 10.0**power
    values[1, ::2], values[2] = np.nan, np.nan
    edges, counts = deciles(values, np.ones(rows))
    assert counts.tolist() == [
        np.bincount(own, minlength=BINS).tolist() for own in bins_of(values, edges)
    ]
    for own, cuts, bins in zip(values, edges, bins_of(values, edges), strict=True):
        present = own[~np.isnan(own)]
        assert not np.isin(cuts, own).any()
        assert len(set(bins[~np.isnan(own)])) == np.isfinite(cuts).sum() + bool(len(present))
        assert np.isfinite(cuts).any() == (len(set(present)) > 1)


@pytest.mark.parametrize("chance", [1e-3, 1e-5, 1e-8])
def test_the_critical_value_is_near_scipys_and_no_lower(chance):
    freedom = np.array([1, 2, 9, 100])
    ratio = _chi_square_above(chance, freedom) / stats.chi2.isf(chance, freedom)
    assert ratio.min() > 0.999 and ratio.max() < 1.3

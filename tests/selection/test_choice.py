"""What `--terms auto` finds, and what it leaves alone."""

import numpy as np
import pandas as pd
import pytest
from planted import bent, columns, curved, dates, error, labelled, pairs, texts
from scipy.special import expit, softmax

from logreg_cli import DataError, UsageError, inspect, multitest, train


def auto(frame, **settings):
    return train(frame, **{"terms": "auto"} | settings)


@pytest.mark.parametrize("seed", range(5))
def test_noise_gets_no_pair(seed):
    assert pairs(auto(labelled(columns(600, seed), 0, seed))) == []


def test_the_choice_is_nested_in_folds():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 12))).add_prefix("x")
    (result,) = multitest(labelled(frame, 0), terms="auto", runs=1)["results"]
    assert result["mean_auc"] == pytest.approx(0.5, abs=0.07)  # three standard errors


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_truth_gives_the_plain_model(seed):
    frame = columns(seed=seed)
    frame = labelled(frame, frame.a - 0.5 * frame.b + (frame.kind == "x"), seed)
    assert auto(frame).coefficients == train(frame).coefficients


@pytest.mark.parametrize(
    ("truth", "term"),
    [
        (lambda f: 2 * np.sin(2 * f.a), "curve(a, 16)"),
        (lambda f: 3 * (f.a > 0.5) - 1, "curve(a, 16)"),
        (lambda f: 1.5 * f.a * f.b, "curve(a, 12):curve(b, 12)"),
        (lambda f: 2 * f.a * (f.kind == "x"), "curve(a, 12):kind"),
    ],
    ids=["curve", "step", "pair", "slope by level"],
)
def test_a_planted_shape_is_found(truth, term):
    frame, new = columns(3000), columns(seed=1)
    model = auto(labelled(frame, truth(frame)))
    assert term in model.terms
    assert set(pairs(model)) <= {term}
    assert error(model, new, truth(new)) < 0.05


def test_a_planted_triple_is_found():
    def truth(frame):
        return 4 * ((frame.a > 0) & (frame.b > 0) & (frame.c > 0)) - 1.5

    frame, new = columns(8000), columns(seed=1)
    model = auto(labelled(frame, truth(frame)))
    assert ["a", "b", "c"] in [own["columns"] for own in inspect(model)["importance"]]
    by_pairs = train(
        labelled(frame, truth(frame)), terms=[t for t in model.terms if t.count(":") < 2]
    )
    assert error(model, new, truth(new)) < 0.8 * error(by_pairs, new, truth(new))


def test_a_model_with_many_pairs_keeps_its_correlations():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 8))).add_prefix("x")
    model = auto(labelled(frame, sum(frame[f"x{i}"] * frame[f"x{i - 1}"] for i in range(1, 8))))
    assert len(pairs(model)) >= 7
    assert len(model.saved.curvature.core) == model.schema.dense


def test_informative_gaps_are_found():
    frame = columns()
    gap = frame.c > 0.7
    frame = labelled(frame.assign(a=frame.a.mask(gap)).drop(columns="c"), 2 * gap + frame.b)
    assert {"a", "missing(a)"} <= set(auto(frame).terms)


def test_a_column_that_is_one_or_missing_is_used():
    frame = columns().assign(ticked=lambda f: np.where(f.c > 0, 1, np.nan)).drop(columns="c")
    model = auto(labelled(frame, 2 * frame.ticked.isna()))
    assert "missing(ticked)" in model.terms
    assert model.schema.columns.left_out == {}


def test_a_written_indicator_is_added_once_beside_its_column():
    frame = curved().assign(a=lambda f: f.a.mask(f.b > 1))
    expected = train(frame, missing_indicator=True).coefficients
    for flag in (False, True):
        model = train(frame, terms="missing(a)", missing_indicator=flag)
        assert model.coefficients == pytest.approx(expected)


def test_whole_number_codes_are_found():
    random = np.random.default_rng(1)
    code = random.integers(35, size=4000)
    frame, score = columns(4000).assign(shop=code), random.normal(0, 1.5, 35)[code]
    model = auto(labelled(frame, score))
    assert "bins(shop, 1000)" in model.terms
    assert error(model, frame, score) < 0.05


def test_a_part_of_a_date_and_a_word_are_found():
    frame = columns().assign(day=dates(), note=texts())
    score = 2 * (frame.day.dt.day_of_week > 4) - 2 * frame.note.str.contains("broken") + frame.a
    for settings in ({}, {"features": "a,day,note"}):
        model = auto(labelled(frame, score), **settings)
        assert {"weekday(day)", "words(note)"} <= set(model.terms)
        words = {name: w for name, w in model.coefficients.items() if name.startswith("note=")}
        assert min(words, key=words.get) == "note=broken"
        assert model.schema.columns.left_out == {}


@pytest.mark.filterwarnings("error", "ignore:Left out the free text")
@pytest.mark.parametrize("settings", [{}, {"features": "a,b,c,kind,day"}, {"impute": "drop"}])
def test_useless_dates_and_texts_are_left_out(settings):
    frame = curved(seed=2)
    frame.insert(0, "day", dates(seed=2).mask(frame.index % 9 == 0))
    frame.insert(0, "note", texts(seed=2))
    model = auto(frame, **settings)
    expected = {"day": "date"} | ({} if "features" in settings else {"note": "free text"})
    assert model.schema.columns.left_out == expected
    assert model.fit.rows == len(frame)
    new = columns(seed=1)
    assert error(model, new, bent(new)) < 0.08


def test_identifiers_constants_and_empty_columns_stay_out():
    frame = curved().sort_values("y")
    extra = {"id": range(1500), "name": [f"u{i}" for i in range(1500)], "one": 1, "none": None}
    with pytest.warns(Warning, match="Left out 'id', 'name'"):
        model = auto(frame.assign(**extra), target="y")
    assert model.schema.columns.left_out.keys() == extra.keys()
    assert model.predict_proba(frame) == pytest.approx(auto(frame).predict_proba(frame))


@pytest.mark.filterwarnings("ignore:Only")
@pytest.mark.parametrize(("classes", "rare"), [(3, 0), (3, 2), (12, 0)])
def test_many_classes(classes, rare):
    frame = columns()[["a", "b"]]
    scores = 3 * np.cos(2 * frame.a.to_numpy()[:, None] + np.arange(classes) * 2 * np.pi / classes)
    y = (scores + np.random.default_rng(1).gumbel(size=scores.shape)).argmax(axis=1)
    y[:rare] = classes
    model = auto(frame.assign(y=[f"class {own:02}" for own in y]))
    found = model.predict_proba(frame)[:, :classes]
    assert np.abs(found - softmax(scores, axis=1)).sum(axis=1).mean() / 2 < 0.12


def test_counts_are_so_many_rows():
    frame = curved(500).assign(n=np.arange(500) % 2 + 1)
    counted = auto(frame, weight="n", target="y")
    repeated = auto(frame.loc[frame.index.repeat(frame.n)].drop(columns="n"))
    assert counted.terms == repeated.terms
    assert counted.predict_proba(frame) == pytest.approx(repeated.predict_proba(frame), abs=0.01)


@pytest.mark.parametrize("trials", [20, 10**6, 10**9])
def test_trials(trials):
    frame = columns(300)[["a", "b"]]
    score = np.sin(2 * frame.a) + frame.b
    successes = np.random.default_rng(1).binomial(trials, expit(score))
    frame = frame.assign(n=trials, y=successes)
    by_hand = train(frame, trials="n", terms="spline(a, 8)")
    assert error(auto(frame, trials="n"), frame, score) < 1.5 * error(by_hand, frame, score)


def test_large_sampling_weights_do_not_make_noise_real():
    frame = labelled(columns().assign(w=np.random.default_rng(1).lognormal(5, 1, 1500)), 0)
    assert auto(frame, weight="w").terms == ["a", "b", "c", "kind"]


def test_noise_that_a_group_shares_is_not_learned():
    family = np.arange(1800) // 30
    frame = columns(60).iloc[family].assign(family=family).reset_index(drop=True)
    frame = labelled(frame, np.random.default_rng(1).normal(0, 2, 60)[family])
    assert auto(frame, group="family").terms == ["a", "b", "c", "kind"]
    assert len(auto(frame, ignore="family").terms) > 4


def test_an_offset_is_not_learned_again():
    frame = columns().assign(known=lambda f: f.a**2 - 1)
    model = auto(labelled(frame, frame.known + frame.b), terms="auto, offset(known)")
    assert model.terms == ["a", "b", "c", "kind", "offset(known)"]


@pytest.mark.parametrize(
    "written", ["spline(a, 3)", "kind:a", "curve(c, 4):curve(b, 4)", "curve(a, 16)", "cut(c, 0)"]
)
def test_written_terms_are_kept_and_not_repeated(written):
    terms = auto(curved(), terms=f"{written}, auto").terms
    assert written in terms
    assert len({frozenset(term.split(":")) for term in terms}) == len(terms)


@pytest.mark.filterwarnings("error", "ignore:(Dropped|With --class|sgd1|Column 'kind')")
@pytest.mark.parametrize(
    "settings",
    [
        *({"impute": how} for how in ("mean", "constant", "drop", "similar", "model")),
        *({"solver": name} for name in ("newton", "lbfgs", "sgd1")),
        {"missing_indicator": True},
        {"reference": "kind=y"},
        {"min_count": 50},
        {"class_weight": "balanced"},
        {"l1": 0.5},
        {"l2": "auto"},
        {"threshold": "f1"},
        {"holdout": 0.2},
    ],
    ids=str,
)
def test_other_settings_keep_the_fit_near_the_truth(settings):
    frame, new = curved(), columns(seed=1)
    frame.loc[::30, "a"], frame.loc[:9, "kind"] = np.nan, "seldom"
    model = auto(frame, **settings)
    assert error(model, new, bent(new)) < 0.09  # the plain model's is 0.2
    assert ("kind=y" in model.coefficients) == ("reference" not in settings)
    assert not [note for note in model.training.warnings if "missing(" in note]


@pytest.mark.parametrize("scale", [1e-200, 1e140])
def test_units_do_not_matter(scale):
    frame = curved()
    scaled = frame.assign(a=frame.a * scale)
    expected = auto(frame).predict_proba(frame)
    assert auto(scaled).predict_proba(scaled) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("names", [["a", "b", "c", "kind"], ["a"], ["kind"]])
def test_ten_rows_give_the_plain_terms(names):
    assert auto(curved(10)[[*names, "y"]]).terms == names


def test_separable_classes():
    frame = columns(500).assign(y=lambda f: (f.a.abs() > 1).astype(int))
    assert auto(frame).evaluate(frame)["error_rate"] < 0.02


def test_tables_of_one_kind_of_column():
    frame = columns().assign(side=lambda f: np.where(f.a > 0, "left", "right"))
    score = 3 * ((frame.kind == "x") ^ (frame.a > 0)) - 1.5
    assert pairs(auto(labelled(frame[["kind", "side"]], score))) == ["kind:side"]
    assert auto(labelled(texts(300).to_frame("note"), 0)).terms == ["words(note)"]
    assert auto(labelled(dates().to_frame("day"), 0)).terms
    with pytest.raises(DataError, match=r"left out 'one' \(constant\)\.$"):
        auto(labelled(pd.DataFrame({"one": [1] * 20}), 0))


def test_a_column_named_auto():
    frame = curved().rename(columns={"a": "auto"})
    assert "curve(`auto`, 16)" in auto(frame).terms
    assert pairs(train(frame, terms="`auto`")) == []
    assert pairs(train(frame, terms="auto * b")) == ["`auto`:b"]


@pytest.mark.parametrize(
    "settings", [{"l2": 0}, {"firth": True}, {"scale": False}, {"intercept": False}], ids=str
)
def test_settings_that_leave_no_penalty_to_choose_are_refused(settings):
    with pytest.raises(UsageError, match="--terms auto chooses"):
        auto(curved(50), **settings)


def test_too_many_columns_are_refused():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 501))).add_prefix("x")
    with pytest.raises(UsageError, match="at most 500"):
        auto(labelled(frame, 0))

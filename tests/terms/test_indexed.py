"""Models of sparse values, against scikit-learn and statsmodels on the same values."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from logreg_cli import (
    DataError,
    FitError,
    LogregWarning,
    UsageError,
    inspect,
    load,
    multitest,
    train,
)
from logreg_cli.runtime import local

pytestmark = pytest.mark.filterwarnings("ignore::logreg_cli.LogregWarning")

random = np.random.default_rng(0)
X = random.integers(1, 4, (400, 8)) * (random.random((400, 8)) < 0.3)
Y = (X @ [1, -1, 0.5, 0, 0, 0.3, 0, -0.5] + random.logistic(size=400) > 0).astype(int)
S = sparse.csr_array(X.astype(float))


def write(x=X, y=Y, name="a.svm", zero_based=False):
    dump_svmlight_file(x, y, name, zero_based=zero_based)
    return name


def peer(x=X, y=Y, **settings):
    return LogisticRegression(**{"solver": "newton-cholesky", "tol": 1e-12} | settings).fit(x, y)


def weights(fit):
    if isinstance(fit, LogisticRegression):
        return np.r_[fit.intercept_, fit.coef_[0]]
    return np.array(
        [fit.coefficients.get(n, 0) for n in ("intercept", *map("x{}".format, range(1, 9)))]
    )


def objective(w, x=X):
    scores = w[0] + x @ w[1:]
    return (np.logaddexp(0, scores) - Y * scores).sum() + w[1:] @ w[1:] / 2


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "dfp", "gd", "grad-ascent"])
def test_batch_solvers(solver):
    model = train(
        write(), solver=solver, iters=5000, tol=None if solver == "grad-ascent" else 1e-12
    )
    assert weights(model) == pytest.approx(weights(peer()), abs=1e-4)
    assert model.fit.objective == pytest.approx(objective(weights(peer())), rel=1e-8)


@pytest.mark.parametrize("solver", ["sgd0", "sgd1"])
def test_stochastic_solvers(solver):
    assert objective(weights(train(write(), solver=solver))) < 1.02 * objective(weights(peer()))


@pytest.mark.parametrize("solver", ["auto", "newton"])
@pytest.mark.parametrize("l2", [0, 8])
def test_lasso(solver, l2):
    fit = peer(solver="saga", C=1 / (8 + l2), l1_ratio=8 / (8 + l2), max_iter=9999, random_state=0)
    found = weights(train(write(), l1=8, l2=l2, solver=solver))
    assert found == pytest.approx(weights(fit), abs=1e-5)
    assert list(found == 0) == list(weights(fit) == 0)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_tuning(penalty):
    model = train(write(), **{penalty: "auto"})
    chosen, ratio = getattr(model.fit, penalty), int(penalty == "l1")
    fit = peer(solver="saga", C=1 / chosen, l1_ratio=ratio, max_iter=9999, random_state=0)
    assert 0.05 < chosen < 20
    assert weights(model) == pytest.approx(weights(fit), abs=1e-4)


def test_no_intercept_and_class_weights():
    model = train(write(), intercept=False, class_weight="balanced")
    fit = peer(fit_intercept=False, class_weight="balanced")
    assert weights(model) == pytest.approx(weights(fit), abs=1e-5)


@pytest.mark.parametrize("scales", [np.ones(8), 10.0 ** np.arange(-8, 8, 2)])
def test_standard_errors(scales):
    fit, model = sm.Logit(Y, sm.add_constant(X)).fit(disp=0), train(write(X * scales), l2=0)
    units = np.r_[1, scales]
    assert weights(model) * units == pytest.approx(fit.params, abs=1e-6)
    assert list(model.fit.std_errors["1"].values()) * units == pytest.approx(fit.bse, rel=1e-5)


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton"])
def test_badly_scaled_values(solver):
    x = X * 10.0 ** np.arange(-3, 5)
    x[:, 3] += 1e5
    model = train(write(x), solver=solver)
    centred = x - x.mean(axis=0)  # the optimum is the same, and scikit-learn can then reach it
    best = objective(weights(peer(centred)), centred)
    assert objective(weights(model), x) == pytest.approx(best, rel=1e-8)


def test_separation_and_firth():
    x = X.copy()
    x[Y == 0, 4] = 0
    with pytest.raises(FitError, match="x5"):
        train(write(x), l2=0)
    design = sm.add_constant(x)
    p = expit(design @ weights(train("a.svm", firth=True)))
    variances = p * (1 - p)
    hat = variances * (design @ np.linalg.inv(design.T * variances @ design) * design).sum(axis=1)
    assert design.T @ (Y - p + hat * (0.5 - p)) == pytest.approx(0, abs=1e-4)


def test_a_repeated_column_is_aliased():
    assert list(train(write(np.c_[X, X[:, 0]]), l2=0).fit.aliased) == ["x9"]


def test_validation():
    p = peer(X[:300], Y[:300]).predict_proba(X[300:])[:, 1]
    for model in (
        train(write(X[:300], Y[:300]), test=write(X[300:], Y[300:], "b.svm")),
        train(S[:300], Y[:300], test=(S[300:], Y[300:])),
    ):
        for metrics in (
            model.training.test,
            model.evaluate("b.svm"),
            model.evaluate(S[300:], Y[300:]),
        ):
            assert metrics["log_loss"] == pytest.approx(log_loss(Y[300:], p), abs=1e-6)
            assert metrics["auc"] == pytest.approx(roc_auc_score(Y[300:], p), abs=1e-6)


def test_splits_are_those_of_a_dense_table():
    dense = train(X, Y, holdout=0.25, scale=False)
    assert weights(train(write(), holdout=0.25)) == pytest.approx(weights(dense), abs=1e-5)
    ours, theirs = (r["results"][0] for r in (multitest("a.svm"), multitest(X, Y, scale=False)))
    assert ours["mean_error_rate"] == pytest.approx(theirs["mean_error_rate"])


@pytest.mark.parametrize("as_matrix", [False, True])
def test_resume_takes_new_indices(as_matrix):
    x = X.copy()
    x[:200, 2] = 0
    first, second = (
        (sparse.csr_array(x[rows]), Y[rows]) if as_matrix else (write(x[rows], Y[rows], name),)
        for rows, name in ((slice(200), "a.svm"), (slice(200, None), "b.svm"))
    )
    train(*first).save("m.json")
    assert "x3" not in load("m.json").coefficients
    model = train(*second, resume="m.json")
    assert objective(weights(model), x) < 1.003 * objective(weights(peer(x)), x)


def test_commands(logreg):
    logreg("train", write(), "-o", "m.json")
    header, *rows = logreg("predict", "m.json", "a.svm").stdout.splitlines()
    found = [float(row.split("\t")[header.split("\t").index("p_1")]) for row in rows]
    assert found == pytest.approx(peer().predict_proba(X)[:, 1], abs=1e-5)
    explained = logreg("predict", "m.json", "-", "--explain", 2, stdin="1 2:3 3:1\n0\n").stdout
    assert explained.index("x2") < explained.index("x3")
    assert "x8" in logreg("inspect", "m.json").stdout
    assert "x8" in str(inspect(load("m.json")))
    assert "error rate" in logreg("evaluate", "m.json", "a.svm").stdout


def test_commands_that_refuse(logreg):
    train(write()).save("m.json")
    for language in ("sql", "python"):
        assert "cannot be exported" in logreg("export", "m.json", "--to", language, code=2).stderr
    logreg("plot-boundary", "m.json", "a.svm", "-o", "p.png", code=2)
    assert not Path("p.png").exists()


@pytest.mark.parametrize("setting", [{"terms": "log(x1)"}, {"ignore": "qid"}, {"target": "pairs"}])
def test_settings_for_columns_are_refused(setting):
    with pytest.raises(UsageError):
        train(write(), **setting)


def test_the_pairs_are_no_column():
    model = train(write())
    for call, setting in (
        (train, "id"),
        (train, "group"),
        (model.predict, "id"),
        (model.evaluate, "weight"),
    ):
        with pytest.raises(UsageError, match=f"all the values.*--{setting}"):
            call("a.svm", **{setting: "pairs"})


def test_a_file_that_counts_from_0_is_noticed():
    with pytest.warns(LogregWarning, match="use index 0"):
        train(write()).predict(write(zero_based=True))


def test_blocks_on_disk(monkeypatch):
    monkeypatch.setattr("logreg_cli.readers.libsvm.PIECE_BYTES", 500)
    monkeypatch.setattr("logreg_cli.runtime.scratch._WORTH_MAPPING", 100)
    usual = train(write()).coefficients
    monkeypatch.setattr(local.Machine, "admit", lambda machine, block: False)
    assert train("a.svm").coefficients == usual


def test_memory_bound_and_cluster(logreg):
    pytest.importorskip("distributed")
    shards = write(X[:150], Y[:150]), write(X[150:], Y[150:], "b.svm")
    for flags in (("--memory", "400MB"), ("--cluster", "local")):
        logreg("train", *shards, "-o", "m.json", *flags)
        assert weights(load("m.json")) == pytest.approx(weights(peer()), abs=1e-5)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_formats(form, kind):
    x = getattr(sparse, f"{form}_{kind}")(X)
    model = train(x, Y)
    assert weights(model) == pytest.approx(weights(peer()), abs=1e-5)
    assert model.predict(x).tolist() == peer().predict(X).tolist()


@pytest.mark.parametrize("dtype", [bool, "i1", "u1", "i8", "u8", "f4", "f8", np.longdouble])
def test_dtypes(dtype):
    x = X.astype(dtype)
    model = train(sparse.csr_array(x), Y)
    assert weights(model) == pytest.approx(weights(peer(x.astype(float))), abs=1e-5)


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_the_callers_matrix_is_not_changed(monkeypatch, dtype, index):
    """Its rows have unsorted and repeated columns and zeros, which SciPy tidies in place."""
    draw = np.random.default_rng(1)
    data, columns = draw.integers(3, size=2000).astype(dtype), draw.integers(8, size=2000)
    x = sparse.csr_array((data, columns.astype(index), np.arange(0, 2001, 5, dtype=index)))
    dense, before = x.copy().toarray(), pickle.dumps((x.data, x.indices, x.indptr))
    for cells in (10**6, 300):
        monkeypatch.setattr("logreg_cli.readers.matrices.PIECE_CELLS", cells)
        assert train(x, Y).predict_proba(x) == pytest.approx(
            peer(dense).predict_proba(dense), abs=1e-5
        )
    assert pickle.dumps((x.data, x.indices, x.indptr)) == before


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_a_bad_value_gets_its_place(value):
    x = X.astype(float)
    x[6, 2] = value
    with pytest.raises(DataError, match="row 7, column 3"):
        train(sparse.csr_array(x), Y)


@pytest.mark.parametrize(
    "arguments",
    [(S,), (S, Y[1:]), (S * 1j, Y), (S[:0], Y[:0]), (S[:, :0], Y), (sparse.coo_array(Y), Y)],
)
def test_unusable_matrices(arguments):
    with pytest.raises((DataError, UsageError)) as error:
        train(*arguments)
    assert "delimiter" not in str(error.value)


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_files_model_on_a_matrix(zero_based):
    train(write(zero_based=zero_based)).save("m.json")
    for x in (S, X, X.tolist()):
        assert load("m.json").predict_proba(x) == pytest.approx(peer().predict_proba(X), abs=1e-5)


def test_a_matrixs_model_on_a_file():
    model = train(S, Y)
    assert model.predict_proba(write()) == pytest.approx(peer().predict_proba(X), abs=1e-5)
    with pytest.raises(DataError, match="from 0"):
        model.predict(write(zero_based=True))
    with pytest.raises(DataError, match="from 0"):
        train("a.svm", resume=model)
    for x in (S[:, 1:], X[:, 1:]):
        with pytest.raises(DataError, match="7 columns, but training had 8"):
            model.predict(x)


def test_a_dense_model_on_a_matrix():
    model = train(X, Y)
    assert model.predict_proba(S) == pytest.approx(model.predict_proba(X))
    with pytest.raises(DataError, match="columns"):
        model.predict(sparse.csr_array((10**6, 10**8)))

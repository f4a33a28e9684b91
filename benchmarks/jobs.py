"""The races: what each side runs, and how their answers are compared."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from . import data, documents
from .calibrate import CLOSE_ENOUGH, LIBLINEAR, Setup, fastest, optimum
from .cluster import cluster
from .objective import Penalty, Referee, referee_for
from .report import Race, Verdict
from .timing import HERE, Command, alternate, peer, run

LOGREG = Path(sys.executable).with_name("logreg")
HORSE = [HERE.parent / "datasets" / f"horseColic{part}.txt" for part in ("Training", "Test")]
AS_GOOD = 1e-4  # relative slack between losses that depend on random folds or row order
DTYPES = ("float64", "float32")


class MissingPeerError(Exception):
    """The job is skipped because its peer is not installed."""


@dataclass
class Bench:
    folder: Path  # generated tables and calibrations, kept between runs
    scratch: Path
    shrink: float
    repeats: int

    def __post_init__(self) -> None:
        self.model = self.scratch / "model.json"
        self.ours, self.theirs = self.scratch / "ours.out", self.scratch / "theirs.out"

    def table(self, table: data.Table) -> Path:
        return data.generate(table, self.folder, self.shrink)

    def train(self, source: Path | str, *flags: str) -> Command:
        return [LOGREG, "train", source, "-o", self.model, "--format", "json", *flags]

    def race(self, ours: Command, theirs: Command, name: str, path: Path) -> Race:
        floor = (peer("floor", path), self.scratch / "floor.out")
        commands = [floor, (ours, self.ours), (theirs, self.theirs)]
        return Race(name, *alternate(commands, self.repeats))

    def both(self, score: Callable[[Path], float]) -> tuple[float, float]:
        return score(self.ours), score(self.theirs)

    def gaps(self, path: Path, penalty: Penalty = "l2") -> Verdict:
        objectives = self.both(referee_for(path, penalty).objective)
        ours, theirs = (value / optimum(path, penalty) - 1 for value in objectives)
        return Verdict(f"gap {ours:.1e} vs {theirs:.1e}", ours <= CLOSE_ENOUGH)


def need(*modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise MissingPeerError(f"{', '.join(missing)} not installed")


def losses(what: str, ours: float, theirs: float, slack: float = AS_GOOD) -> Verdict:
    return Verdict(f"{what} {ours:.7g} vs {theirs:.7g}", ours <= theirs * (1 + slack))


def fit(bench: Bench, table: data.Table, parquet: bool = False) -> tuple[Race, Verdict]:
    need("sklearn")
    solvers = [("scikit-learn", solver) for solver in ("newton-cg", "lbfgs", "newton-cholesky")]
    if table.classes == 2:  # glum has no softmax
        need("glum")
        solvers.insert(0, ("glum", "irls-ls"))
    if parquet:
        need("pandas", "pyarrow")
    path = data.as_parquet(bench.table(table)) if parquet else bench.table(table)
    setup = fastest(path, [Setup(*solver, dtype) for solver in solvers for dtype in DTYPES])
    return bench.race(bench.train(path), setup.command(path), str(setup), path), bench.gaps(path)


def hundred_classes(bench: Bench) -> tuple[Race, Verdict]:
    """Ours also gives standard errors, and checks that the classes are not separated."""
    need("sklearn")
    path, solvers = bench.table(data.HUNDRED_CLASSES), ("newton-cg", "lbfgs")
    candidates = [Setup("scikit-learn", s, dtype, l2="0") for s in solvers for dtype in DTYPES]
    setup = fastest(path, candidates, penalty="none")
    race = bench.race(bench.train(path, "--l2", "0"), setup.command(path), str(setup), path)
    return race, bench.gaps(path, "none")


def levels_auto(bench: Bench) -> tuple[Race, Verdict]:
    """The peer is the fastest to come close to the optimum at one penalty, and then searches."""
    need("sklearn")
    path, solvers = bench.table(data.LEVELS), ("newton-cg", "lbfgs")
    setup = fastest(path, [Setup("scikit-learn", s, dtype) for s in solvers for dtype in DTYPES])
    ours, theirs = bench.train(path, "--l2", "auto"), setup._replace(l2="auto").command(path)
    race = bench.race(ours, theirs, f"{setup}, LogisticRegressionCV", path)
    held_out = Referee(bench.table(data.LEVELS_HELD_OUT))
    return race, losses("held-out loss", *bench.both(held_out.log_loss))


def lasso(bench: Bench) -> tuple[Race, Verdict]:
    probe = ["Rscript", "-e", "library(glmnet); library(data.table)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        raise MissingPeerError("R with glmnet and data.table not installed")
    path = bench.table(data.LASSO)
    theirs: Command = ["Rscript", HERE / "peers" / "lasso.R", path]
    race = bench.race(bench.train(path, "--l1", "auto"), theirs, "R cv.glmnet, 5 folds", path)
    held_out = Referee(bench.table(data.LASSO_HELD_OUT))
    return race, losses("held-out loss", *bench.both(held_out.log_loss))


def libsvm(bench: Bench, penalty: Penalty) -> tuple[Race, Verdict]:
    """Neither side has an intercept, as LIBLINEAR's dual solver can only fit a penalised one."""
    need("sklearn")
    if not shutil.which(LIBLINEAR):
        raise MissingPeerError(f"{LIBLINEAR} not installed")
    path = documents.generate(documents.LIBSVM, bench.folder, bench.shrink)
    solvers = ["-s 6"] if penalty == "l1" else ["-s 7", "-s 0"]
    setup = fastest(path, [Setup("LIBLINEAR", solver) for solver in solvers], penalty=penalty)
    ours = bench.train(path, "--no-intercept", f"--{penalty}", "1")
    return bench.race(ours, setup.command(path), str(setup), path), bench.gaps(path, penalty)


def text(bench: Bench) -> tuple[Race, Verdict]:
    need("sklearn")
    path = documents.generate(documents.TEXT, bench.folder, bench.shrink)
    solvers = ("newton-cg", "lbfgs", "sag")  # its liblinear would penalise the intercept
    setup = fastest(path, [Setup("scikit-learn", s, dtype) for s in solvers for dtype in DTYPES])
    ours = bench.train(path, "--l2", "1")
    return bench.race(ours, setup.command(path), f"{setup}, TfidfVectorizer", path), bench.gaps(
        path
    )


def sgd(bench: Bench) -> tuple[Race, Verdict]:
    need("sklearn")
    path = bench.table(data.TALL)
    ours = bench.train(path, "--solver", "sgd0", "--iters", "5")
    theirs = Setup("scikit-learn", "sgd", "float32").command(path)
    race = bench.race(ours, theirs, "scikit-learn SGDClassifier, averaged, float32", path)
    return race, losses("objective", *bench.both(Referee(path).objective))


def score(bench: Bench, action: str) -> tuple[Race, Verdict]:
    need("sklearn")
    path, weights = bench.table(data.TALL), bench.scratch / "weights.json"
    run(bench.train(path), weights)  # both sides apply the same model
    ours = [LOGREG, action, bench.model, path, *(["--format", "json"] * (action == "evaluate"))]
    race = bench.race(ours, peer("score", action, weights, path), "polars + scikit-learn", path)
    if action == "predict":
        a, b = (pl.read_csv(out, separator="\t")["p_1"] for out in (bench.ours, bench.theirs))
        apart = (a - b).abs().max()
    else:
        a, b = (json.loads(out.read_text()) for out in (bench.ours, bench.theirs))
        apart = max(abs(a[metric] - b[metric]) for metric in b)
    return race, Verdict(f"answers within {apart:.1e}", apart <= CLOSE_ENOUGH)


def inference(bench: Bench) -> tuple[Race, Verdict]:
    """Ours is two processes that each read the table, and it also refits without each term."""
    need("statsmodels")
    path = bench.table(data.TALL)
    train = shlex.join(map(str, bench.train(path, "--l2", "0")))
    inspect = [LOGREG, "inspect", bench.model, path, "--margins", "--format", "json"]
    ours: Command = ["/bin/sh", "-c", f"{train} >/dev/null && {shlex.join(map(str, inspect))}"]
    race = bench.race(ours, peer("inference", path), "polars + statsmodels Logit", path)
    a, b = (json.loads(out.read_text()) for out in (bench.ours, bench.theirs))
    apart = max(
        abs(own[key] - other[key]) / other["std_error"]
        for part in b
        for own, other in zip(a[part], b[part], strict=True)
        for key in other
    )
    return race, Verdict(f"answers within {apart:.1e} SE", apart <= 1e-5)


def horse(bench: Bench) -> tuple[Race, Verdict]:
    need("sklearn")
    theirs = peer("horse", "train", *HORSE)
    race = bench.race(bench.train("horseColic"), theirs, "scikit-learn newton-cholesky", HORSE[0])
    errors = bench.both(lambda out: json.loads(out.read_text())["test"]["error_rate"])
    return race, losses("test error", *errors)


def multitest(bench: Bench) -> tuple[Race, Verdict]:
    ours: Command = [LOGREG, "multitest", "horseColic", "--format", "json"]
    race = bench.race(ours, peer("horse", "multitest", *HORSE), "per-row NumPy loop", HORSE[0])
    errors = bench.both(lambda out: json.loads(out.read_text())["results"][0]["mean_error_rate"])
    return race, losses("mean error", *errors, slack=0.06)  # about one test row


def against_dask_ml(bench: Bench) -> tuple[Race, Verdict]:
    need("sklearn", "distributed", "dask_ml")
    path = bench.table(data.TALL)
    candidates = [Setup("dask-ml", solver) for solver in ("newton", "lbfgs", "admm")]
    with cluster(workers=2) as address:
        setup = fastest(path, candidates, address)
        ours = bench.train(path, "--cluster", address)
        race = bench.race(ours, setup.command(path, address), str(setup), path)
    return race, bench.gaps(path)


def scaling(bench: Bench) -> tuple[Race, Verdict]:
    need("sklearn", "distributed")
    path = bench.table(data.TALL)
    with cluster(workers=2) as two, cluster(workers=1) as one:
        ours, theirs = (bench.train(path, "--cluster", address) for address in (two, one))
        race = bench.race(ours, theirs, "logreg on one worker", path)
    return race, bench.gaps(path)


def disk(bench: Bench) -> tuple[Race, Verdict]:
    path = bench.table(data.HUGE)
    ours, theirs = (bench.train(path, "--memory", limit) for limit in ("400MB", "16GB"))
    race = bench.race(ours, theirs, "logreg in memory", path)
    on_disk, in_memory = bench.both(Referee(path).objective)
    apart = abs(on_disk / in_memory - 1)
    return race, Verdict(f"objectives within {apart:.1e}", apart <= 1e-8)


@dataclass(frozen=True)
class Job:
    title: str
    run: Callable[[Bench], tuple[Race, Verdict]]
    speedup: float | None  # the target: the peer's time over ours
    megabytes: int | None = None  # the limit on our peak
    over_floor: float | None = None  # the limit on our time over that of importing and parsing


JOBS = {
    "tall": Job("1,000,000 x 50", partial(fit, table=data.TALL), 3, 700, over_floor=1.25),
    "parquet": Job("1,000,000 x 50 from Parquet", partial(fit, table=data.TALL, parquet=True), 3),
    "categories": Job("1,000,000 x 20, 1,800 levels", partial(fit, table=data.CATEGORIES), 3),
    "wide": Job("20,000 x 2,000", partial(fit, table=data.WIDE), 3.5, over_floor=1.3),
    "classes": Job(
        "200,000 x 50, 10 classes", partial(fit, table=data.CLASSES), 4.5, over_floor=1.5
    ),
    "hundred-classes": Job("--l2 0, 100,000 x 30, 100 classes", hundred_classes, 2),
    "levels-auto": Job("--l2 auto, 500,000 rows, 50,000 levels", levels_auto, 2),
    "lasso": Job("--l1 auto, 100,000 x 100", lasso, 5),
    "libsvm": Job("LIBSVM, 200,000 x 50,000", partial(libsvm, penalty="l2"), 2.5, 600),
    "libsvm-l1": Job("LIBSVM with --l1 1", partial(libsvm, penalty="l1"), 3),
    "text": Job("200,000 texts of 80 words", text, 4),
    "sgd": Job("5 SGD passes, 1,000,000 x 50", sgd, 3, over_floor=1.7),
    "predict": Job("predict, 1,000,000 x 50", partial(score, action="predict"), 2),
    "evaluate": Job("evaluate, 1,000,000 x 50", partial(score, action="evaluate"), 2),
    "inference": Job("Errors and margins, 1,000,000 x 50", inference, 3),
    "horse": Job("train horseColic", horse, 3.5),
    "multitest": Job("multitest horseColic", multitest, 8),
    "cluster": Job("Two workers, 1,000,000 x 50", against_dask_ml, 3),
    "scaling": Job("Two workers against one", scaling, None),
    "disk": Job("2 GB with --memory 400MB", disk, 1 / 1.5, 400),
}

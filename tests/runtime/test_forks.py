"""Tables in memory, in a pool that is forked after a first call."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks")

FRAME = "import pandas; table = pandas.DataFrame(rows, columns=['x1', 'x2', 'y'])"
SCRIPT = """
import multiprocessing, numpy, logreg_cli
rows = numpy.load("rows.npy")
{table}
def slope():
    try:
        return logreg_cli.train(table, l2=0, threads=2).coefficients["x1"]
    except logreg_cli.UsageError as error:
        return error
print(slope())
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(slope).get(60))
"""


@pytest.mark.parametrize("rows", [300, 60_000])
@pytest.mark.parametrize(
    "table",
    ["table = rows", FRAME, f"{FRAME}; table['y'] = table['y'].map({{0: 'no', 1: 'yes'}})"],
    ids=["array", "pandas", "pandas with text"],
)
def test_a_fork_trains_as_its_parent_did(table, rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 2))
    y = x[:, 0] + random.logistic(size=rows) > 0
    np.save("rows.npy", np.c_[x, y])
    command = [sys.executable, "-c", SCRIPT.format(table=table)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    parent, child = done.stdout.splitlines()
    assert child == parent
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(x, y)
    assert float(child) == pytest.approx(expected.coef_[0, 0], rel=1e-6)

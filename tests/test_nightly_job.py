"""The manual's nightly job scores healthy rows, and stops at rows that have drifted."""

from pathlib import Path

import pandas as pd
from test_docs import ROOT, fences, shell

import logreg_cli


def test_the_nightly_job_fails_on_drift():
    (script,) = (own for own in fences(ROOT / "docs" / "ci.md", "sh") if "drift" in own)
    logreg_cli.train(ROOT / "datasets" / "samples" / "orders.csv").save("model.json")

    done = shell(script)
    assert done.returncode == 0, done.stderr
    new = pd.read_csv("datasets/samples/new_orders.csv")
    scored = Path("scored.tsv").read_text("utf-8")
    assert scored.count("\n") == 1 + len(new)

    new.assign(basket=new.basket * 12).to_csv("datasets/samples/new_orders.csv", index=False)
    done = shell(script)
    assert done.returncode == 1 and "'basket' has drifted" in done.stderr
    assert "FAILED" in Path("drift.md").read_text("utf-8")
    assert Path("scored.tsv").read_text("utf-8") == scored

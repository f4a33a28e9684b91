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


def test_a_gate_on_drift_says_what_it_does_not_cover(logreg):
    orders = pd.read_csv(ROOT / "datasets" / "samples" / "orders.csv").assign(w=1.5)
    logreg_cli.train(orders, weight="w", target="returned").save("model.json")
    new = orders.drop(columns=["returned", "w"])
    new.to_csv("all.csv", index=False)
    new[:15].to_csv("few.csv", index=False)
    Path("shared.yaml").write_text("weight: w\ngains: true\nby: channel\n", "utf-8")
    for name, note in {"few.csv": "too few to show drift", "all.csv": "all rows together"}.items():
        result = logreg.json("evaluate", "model.json", name, "-cshared.yaml", "--require=drift<0.1")
        assert result["gates"][0]["passed"]
        assert note in str(result["warnings"])


def test_other_gates_need_labels(logreg):
    samples = ROOT / "datasets" / "samples"
    logreg_cli.train(samples / "orders.csv").save("model.json")
    gates = "--require=drift<0.2,auc>0.5"
    done = logreg("evaluate", "model.json", samples / "new_orders.csv", gates, code=3)
    assert "has no column 'returned'" in done.stderr

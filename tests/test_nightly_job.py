"""The manual's nightly job scores healthy rows, and stops at rows that have drifted."""

from pathlib import Path

from drawn import saved, table
from test_docs import ROOT, fences, shell

import logreg_cli


def test_the_nightly_job_fails_on_drift():
    (script,) = fences(ROOT / "docs" / "ci.md", "shell")
    whole = table(1500, 2, (3,))
    logreg_cli.train(whole[:1000]).save("model.json")
    new = whole[1000:].drop(columns="y")

    saved(new, "new.tsv")
    done = shell(script)
    assert done.returncode == 0, done.stderr
    scored = Path("scored.tsv").read_text("utf-8")
    assert scored.count("\n") == 501

    saved(new.assign(x1=new.x1 * 12), "new.tsv")
    done = shell(script)
    assert done.returncode == 1 and "'x1' has drifted" in done.stderr
    assert "FAILED" in Path("drift.md").read_text("utf-8")
    assert Path("scored.tsv").read_text("utf-8") == scored

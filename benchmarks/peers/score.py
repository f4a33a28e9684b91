"""predict|evaluate REPORT DATA: apply a training report's weights with scikit-learn."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from .common import read


def main(action: str, report: str, path: str) -> None:
    weights = json.loads(Path(report).read_text())["coefficients"]
    frame = read(path)
    y = frame.drop_in_place("y").to_numpy()
    model = LogisticRegression()
    model.classes_, model.intercept_ = np.array([0, 1]), np.array([weights["intercept"]])
    model.coef_ = np.array([[weights[name] for name in frame.columns]])
    p0, p1 = model.predict_proba(frame.to_numpy()).T
    guess = (p1 > 0.5).astype(np.int32)
    if action == "predict":
        table = pl.DataFrame({"prediction": guess, "p_0": p0, "p_1": p1})
        table.write_csv(sys.stdout.buffer, separator="\t")
        return
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, guess).tolist()
    scores = {
        "error_rate": (fp + fn) / (tn + fp + fn + tp),
        "precision": tp / (tp + fp),
        "recall": tp / (tp + fn),
        "log_loss": metrics.log_loss(y, p1),
        "auc": metrics.roc_auc_score(y, p1),
        "average_precision": metrics.average_precision_score(y, p1),
        "brier": metrics.brier_score_loss(y, p1),
    }
    print(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])

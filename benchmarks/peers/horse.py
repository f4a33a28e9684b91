"""train|multitest TRAINING TEST: horse colic with scikit-learn, or with a per-row NumPy loop."""

import json
import math
import sys

import numpy as np


def sgd1(x: np.ndarray, y: np.ndarray, seed: int, passes: int = 500) -> np.ndarray:
    """Averaged over the second half of the passes. The last column is the intercept."""
    random = np.random.default_rng(seed)
    w, total = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    penalty = np.append(np.full(x.shape[1] - 1, 1 / len(y)), 0)
    rows, labels = list(x), y.tolist()
    for done in range(passes):
        for position, i in enumerate(random.permutation(len(y)).tolist()):
            error = 0.5 + 0.5 * math.tanh(0.5 * rows[i].dot(w)) - labels[i]
            w -= (4 / (1 + done + position) + 0.01) * (error * rows[i] + penalty * w)
        if done >= passes // 2:
            total += w
    return total / (passes - passes // 2)


def main(action: str, *paths: str) -> None:
    tables = [np.loadtxt(path) for path in paths]
    y, y_test = (table[:, -1] for table in tables)
    features = [table[:, :-1] for table in tables]
    mean = features[0].mean(axis=0, where=features[0] != 0)
    x, x_test = (np.where(f == 0, 0, f - mean) for f in features)
    x, x_test = x / x.std(axis=0), x_test / x.std(axis=0)
    if action == "train":
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(solver="newton-cholesky").fit(x, y)
        print(json.dumps({"test": {"error_rate": 1 - model.score(x_test, y_test)}}))
    else:
        x, x_test = (np.column_stack([f, np.ones(len(f))]) for f in (x, x_test))
        errors = [np.mean((x_test @ sgd1(x, y, seed) > 0) != y_test) for seed in range(10)]
        print(json.dumps({"results": [{"mean_error_rate": np.mean(errors)}]}))


if __name__ == "__main__":
    main(*sys.argv[1:])

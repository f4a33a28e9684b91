"""Print a boosted model's test log loss: `boosted lightgbm|one-lightgbm|ebm TRAIN TEST`."""

import sys

import numpy as np
import polars as pl

PATIENCE, MOST_TREES = 30, 2000


def read(paths):
    """All rows as numbers, with the label last, and which of the other columns are codes."""
    frames = [pl.read_csv(path, separator="\t", infer_schema_length=None) for path in paths]
    table = pl.concat(frames, how="vertical_relaxed")
    coded = [name for name, kind in table.schema.items() if kind == pl.String]
    label = table.columns[-1]
    table = table.with_columns(pl.col(*{*coded, label}).rank("dense") - 1)
    places = [table.columns.index(name) for name in coded if name != label]
    return np.split(table.cast(pl.Float64).to_numpy(), [len(frames[0])]), places


def lightgbm(x, y, new, codes, tuned):
    """Tuned, it takes the better of two tree sizes and its number of trees from five folds."""
    import lightgbm as lgb

    def rows(part=slice(None)):
        return lgb.Dataset(x[part], y[part], categorical_feature=codes)

    def stop():
        return [lgb.early_stopping(PATIENCE, verbose=False)]

    many = {"objective": "multiclass", "num_class": y.max() + 1}
    common = (many if y.max() > 1 else {"objective": "binary"}) | {"verbose": -1}
    if not tuned:
        cut = len(y) * 9 // 10
        watched = [rows(slice(cut, None))]
        return lgb.train(common, rows(slice(cut)), MOST_TREES, watched, callbacks=stop()).predict(
            new
        )
    choices = [common | {"learning_rate": 0.05, "num_leaves": leaves} for leaves in (6, 31)]
    paths = [next(iter(lgb.cv(c, rows(), MOST_TREES, callbacks=stop()).values())) for c in choices]
    best = int(np.argmin([path[-1] for path in paths]))
    return lgb.train(choices[best], rows(), len(paths[best])).predict(new)


def ebm(x, y, new, codes):
    from interpret.glassbox import ExplainableBoostingClassifier

    kinds = ["nominal" if column in codes else "auto" for column in range(x.shape[1])]
    model = ExplainableBoostingClassifier(feature_types=kinds, n_jobs=-1)
    return model.fit(x, y).predict_proba(new)


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    (train, test), codes = read(paths)
    given = train[:, :-1], train[:, -1].astype(int), test[:, :-1], codes
    p = ebm(*given) if name == "ebm" else lightgbm(*given, tuned=name == "lightgbm")
    p = np.column_stack([1 - p, p]) if p.ndim == 1 else p
    print(-np.log(p[np.arange(len(p)), test[:, -1].astype(int)]).mean())

"""A scikit-learn classifier. It needs the extra `sklearn`."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, Self

import numpy as np

from logreg_cli.api import Model, train
from logreg_cli.errors import DataError, FitError, UsageError, quoted
from logreg_cli.jobs.arguments import TEXT, is_texts
from logreg_cli.matrix import Floats, Ints, links
from logreg_cli.metrics.outcomes import decide
from logreg_cli.options.settings import COMMAND_SETTINGS, Settings, convert
from logreg_cli.readers import cells
from logreg_cli.readers.in_memory import Labelled, as_columns, is_array, is_dict
from logreg_cli.readers.piece import LABEL
from logreg_cli.table.roles import given_names
from logreg_cli.terms.numbers import Numbers

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Tags, assert_all_finite, check_array, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "LogregClassifier needs scikit-learn. Run: pip install 'logreg-cli[sklearn]'"
    ) from error

__all__ = ["LogregClassifier"]

_DEFAULTS = {f.name: f.default for f in fields(Settings) if f.name in COMMAND_SETTINGS["train"]}


class LogregClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on raw columns. Its parameters are the settings of `train`.

    After `fit`, `model_` is the `Model`.
    """

    def __init__(self, **settings: Any) -> None:
        if unknown := sorted(settings.keys() - _DEFAULTS.keys()):
            raise TypeError(f"LogregClassifier does not take the setting {quoted(unknown)}.")
        self.__dict__.update(_DEFAULTS | settings)

    # scikit-learn finds an estimator's parameters in this signature, and so does `help`.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
        + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in _DEFAULTS.items()
        ]
    )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        accepts = tags.input_tags
        accepts.allow_nan = accepts.sparse = accepts.string = accepts.categorical = True
        tags.classifier_tags.multi_class = not (self.firth or self.trials)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` is read as the setting `weight` is."""
        self.__dict__.pop("model_", None)
        table = self._table(X, reset=True)
        settings = {
            name: value
            for name, default in _DEFAULTS.items()
            if not (type(value := getattr(self, name)) is type(default) and value == default)
        }
        label = self._label_name(settings.pop("target", None) or getattr(y, "name", None))
        y = _checked_labels(y)
        with _as_value_errors():
            if sample_weight is not None:
                settings["weight"] = self._checked_weights(sample_weight)
            if self.trials:
                self.classes_, self._names = np.arange(2), ["0", "1"]
            else:
                check_classification_targets(y)
                self.classes_, codes = np.unique(y, return_inverse=True)
                self._names = _class_names(self.classes_)
                settings |= self._label_settings(label)
                if not _are_named_plainly(self.classes_, self._names):
                    y = np.array(self._names)[codes]
            self.model_: Model = train(Labelled(table, y, label), **settings)
        self.n_iter_ = self.model_.fit.iterations
        return self

    def predict(self, X: Any) -> np.ndarray:
        """With two classes, the positive one is predicted above the model's threshold."""
        probabilities = links.probabilities(self._scores(X))
        return self.classes_[self._places[decide(probabilities, self.model_.saved.threshold)]]

    def predict_proba(self, X: Any) -> Floats:
        """(rows, `classes_`)."""
        return self._by_class(links.probabilities(self._scores(X)), 0).T

    def predict_log_proba(self, X: Any) -> Floats:
        scores = _with_first_class(self._scores(X))
        return self._by_class(scores - np.logaddexp.reduce(scores), -np.inf).T

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of `classes_[1]`, or with more classes, (rows, `classes_`) of scores."""
        scores = self._outputs(self._scores(X), -np.inf)
        return scores[0] if len(scores) == 1 else scores.T

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        if self.trials:
            raise _UsageError(
                "With trials, y counts successes and is no class. Use model_.evaluate."
            )
        return float(super().score(X, y, sample_weight))

    @property
    def coef_(self) -> Floats:
        """(1 or classes, `n_features_in_`), if each column is a number that enters as it is."""
        coefficients, schema = self._linear(), self.model_.schema
        if schema.indexed:
            columns = [index - 1 for index in schema.indexed.indices]
        else:
            features = (name for name in schema.columns.names if name != schema.labels.column)
            position = {name: column for column, name in enumerate(features)}
            columns = [position[name] for name in schema.terms[0].reads]
        spread = np.zeros((len(coefficients), self.n_features_in_))
        spread[:, columns] = coefficients[:, schema.intercept :]
        return self._outputs(spread, 0)

    @property
    def intercept_(self) -> Floats:
        return self._outputs(self._linear()[:, 0] * self.model_.schema.intercept, -np.inf)

    def _linear(self) -> Floats:
        check_is_fitted(self)
        schema = self.model_.schema
        if not (schema.indexed or [type(term) for term in schema.terms] == [Numbers]):
            raise AttributeError(
                "With categories or terms, a column has no single coefficient. "
                "Read model_.coefficients, which has them by name."
            )
        return schema.reported(self.model_.saved.weights)

    def _scores(self, X: Any) -> Floats:
        """(the model's outputs, rows)."""
        check_is_fitted(self)
        table = self._table(X, reset=False)
        with _as_value_errors():
            return np.atleast_2d(self.model_.scores(table, **self._reading).T)

    @property
    def _reading(self) -> dict[str, Any]:
        return {n: v for n in ("threads", "memory") if (v := getattr(self, n)) is not None}

    @property
    def _places(self) -> Ints:
        """Where each of the model's classes is in `classes_`, which also has those of no weight."""
        place = {name: index for index, name in enumerate(self._names)}
        return np.array([place[name] for name in self.model_.schema.labels.modelled])

    def _by_class(self, values: Floats, absent: float) -> Floats:
        placed = np.full((len(self.classes_), *values.shape[1:]), absent, float)
        placed[self._places] = values
        return placed

    def _outputs(self, values: Floats, absent: float) -> Floats:
        """From a row for each of the model's outputs to one for each of scikit-learn's."""
        placed = self._by_class(_with_first_class(values), absent)
        return placed[1:] - placed[:1] if len(placed) == 2 else placed

    def _table(self, X: Any, reset: bool) -> Any:
        """As `train` takes it, after scikit-learn's checks of its shape and names."""
        if getattr(X, "ndim", 2) == 1 and hasattr(X, "keys") and not reset:
            return X  # the model tells whether a Series is a row or a column
        X = as_columns({TEXT: X} if is_texts(X) else X)
        if is_dict(X):  # matched by name, in any order
            if reset:
                self.n_features_in_ = len(X)
                self.feature_names_in_ = np.array(list(map(str, X)), object)
            return X
        is_frame = hasattr(X, "columns") and hasattr(X, "shape")
        if not is_frame and not np.ma.isMaskedArray(X):
            X = _checked_array(X, self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if is_frame and not reset and not hasattr(self, "feature_names_in_"):
            return np.asarray(X)
        return X

    def _label_name(self, wish: object) -> str:
        """One that no feature has."""
        if not hasattr(self, "feature_names_in_"):
            names = given_names(Settings(names=convert("names", self.names)))
            return names[-1] if names else LABEL
        name = wish.strip() if isinstance(wish, str) and wish.strip() else LABEL
        taken = set(map(cells.fold, self.feature_names_in_))
        while cells.fold(name) in taken:
            name += "_"
        return name

    def _label_settings(self, label: str) -> dict[str, Any]:
        """Each different label is a class, and settings may name a class by its label."""
        if len(self.classes_) < 2:
            raise DataError("y has only one class. A classifier needs at least two.")
        listed = self.categorical if is_array(self.categorical) else [self.categorical]
        settings: dict[str, Any] = {
            "categorical": [*(name for name in listed if name is not None), label],
            "label_na": "class",
        }
        name_of = dict(zip(self.classes_.tolist(), self._names, strict=True))
        if self.positive is not None:
            settings["positive"] = name_of.get(self.positive, self.positive)
        if isinstance(weights := self.class_weight, Mapping):
            if weights.keys() >= name_of.keys():  # a fold may lack a rare class
                weights = {key: weights[key] for key in name_of}
            settings["class_weight"] = {name_of.get(key, key): w for key, w in weights.items()}
        return settings

    def _checked_weights(self, sample_weight: Any) -> Floats:
        if self.weight is not None:
            raise UsageError("sample_weight and weight cannot be used together. Choose one.")
        weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
        if not weights.any():
            raise DataError("Every sample weight is zero. Give some rows a weight above that.")
        return weights


def _checked_array(X: Any, estimator: BaseEstimator) -> Any:
    """NumPy would make text of the numbers in a mixed list. The model judges the values."""
    if isinstance(X, list | tuple):
        X = np.array(X, object)
    return check_array(
        X, accept_sparse=True, dtype=None, ensure_all_finite=False, estimator=estimator
    )


def _checked_labels(y: Any) -> np.ndarray:
    if y is None:
        raise ValueError("LogregClassifier requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    return y + 0.0 if y.dtype.kind == "f" else y  # which makes -0 and 0 one label


def _class_names(classes: np.ndarray) -> list[str]:
    """In quotes, if a table would take one for missing, or two for the same."""
    names = list(map(cells.as_text, classes))
    plain = all(name == name.strip() and not cells.is_null(name) for name in names)
    return names if plain and len(set(names)) == len(names) else list(map(ascii, classes.tolist()))


def _are_named_plainly(classes: np.ndarray, names: list[str]) -> bool:
    """Whether the labels themselves would get these names. Readers spell large floats unalike."""
    is_large = classes.dtype.kind == "f" and float(np.abs(classes).max()) > 2**24
    return not is_large and names == list(map(cells.as_text, classes))


def _with_first_class(values: Floats) -> Floats:
    """The one output of two classes is measured from the first."""
    return np.concatenate([np.zeros_like(values), values]) if len(values) == 1 else values


class _UsageError(UsageError, ValueError):
    pass


class _DataError(DataError, ValueError):
    pass


class _FitError(FitError, ValueError):
    pass


@contextmanager
def _as_value_errors() -> Iterator[None]:
    """scikit-learn's tools expect a ValueError, and this package's users expect its own."""
    try:
        yield
    except (UsageError, DataError, FitError) as error:
        both = {2: _UsageError, 3: _DataError, 4: _FitError}[error.exit_code]
        raise both(str(error)) from None

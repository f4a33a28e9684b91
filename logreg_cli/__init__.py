"""Logistic regression from a table: `train`, `load`, `multitest`, `inspect` and `Model`."""

from typing import TYPE_CHECKING, Any

from logreg_cli.errors import DataError, FitError, LogregError, LogregWarning, UsageError

if TYPE_CHECKING:
    from logreg_cli.api import Model, inspect, load, multitest, train

__version__ = "0.2.0"
__all__ = [
    "DataError",
    "FitError",
    "LogregError",
    "LogregWarning",
    "Model",
    "UsageError",
    "inspect",
    "load",
    "multitest",
    "train",
]

if not TYPE_CHECKING:  # or a type checker would accept any misspelled name

    def __getattr__(name: str) -> Any:
        """Import the API on first use, so that the command's --help does not wait for NumPy."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from logreg_cli import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__

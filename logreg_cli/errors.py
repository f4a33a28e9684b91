"""The failures that a user can mend, and the exit code of each."""

from collections.abc import Sequence


class LogregError(Exception):
    """A failure whose message names the cause and the remedy."""

    exit_code = 5  # a failure of no known kind, as 1 means a failed gate


class UsageError(LogregError):
    """A wrong setting or config."""

    exit_code = 2


class DataError(LogregError):
    """A table or model that cannot be used, or an output that cannot be written."""

    exit_code = 3


class FitError(LogregError):
    """No trustworthy fit: diverged, not converged, or no finite optimum."""

    exit_code = 4


class LogregWarning(UserWarning):
    """In Python, a notice that the command would print on standard error."""


def quote(value: object, limit: int = 60) -> str:
    """A user's value, short and printable enough for a message."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listing(items: Sequence[str], limit: int = 8) -> str:
    rest = len(items) - limit
    return ", ".join(items[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def quoted(values: Sequence[object], limit: int = 8) -> str:
    return listing([quote(value) for value in values], limit)


def count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def suggestion(word: str, known: Sequence[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word[:100], known[:2000], n=1)
    return f" Did you mean {quote(close[0])}?" if close else ""

"""What is said of a failure of no known kind, here or on a worker."""

from logreg_cli.errors import LogregError


def unexpected(error: BaseException) -> LogregError:
    reason = " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".:")
    return LogregError(f"Unexpected {reason}. Set LOGREG_TRACEBACK=1 to see where it arose.")

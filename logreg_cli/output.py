"""Writing a file whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from logreg_cli.errors import DataError, UsageError

FilePath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:  # a pipe or /dev/null must not be renamed over
                yield device
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".logreg-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work, an output that has no folder or would replace another file."""
    sources = [0 if path == "-" else path for path in inputs if isinstance(path, str)]
    written = set()
    for output in filter(None, outputs):
        target = os.path.realpath(output)
        if target in written:
            raise UsageError(f"Two outputs are both named {output}. Give each its own name.")
        written.add(target)
        if os.path.isdir(target):
            raise DataError(f"Cannot write {output}: it is a folder. Name a file.")
        if not os.path.isdir(os.path.dirname(target)) and not os.path.exists(output):
            raise DataError(f"Cannot write {output}: its folder does not exist.")
        if os.path.isfile(target) and any(_same_file(target, source) for source in sources):
            raise UsageError(f"The output {output} would replace an input. Choose another name.")


def _same_file(path: str, source: str | int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.stat(source))
    except OSError:
        return False

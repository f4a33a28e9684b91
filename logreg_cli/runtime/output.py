"""Writing a file whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from logreg_cli.errors import DataError, UsageError
from logreg_cli.options.config import FilePath

_STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    path = os.fspath(path)
    _check_writable(path)
    try:
        if _is_stream(path):  # a reader that leaves early, as `head` does, is no error
            place = os.dup(_STREAMS[path]) if path in _STREAMS else path
            with suppress(BrokenPipeError), open(place, "wb") as stream:
                yield stream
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
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file."""
    paths = [path for given in inputs for path in (given if isinstance(given, list) else [given])]
    sources = [0 if path == "-" else path for path in paths if isinstance(path, str)]
    written = set()
    for output in filter(None, outputs):
        target = os.path.realpath(output)
        if target in written:
            raise UsageError(f"Two outputs are both named {output}. Give each its own name.")
        written.add(target)
        if os.path.isfile(target) and any(_same_file(target, source) for source in sources):
            raise UsageError(f"The output {output} would replace an input. Choose another name.")
        _check_writable(output)


def _check_writable(path: str) -> None:
    target = os.path.realpath(path)
    if os.path.isdir(target) or path.endswith(os.sep):
        problem = "it is a folder. Name a file"
    elif _is_stream(path):
        return
    elif not os.path.isdir(folder := os.path.dirname(target)):
        problem = "its folder does not exist"
    elif not os.access(folder, os.W_OK):
        problem = "its folder is read-only"
    elif os.path.exists(target) and not os.access(target, os.W_OK):  # a rename would not mind
        problem = "it is read-only"
    else:
        return
    raise DataError(f"Cannot write {path}: {problem}.")


def _is_stream(path: str) -> bool:
    """A pipe, a device or a file that the shell has opened must not be renamed over."""
    return path in _STREAMS or (os.path.exists(path) and not os.path.isfile(path))


def _same_file(path: str, source: str | int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.stat(source))
    except OSError:
        return False

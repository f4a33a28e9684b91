"""The saved model: versioned JSON, described in docs/model-format.md."""

import json
import os
from itertools import islice
from typing import Any

import msgspec

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import FilePath
from logreg_cli.runtime.output import atomic_write
from logreg_cli.terms import KINDS, kind_named
from logreg_cli.terms.histograms import check_profile
from logreg_cli.terms.term import Term

FORMAT, VERSION = "logreg-model", 2


def write_model(model: FittedModel, path: FilePath) -> None:
    head = {"format": FORMAT, "format_version": VERSION, "classes": model.schema.labels.classes}
    try:
        content = msgspec.json.encode(head | msgspec.structs.asdict(model))
    except UnicodeEncodeError as error:
        raise DataError(f"Cannot save {quote(error.object)}, as it is not valid Unicode.") from None
    with atomic_write(path) as file:
        file.writelines([msgspec.json.format(content, indent=2), b"\n"])


def read_model(path: FilePath) -> FittedModel:
    from logreg_cli.model.migration import from_format_1
    from logreg_cli.model.soundness import check_model

    name = os.fspath(path)
    content = _content(name)
    try:
        document = msgspec.json.decode(content.decode(json.detect_encoding(content)))
        if document.get("format") != FORMAT:
            raise _not_a_model(name)
        version = document.get("format_version")
        if type(version) is not int or version < 1:
            raise ValueError(f"format_version is {quote(version)}")
        if version > VERSION:
            raise DataError(
                f"{name} has model format {version}, which is newer than this logreg can read "
                f"(format {VERSION}). Upgrade logreg."
            )
        current = from_format_1(document) if version == 1 else document
        model = msgspec.convert(current, FittedModel, dec_hook=_term)
        check_model(model, document.get("classes"))
        check_profile(model.schema)
        return model
    except RecursionError:
        reason = "it is nested too deeply"
    except LookupError as absent:
        reason = f"{quote(absent.args[0])} is missing"
    except (ValueError, TypeError, ArithmeticError, msgspec.MsgspecError) as problem:
        reason = str(problem)
    raise DataError(f"The model {name} is damaged ({reason}). Restore it or train again.")


def _term(_: type, document: Any) -> Term:
    kind = document.get("kind") if isinstance(document, dict) else None
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"{quote(kind)} is not a kind of term")
    return msgspec.convert(document, kind_named(kind), dec_hook=_term)


def _content(name: str) -> bytes:
    try:
        with open(name, "rb") as file:
            start = file.read(1 << 10)
            if not start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
                raise _not_a_model(name)
            too_large = os.fstat(file.fileno()).st_size > limits.MODEL_BYTES
            # A pipe has no size, and read(limit) would reserve that much memory first.
            chunks = iter(lambda: file.read(1 << 20), b"")
            content = start + b"".join(islice(chunks, 0 if too_large else limits.MODEL_BYTES >> 20))
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot read the model {name}: {getattr(error, 'strerror', error)}."
        ) from None
    if too_large or len(content) > limits.MODEL_BYTES:
        raise DataError(
            f"{name} is larger than the limit of {limits.MODEL_BYTES >> 20} MB for a model."
        )
    return content


def _not_a_model(name: str) -> DataError:
    return DataError(f"{name} is not a logreg model. Give the JSON file that `logreg train` wrote.")

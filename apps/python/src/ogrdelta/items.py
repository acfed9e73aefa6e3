"""Keyword arguments as the library's options, and its NAME=value answers as a dictionary."""

import ctypes
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import Any

from ogrdelta import library
from ogrdelta.errors import Status, error_of

_FLAGS = {"id": "DELTA_ID", "oo": "SOURCE_OPTION"}
_REPEATED = {"SOURCE_OPTION", "SOURCE_DRIVER", "HOLD", "LAYER"}
_LISTS = (list, tuple, set, frozenset)

# These may look like numbers without being any.
_TEXTS = re.compile(r"(.*_)?(id|version|layer|columns?|source|store|target|table|consumer)")


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, _LISTS):
        return ",".join(map(_text, value))
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def options_of(arguments: Mapping[str, object], **flags: str) -> "ctypes.Array[ctypes.c_char_p]":
    """The library checks the names. `flags` has the option for each flag of the command that differs."""
    options = []
    for keyword, value in arguments.items():
        name = (_FLAGS | flags).get(keyword, keyword).upper()
        if value is None:
            continue
        if name == "COMMIT":
            raise error_of(Status.USAGE, "the option commit is for ogr2ogr. In Python, call Delta.commit()")
        if isinstance(value, Mapping):  # the source's open options, or a value for each layer
            sign = "=" if name == "SOURCE_OPTION" else ": "
            options += [f"{name}={key}{sign}{_text(part)}" for key, part in value.items()]
        else:
            parts = value if name in _REPEATED and isinstance(value, _LISTS) else [value]
            options += [f"{name}={_text(part)}" for part in parts]
    return library.encode_list(options)


def _value(name: str, text: str) -> object:
    if name == "schema_changes":
        return text.split("\n")
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]*", text) and not _TEXTS.fullmatch(name) else text


def members_of(items: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """As -json gives them: names in lower case, counts as numbers, and an outcome's layers in `layers`."""
    members: dict[str, Any] = {}
    own = members
    for name, text in items:
        if name == "LAYER" and "layer" in own:
            own = members.setdefault("layers", {})[text] = {}
        own[name.lower()] = _value(name.lower(), text)
    return members


def warn(texts: Iterable[str]) -> list[str]:
    """Log the warnings, and return them, with passwords masked."""
    masked = [library.load().redact(text) for text in texts]
    for text in masked:
        logging.getLogger("ogrdelta").warning("%s", text)
    return masked


@contextmanager
def outcome() -> Iterator[tuple[Any, dict[str, Any]]]:
    """A list for the library to fill, and a dictionary that gets its members and `warnings` at the end."""
    listed = library.TEXTS()
    members: dict[str, Any] = {}
    try:
        yield listed, members
    finally:
        items = library.decode_items(listed)
        library.load().c.CSLDestroy(listed)
        members.update(members_of(item for item in items if item[0] != "WARNING"))
        members["warnings"] = warn(value for name, value in items if name == "WARNING")

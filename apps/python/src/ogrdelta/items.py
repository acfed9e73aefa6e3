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
_REPEATED = {"SOURCE_OPTION", "SOURCE_DRIVER"}

# These may look like numbers without being any.
_TEXTS = re.compile(r"(.*_)?(id|version|layer|columns?|source|store|target|table|consumer)")


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if isinstance(value, date):
        return value.isoformat()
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
        if isinstance(value, Mapping):
            value = [f"{key}={_text(part)}" for key, part in value.items()]
        texts = [*map(_text, value)] if isinstance(value, list | tuple | set | frozenset) else [_text(value)]
        options += [f"{name}={text}" for text in (texts if name in _REPEATED else [",".join(texts)])]
    return library.encode_list(options)


def members_of(items: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """As -json gives them: names in lower case, and counts as numbers."""
    named = ((name.lower(), value) for name, value in items)
    return {
        name: int(value) if re.fullmatch(r"0|-?[1-9][0-9]*", value) and not _TEXTS.fullmatch(name) else value
        for name, value in named
    }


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

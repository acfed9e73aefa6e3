"""libogrdelta through ctypes, which lets go of the interpreter's lock during each call."""

import ctypes
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from ctypes import CFUNCTYPE, POINTER, c_char, c_char_p, c_double, c_int, c_int64, c_void_p
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from ogrdelta.errors import Error, Status, error_of

NAME = "libogrdelta.so.1"

# It is told the share of the work that is done, from 0 to 1. It stops the work by raising.
Progress = Callable[[float], object]

# Each function's result and arguments.
Signatures = Mapping[str, tuple[Any, list[Any]]]


class ErrorBuffer(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", c_char * 4092)]


ERROR, TEXTS, OUT = POINTER(ErrorBuffer), POINTER(c_char_p), POINTER(c_void_p)
_WORK = [TEXTS, c_void_p, c_void_p]  # the options, the progress function and its data
_SIGNATURES: Signatures = {
    "ogrdelta_open": (c_int, [c_char_p, *_WORK, OUT, ERROR]),
    "ogrdelta_compare": (c_int, [c_char_p, c_char_p, *_WORK, OUT, ERROR]),
    "ogrdelta_suggest_policy": (c_int, [c_char_p, c_char_p, *_WORK, TEXTS, ERROR]),
    "ogrdelta_apply": (c_int, [c_char_p, *_WORK, POINTER(TEXTS), ERROR]),
    "ogrdelta_export": (c_int, [c_void_p, c_char_p, *_WORK, POINTER(TEXTS), ERROR]),
    "ogrdelta_commit": (c_int, [c_void_p, POINTER(c_int64), ERROR]),
    "ogrdelta_retain": (c_void_p, [c_void_p]),
    "ogrdelta_close": (None, [c_void_p]),
    "ogrdelta_is_dataset": (c_int, [c_void_p]),
    "ogrdelta_layer": (c_void_p, [c_void_p, c_int]),
    "ogrdelta_metadata": (TEXTS, [c_void_p]),
    "ogrdelta_take_warning": (c_char_p, [c_void_p]),
    "ogrdelta_refusal": (c_char_p, [c_void_p]),
    "ogrdelta_table_name": (c_char_p, [c_void_p, c_int]),
    "ogrdelta_table_get": (c_int, [c_void_p, c_char_p, OUT, ERROR]),
    "ogrdelta_table_rows": (c_int64, [c_void_p]),
    "ogrdelta_arrow_stream": (c_int, [c_void_p, c_char_p, c_void_p, ERROR]),
    "ogrdelta_free": (None, [c_void_p]),
    "ogrdelta_redact": (None, [c_char_p]),
    "ogrdelta_register": (None, []),
    "GDALAllRegister": (None, []),
    "CSLDestroy": (None, [TEXTS]),
}


@cache
def path(fallback: str = "") -> str:
    """OGRDELTA_LIBRARY; else `fallback` or the one installed with this package; else the system's."""
    beside = Path(__file__).resolve().parent / "../../.." / NAME  # lib/python3/dist-packages/ogrdelta
    found = (os.path.normpath(name) for name in (fallback, beside) if os.path.isfile(name))
    return os.environ.get("OGRDELTA_LIBRARY") or next(found, NAME)


class Library:
    """The library, and through it the GDAL that it was built for."""

    signatures = _SIGNATURES

    def __init__(self, name: str) -> None:
        try:
            self.c = ctypes.CDLL(name)
            for function, (result, arguments) in self.signatures.items():
                getattr(self.c, function).restype = result
                getattr(self.c, function).argtypes = arguments
        except (OSError, AttributeError) as error:
            remedy = "Install ogrdelta on this machine, or set OGRDELTA_LIBRARY to its libogrdelta.so"
            raise Error(Status.FAILED, f"cannot load libogrdelta: {error}. {remedy}") from None
        self.c.GDALAllRegister()
        self.c.ogrdelta_register()

    def check(self, function: str, *arguments: object) -> None:
        """Call ogrdelta_<function>, and raise its error."""
        error = ErrorBuffer()
        if status := getattr(self.c, f"ogrdelta_{function}")(*arguments, error):
            raise error_of(Status(status), self.redact(error.message.decode(errors="replace")))

    def redact(self, text: str) -> str:
        buffer = ctypes.create_string_buffer(text.encode(errors="replace"))
        self.c.ogrdelta_redact(buffer)
        return buffer.value.decode(errors="replace")


@cache
def load() -> Library:
    return Library(path())


def encode(text: str | os.PathLike[str]) -> bytes:
    if b"\0" in (encoded := os.fsencode(text)):
        raise error_of(Status.USAGE, "a name or an option holds a null character")
    return encoded


def encode_list(texts: Iterable[str | os.PathLike[str]]) -> "ctypes.Array[c_char_p]":
    listed = [*map(encode, texts), None]
    return (c_char_p * len(listed))(*listed)


def decode_items(items: Any) -> list[tuple[str, str]]:
    """The pairs of a list of NAME=value that ends with NULL."""
    parts = (os.fsdecode(item).partition("=") for item in takewhile(bool, items or ()))
    return [(name, value) for name, _, value in parts]


@contextmanager
def reporting(progress: Progress | None) -> Iterator[Any]:
    """A GDALProgressFunc. What `progress` raises, or Ctrl-C, stops the work and comes out of the block."""
    raised: list[BaseException] = []

    # ctypes drops an exception that leaves a callback. Python raises Ctrl-C's as soon as it runs again:
    # before a function could enter a `try`, whereas a generator resumes inside one.
    def listen() -> Generator[int, float, None]:
        try:
            while True:
                done = yield 1
                if progress:
                    progress(done)
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)
        while True:
            yield 0

    with closing(listen()) as listener:
        next(listener)
        try:
            yield CFUNCTYPE(c_int, c_double)(listener.send)
        except Error:
            if raised:
                raise raised[0] from None
            raise
    # The work was finished all the same, and the caller must hear of that. Only an interrupt comes first.
    if raised and not isinstance(raised[0], Exception):
        raise raised[0]

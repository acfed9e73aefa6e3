"""libogrdelta through ctypes, which lets go of the interpreter's lock during each call."""

import ctypes
import ctypes.util
import os
from collections.abc import Sequence
from ctypes import POINTER, c_char, c_char_p, c_int, c_int64, c_size_t, c_void_p
from enum import IntEnum
from functools import cache
from typing import Any

# A view must be writable, or ctypes does not tell its address.
Content = bytes | bytearray | memoryview


class Status(IntEnum):
    """The failures among the values of ogrdelta_status."""

    FAILED = 1
    USAGE = 2
    REFUSED = 3
    CONFLICT = 4
    CANCELLED = 5


class DeltaError(Exception):
    """A failure, with a message for the user."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    def __str__(self) -> str:
        return self.message


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", c_char * 4092)]


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]

    @classmethod
    def borrowing(cls, content: Content) -> "Bytes":
        """The caller keeps `content` alive."""
        if isinstance(content, bytes):
            return cls(ctypes.cast(c_char_p(content), c_void_p), len(content))
        return cls(ctypes.addressof((c_char * len(content)).from_buffer(content)), len(content))

    def view(self) -> memoryview:
        return memoryview((c_char * self.size).from_address(self.data) if self.size else b"")

    def copy(self) -> bytes:
        return bytes(self.view())


_ERROR = POINTER(Error)
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "ogrdelta_cluster_open": (c_int, [c_char_p, POINTER(c_char_p), POINTER(c_void_p), _ERROR]),
    "ogrdelta_cluster_close": (None, [c_void_p]),
    "ogrdelta_cluster_metadata": (POINTER(c_char_p), [c_void_p]),
    "ogrdelta_cluster_take_warning": (c_char_p, [c_void_p]),
    "ogrdelta_cluster_plan": (Bytes, [c_void_p]),
    "ogrdelta_cluster_task": (Bytes, [c_void_p, c_size_t]),
    "ogrdelta_cluster_scan": (c_int, [Bytes, Bytes, POINTER(Bytes), c_size_t, _ERROR]),
    "ogrdelta_cluster_classify": (c_int, [Bytes, c_size_t, POINTER(Bytes), c_size_t, POINTER(Bytes), _ERROR]),
    "ogrdelta_cluster_guard": (c_int, [c_void_p, POINTER(Bytes), c_size_t, _ERROR]),
    "ogrdelta_cluster_write": (c_int, [Bytes, c_size_t, c_char_p, c_char_p, _ERROR]),
    "ogrdelta_cluster_commit": (c_int, [c_void_p, POINTER(c_int64), _ERROR]),
    "ogrdelta_cluster_settle": (c_int, [Bytes, c_size_t, _ERROR]),
    "ogrdelta_free": (None, [c_void_p]),
    "ogrdelta_redact": (None, [c_char_p]),
    "GDALAllRegister": (None, []),
    "GDALGetDriverByName": (c_void_p, [c_char_p]),
    "CPLSetConfigOption": (None, [c_char_p, c_char_p]),
}


@cache
def path(fallback: str = "") -> str:
    """OGRDELTA_LIBRARY; else `fallback`, if there is such a file; else the system's library."""
    found = os.environ.get("OGRDELTA_LIBRARY") or (fallback if os.path.isfile(fallback) else "")
    return found or ctypes.util.find_library("ogrdelta") or "libogrdelta.so.1"


class Library:
    """The library, and through it the GDAL that it was built for."""

    def __init__(self, name: str) -> None:
        try:
            self.c = ctypes.CDLL(name)
            for function, (result, arguments) in _SIGNATURES.items():
                getattr(self.c, function).restype = result
                getattr(self.c, function).argtypes = arguments
        except (OSError, AttributeError) as error:
            remedy = "Install ogrdelta on every machine, or set OGRDELTA_LIBRARY to its libogrdelta.so"
            raise DeltaError(Status.FAILED, f"cannot load libogrdelta: {error}. {remedy}") from None
        self.c.GDALAllRegister()

    def call(self, stage: str, *arguments: object) -> None:
        """Call ogrdelta_cluster_<stage>, and raise its error."""
        error = Error()
        if status := getattr(self.c, f"ogrdelta_cluster_{stage}")(*arguments, error):
            raise DeltaError(Status(status), error.message.decode(errors="replace"))

    def take(self, filled: Bytes) -> bytearray:
        """Copy and free what the library handed over."""
        try:
            return bytearray(filled.view())
        finally:
            self.c.ogrdelta_free(filled.data)

    def redact(self, text: str) -> str:
        buffer = ctypes.create_string_buffer(text.encode(errors="replace"))
        self.c.ogrdelta_redact(buffer)
        return buffer.value.decode(errors="replace")


_load = cache(Library)


def load(fallback: str = "") -> Library:
    return _load(path(fallback))


def array(contents: Sequence[Content]) -> "ctypes.Array[Bytes]":
    """The caller keeps `contents` alive."""
    return (Bytes * len(contents))(*map(Bytes.borrowing, contents))

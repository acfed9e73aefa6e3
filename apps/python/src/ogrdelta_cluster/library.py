"""The cluster's part of libogrdelta, on the binding of the package `ogrdelta`."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_char, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache

import ogrdelta.library
from ogrdelta.errors import Error as DeltaError
from ogrdelta.errors import Status
from ogrdelta.library import ERROR, Signatures, path
from ogrdelta.library import ErrorBuffer as Error

__all__ = ["Bytes", "Content", "DeltaError", "Error", "Library", "Status", "array", "load", "path"]

# A view must be writable, or ctypes does not tell its address.
Content = bytes | bytearray | memoryview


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


_SIGNATURES: Signatures = {
    "ogrdelta_cluster_open": (c_int, [c_char_p, POINTER(c_char_p), POINTER(c_void_p), ERROR]),
    "ogrdelta_cluster_close": (None, [c_void_p]),
    "ogrdelta_cluster_metadata": (POINTER(c_char_p), [c_void_p]),
    "ogrdelta_cluster_take_warning": (c_char_p, [c_void_p]),
    "ogrdelta_cluster_plan": (Bytes, [c_void_p]),
    "ogrdelta_cluster_task": (Bytes, [c_void_p, c_size_t]),
    "ogrdelta_cluster_scan": (c_int, [Bytes, Bytes, POINTER(Bytes), c_size_t, ERROR]),
    "ogrdelta_cluster_classify": (c_int, [Bytes, c_size_t, POINTER(Bytes), c_size_t, POINTER(Bytes), ERROR]),
    "ogrdelta_cluster_guard": (c_int, [c_void_p, POINTER(Bytes), c_size_t, ERROR]),
    "ogrdelta_cluster_write": (c_int, [Bytes, c_size_t, c_char_p, c_char_p, ERROR]),
    "ogrdelta_cluster_commit": (c_int, [c_void_p, POINTER(c_int64), ERROR]),
    "ogrdelta_cluster_settle": (c_int, [Bytes, c_size_t, ERROR]),
    "GDALGetDriverByName": (c_void_p, [c_char_p]),
    "CPLSetConfigOption": (None, [c_char_p, c_char_p]),
}


class Library(ogrdelta.library.Library):
    signatures = {**ogrdelta.library.Library.signatures, **_SIGNATURES}

    def call(self, stage: str, *arguments: object) -> None:
        """Call ogrdelta_cluster_<stage>, and raise its error."""
        self.check(f"cluster_{stage}", *arguments)

    def take(self, filled: Bytes) -> bytearray:
        """Copy and free what the library handed over."""
        try:
            return bytearray(filled.view())
        finally:
            self.c.ogrdelta_free(filled.data)


_load = cache(Library)


def load(fallback: str = "") -> Library:
    return _load(path(fallback))


def array(contents: Sequence[Content]) -> "ctypes.Array[Bytes]":
    """The caller keeps `contents` alive."""
    return (Bytes * len(contents))(*map(Bytes.borrowing, contents))

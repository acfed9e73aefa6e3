"""How long a delta of the C API stays open, and the Arrow streams that were taken from it."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import (
    CFUNCTYPE,
    PYFUNCTYPE,
    Structure,
    c_char_p,
    c_size_t,
    c_void_p,
    py_object,
    pythonapi,
    sizeof,
)

from ogrdelta import library
from ogrdelta.errors import Status, error_of


class _ArrowArrayStream(Structure):
    _fields_ = [("getters", c_void_p * 3), ("release", CFUNCTYPE(None, c_void_p)), ("private_data", c_void_p)]


_CAPSULE_NAME = b"arrow_array_stream"  # a capsule does not copy it
_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
_allocate = PYFUNCTYPE(c_void_p, c_size_t, c_size_t)(("PyMem_RawCalloc", pythonapi))


class Handle:
    """Owns an ogrdelta_delta. The delta, its layers and its tables share it."""

    def __init__(self, pointer: c_void_p) -> None:
        self.pointer, self._lock = pointer, threading.Lock()
        self._close = weakref.finalize(self, library.load().c.ogrdelta_close, pointer)
        self._streams: list[int] = []

    @contextmanager
    def retained(self) -> Iterator[None]:
        """It stays open during the block, whatever another thread does."""
        c = library.load().c
        with self._lock:
            if not self._close.alive:
                raise error_of(Status.FAILED, "the delta is closed")
            c.ogrdelta_retain(self.pointer)
        try:
            yield
        finally:
            c.ogrdelta_close(self.pointer)

    def stream(self, part: c_void_p, table: str) -> object:
        """A table of the delta, or of one of its layers, as a PyCapsule."""
        # A destructor in ctypes would destroy an exception that is on its way. So the capsule has none: its
        # 40 bytes stay, and `close` releases a stream that no reader took.
        with self.retained():
            address = _allocate(1, sizeof(_ArrowArrayStream))
            if not address:
                raise MemoryError
            library.load().check("arrow_stream", part, library.encode(table), address)
        with self._lock:
            self._streams.append(address)
        return _new_capsule(address, _CAPSULE_NAME, None)

    def close(self) -> None:
        with self._lock:
            for address in self._streams:
                if release := _ArrowArrayStream.from_address(address).release:
                    release(address)
            self._streams.clear()
            self._close()

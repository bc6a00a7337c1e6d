"""Memory shared between the notebook and its worker.

A segment is an anonymous file, so it is not limited by the size of /dev/shm, and the system frees
it when the last process that maps it ends, however that happens.
"""

import ctypes
import mmap
import os
import tempfile
import weakref
from typing import Any

# Wider than a 32-bit index can reach in an array of floats.
FENCE_BYTES = 16 << 30

_PROT_NONE = 0
_MAP_FIXED = 0x10
_MAP_FAILED = ctypes.c_void_p(-1).value

# Python's mmap cannot choose an address, and holds a descriptor open for each mapping.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


class Segment:
    """Page-aligned bytes; `np.asarray(segment)` is a view that keeps them mapped."""

    def __init__(self, nbytes: int, descriptor: int | None = None, *, fenced: bool = False) -> None:
        """Makes a new segment, or maps the one behind `descriptor` and takes that over.

        A fenced segment lies between wide unmapped stretches, so that a kernel's wild write
        crashes instead of landing in other data.
        """
        self.nbytes = nbytes
        self.descriptor = _anonymous_file(nbytes) if descriptor is None else descriptor
        self.close_descriptor = weakref.finalize(self, os.close, self.descriptor)
        fence, start = _reserve(nbytes, FENCE_BYTES if fenced else 0)
        weakref.finalize(self, _libc.munmap, start, nbytes + 2 * fence).atexit = False
        access = mmap.PROT_READ | mmap.PROT_WRITE
        flags = mmap.MAP_SHARED | _MAP_FIXED
        self.address = _map(start + fence, nbytes, access, flags, self.descriptor)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = (self.address, False)
        return {"version": 3, "shape": (self.nbytes,), "typestr": "|u1", "data": data}


def _anonymous_file(nbytes: int) -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("cllab")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, nbytes)
    return descriptor


def _reserve(nbytes: int, fence: int) -> tuple[int, int]:
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    try:
        return fence, _map(None, nbytes + 2 * fence, _PROT_NONE, flags, -1)
    except OSError:
        if not fence:
            raise
        return _reserve(nbytes, 0)  # the address space is limited (ulimit -v), or used up


def _map(address: int | None, nbytes: int, access: int, flags: int, descriptor: int) -> int:
    mapped: int = _libc.mmap(address, nbytes, access, flags, descriptor, 0)
    if mapped == _MAP_FAILED:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return mapped

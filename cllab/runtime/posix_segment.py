"""Shared memory on Linux and macOS.

A segment is an anonymous file, so it is not limited by the size of /dev/shm, and the system frees
it when the last process that maps it ends, however that happens.
"""

import ctypes
import mmap
import os
import sys
import tempfile
import threading
import weakref

from cllab.runtime.forks import at_fork
from cllab.runtime.mapped_bytes import MappedBytes

assert sys.platform != "win32"

_PROT_NONE = 0
_MAP_FIXED = 0x10
_MADV_COLLAPSE = 25
_HUGE_PAGE = 2 << 20
_MAX_HUGE_BYTES = 512 << 20
_MAP_FAILED = ctypes.c_void_p(-1).value

# Python's mmap cannot choose an address, and holds a descriptor open for each mapping.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]

_kept_apart: "weakref.WeakValueDictionary[int, Segment]" = weakref.WeakValueDictionary()
_forking = threading.local()  # `copies` pairs each of those with its copy for the child


class Segment(MappedBytes):
    def __init__(self, nbytes: int, descriptor: int | None = None, *, fence: int = 0) -> None:
        """Makes a new segment, or maps the one behind `descriptor` and takes that over.

        It lies between two stretches of `fence` unmapped bytes.
        """
        self.nbytes = nbytes
        self.descriptor = _anonymous_file(nbytes) if descriptor is None else descriptor
        self.close_descriptor = weakref.finalize(self, os.close, self.descriptor)
        room = nbytes + (_HUGE_PAGE if nbytes >= _HUGE_PAGE else 0)  # to start on a huge page
        fence, start = _reserve(room, fence)
        weakref.finalize(self, _libc.munmap, start, room + 2 * fence).atexit = False
        start += fence + (-start % _HUGE_PAGE if room > nbytes else 0)
        self.address = _map_shared(start, nbytes, self.descriptor)

    def keep_apart_from_forks(self) -> None:
        """A forked child gets its own copy, as of a numpy array. The descriptor must stay open."""
        _kept_apart[self.address] = self

    def use_huge_pages(self) -> None:
        """As numpy does for large arrays. Linux gives them to shared memory only in this way.

        It takes the memory at once, so it stops where a mistaken size could exhaust the machine.
        """
        if sys.platform != "linux":
            return
        for at in range(0, min(self.nbytes, _MAX_HUGE_BYTES) - _HUGE_PAGE + 1, _HUGE_PAGE):
            ctypes.string_at(self.address + at, 1)  # a stretch with no page at all is refused
            if _libc.madvise(self.address + at, _HUGE_PAGE, _MADV_COLLAPSE):
                return  # before Linux 6.1, or there are none to be had


def _copy_for_child() -> None:
    """The copy comes first, since the parent may write to a segment as soon as it has forked."""
    _forking.copies = copies = []
    for segment in list(_kept_apart.values()):
        copies.append((segment, twin := Segment(segment.nbytes)))
        ctypes.memmove(twin.address, segment.address, segment.nbytes)


def _take_copies() -> None:
    for segment, twin in vars(_forking).pop("copies", ()):
        os.dup2(twin.descriptor, segment.descriptor, inheritable=False)
        _map_shared(segment.address, segment.nbytes, segment.descriptor)


at_fork(
    before=_copy_for_child,
    after_in_parent=lambda: vars(_forking).clear(),
    after_in_child=_take_copies,
)


def untouched_memory(nbytes: int) -> mmap.mmap:
    """Zeros to read, which take only address space."""
    return mmap.mmap(-1, nbytes, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)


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


def _map_shared(address: int, nbytes: int, descriptor: int) -> int:
    access = mmap.PROT_READ | mmap.PROT_WRITE
    return _map(address, nbytes, access, mmap.MAP_SHARED | _MAP_FIXED, descriptor)


def _map(address: int | None, nbytes: int, access: int, flags: int, descriptor: int) -> int:
    mapped: int = _libc.mmap(address, nbytes, access, flags, descriptor, 0)
    if mapped == _MAP_FAILED:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return mapped

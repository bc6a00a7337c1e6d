"""Shared memory on Windows.

A segment is a section of the paging file with a random name. The system frees it when the last
process that maps it ends, however that happens.
"""

import ctypes
import mmap
import secrets
import sys
import weakref
from ctypes import wintypes
from typing import Any

from cllab.runtime.mapped_bytes import MappedBytes

assert sys.platform == "win32"

_PAGING_FILE = -1
_PAGE_NOACCESS, _PAGE_READWRITE = 1, 4
_FILE_MAP_WRITE = 2
_MEM_RESERVE, _MEM_RELEASE = 0x2000, 0x8000

# Python's mmap and shared_memory cannot choose an address, which a fence needs.
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.WINFUNCTYPE(result, *parameters, use_last_error=True)((name, _kernel))


_Pointer, _Size, _Word = ctypes.c_void_p, ctypes.c_size_t, wintypes.DWORD
_create = _function(
    "CreateFileMappingW", _Pointer, _Pointer, _Pointer, _Word, _Word, _Word, wintypes.LPCWSTR
)
_open = _function("OpenFileMappingW", _Pointer, _Word, wintypes.BOOL, wintypes.LPCWSTR)
_close = _function("CloseHandle", wintypes.BOOL, _Pointer)
_map = _function("MapViewOfFileEx", _Pointer, _Pointer, _Word, _Word, _Word, _Size, _Pointer)
_unmap = _function("UnmapViewOfFile", wintypes.BOOL, _Pointer)
_allocate = _function("VirtualAlloc", _Pointer, _Pointer, _Size, _Word, _Word)
_free = _function("VirtualFree", wintypes.BOOL, _Pointer, _Size, _Word)


class Segment(MappedBytes):
    def __init__(self, nbytes: int, name: str | None = None, *, fence: int = 0) -> None:
        """Makes a new segment, or maps the one called `name`.

        It lies between two stretches of `fence` unmapped bytes.
        """
        self.nbytes = nbytes
        self.name = name or f"cllab-{secrets.token_hex(16)}"
        if name:
            handle = _open(_FILE_MAP_WRITE, False, name)
        else:
            handle = _create(
                _PAGING_FILE, None, _PAGE_READWRITE, *divmod(nbytes, 1 << 32), self.name
            )
        self.close_descriptor = weakref.finalize(self, _close, _checked(handle))
        self.address = self._map_fenced(handle, fence) or _checked(self._map_at(handle, None))
        weakref.finalize(self, _unmap, self.address).atexit = False

    def use_huge_pages(self) -> None:
        """Windows gives them only to an account with a special right, so this does nothing."""

    def keep_apart_from_forks(self) -> None:
        """Windows never forks, so this does nothing."""

    def _map_at(self, handle: int, address: int | None) -> int | None:
        mapped: int | None = _map(handle, _FILE_MAP_WRITE, 0, 0, self.nbytes, address)
        return mapped

    def _map_fenced(self, handle: int, fence: int) -> int | None:
        """None where the address space is used up."""
        room = self.nbytes + -self.nbytes % mmap.ALLOCATIONGRANULARITY
        while fence and (start := _reserve(None, room + 2 * fence)):
            # A view cannot go inside a reservation, and another thread may take the place first.
            _free(start, 0, _MEM_RELEASE)
            sides = [_reserve(at, fence) for at in (start, start + fence + room)]
            releases = [weakref.finalize(self, _free, at, 0, _MEM_RELEASE) for at in sides if at]
            if all(sides):
                return self._map_at(handle, start + fence)
            for release in releases:
                release()
        return None


def untouched_memory(nbytes: int) -> mmap.mmap:
    """Zeros to read, which take address space and room in the paging file."""
    return mmap.mmap(-1, nbytes, access=mmap.ACCESS_READ)


def _reserve(address: int | None, nbytes: int) -> int | None:
    start: int | None = _allocate(address, nbytes, _MEM_RESERVE, _PAGE_NOACCESS)
    return start


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result

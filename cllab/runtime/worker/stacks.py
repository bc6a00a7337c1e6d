"""Larger stacks for the threads that a driver is about to start in a worker."""

import contextlib
import ctypes
import sys
from pathlib import Path

from cllab.runtime.quirks import LARGE_STACK_MIB

# Both are address space: memory is taken only as a stack is used.
_STACK_BYTES = LARGE_STACK_MIB << 20
_GAP_BYTES = 16 << 30  # so that a larger frame crashes, and does not land in the next stack


def enlarge_thread_stacks() -> None:
    """It does nothing where address space is rationed, or the C library has no such setting."""
    if sys.platform != "linux":
        return
    import resource

    libc = ctypes.CDLL(None)
    limits = (resource.getrlimit(each)[0] for each in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    is_rationed = _never_overcommits() or any(each != resource.RLIM_INFINITY for each in limits)
    if is_rationed or not hasattr(libc, "pthread_setattr_default_np"):
        return
    stack = max(_STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[0])
    attributes = (ctypes.c_uint64 * 16)()  # larger than any pthread_attr_t
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(stack))
    libc.pthread_attr_setguardsize(attributes, ctypes.c_size_t(_GAP_BYTES))
    libc.pthread_setattr_default_np(attributes)
    libc.pthread_attr_destroy(attributes)


def _never_overcommits() -> bool:
    with contextlib.suppress(OSError):
        return Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2"
    return False

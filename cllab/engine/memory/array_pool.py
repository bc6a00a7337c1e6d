"""The memory of device arrays that were collected, kept for new ones of the same shape and dtype.

A driver takes far longer to allocate than an operation on a small array takes to run.
"""

import math
import weakref
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.queue import new_handle
from cllab.engine.devices.session import Reclaimable, Session
from cllab.engine.memory.adoption import adopted_runtime
from cllab.engine.memory.array_guards import GuardedBuffer, guarded_start
from cllab.engine.memory.region import Region, stand_in
from cllab.engine.memory.shapes import Shape
from cllab.runtime.limits import fitted

_HOST_BYTES = 256 << 20
_MAX_BUFFERS = 1024
_MAX_SHELVES = 1024


class _Loan(weakref.ref[Region]):
    """When its array is collected, it goes back on the shelf.

    No Python code runs then, since a Stop that arrives in a finaliser is lost.
    """

    __slots__ = ("fields", "shelf")
    fields: dict[str, Any]  # of the region
    shelf: "Shelf"


class Shelf:
    """A session's arrays of one shape and dtype."""

    def __init__(self, pool: "ArrayPool", shape: Shape, dtype: np.dtype[Any]) -> None:
        self._pool, self._session = pool, pool.session
        self._shape, self._dtype = shape, dtype
        self.nbytes = math.prod(shape) * dtype.itemsize
        self._session.check_size(self.nbytes, f"An array of shape {shape}")
        self.idle: list[_Loan] = []

    @cached_property
    def place(self) -> tuple[NDArray[Any], int]:
        """The layout and the offset that each of them has."""
        return stand_in(self._shape, self._dtype), guarded_start(self._session, self.nbytes)

    def take(self) -> Region:
        """Between guard zones, with arbitrary contents."""
        session, idle = self._session, self.idle
        # A stream may still be at work on a collected array. All other work keeps its order.
        while idle and len(session.busy) <= (session.deferred in session.busy):
            try:
                fields = idle.pop().fields
            except IndexError:  # another thread was quicker
                break
            handle = fields["memory"].handle
            if handle in self._pool.loans:  # unless it was freed
                region = object.__new__(Region)
                region.__dict__ = fields.copy()
                region.serial = new_handle()
                self._lend(region, fields, handle)
                return region
        return self._allocate()

    def _allocate(self) -> Region:
        with self._session as session:
            is_kept = self._pool.make_room(self.nbytes)
            buffer = GuardedBuffer(session, self.nbytes)
            session.user_memory[buffer.memory.handle] = self.nbytes
            region = Region.over(buffer.memory, self._shape, self._dtype, buffer.start)
            region.guarded = buffer
            if is_kept:
                self._lend(region, {**vars(region), "form": region.form}, buffer.memory.handle)
                self._pool.nbytes += self.nbytes
            return region

    def _lend(self, region: Region, fields: dict[str, Any], handle: int) -> None:
        loan = self._pool.loans[handle] = _Loan(region, self.idle.append)
        loan.fields, loan.shelf = fields, self


class ArrayPool(Reclaimable):
    """It tracks the newest buffers, in use or not, up to its size. Others are freed as usual."""

    def __init__(self, session: Session) -> None:
        info = session.info
        self.session = session
        self.shelves: dict[tuple[Shape, np.dtype[Any]], Shelf] = {}
        self.loans: dict[int, _Loan] = {}  # by buffer, the oldest first
        self.nbytes = 0
        self._max_bytes = fitted(_HOST_BYTES) if info.uses_host_memory else info.global_memory // 16
        if adopted_runtime(session):
            self._max_bytes = -1  # the user may still hold a collected array's buffer

    def make_room(self, nbytes: int) -> bool:
        """Whether a new buffer is to be kept."""
        if nbytes > self._max_bytes // 4:
            return False
        while self.loans and (
            self.nbytes + nbytes > self._max_bytes or len(self.loans) >= _MAX_BUFFERS
        ):
            self._forget(next(iter(self.loans)))
        return True

    def idle_handles(self) -> list[int]:
        return [handle for handle, loan in list(self.loans.items()) if loan() is None]

    def give_back(self) -> None:
        for handle in list(self.loans):
            self._forget(handle)

    def _forget(self, handle: int) -> None:
        loan = self.loans.pop(handle)
        self.nbytes -= loan.shelf.nbytes
        if loan in loan.shelf.idle:
            loan.shelf.idle.remove(loan)


def shelf_for(session: Session, shape: Shape, dtype: np.dtype[Any]) -> Shelf:
    pool = session.owned(ArrayPool)
    shelf = pool.shelves.get((shape, dtype))
    if shelf is None:
        if len(pool.shelves) >= _MAX_SHELVES:
            pool.shelves.clear()
        shelf = pool.shelves[shape, dtype] = Shelf(pool, shape, dtype)
    return shelf

"""What a segment is on every system."""

from typing import Any


class MappedBytes:
    """Page-aligned bytes; `np.asarray` gives a view that keeps them mapped."""

    address: int
    nbytes: int

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = (self.address, False)
        return {"version": 3, "shape": (self.nbytes,), "typestr": "|u1", "data": data}

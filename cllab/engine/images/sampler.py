"""Samplers: plain values, of which each session makes its own on first use."""

from dataclasses import dataclass

from cllab.engine.devices.session import Resource, Session
from cllab.model.errors import ArgumentError
from cllab.model.suggestions import nearest

_REPEATING = ("repeat", "mirrored_repeat")
_ADDRESS_MODES = ("clamp_to_edge", "clamp", *_REPEATING, "none")
_FILTERS = ("nearest", "linear")


@dataclass(frozen=True)
class Sampler:
    """The value for a `sampler_t` parameter. Make one with `cllab.sampler`."""

    normalized: bool
    address: str
    filter: str


def sampler(
    *, normalized: bool = False, address: str = "clamp_to_edge", filter: str = "nearest"
) -> Sampler:
    """The argument for a `sampler_t` parameter, which says how a kernel reads an image.

        enlarge(photo, cllab.sampler(normalized=True, filter="linear"), large)

    normalized: whether coordinates run from 0 to 1, and not in pixels.
    address: what lies past the edge. That is "clamp_to_edge", "clamp" (zeros) or "none", and with
        `normalized` also "repeat" or "mirrored_repeat".
    filter: "nearest" takes one pixel, and "linear" blends the nearest ones.
    """
    for what, given, known in (("address", address, _ADDRESS_MODES), ("filter", filter, _FILTERS)):
        if not isinstance(given, str) or given not in known:
            raise ArgumentError(
                f"A sampler's {what} is one of {', '.join(known)}, not {given!r}."
                f"{nearest(str(given).lower(), known)}"
            )
    if normalized not in (True, False):
        raise ArgumentError(f"A sampler's normalized is True or False, not {normalized!r}.")
    if address in _REPEATING and not normalized:
        raise ArgumentError(
            f"address={address!r} works only on coordinates from 0 to 1. Add normalized=True."
        )
    return Sampler(bool(normalized), address, filter)


def sampler_handle(session: Session, value: Sampler) -> int:
    made = session.owned(_samplers)
    if value not in made:
        made[value] = Resource(session)
        session.runtime.sampler(made[value].handle, value.normalized, value.address, value.filter)
    return made[value].handle


def _samplers(session: Session) -> dict[Sampler, Resource]:
    return {}

"""SPIR-V without a device: read, reflect, validate, build, link and translate modules."""

from cllab.spirv.module import Module, assemble, from_source

__all__ = ["Module", "assemble", "from_source"]

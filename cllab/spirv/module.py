"""A SPIR-V module, and the ways to get one from text."""

from cllab.spirv import compiler, tools
from cllab.model.errors import SpirvError
from cllab.spirv.index import Index
from cllab.spirv.reader import read


class Module:
    """A SPIR-V module of either byte order. `_index` is its `Index`, for use inside cllab."""

    def __init__(self, data: bytes) -> None:
        self._binary = read(bytes(data))
        self._index = Index(self._binary)

    def __bytes__(self) -> bytes:
        return self._binary.data

    def disassemble(self) -> str:
        return tools.run([tools.spirv_tool("spirv-dis"), "-"], bytes(self)).stdout.decode()


def assemble(text: str) -> Module:
    """A module from assembly text."""
    command = [tools.spirv_tool("spirv-as"), "--target-env", "spv1.2", "-o", "-", "-"]
    result = tools.run(command, text.encode())
    if result.returncode:
        raise SpirvError(tools.messages(result))
    return Module(result.stdout)


def from_source(source: str, *, options: str = "") -> Module:
    """Compiles OpenCL C. `options` are OpenCL's: "-cl-opt-disable" or "-O0"; the default is -O2."""
    return Module(compiler.compile_source(source, options))

"""The same CUDA text through CuPy, on an NVIDIA GPU."""

import numpy as np
import pytest

from cllab.engine.binding.markers import Local


class RawProgram:
    def __init__(self, device, text, names):
        if "NVIDIA" not in device.platform:
            pytest.skip("RawKernel needs an NVIDIA GPU")
        self._cupy = pytest.importorskip("cupy")
        self._module = self._cupy.RawModule(
            code=text, options=("-std=c++17",), name_expressions=names
        )

    def run(self, name, grid, block, params, values):
        """Returns its arrays afterwards, as bytes. `params` are those of cllab's kernel."""
        cupy, arrays, args, shared = self._cupy, {}, [], 0
        for param in params:
            value = values[param.name]
            if isinstance(value, Local):
                shared = value.count * param.itemsize
                continue
            data = np.ascontiguousarray(
                value, None if param.kind == "pointer" else param.dtype.base
            )
            raw = data.ravel().view(np.uint8)
            if param.declared.startswith(("__constant__", "__device__")):
                cupy.ndarray(raw.shape, np.uint8, self._module.get_global(param.name)).set(raw)
            elif param.kind == "pointer":
                args.append(arrays.setdefault(param.name, cupy.asarray(raw)))
            else:
                args.append(data[0] if data.size == 1 else data.view(f"V{data.nbytes}"))
        grid, block = (tuple(np.atleast_1d(sizes).tolist()) for sizes in (grid, block))
        self._module.get_function(name)(grid, block, tuple(args), shared_mem=shared)
        return {name: array.get() for name, array in arrays.items()}

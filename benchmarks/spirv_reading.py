"""Does the time to read and reflect a SPIR-V module grow linearly with its size, up to 10 MB?

Prints the time for each megabyte at each size, as a ratio to that of the smallest module.
"""

from functools import partial

from harness import seconds

from cllab import spirv

MEGABYTES = (0.625, 1.25, 2.5, 5, 10)
BYTES_A_STEP = 56  # a load, an addition and a store


def long_kernel(megabytes):
    b = spirv.Builder()
    f32 = b.type_float()
    with b.kernel("long", {"x": b.type_pointer(f32), "k": f32}) as (x, k):
        for _ in range(int(megabytes * 1e6 / BYTES_A_STEP)):
            b.store(x, b.emit("OpFAdd", f32, b.load(x), k), align=4)
    return b.build().to_bytes("big")


def main():
    actions = {"read": spirv.Module, "read and reflect": lambda data: spirv.Module(data).kernels}
    smallest = {}
    for megabytes in MEGABYTES:
        data = long_kernel(megabytes)
        row = f"{len(data) / 1e6:5.2f} MB"
        for name, action in actions.items():
            best = min(seconds(partial(action, data)) for _ in range(3))
            ratio = best / len(data) / smallest.setdefault(name, best / len(data))
            row += f"   {name} {best:5.2f} s ({ratio:.2f}×)"
        print(row, flush=True)


if __name__ == "__main__":
    main()

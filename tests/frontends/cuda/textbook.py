"""A launch of each kernel in textbook.cu, with numpy's answer."""

# Arguments read best as keywords.
# ruff: noqa: C408

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import cllab

F32, I32, U32, U8 = np.float32, np.int32, np.uint32, np.uint8


class Case(NamedTuple):
    grid: object
    block: object
    args: dict  # in the kernel's order. An array that is only in `expect` starts as zeros.
    expect: dict


def cases():
    rng = np.random.default_rng(22)

    def floats(*shape):
        return rng.uniform(-1, 1, shape).astype(F32)

    def ints(*shape, low=-9, high=10, dtype=I32):
        return rng.integers(low, high, shape).astype(dtype)

    found = {}

    def case(name, grid, block, args, **expect):
        found[name] = Case(grid, block, args, expect)

    x, y, k = floats(200), floats(200), ints(256)
    case("vecAdd", 4, 64, dict(A=x, B=y, n=200), C=x + y)
    case("saxpy", 2, 32, dict(n=200, a=2.5, x=x, y=y), y=2.5 * x + y)
    case("copyWide", 2, 32, {"in": k[:203], "n": 203}, out=k[:203])
    photo = ints(9, 13, 4, low=0, high=256, dtype=U8)
    grey = (photo @ [0.25, 0.5, 0.25, 0]).astype(U8)
    case("toGrey", (2, 2), (8, 8), dict(photo=photo, width=13, height=9), grey=grey)
    smooth = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    case("gelu", 1, 64, dict(x=x, n=200), x=smooth)
    case("threshold", 1, 200, dict(x=x.astype(float), level=0.25, invert=True), above=x <= 0.25)
    z = np.arange(64, dtype=np.uint64) + np.uint64(1 << 40)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    case("hashes", 1, 64, dict(seed=1 << 40), out=z ^ z >> np.uint64(31))
    c = (np.arange(12) - 8) / 4 + 1j * (np.arange(9)[:, None] - 4) / 4
    turns = np.where(abs(c) > 2, 1, np.where(abs(c * c + c) > 2, 2, 3))
    case("kernel", (12, 9), (1, 1), {}, escapes=turns.astype(I32))

    a, b, p, q = floats(13, 13), floats(13, 13), ints(13, 13), ints(13, 13)
    case("matMul", (2, 2), (8, 8), dict(M=a, N=b, Width=13), P=a @ b)
    case("matMulTiled<float, 8>", (2, 2), (8, 8), dict(A=a, B=b, n=13), C=a @ b)
    case("matMulTiled<int, 4>", (4, 4), (4, 4), dict(A=p, B=q, n=13), C=p @ q)
    a, b = floats(16, 16), floats(16, 16)
    case("matMulViews", (2, 2), (8, 8), dict(a=a, b=b, n=16), c=a @ b)
    case("matMulCoarse", 16, 4, dict(A=a, B=b, n=16), C=a @ b)
    small = floats(2, 8, 8)
    case("matAdd", (1, 1), (8, 8), dict(A=small[0], B=small[1]), B=small[1] + small[0].T)
    case("transpose", (2, 2), (8, 2), dict(idata=a, width=16), odata=a.T)
    dist = abs(p)
    case(
        "floydStep",
        13,
        13,
        dict(dist=dist, n=13, k=3),
        dist=np.minimum(dist, dist[:, 3:4] + dist[3]),
    )

    mask, square = floats(5), floats(3, 3)
    line = np.correlate(x, mask, "same")
    case("conv1D", 4, 64, dict(N=x, kernel=mask, half=2, width=200), P=line)
    case("conv1DTiled", 4, 64, dict(N=x, width=200, MASK=mask, gain=2.0), P=2 * line)
    flat = (_windows(a, "constant") * square).sum((2, 3))
    case("conv2D", (3, 3), (8, 8), dict(N=a, width=16, height=16, F=square), P=flat)
    edges = (_windows(grey, "edge") * np.outer([1, 2, 1], [-1, 0, 1])).sum((2, 3))
    case("sobel", 9, 13, {"in": grey, "width": 13, "height": 9}, out=abs(edges).astype(I32))
    sums, counts = (_windows(v, "constant").sum((2, 3)) for v in (grey, np.ones_like(grey)))
    case("blur", 9, 13, {"in": grey, "w": 13, "h": 9}, out=(sums // counts).astype(U8))
    cube = rng.random((7, 7, 7))
    bent = sum(np.roll(cube, by, axis) for by in (1, -1) for axis in range(3)) - 6 * cube
    case(
        "stencil3D", (2, 2, 2), (4, 4, 4), {"in": cube, "N": 7}, out=np.pad(bent[1:6, 1:6, 1:6], 1)
    )
    board = ints(10, 10, low=0, high=2, dtype=np.int8)
    near = _windows(board, "wrap").sum((2, 3)) - board
    alive = (near == 3) | (near == 2) & (board == 1)
    case("life", (1, 1), (10, 10), dict(now=board, n=10), next=alive.astype(np.int8))

    text = ints(300, low=-128, high=128, dtype=np.int8)
    letters = np.bincount((text[(text >= 97) & (text < 123)] - 97) // 4, minlength=7)
    case("histogram", 2, 32, dict(text=text, length=300), histo=letters.astype(U32))
    data = text.view(U8)
    bins = np.bincount(data % 40, minlength=40).astype(np.uint64)
    case(
        "histogramPrivate", 3, 32, dict(data=data, n=300, count=40, own=cllab.local(40)), bins=bins
    )
    case("largest", 5, 40, dict(x=x), most=x.max(keepdims=True))
    points, labels = floats(50, 2), ints(50, low=0, high=3)
    sums = np.stack([points[labels == each].sum(0) for each in range(3)])
    weights = np.bincount(labels).astype(float)
    case("centroids", 1, 50, dict(points=points, labels=labels), sums=sums, weights=weights)
    case(
        "everyAtomic",
        2,
        32,
        dict(s=np.array([0, 0, 0, -1, 0, 0, 0, 0], I32)),
        s=np.array(
            [-2016, -58, 63, -256, 255, np.bitwise_xor.reduce(np.arange(64) ** 2), 7, 9], I32
        ),
        u=np.array([4, 6, 2**32 - 1, 32, 32], U32),
        l=np.array([1 << 63, (1 << 40) - 1, 1 << 50], np.uint64),
        f=np.array([2.5], F32),
    )

    blocks, tile, fours = k.reshape(4, 64), cllab.local(64), floats(4, 64)
    totals = blocks.sum(1, dtype=I32)
    case("reduceInterleaved", 4, 64, dict(g_idata=k, sdata=tile), g_odata=totals)
    case("reduceWith<Sum>", 4, 64, {"in": fours, "__smem": tile}, out=fours.sum(1))
    case("reduceWith<Least>", 4, 64, {"in": fours, "__smem": tile}, out=fours.min(1))
    case("reduceUnrolled", 4, 64, {"in": k}, out=totals)
    case("dot", 2, 64, dict(a=x, b=y, n=200), c=np.array([x @ y]))
    partial, total = k.reshape(32, 8).sum(1, dtype=I32), k.sum(keepdims=True, dtype=I32)
    case(
        "sumInOneLaunch", 32, 1, dict(x=k, finished=np.zeros(1, U32)), partial=partial, total=total
    )

    case("scanKoggeStone", 4, 64, dict(X=k), Y=blocks.cumsum(1, dtype=I32))
    case("prescan", 1, 128, dict(data=k), data=k.cumsum(dtype=I32) - k)
    keys = ints(64, low=0, high=999, dtype=U32)
    case("radixPass", 1, 64, {"in": keys, "bit": 3}, out=keys[np.argsort(keys & 8, kind="stable")])
    case("bitonicSort", 1, 64, dict(values=k[:64], shared=tile), values=np.sort(k[:64]))
    case("medianOfFive", 1, 40, dict(rows=x), medians=np.median(x.reshape(40, 5), axis=1))
    left, right = np.sort(k[:100]), np.sort(k[100:])
    case("merge", 1, 30, dict(A=left, m=100, B=right, n=156), C=np.sort(k))
    wide, asked = left.astype(np.int64) << 35, k[:32].astype(np.int64) << 35
    places = np.searchsorted(wide, asked).astype(I32)
    case("lowerBound", 1, 32, dict(sorted=wide, n=100, keys=asked), places=places)

    dense = floats(21, 50) * (rng.random((21, 50)) < rng.random((21, 1)))
    dense[4] = 0
    rows, cols = np.nonzero(dense)
    starts = np.searchsorted(rows, np.arange(22)).astype(I32)
    csr = dict(rows=21, rowPtrs=starts, colIdx=cols.astype(I32), value=dense[rows, cols], x=x[:50])
    case("spmvCsr", 2, 16, csr, y=dense @ x[:50])
    case("spmvWarps", 1, 64, csr, y=dense @ x[:50])
    entries = np.rec.fromarrays(
        [rows, cols, dense[rows, cols]], [("row", "i2"), ("col", "i2"), ("value", "f4")]
    )
    case("spmvCoo", 2, 32, dict(entries=entries, count=len(rows), x=x[:50]), y=dense @ x[:50])
    level = np.where(np.arange(50) < 3, 0, 2**32 - 1).astype(U32)
    reached = dense[:3].any(0) & (level != 0)
    graph = dict(rowPtrs=starts, dst=cols.astype(I32), level=level, vertices=21, now=1)
    count = reached.sum(keepdims=True, dtype=I32)
    case("bfsLevel", 2, 16, graph, level=np.where(reached, U32(1), level), found=count)

    bodies = floats(32, 3)
    apart = bodies - bodies[:, None]
    pull = (apart * ((apart**2).sum(2, keepdims=True) + F32(0.01)) ** F32(-1.5)).sum(1)
    case("nbody", 2, 16, dict(position=bodies, n=32, others=cllab.local(16)), pull=pull)
    fields = [("position", F32, 3), ("velocity", F32, 3), ("fixed", bool)]
    particles = np.zeros(8, np.dtype(fields, align=True))
    particles["velocity"], particles["fixed"][::3] = ints(8, 3), True
    moved, is_free = particles.copy(), ~particles["fixed"]
    moved["velocity"][is_free] += (1, -4, 0)
    moved["position"][is_free] += moved["velocity"][is_free] / 2
    case("step", 1, 8, dict(particles=particles, gravity=(1, -8, 0), dt=0.5), particles=moved)
    price, normal = 2 + x[:64], np.vectorize(lambda v: math.erfc(-v / math.sqrt(2)) / 2)
    d1 = (np.log(price / 2) + 0.02 + 0.045) / 0.3
    call = price * normal(d1) - 2 * math.exp(-0.02) * normal(d1 - 0.3)
    case("blackScholes", 1, 64, dict(S=price, X=2.0, T=1.0, R=0.02, V=0.3), call=call.astype(F32))

    case("reduceShuffled", 2, 96, {"in": x, "n": 200}, out=x.sum(keepdims=True))
    powers = np.exp(x.reshape(5, 40))
    shares = powers / powers.sum(1, keepdims=True)
    case("softmax", (2, 1), (32, 3), dict(x=x, rows=5, cols=40), y=shares)
    longs = k[:64].astype(np.int64) << 33
    case("scanInSixteens", 1, 64, dict(x=longs), x=longs.reshape(4, 16).cumsum(1).ravel())
    warps = [k[:32], k[32:64], k[64:70]]
    kept = np.concatenate([np.pad(w[w > 0], (0, 32 - (w > 0).sum())) for w in warps])
    counts = np.array(
        [(w > 0).sum() * 100 + (w > 8).any() * 10 + (w > -9).all() for w in warps], I32
    )
    case("compactWarps", 1, 96, dict(x=k, n=70), kept=kept, counts=counts)
    case("reverseWarps", 1, 64, dict(x=k[:64]), x=k[:64].reshape(2, 32)[:, ::-1].ravel())
    sizes = np.repeat([9, 500, 2], 32).astype(I32) - ints(96, low=0, high=2)
    case("halveUntilSmall", 1, 96, dict(x=sizes), turns=np.repeat([3, -6, -1], 32).astype(I32))
    case("countInBlock", 1, 64, dict(x=k), out=np.full(64, (k[:64] > 0).sum() * 100 + 1, I32))
    return found


def _windows(image, border):
    return sliding_window_view(np.pad(image, 1, border), (3, 3))

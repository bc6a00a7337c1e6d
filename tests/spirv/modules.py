"""Small modules that several tests share."""

from cllab import spirv

STORE = """\
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %store "store"
OpName %out "out"
OpName %value "value"
%void = OpTypeVoid
%float = OpTypeFloat 32
%pointer = OpTypePointer CrossWorkgroup %float
%signature = OpTypeFunction %void %pointer %float
%store = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%value = OpFunctionParameter %float
%entry = OpLabel
OpStore %out %value Aligned 4
OpReturn
OpFunctionEnd
"""


def with_params(*params, types="", annotations="", head="", addressing="Physical64"):
    """An empty kernel k, whose parameters %p0, %p1 and so on have these types."""
    declared = "\n".join(f"%p{at} = OpFunctionParameter {type_}" for at, type_ in enumerate(params))
    return spirv.assemble(f"""
        OpCapability Addresses
        OpCapability Kernel
        {head}
        OpMemoryModel {addressing} OpenCL
        OpEntryPoint Kernel %k "k"
        {annotations}
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %float = OpTypeFloat 32
        {types}
        %signature = OpTypeFunction %void {" ".join(params)}
        %k = OpFunction %void None %signature
        {declared}
        %entry = OpLabel
        OpReturn
        OpFunctionEnd
    """)


def answer_module():
    """test_kernel(global float *, float) stores its scalar into element 0."""
    b = spirv.Builder("Physical64", "OpenCL")
    b.capability("Kernel", "Addresses")
    f32 = b.type_float(32)
    with b.kernel("test_kernel", [b.type_pointer(f32), f32]) as (out, value):
        b.store(out, value, align=4)
    return b.build()


def own_element(b, array):
    ids = b.load(b.builtin("GlobalInvocationId"))
    position = b.emit("OpCompositeExtract", b.type_int(64), ids, 0)
    return b.emit("OpInBoundsPtrAccessChain", array.type, array, position)


def negate_library(name="negate"):
    b = spirv.Builder()
    f32 = b.type_float()
    with b.function(name, f32, [f32], export=True) as (_, (x,)):
        b.emit("OpReturnValue", b.emit("OpFNegate", f32, x))
    return b.build()


def negate_user():
    b = spirv.Builder()
    f32 = b.type_float()
    negate = b.declare("negate", f32, [f32])
    with b.kernel("flip", {"x": b.type_pointer(f32)}) as (x,):
        own = own_element(b, x)
        b.store(own, b.emit("OpFunctionCall", f32, negate, b.load(own)))
    return b.build()


def tunable():
    """y[i] = ON ? STEP + BIG : 0, and z[i] = GAIN."""
    b = spirv.Builder()
    i64, f32 = b.type_int(64), b.type_float()
    step = b.spec_constant(i64, 1, 0, "STEP")
    big = b.spec_constant(i64, 2**40, 7)
    on = b.spec_constant(b.type_bool(), True, 1, "ON")
    gain = b.spec_constant(f32, 0.5, 2, "GAIN")
    with b.kernel("fill", {"y": b.type_pointer(i64), "z": b.type_pointer(f32)}) as (y, z):
        total = b.emit("OpIAdd", i64, step, big)
        b.store(own_element(b, y), b.emit("OpSelect", i64, on, total, b.constant(i64, 0)))
        b.store(own_element(b, z), gain)
    return b.build()

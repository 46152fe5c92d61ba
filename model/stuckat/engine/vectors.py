"""SIMD vectors for kernels, which LLVM maps to whatever the processor has.

Vectors have + - * >> & | ^ < > == and !=, with each other and with numbers. A comparison gives a mask. A count of
`lanes` must be a constant. Each `@intrinsic` takes Numba's types, and gives its signature and an `emit` that writes the
LLVM.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Vector = Any
_I1, _I16, _I32, _I64 = map(ir.IntType, (1, 16, 32, 64))


def _has(feature: str) -> bool:
    """Whether the processor that Numba compiles for has this part of AVX."""
    features = (
        binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
    )
    return bool(config.ENABLE_AVX) and f"+{feature}" in features.split(",")


#: The lanes of int32 for which four vectors fill half the registers.
WIDEST_LANES = 64 if _has("avx512f") else 16
REGISTER_BYTES = 64 if _has("avx512f") else 32


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Any) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, start: Any, vector_type: Any) -> Any:
    assert array_type.layout == "C"
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector_type.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(order))(order))


def _call_llvm(builder: Any, name: str, *arguments: Any) -> Any:
    """One of LLVM's own intrinsics, which gives the type of its first argument."""
    declared = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), arguments)


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I64(0))
    return _shuffled(builder, first, [0] * lanes)


def _loader(array: Any, vector: _VectorType) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, array, args[0], args[1], context.get_value_type(vector))
        return builder.load(pointer, align=1)

    return emit


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """From the flat position `start` of a C-ordered array."""
    vector = _VectorType(array.dtype, lanes.literal_value)
    return vector(array, types.int64, lanes), _loader(array, vector)


@intrinsic(prefer_literal=True)
def load_bytes(_: Any, array: Any, start: Any, size: Any) -> Any:
    """Likewise, with as many lanes as fit in a constant `size`."""
    vector = _VectorType(array.dtype, 8 * size.literal_value // array.dtype.bitwidth)
    return vector(array, types.int64, size), _loader(array, vector)


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, array, args[0], args[1], args[2].type), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, _VectorType(array.dtype, vector.lanes)), emit


@intrinsic(prefer_literal=True)
def repeated(_: Any, value: Any, lanes: Any) -> Any:
    vector = _VectorType(types.unliteral(value), lanes.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _broadcast(builder, args[0], vector.lanes)

    return vector(vector.dtype, lanes), emit


@intrinsic
def filled_like(_: Any, vector: Any, value: Any) -> Any:
    """A vector of the same type, with the value in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _broadcast(builder, args[1], vector.lanes)

    return vector(vector, vector.dtype), emit


@intrinsic
def item(_: Any, vector: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.int64), emit


@intrinsic
def with_item(_: Any, vector: Any, value: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.insert_element(*args)

    return vector(vector, vector.dtype, types.int64), emit


@intrinsic
def where(_: Any, mask: Any, number: Any, vector: Any) -> Any:
    """The vector, with the number in the mask's lanes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(args[0], _broadcast(builder, args[1], vector.lanes), args[2])

    return vector(mask, vector.dtype, vector), emit


@intrinsic
def count(_: Any, mask: Any) -> Any:
    """Of the mask's lanes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(mask.lanes))
        return builder.ctpop(builder.zext(bits, _I64))

    return types.int64(mask), emit


def _compressed_by_table(builder: Any, vector: Any, bits: Any) -> Any:
    """Of 256 bits, first the lanes whose `bits` are set. AVX2 has no such instruction, so the order is looked up."""
    words = builder.bitcast(vector, ir.VectorType(_I32, 8))
    lanes = bits.type.width
    name = f"orders.{lanes}"
    if name not in builder.module.globals:
        lane_of_word = np.arange(8) * lanes // 8
        is_chosen = (np.arange(1 << lanes)[:, None] >> lane_of_word) & 1
        orders = [words.type(order) for order in np.argsort(-is_chosen, kind="stable").tolist()]
        cgutils.global_constant(builder.module, name, ir.ArrayType(words.type, len(orders))(orders))
    order = builder.load(builder.gep(builder.module.globals[name], [_I64(0), builder.zext(bits, _I64)]))
    return _call_llvm(builder, "llvm.x86.avx2.permd", words, order)


def _compressed(builder: Any, vector: Any, mask: Any, lane_bits: int) -> Any:
    """First the mask's lanes, by LLVM's own instruction. It can fail to compress floats, so it is given integers."""
    lanes = vector.type.count
    integers = ir.VectorType(ir.IntType(lane_bits), lanes)
    name = f"llvm.experimental.vector.compress.v{lanes}i{lane_bits}"
    return _call_llvm(builder, name, builder.bitcast(vector, integers), mask, integers(ir.Undefined))


@intrinsic
def store_where(_: Any, array: Any, start: Any, vector: Any, mask: Any) -> Any:
    """Store the mask's lanes side by side, and after them anything up to a vector's length."""
    lane_bits = vector.dtype.bitwidth
    by_table = _has("avx2") and not _has("avx512f")
    at_a_time = 256 // lane_bits if by_table else vector.lanes

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        position = args[1]
        for first in range(0, vector.lanes, at_a_time):
            lanes = list(range(first, first + at_a_time))
            part = _shuffled(builder, args[2], lanes)
            part_mask = _shuffled(builder, args[3], lanes)
            bits = builder.bitcast(part_mask, ir.IntType(at_a_time))
            if by_table:
                part = _compressed_by_table(builder, part, bits)
            else:
                part = _compressed(builder, part, part_mask, lane_bits)
            builder.store(part, _pointer(context, builder, array, args[0], position, part.type), align=1)
            position = builder.add(position, builder.ctpop(builder.zext(bits, _I64)))
        return context.get_dummy_value()

    return types.none(array, types.int64, _VectorType(array.dtype, vector.lanes), mask), emit


@intrinsic
def add_pair_products(_: Any, sums: Any, values: Any, weights: Any) -> Any:
    """Each int32 is a pair of int16, and `weights` may be one for all. On x86: pmaddwd, or VNNI's vpdpwssd."""
    pairs = _VectorType(types.int32, sums.lanes)
    has_one_weight = not isinstance(weights, _VectorType)
    halves = 2 * sums.lanes

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def widened(vector: Any) -> Any:
            return builder.sext(
                builder.bitcast(vector, ir.VectorType(_I16, halves)), ir.VectorType(_I32, halves)
            )

        factors = _broadcast(builder, args[2], sums.lanes) if has_one_weight else args[2]
        products = builder.mul(widened(args[1]), widened(factors))
        even = _shuffled(builder, products, list(range(0, halves, 2)))
        odd = _shuffled(builder, products, list(range(1, halves, 2)))
        return builder.add(args[0], builder.add(even, odd))

    return pairs(pairs, pairs, types.int32 if has_one_weight else pairs), emit


@intrinsic
def upper_product(_: Any, vector: Any, factor: Any) -> Any:
    """`vector * factor >> 16`, of int16. On x86: pmulhw."""
    halves = _VectorType(types.int16, vector.lanes)
    wide = ir.VectorType(_I32, vector.lanes)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        factors = _broadcast(builder, args[1], vector.lanes)
        products = builder.mul(builder.sext(args[0], wide), builder.sext(factors, wide))
        return builder.trunc(builder.ashr(products, wide([16] * vector.lanes)), args[0].type)

    return halves(halves, types.int16), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The number of the lowest bit that is set, in one int64."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], _I1(0))

    return types.int64(types.int64), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Give vectors an operator. `instruction` is a method of LLVM's builder, or a comparison. Integers are signed."""
    is_comparison = not instruction.isidentifier()

    @intrinsic
    def lane_by_lane(_: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, _VectorType) else b
        is_real = isinstance(vector.dtype, types.Float)
        method = f"f{instruction}" if is_real else instruction
        if not (is_comparison or hasattr(ir.IRBuilder, method)):
            return None

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [
                value if kind == vector else _broadcast(builder, value, vector.lanes)
                for kind, value in zip(signature.args, args, strict=True)
            ]
            if not is_comparison:
                return getattr(builder, method)(*operands)
            compare = builder.fcmp_ordered if is_real else builder.icmp_signed
            return compare(instruction, *operands)

        result = _VectorType(types.boolean, vector.lanes) if is_comparison else vector
        operand_types = [vector if isinstance(kind, _VectorType) else vector.dtype for kind in (a, b)]
        return result(*operand_types), emit

    @overload(operation, jit_options={"forceinline": True})
    def of_vectors(a, b):  # type: ignore[no-untyped-def]  # Numba wants the annotations of the lambda below
        if isinstance(a, _VectorType) or isinstance(b, _VectorType):
            return lambda a, b: lane_by_lane(a, b)
        return None


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.rshift, "ashr")
_define(operator.lt, "<")
_define(operator.gt, ">")
_define(operator.eq, "==")
_define(operator.ne, "!=")

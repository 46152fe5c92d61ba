"""The LLVM instructions behind `vectors`. Each function takes Numba's types, and gives a signature and an emitter."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from stuckat.native import machine

_numba: Any = extending
_types: Any = types
_I16, _I32, _I64 = map(ir.IntType, (16, 32, 64))


class _Vector(_types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@_numba.register_model(_Vector)
class _Model(_numba.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(
            manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes)
        )


def _address(context: Any, builder: Any, array: Any, given: Any, vector: Any) -> Any:
    assert array.layout == "C"
    data = context.make_array(array)(context, builder, given[0]).data
    return builder.bitcast(builder.gep(data, [given[1]]), vector.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(order))(order))


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    """An intrinsic that gives the type of its first argument."""
    declared = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), arguments)


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I64(0))
    return _shuffled(builder, first, [0] * lanes)


def columns(_: Any) -> Any:
    """The lanes of int32 for which four vectors fill half the registers. It is a constant, and at least 16."""
    lanes = 64 if machine.has("avx512f") else 16
    return _types.literal(lanes)(), lambda *_: _I64(lanes)


def load(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """From the flat position `start` of a C-ordered array."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, given, vector), align=1)

    return _Vector(array.dtype, lanes.literal_value)(array, _types.int64, lanes), emit


def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        builder.store(given[2], _address(context, builder, array, given, given[2].type), align=1)
        return context.get_dummy_value()

    return _types.none(array, _types.int64, _Vector(array.dtype, vector.lanes)), emit


def repeated(_: Any, value: Any, lanes: Any) -> Any:
    vector = _Vector(_types.unliteral(value), lanes.literal_value)
    return vector(vector.dtype, lanes), lambda _, builder, __, given: _spread(builder, given[0], vector.lanes)


def item(_: Any, vector: Any, lane: Any) -> Any:
    return vector.dtype(vector, _types.int64), lambda _, builder, __, given: builder.extract_element(*given)


def with_item(_: Any, vector: Any, value: Any, lane: Any) -> Any:
    signature = vector(vector, vector.dtype, _types.int64)
    return signature, lambda _, builder, __, given: builder.insert_element(*given)


def where(_: Any, mask: Any, number: Any, vector: Any) -> Any:
    """The vector, with the number in the lanes in which a comparison holds."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(given[0], _spread(builder, given[1], vector.lanes), given[2])

    return vector(mask, vector.dtype, vector), emit


def count(_: Any, mask: Any) -> Any:
    """Of the lanes in which a comparison holds."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.ctpop(builder.zext(builder.bitcast(given[0], ir.IntType(mask.lanes)), _I64))

    return _types.int64(mask), emit


def _permuted(builder: Any, words: Any, bits: Any) -> Any:
    """Of 8 int32, first the lanes whose `bits` are set. AVX2 has no such instruction, so the order is looked up."""
    lanes, name = bits.type.width, f"orders.{bits.type.width}"
    if name not in builder.module.globals:
        chosen = (np.arange(1 << lanes)[:, None] >> np.arange(8) * lanes // 8) & 1
        orders = [words.type(order) for order in np.argsort(-chosen, kind="stable").tolist()]
        cgutils.global_constant(builder.module, name, ir.ArrayType(words.type, len(orders))(orders))
    order = builder.load(builder.gep(builder.module.globals[name], [_I64(0), builder.zext(bits, _I64)]))
    return _call(builder, "llvm.x86.avx2.permd", words, order)


def store_where(_: Any, array: Any, start: Any, vector: Any, mask: Any) -> Any:
    """The lanes in which a comparison holds, and then anything up to a vector's length."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        # Numba makes code of this too, for a processor that its user may have chosen.
        has_avx2 = machine.has("avx2") and "+avx2" in context.codegen().magic_tuple()[2]
        looks_up, width = has_avx2 and not machine.has("avx512f"), vector.dtype.bitwidth
        lanes = 256 // width if looks_up else vector.lanes
        at, whole = given[1], ir.VectorType(ir.IntType(width), lanes)  # LLVM can fail to compress floats
        for first in range(0, vector.lanes, lanes):
            part, holds = (_shuffled(builder, each, list(range(first, first + lanes))) for each in given[2:])
            bits = builder.bitcast(holds, ir.IntType(lanes))
            if looks_up:
                part = _permuted(builder, builder.bitcast(part, ir.VectorType(_I32, 8)), bits)
            else:
                name = f"llvm.experimental.vector.compress.v{lanes}i{width}"
                part = _call(builder, name, builder.bitcast(part, whole), holds, whole(ir.Undefined))
            builder.store(part, _address(context, builder, array, (given[0], at), part.type), align=1)
            at = builder.add(at, builder.ctpop(builder.zext(bits, _I64)))
        return context.get_dummy_value()

    return _types.none(array, _types.int64, _Vector(array.dtype, vector.lanes), mask), emit


def add_pair_products(_: Any, sums: Any, values: Any, weights: Any) -> Any:
    """Each int32 is a pair of int16, and `weights` may be one for all. On x86: pmaddwd, or VNNI's vpdpwssd."""
    is_one = not isinstance(weights, _Vector)

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        halves = 2 * sums.lanes
        factors = (
            builder.sext(builder.bitcast(pairs, ir.VectorType(_I16, halves)), ir.VectorType(_I32, halves))
            for pairs in (given[1], _spread(builder, given[2], sums.lanes) if is_one else given[2])
        )
        products = builder.mul(*factors)
        even, odd = (_shuffled(builder, products, list(range(n, halves, 2))) for n in (0, 1))
        return builder.add(given[0], builder.add(even, odd))

    pairs = _Vector(_types.int32, sums.lanes)
    return pairs(pairs, pairs, _types.int32 if is_one else pairs), emit


def lowest_bit(_: Any, word: Any) -> Any:
    return _types.int64(_types.int64), lambda _, builder, __, given: builder.cttz(given[0], ir.IntType(1)(0))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Integers are taken as signed. An instruction that is no word is a comparison."""

    def binary(_: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, _Vector) else b
        is_real = isinstance(vector.dtype, _types.Float)
        if is_real and instruction.isidentifier() and not hasattr(ir.IRBuilder, f"f{instruction}"):
            return None

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            both = [
                value if kind == vector else _spread(builder, value, vector.lanes)
                for kind, value in zip(signature.args, given, strict=True)
            ]
            if instruction.isidentifier():
                return getattr(builder, "f" * is_real + instruction)(*both)
            return (builder.fcmp_ordered if is_real else builder.icmp_signed)(instruction, *both)

        result = vector if instruction.isidentifier() else _Vector(_types.boolean, vector.lanes)
        return result(*(vector if isinstance(kind, _Vector) else vector.dtype for kind in (a, b))), emit

    native = _numba.intrinsic(binary)
    _numba.overload(operation, jit_options={"forceinline": True, "_nrt": False})(
        lambda a, b: (lambda a, b: native(a, b)) if isinstance(a, _Vector) or isinstance(b, _Vector) else None
    )


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _name)
for _name, _instruction in (("rshift", "ashr"), ("lt", "<"), ("gt", ">"), ("ne", "!=")):
    _define(getattr(operator, _name), _instruction)


@cache
def typed(name: str) -> Any:
    native = _numba.intrinsic(prefer_literal=True)(globals()[name])
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(native)

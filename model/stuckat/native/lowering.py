"""The LLVM instructions behind `vectors`. Each function takes Numba's types, and gives a signature and an emitter."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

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


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I64(0))
    return _shuffled(builder, first, [0] * lanes)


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


def compressed(_: Any, vector: Any, mask: Any) -> Any:
    """Those lanes first, and then anything. As integers, since without AVX-512 LLVM can fail on floats."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind = ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.lanes)
        name = f"llvm.experimental.vector.compress.v{vector.lanes}i{vector.dtype.bitwidth}"
        declared = ir.FunctionType(kind, [kind, given[1].type, kind])
        arguments = [builder.bitcast(given[0], kind), given[1], kind(ir.Undefined)]
        found = builder.call(cgutils.get_or_insert_function(builder.module, declared, name), arguments)
        return builder.bitcast(found, given[0].type)

    return vector(vector, mask), emit


def add_pair_products(_: Any, sums: Any, values: Any, weights: Any) -> Any:
    """An int32 of `values`, and `weights` itself, is a pair of int16. On x86 this is pmaddwd, or VNNI's vpdpwssd."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        halves = 2 * sums.lanes
        factors = (
            builder.sext(builder.bitcast(pairs, ir.VectorType(_I16, halves)), ir.VectorType(_I32, halves))
            for pairs in (given[1], _spread(builder, given[2], sums.lanes))
        )
        products = builder.mul(*factors)
        even, odd = (_shuffled(builder, products, list(range(n, halves, 2))) for n in (0, 1))
        return builder.add(given[0], builder.add(even, odd))

    pairs = _Vector(_types.int32, sums.lanes)
    return pairs(pairs, pairs, _types.int32), emit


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

"""A Numba type for one net in 512 machines: eight words, which LLVM maps to whatever the processor has."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from stuckat.arrays import Array
from stuckat.engine.compiling import inlined
from stuckat.gates.tables import WORDS

Vector = Any
_numba: Any = extending
_types: Any = types
_WORD = ir.IntType(64)
_WIDE = ir.VectorType(_WORD, WORDS)


class _VectorType(_types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("StuckatVector")


_VECTOR = _VectorType()


@_numba.register_model(_VectorType)
class _VectorModel(_numba.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WIDE)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _WIDE.as_pointer()), [arguments[1]])


def _load(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return _VECTOR(array, _types.int64), emit


def _store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return _types.none(array, _types.int64, vector), emit


def _repeated(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_WIDE(None), arguments[0], _WORD(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORDS)(None))

    return _VECTOR(_types.int64), emit


def _has_any(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.bitcast(builder.icmp_unsigned("!=", arguments[0], _WIDE(None)), ir.IntType(WORDS))
        return builder.icmp_unsigned("!=", words, words.type(0))

    return _types.boolean(vector), emit


def _word_of(_: Any, vector: Any, index: Any) -> Any:
    return _types.int64(
        vector, _types.int64
    ), lambda context, builder, signature, given: builder.extract_element(*given)


def _lowest_bit(_: Any, word: Any) -> Any:
    return _types.int64(_types.int64), lambda context, builder, signature, given: builder.cttz(
        given[0], ir.IntType(1)(0)
    )


def _only_word(_: Any, index: Any, word: Any) -> Any:
    return _VECTOR(
        _types.int64, _types.int64
    ), lambda context, builder, signature, given: builder.insert_element(_WIDE(None), given[1], given[0])


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _VECTOR(a, b), lambda context, builder, signature, given: getattr(builder, instruction)(*given)

    native = _numba.intrinsic(typed)
    _numba.overload(operation)(lambda a, b: (lambda a, b: native(a, b)) if a == b == _VECTOR else None)


for _operation, _instruction in ((operator.and_, "and_"), (operator.or_, "or_"), (operator.xor, "xor")):
    _define(_operation, _instruction)

#: Of row n of a C-ordered int64 array `[row, WORDS]`.
load, store = _numba.intrinsic(_load), _numba.intrinsic(_store)
repeated, has_any, word_of = map(_numba.intrinsic, (_repeated, _has_any, _word_of))
lowest_bit, only_word = map(_numba.intrinsic, (_lowest_bit, _only_word))


@inlined
def select(condition: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    return otherwise ^ ((otherwise ^ chosen) & condition)


@inlined
def without(vector: Vector, mask: Vector) -> Vector:
    return vector ^ (vector & mask)


@inlined
def first_machine(vector: Vector) -> int:
    """There must be one."""
    word = 0
    while word_of(vector, word) == 0:
        word += 1
    return 64 * word + lowest_bit(word_of(vector, word))  # type: ignore[no-any-return]


@inlined
def bit_of(rows: Array, row: int, machine: int) -> int:
    return (rows[row, machine >> 6] >> (machine & 63)) & 1  # type: ignore[no-any-return]

"""From a kernel's Python to object code with a C entry point.

It builds on Numba's private option `_nrt` and on its calling convention, so pyproject.toml bounds Numba's version.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from stuckat.native import machine

_INT, _REAL, _POINTER = ir.IntType(64), ir.DoubleType(), ir.IntType(8).as_pointer()
_SCALARS = {"b": types.boolean, "i": types.int64, "f": types.float64}
#: NumPy's PyArrayObject: a Python object's header, and then data, nd, dimensions and strides.
_NDARRAY = ir.LiteralStructType(
    [ir.ArrayType(ir.IntType(8), object.__basicsize__), _POINTER, ir.IntType(32), *[_INT.as_pointer()] * 2]
)


def jitted(function: Callable[..., Any], inline: bool) -> Any:
    """No kernel allocates, so reference counting (`_nrt`) would only slow every call."""
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(error_model="numpy", forceinline=inline, **bare)(function)


def _type(kind: Any) -> Any:
    if isinstance(kind, str):
        return _SCALARS[kind]
    if isinstance(kind[0], type):
        return types.BaseTuple.from_types(list(map(_type, kind[1])), kind[0])
    return types.Array(numba.from_dtype(kind[0]), kind[1], "C" if kind[2] else "A")


def _leaves(kind: Any) -> list[Any]:
    if isinstance(kind, types.BaseTuple):
        return [leaf for part in kind for leaf in _leaves(part)]
    return [
        _NDARRAY.as_pointer() if isinstance(kind, types.Array) else _REAL if kind == types.float64 else _INT
    ]


def _argument(context: Any, builder: Any, kind: Any, given: Any) -> Any:
    """Numba's value, from the next of the entry point's arguments."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_argument(context, builder, part, given) for part in kind])
    if not isinstance(kind, types.Array):
        return builder.trunc(next(given), ir.IntType(1)) if kind == types.boolean else next(given)
    source, array = next(given), context.make_array(kind)(context, builder)
    data, *sizes = (builder.load(cgutils.gep_inbounds(builder, source, 0, field)) for field in (1, 3, 4))
    shape, strides = (
        [builder.load(cgutils.gep_inbounds(builder, each, axis)) for axis in range(kind.ndim)]
        for each in sizes
    )
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    data = builder.bitcast(data, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def object_code(kernel: Any, signature: tuple[Any, ...], name: str) -> bytes:
    """Its function `name` takes the signature's arrays as Python objects, and its numbers as int64 or float64."""
    kinds = tuple(map(_type, signature))
    kernel.compile(kinds)
    context, description = kernel.targetctx, kernel.overloads[kinds].fndesc
    assert description.restype in (types.none, types.int64), f"{name} returns {description.restype}"
    module = context.create_module(name)
    entry = ir.Function(
        module, ir.FunctionType(_INT, [leaf for kind in kinds for leaf in _leaves(kind)]), name
    )
    builder, given = ir.IRBuilder(entry.append_basic_block()), iter(entry.args)
    arguments = [_argument(context, builder, kind, given) for kind in kinds]
    status, result = context.call_conv.call_function(
        builder, context.declare_function(module, description), description.restype, kinds, arguments
    )
    result = _INT(0) if description.restype == types.none else result
    builder.ret(builder.select(status.is_error, _INT(machine.FAILED), result))
    return machine.emit([kernel.inspect_llvm(kinds), str(module)], name)

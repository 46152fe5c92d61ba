"""Calling a kernel, whose machine code is kept on disk.

Numba takes longer to start than most campaigns take to run, even with its own cache. So it is imported only to
compile, and a later run loads the object code with llvmlite and calls it through ctypes.
"""

import ctypes
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from stuckat.cache import cache_folder, fetch, keep
from stuckat.errors import progress
from stuckat.native import machine

_F = TypeVar("_F", bound=Callable[..., Any])
_PASSED_AS: dict[str, Any] = {"O": ctypes.py_object, "f": ctypes.c_double}
_TRUTHS, _REALS = (bool, np.bool_), (float, np.floating)
_loading = threading.Lock()


@cache
def _source(package: Path) -> bytes:
    """A kernel holds the code of those that it calls, from whichever file of its package or of this one."""
    paths = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


@cache
def _folder(package: Path) -> Path:
    """Where Numba would keep its work."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen)
    own = package / "__pycache__"
    return own if os.access(own if own.is_dir() else package, os.W_OK) else cache_folder("kernels")


@cache
def _announce() -> None:
    progress.info("compiling the fast engine, which takes some seconds; later runs will not need to")


def _scalar_kind(value: Any) -> str:
    return "b" if isinstance(value, _TRUTHS) else "f" if isinstance(value, _REALS) else "i"


def _signature(values: tuple[Any, ...], leaves: list[Any]) -> tuple[Any, ...]:
    """All that decides the code. The arrays and numbers inside `values` are added to `leaves`."""
    kinds: list[Any] = []
    for value in values:
        if isinstance(value, np.ndarray):
            kinds.append((value.dtype, value.ndim, value.flags.c_contiguous))
            leaves.append(value)
        elif isinstance(value, tuple):
            kinds.append((type(value), _signature(value, leaves)))
        else:
            kinds.append(kind := _scalar_kind(value))
            leaves.append(int(value) if kind == "b" else value)
    return tuple(kinds)


class Kernel:
    """It takes arrays, numbers and tuples of them, allocates nothing, and returns an int64 or nothing."""

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        self._function, self._inline = function, inline
        self._loaded: dict[tuple[Any, ...], Callable[..., int]] = {}

    @cached_property
    def _jitted(self) -> Any:
        from stuckat.native.building import jitted

        return jitted(self._function, self._inline)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks for when another kernel calls this one."""
        return self._jitted._numba_type_

    def _load(self, signature: tuple[Any, ...], leaves: list[Any]) -> Callable[..., int]:
        path = Path(self._function.__code__.co_filename)
        variant = repr((path, signature, machine.identity(), sys.implementation.cache_tag))
        name = f"{path.stem}.{self._function.__name__}.{hashlib.sha256(variant.encode()).hexdigest()[:16]}"
        stamp, kept = _source(path.parent), _folder(path.parent) / f"{name}.kernel"
        if not (content := fetch(kept) or b"").startswith(stamp):
            _announce()
            from stuckat.native.building import object_code

            keep(kept, content := stamp + object_code(self._jitted, signature, name))
        kinds = ("O" if isinstance(leaf, np.ndarray) else _scalar_kind(leaf) for leaf in leaves)
        prototype = ctypes.CFUNCTYPE(
            ctypes.c_int64, *(_PASSED_AS.get(kind, ctypes.c_int64) for kind in kinds)
        )
        return prototype(machine.load(content[len(stamp) :], name))

    def __call__(self, *arguments: Any) -> int:
        leaves: list[Any] = []
        if not (function := self._loaded.get(signature := _signature(arguments, leaves))):
            with _loading:
                function = self._loaded.get(signature) or self._load(signature, leaves)
                self._loaded[signature] = function
        if (result := function(*leaves)) == machine.FAILED:
            raise RuntimeError(f"the kernel {self._function.__name__} raised an error")
        return result


def compiled(function: _F) -> _F:
    return cast(_F, Kernel(function, inline=False))


def inlined(function: _F) -> _F:
    """For a kernel on a hot path: a call passes every field of every array in its tuples."""
    return cast(_F, Kernel(function, inline=True))

"""Kernels: functions that Numba compiles. A module that has one is imported only where that kernel will run."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import event
from numba.extending import intrinsic

from stuckat.cache import cache_folder, package_digest
from stuckat.errors import progress
from stuckat.steps import step

_F = TypeVar("_F", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "nogil": True}
_COMPILING_SECONDS = 15.0  # nominal, for one kernel
_PREFIX = "kernels-"


@cache
def _cache_folder() -> Path | None:
    """Numba notices an edit of a kernel's own file only, so each state of the whole package has a folder.

    It lies in $NUMBA_CACHE_DIR, or beside the bytecode, or in the user's cache. None if none can be written.
    """
    bytecode = Path(__file__).with_name("__pycache__")
    name = _PREFIX + package_digest().hex()[:16]
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    for parent in [Path(chosen)] if chosen else [bytecode, cache_folder("kernels")]:
        with suppress(OSError):
            (parent / name).mkdir(parents=True, exist_ok=True)
        if os.access(parent / name, os.W_OK):
            for outdated in set(bytecode.glob(f"{_PREFIX}*")) - {bytecode / name}:
                shutil.rmtree(outdated, ignore_errors=True)
            return parent / name
    return None


class _OneProcessAtATime(event.Listener):  # type: ignore[misc]
    """Two processes that save a kernel at once can leave Numba's index naming the code for other argument types."""

    def __init__(self, folder: Path) -> None:
        self._lock = FileLock(folder / "lock")

    def on_start(self, _: Any) -> None:
        with suppress(OSError):  # then nothing can be saved there either
            self._lock.acquire()

    def on_end(self, _: Any) -> None:
        self._lock.release()


class _Announcer(event.Listener):  # type: ignore[misc]
    """Compiling a kernel is a step. Numba compiles one at a time, and what it calls within that."""

    def __init__(self) -> None:
        self._has_spoken = False
        self._kernel: object = None
        self._step = ExitStack()

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if self._kernel is not None or not dispatcher.py_func.__module__.startswith("stuckat."):
            return
        self._kernel = dispatcher
        self._step.enter_context(step("compiling", _COMPILING_SECONDS))
        if not self._has_spoken:
            self._has_spoken = True
            progress.info("compiling the fast engine for this kind of run, which takes up to a minute, once")

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._kernel:
            self._kernel = None
            self._step.close()


event.register("numba:compile", _Announcer())
if _folder := _cache_folder():
    event.register("numba:compiler_lock", _OneProcessAtATime(_folder))


def _with_cache(function: Callable[..., Any], folder: Path) -> Any:
    """Numba reads its setting as it wraps a function. The user's own functions keep the user's setting."""
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def kernel(function: _F) -> _F:
    """For a function that Python calls. It takes arrays, numbers and tuples of them, and raises nothing."""
    folder = _cache_folder()
    uncached = numba.njit(**_OPTIONS)(function)
    dispatcher = _with_cache(function, folder) if folder else uncached

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal dispatcher
        try:
            return dispatcher(*arguments)
        except Exception:
            # The cache is damaged or full, and the kernel has not begun. Any other error comes again.
            dispatcher = uncached
            for path in folder.glob(f"*/*.{function.__qualname__}-*") if folder else ():
                path.unlink(missing_ok=True)
            return uncached(*arguments)

    return cast(_F, call)


def subroutine(function: _F) -> _F:
    """For a function that only kernels call."""
    return cast(_F, numba.njit(**_OPTIONS)(function))


def inlined(function: _F) -> _F:
    """Likewise, on a hot path: a call would pass every field of every array in its tuples."""
    return cast(_F, numba.njit(forceinline=True, **_OPTIONS)(function))


def _without_owner(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, numba.types.BaseTuple):
        items = [builder.extract_value(value, n) for n in range(len(kind))]
        return context.make_tuple(builder, kind, map(partial(_without_owner, context, builder), kind, items))
    if isinstance(kind, numba.types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    return value


@intrinsic
def borrowed(_: Any, arguments: Any) -> Any:
    """A kernel's own arguments, with no reference counts on their arrays. The caller keeps those alive.

    Numba counts a reference for each view of an array, atomically. In a hot loop that can double the time.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _without_owner(context, builder, arguments, args[0])

    return arguments(arguments), emit

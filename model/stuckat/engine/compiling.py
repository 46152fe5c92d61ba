"""Compiling a kernel with Numba, behind a cache that cannot fail a run.

Numba's own cache raises if no folder is writable, if the disk is full, or if a file is damaged. This builds on
its private classes and on the private option `_nrt`, so pyproject.toml bounds Numba's version.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

from stuckat.cache import fetch, sealed
from stuckat.errors import progress

_F = TypeVar("_F", bound=Callable[..., Any])
_caching: Any = caching


@cache
def _source(package: Path) -> bytes:
    """A kernel holds the code of those that it calls, from whichever file of its package."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(package.glob("*.py")))).digest()


@cache
def _announce() -> None:
    progress.info("compiling the fast engine, which takes some seconds")


class _SealedFiles(_caching.IndexDataCacheFile):  # type: ignore[misc]
    def _dump(self, content: object) -> bytes:
        return sealed(super()._dump(content))  # unpickling ignores the seal at the end

    def _load_data(self, name: str) -> object:
        content = fetch(Path(self._data_path(name)))
        return None if content is None else pickle.loads(content)

    def _load_index(self) -> object:
        try:
            return super()._load_index()
        except Exception:  # damage comes out of pickle as errors of any type
            return {}


class _Cache(_caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = _source(Path(function.__code__.co_filename).parent)
        self._cache_file = _SealedFiles(self._cache_path, self._impl.filename_base, source)

    def save_overload(self, signature: object, compiled: object) -> None:
        _announce()
        with suppress(OSError):
            super().save_overload(signature, compiled)


def inlined(function: _F) -> _F:
    """For a kernel on a hot path: a call passes every field of every array in its tuples."""
    return compiled(function, inline=True)


def compiled(function: _F, inline: bool = False) -> _F:
    """No kernel allocates, so reference counting (`_nrt`) would only slow every call."""
    jit: Any = numba.njit
    kernel = jit(nogil=True, error_model="numpy", forceinline=inline, _nrt=False)(function)
    try:
        kernel._cache = _Cache(function)
    except (RuntimeError, OSError):  # no folder is writable
        _announce()
    return cast(_F, kernel)

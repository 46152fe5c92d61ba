"""A digest of everything on which a campaign's results depend."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import numpy as np


@cache
def _own_code() -> bytes:
    """All of the package but its Verilog library, which the simulators' own identities cover."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder, folders, files in os.walk(package):
        folders[:] = sorted({*folders} - {"hdl", "__pycache__"})
        for name in sorted(files):
            if name.endswith((".py", ".j2", ".v", ".cpp")):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (a Path takes longer)
                    digest.update(file.read())
    return digest.digest()


def _pieces(value: object) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).data
    elif isinstance(value, str | int | float):
        yield repr(value).encode()
    elif hasattr(value, "identity"):
        yield from _pieces((type(value).__name__, value.identity))
    elif is_dataclass(value):
        yield from _pieces([type(value).__name__, *(getattr(value, field.name) for field in fields(value))])
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _pieces(item)
    else:
        yield repr(value).encode()


def fingerprint(*inputs: object) -> str:
    digest = hashlib.sha256(_own_code())
    for piece in _pieces(inputs):
        digest.update(piece)
        digest.update(b"\0")
    return digest.hexdigest()[:32]

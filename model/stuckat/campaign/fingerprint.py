"""A digest of everything on which a campaign's results depend."""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import numpy as np


@cache
def _own_code() -> bytes:
    """All of the package but its Verilog library, which the simulators' own identities cover."""
    package = Path(__file__).parents[1]
    paths = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".j2", ".v", ".cpp"))
    return hashlib.sha256(
        b"".join(p.read_bytes() for p in paths if package / "hdl" not in p.parents)
    ).digest()


def _pieces(value: object) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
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

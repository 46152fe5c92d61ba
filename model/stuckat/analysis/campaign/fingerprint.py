"""A digest of everything on which a campaign's results depend."""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass

import numpy as np

from stuckat.cache import package_digest


def _serialized(value: object) -> Iterator[bytes | memoryview]:
    """An object's `identity`, if it has one, stands for it."""
    if isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).data
    elif isinstance(value, str | int | float):
        yield repr(value).encode()
    elif hasattr(value, "identity"):
        yield from _serialized((type(value).__name__, value.identity))
    elif is_dataclass(value):
        members = [getattr(value, field.name) for field in fields(value)]
        yield from _serialized([type(value).__name__, *members])
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _serialized(item)
    else:
        yield repr(value).encode()


def fingerprint(*inputs: object) -> str:
    digest = hashlib.sha256(package_digest())
    for piece in _serialized(inputs):
        digest.update(piece)
        digest.update(b"\0")
    return digest.hexdigest()[:32]

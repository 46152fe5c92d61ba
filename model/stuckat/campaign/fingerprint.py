"""A digest of everything on which a campaign's results depend."""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import numpy as np

from stuckat.faults.lists import FaultList
from stuckat.rtl.sources import module_files
from stuckat.targets.simulator import Simulator


@cache
def _own_code() -> bytes:
    package = Path(__file__).parents[1]
    paths = (
        path
        for pattern in ("*/*.py", "*/templates/*", "*/harness/*")
        for path in sorted(package.glob(pattern))
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


def _pieces(value: object) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, FaultList):
        yield from _pieces((value.design, value.kind, [sorted(kept) for kept in vars(value.keep).values()]))
    elif isinstance(value, Simulator):
        yield from _pieces(
            (type(value).__name__, value.lanes, [path.read_text() for path in module_files(value.hdl)])
        )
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

"""How a bitstream says what it is, and the Verilog of the board top."""

import hashlib
import struct
from pathlib import Path
from typing import NamedTuple

from stuckat.files import PathLike
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import HDL, write_design

PROTOCOL = 1
BOARD_SLOTS = 2
_FIELDS = struct.Struct("<BHH8s")


class Identity(NamedTuple):
    """`digest` covers the shape, formats, tables and protection: all but the weights, which can be loaded."""

    protocol: int
    lanes: int
    slots: int
    digest: bytes

    @classmethod
    def of(cls, layout: Layout) -> "Identity":
        tables = [image.words.tolist() for stem, image in layout.images.items() if "table" in stem]
        digest = hashlib.sha256(repr((layout.parameters, tables)).encode()).digest()[:8]
        return cls(PROTOCOL, layout.lanes, layout.slots, digest)

    @classmethod
    def unpack(cls, body: bytes) -> "Identity":
        return cls(*_FIELDS.unpack(body[: _FIELDS.size].ljust(_FIELDS.size, b"\0")))

    def pack(self) -> bytes:
        return _FIELDS.pack(*self)


def weights_tag(layout: Layout) -> int:
    """Names the weights and biases. It is never 0, which the board keeps for weights without a name."""
    stored = b"".join(layout.images[stem].words.astype("<i8").tobytes() for stem in ("weights", "biases"))
    return int.from_bytes(hashlib.sha256(stored).digest()[:4], "little") or 1


def board_parameters(layout: Layout, clocks_per_bit: int) -> dict[str, int | str]:
    """The parameters of stuckat_board."""
    return {
        "CLOCKS_PER_BIT": clocks_per_bit,
        "INPUTS": layout.network.inputs,
        **layout.port_widths,
        "IDENTITY": f"104'h{Identity.of(layout).pack()[::-1].hex()}",
        "TAG": f"32'h{weights_tag(layout):08x}",
    }


def write_board_design(layout: Layout, folder: PathLike) -> list[Path]:
    return [*write_design(layout, folder), *sorted(HDL.glob("board/*.v"))]

"""How a bitstream says what it is, and the Verilog of the board top."""

import hashlib
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stuckat.files import PathLike
from stuckat.rtl.beats import beat_fields, beat_widths
from stuckat.rtl.digest import design_digest
from stuckat.rtl.images import parameter_images
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import render, top_ports, with_wrapper, write_design

#: Protocol 1 has the same frames, and a digest that a host cannot work out.
PROTOCOL = 2
BOARD_SLOTS = 2
_FIELDS = struct.Struct("<BHH8s")


class Identity(NamedTuple):
    """What a board says that it is."""

    protocol: int
    lanes: int
    slots: int
    digest: bytes

    @classmethod
    def of(cls, layout: Layout) -> "Identity":
        return cls(PROTOCOL, layout.lanes, layout.slots, design_digest(layout))

    @classmethod
    def unpack(cls, body: bytes) -> "Identity":
        return cls(*_FIELDS.unpack(body[: _FIELDS.size].ljust(_FIELDS.size, b"\0")))

    def pack(self) -> bytes:
        return _FIELDS.pack(*self)


def weights_tag(layout: Layout) -> int:
    """Names the weights and biases. It is never 0, which the board keeps for weights without a name."""
    images = parameter_images(layout)
    stored = b"".join(images[stem].words.astype("<i8").tobytes() for stem in ("weights", "biases"))
    return int.from_bytes(hashlib.sha256(stored).digest()[:4], "little") or 1


def write_board_design(
    layout: Layout,
    folder: Path,
    clocks_per_bit: int,
    hdl: PathLike | None = None,
    high_ports: Sequence[str] = (),
) -> list[Path]:
    """Write the top `stuckat_board` and the network's own files, and return all the Verilog to compile."""
    parameters = {
        "CLOCKS_PER_BIT": clocks_per_bit,
        "INPUTS": layout.network.inputs,
        "IN_BITS": layout.network.input_format.bits,
        "BEAT_BITS": sum(beat_widths(layout)),
        "IDENTITY": f"{8 * _FIELDS.size}'h{Identity.of(layout).pack()[::-1].hex()}",
        "TAG": f"32'h{weights_tag(layout):08x}",
    }
    ports = top_ports(layout)
    beat = beat_fields(layout)
    top = folder / "stuckat_board.v"
    top.write_text(render(top.name, ports=ports, beat=beat, parameters=parameters, high_ports=high_ports))
    return [*with_wrapper("board", write_design(layout, folder, hdl), hdl), top]

"""Giving a design's ports the pins of a package, and logic cells once those run out."""

import json
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stuckat.hardware.bitstream.cells import ChipPorts, Stub
from stuckat.hardware.bitstream.configuration import board_database, board_pads
from stuckat.hardware.bitstream.database import Pad
from stuckat.hardware.fpga.boards import BoardDescription

_BUFFER_TABLE = "10" * 8  # it gives its first input


@dataclass
class Pinout:
    """Each bit of a port becomes a port of its own or a LUT, with a plain name."""

    clock: str | None = None
    inputs: dict[str, list[str | None]] = field(default_factory=dict)
    outputs: dict[str, list[str | int]] = field(default_factory=dict)
    pins: dict[str, str] = field(default_factory=dict)
    stubs: list[str] = field(default_factory=list)


def _pins_in_a_ring(board: BoardDescription) -> list[str]:
    """So that the bits of a bus lie side by side. The board's clock comes first."""
    chip, pads = board_database(board), board_pads(board)
    ring = sorted(
        pads, key=lambda pin: math.atan2(pads[pin].y - chip.height / 2, pads[pin].x - chip.width / 2)
    )
    start = ring.index(board.pins.clk)
    return ring[start:] + ring[:start]


def _stub_cell(net: int, is_input: bool, unused_net: int) -> dict[str, Any]:
    connections: dict[str, list[Any]] = {f"I{n}": ["0"] for n in range(4)}
    connections |= {"O": [net]} if is_input else {"I0": [net], "O": [unused_net]}
    directions = {pin: "output" if pin == "O" else "input" for pin in connections}
    table = {"LUT_INIT": _BUFFER_TABLE}
    return {"type": "SB_LUT4", "parameters": table, "port_directions": directions, "connections": connections}


def assign_pins(netlist_file: Path, board: BoardDescription, clock: str | None) -> Pinout:
    """Rewrite the ports in Yosys's JSON. Narrow ports get their pins first."""
    document = json.loads(netlist_file.read_text("latin-1"))
    top = next(module for module in document["modules"].values() if "top" in module["attributes"])
    ports, top["ports"] = top["ports"], {}
    read_nets = {
        net for cell in top["cells"].values() for nets in cell["connections"].values() for net in nets
    }
    read_nets.update(net for port in ports.values() if port["direction"] == "output" for net in port["bits"])
    last_net = max(net for wire in top["netnames"].values() for net in wire["bits"] if isinstance(net, int))
    clock_pin, *free_pins = _pins_in_a_ring(board)
    pinout = Pinout()

    def add_site(net: int, direction: str, pin: str | None) -> str:
        name = f"stuckat_port{len(pinout.pins) + len(pinout.stubs)}"
        if pin:
            top["ports"][name] = {"direction": direction, "bits": [net]}
            pinout.pins[name] = pin
        else:
            pinout.stubs.append(name)
            top["cells"][name] = _stub_cell(net, direction == "input", last_net + len(pinout.stubs))
        return name

    def next_site(net: int, direction: str) -> str:
        return add_site(net, direction, free_pins.pop(0) if free_pins else None)

    for name, port in sorted(ports.items(), key=lambda item: len(item[1]["bits"])):
        nets = port["bits"]
        if name == clock:
            pinout.clock = add_site(nets[0], "input", clock_pin)
        elif port["direction"] == "input":
            pinout.inputs[name] = [next_site(net, "input") if net in read_nets else None for net in nets]
        elif port["direction"] == "output":
            pinout.outputs[name] = [
                int(net == "1") if isinstance(net, str) else next_site(net, "output") for net in nets
            ]
    netlist_file.write_text(json.dumps(document))
    return pinout


def placed_ports(pinout: Pinout, board: BoardDescription, routed_file: Path) -> ChipPorts:
    """From nextpnr's JSON."""
    (top,) = json.loads(routed_file.read_text("latin-1"))["modules"].values()
    pads = board_pads(board)
    sites: dict[str, Pad | Stub] = {name: pads[pin] for name, pin in pinout.pins.items()}
    for name in pinout.stubs:
        place = top["cells"][f"{name}_LC"]["attributes"]["NEXTPNR_BEL"]
        sites[name] = Stub(*map(int, re.findall(r"\d+", place)))
    return ChipPorts(
        pads[pinout.pins[pinout.clock]] if pinout.clock else None,
        {
            port: [None if name is None else sites[name] for name in names]
            for port, names in pinout.inputs.items()
        },
        {
            port: [sites[name] if isinstance(name, str) else name for name in names]
            for port, names in pinout.outputs.items()
        },
    )

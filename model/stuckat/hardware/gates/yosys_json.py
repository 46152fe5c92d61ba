"""Reading Yosys's JSON as a netlist."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from stuckat.errors import InputError
from stuckat.hardware.gates.netlist import (
    CASE_TABLE,
    CONSTANT_NETS,
    Cell,
    CellKind,
    Netlist,
    NetlistMemory,
    Nets,
    pruned_and_sorted,
)
from stuckat.hardware.tools.escaping import unescaped
from stuckat.hardware.tools.yosys import TopModule

log = logging.getLogger(__name__)

MAX_CELLS = 2_000_000
MAX_RAM_BITS = 1 << 22
#: The input pins of each of Yosys's gates. `$_AND_` is a `CellKind.AND`, and so on.
_GATE_INPUTS = {"$_AND_": "AB", "$_OR_": "AB", "$_XOR_": "AB", "$_MUX_": "ABS", "$_NOT_": "A"}
_REFUSED = {
    "$_FF_": "a latch",
    "$_DLATCH": "a latch",
    "$_DFF_N_": "a flip-flop on the falling edge",
    "$_TBUF": "a tri-state driver",
}


class Multiplier(NamedTuple):
    """Each bit of a factor is 0 or 1, or else an input, and those are numbered from 2. The lowest comes first."""

    a: Nets
    b: Nets
    is_signed: bool
    product_bits: int


#: It gives a multiplier's gates, with the ports `factors` and `product`.
MultiplierGates = Callable[[Multiplier], Netlist]


def _plain(name: str) -> str:
    return name.replace("\\", "")


def _source_line(cell: Any) -> str:
    spans = re.findall(r"([^|/]+):([1-9]\d*)\.[^|]*", cell["attributes"].get("src", ""))
    line, file = max(((int(line), file) for file, line in spans if file != "techmap.v"), default=(0, ""))
    return f"{unescaped(file)}:{line}" if line else ""


def _instance_path(cell_name: str) -> str:
    if flattened := re.match(r"\$flatten(.*?)\.\$", cell_name):
        return _plain(flattened[1])
    return "" if cell_name.startswith("$") else _plain(cell_name.rpartition(".")[0])


def _net_names(wires: Mapping[str, Any]) -> dict[int, str]:
    """A net is named after its register if it has one, and otherwise after the wire with the shortest name."""
    names: dict[int, str] = {}
    public = [name for name, wire in wires.items() if not wire["hide_name"]]
    public.sort(key=lambda name: ("stuckat_register" not in wires[name]["attributes"], len(name)))
    for name in public:
        wire = wires[name]
        nets = wire["bits"][::-1] if wire.get("upto") else wire["bits"]
        is_vector = len(nets) > 1 or name.endswith("]")
        for n, net in enumerate(nets, wire.get("offset", 0)):
            names.setdefault(net, f"{_plain(name)}[{n}]" if is_vector else _plain(name))
    return names


def _warn_of_merged_registers(module: Any, design_path: str) -> None:
    """Synthesis would merge them too, and so undo a triplication."""
    flop_nets = {
        cell["connections"]["Q"][0] for cell in module["cells"].values() if "Q" in cell["connections"]
    }
    registers_of_net = defaultdict[int, set[str]](set)
    for name, wire in module["netnames"].items():
        if "stuckat_register" in wire["attributes"] and not wire["hide_name"]:
            for net in flop_nets.intersection(wire["bits"]):
                registers_of_net[net].add(_plain(name))
    prefix = f"{design_path}."
    merged = [
        sorted(name.removeprefix(prefix) for name in names if name.startswith(prefix))
        for names in registers_of_net.values()
    ]
    if merged := [names for names in merged if len(names) > 1]:
        log.warning(
            "%s flip-flops are merged into others that always hold the same, as in %s; (* keep *) keeps them apart",
            f"{sum(len(names) - 1 for names in merged):,}",
            " and ".join(merged[0]),
        )


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"the netlist has {cells:,} cells or more, past the limit of {MAX_CELLS:,}")


def _port_bits(bits: Sequence[Any], port: int, width: int) -> Sequence[Any]:
    """Yosys joins the pins of all a memory's ports."""
    return bits[port * width : (port + 1) * width]


class _ModuleReader:
    """Reads the flat top module. Only what lies in the instance `design_path` belongs to the design."""

    def __init__(self, module: Any, design_path: str, multiplier_gates: MultiplierGates) -> None:
        self._module = module
        self._multiplier_gates = multiplier_gates
        self._prefix = f"{design_path}." if design_path else ""
        self._net_names = _net_names(module["netnames"])
        self._initial = defaultdict[int, int](int)
        for wire in module["netnames"].values():
            values = zip(wire["bits"], wire["attributes"].get("init", "")[::-1], strict=False)
            self._initial |= {net: int(value == "1") for net, value in values if value != "x"}
        self._inputs = self._ports("input")
        self._driven = {net for nets in self._inputs.values() for net in nets}
        for cell in module["cells"].values():
            self._driven.update(*(cell["connections"].get(pin, ()) for pin in ("Y", "Q", "RD_DATA")))
        (self._clock,) = self._inputs.pop("clk")
        self._new_nets = count(max(self._driven) + 1)
        self._cells: list[Cell] = []
        self._memories: list[NetlistMemory] = []

    def _ports(self, direction: str) -> dict[str, Nets]:
        ports = self._module["ports"].items()
        return {name: tuple(port["bits"]) for name, port in ports if port["direction"] == direction}

    def _nets(self, bits: Sequence[int | str]) -> Nets:
        """What is undefined or undriven is 0."""
        return tuple(int(bit) if bit in self._driven or bit == "1" else 0 for bit in bits)

    def _within_design(self, path: str) -> str | None:
        """The path from the design's top, or None for one outside it."""
        dotted = f"{path}."
        return dotted.removeprefix(self._prefix)[:-1] if dotted.startswith(self._prefix) else None

    def _check_clock(self, net: int, what: str) -> None:
        if net != self._clock:
            clock = self._net_names.get(net, "another")
            raise InputError(f"the design has several clocks, or a gated one: {what} runs on {clock}")

    def _add_cell(self, name: str, cell: Any) -> None:
        pins = cell["connections"]
        cell_type = cell["type"]
        line = _source_line(cell)
        module = self._within_design(_instance_path(name))
        if cell_type in _GATE_INPUTS:
            inputs = self._nets([pins[pin][0] for pin in _GATE_INPUTS[cell_type]])
            self._cells.append(Cell(CellKind[cell_type.strip("$_")], inputs, tuple(pins["Y"]), module, line))
        elif cell_type == "$mul":
            self._add_multiplier(cell, module, line)
        elif cell_type == "$mem_v2":
            blank = Cell(CellKind.PIN, (), (), module, line, memory=len(self._memories))
            own_name = self._within_design(_plain(name)) or _plain(name)
            if "$" in name:  # Yosys has made a ROM of a `case`
                own_name = f"{module or ''}.{CASE_TABLE}{len(self._memories)}".removeprefix(".")
            self._add_memory(own_name, cell, blank)
        else:
            q_name = self._net_names.get(pins["Q"][0], "") if "Q" in pins else ""
            q_name = self._within_design(q_name) or q_name
            if cell_type != "$_DFF_P_":
                known = (text for prefix, text in _REFUSED.items() if cell_type.startswith(prefix))
                what = next(known, f"a {cell_type} cell")
                raise InputError(
                    f"the design has {what}, which cannot be simulated by cycles: {q_name} {line}".strip()
                )
            self._check_clock(pins["C"][0], q_name or line)
            (q,) = pins["Q"]
            flop = Cell(CellKind.FLOP, self._nets(pins["D"]), (q,), module, line, q_name, self._initial[q])
            self._cells.append(flop)

    def _add_multiplier(self, cell: Any, module: str | None, line: str) -> None:
        pins = cell["connections"]
        a, b = self._nets(pins["A"]), self._nets(pins["B"])
        nets = list(dict.fromkeys((*CONSTANT_NETS, *a, *b)))
        is_signed = bool(int(cell["parameters"]["A_SIGNED"], 2))
        multiplier = Multiplier(
            tuple(map(nets.index, a)), tuple(map(nets.index, b)), is_signed, len(pins["Y"])
        )
        part = self._multiplier_gates(multiplier)
        net_for = defaultdict(
            self._new_nets.__next__, zip((*CONSTANT_NETS, *part.inputs["factors"]), nets, strict=False)
        )
        for inner, outer in zip(part.outputs["product"], pins["Y"], strict=True):
            if (
                net_for.setdefault(inner, outer) != outer
            ):  # a constant or a copy, so a wire that has no faults
                self._cells.append(Cell(CellKind.PIN, (net_for[inner],), (outer,), None))
        for gate in part.cells:
            inputs = tuple([net_for[net] for net in gate.inputs])
            self._cells.append(Cell(gate.kind, inputs, (net_for[gate.outputs[0]],), module, line))
        _check_size(len(self._cells))

    def _add_pins(self, blank: Cell, name: str, inputs: Nets, outputs: Sequence[int] = ()) -> Nets:
        """Put a PIN cell on each of the `inputs`. Returns their outputs, which by default are new nets."""
        outputs = tuple(outputs or islice(self._new_nets, len(inputs)))
        for n, (source, output) in enumerate(zip(inputs, outputs, strict=True)):
            self._cells.append(blank._replace(inputs=(source,), outputs=(output,), name=f"{name}{n}"))
        return outputs

    def _add_memory(self, name: str, cell: Any, blank: Cell) -> None:
        """`blank` has what its cells share. A write port becomes a cell for each distinct enable that is not 0."""
        parameters = cell["parameters"]
        pins = cell["connections"]
        rows, width, address_bits = (int(parameters[key], 2) for key in ("SIZE", "WIDTH", "ABITS"))
        contents = np.frombuffer(parameters["INIT"].encode()[::-1], np.uint8).reshape(rows, width) == ord("1")
        self._memories.append(NetlistMemory(name, int(parameters["OFFSET"], 2), contents))

        for port in range(len(pins["RD_CLK"])):
            address = self._nets(_port_bits(pins["RD_ADDR"], port, address_bits))
            address = self._add_pins(blank, f"{name}.read{port}.address", address)
            word = tuple(islice(self._new_nets, width))
            self._add_pins(blank, f"{name}.read{port}.data", word, _port_bits(pins["RD_DATA"], port, width))
            self._cells.append(
                blank._replace(kind=CellKind.READ, inputs=address, outputs=word, name=f"{name}.read[{port}]")
            )

        for port, clock in enumerate(pins["WR_CLK"]):
            enable_of_column = self._nets(_port_bits(pins["WR_EN"], port, width))
            enables = tuple(dict.fromkeys(net for net in enable_of_column if net != 0))
            if not enables:
                continue
            if "0" in (parameters["WR_CLK_ENABLE"][::-1][port], parameters["WR_CLK_POLARITY"][::-1][port]):
                raise InputError(f"the design has a memory that is not written on the rising edge: {name}")
            self._check_clock(clock, name)
            address = self._nets(_port_bits(pins["WR_ADDR"], port, address_bits))
            address = self._add_pins(blank, f"{name}.write{port}.address", address)
            data = self._nets(_port_bits(pins["WR_DATA"], port, width))
            data = self._add_pins(blank, f"{name}.write{port}.data", data)
            enable_pins = self._add_pins(blank, f"{name}.write{port}.enable", enables)
            for enable, enable_pin in zip(enables, enable_pins, strict=True):
                columns = tuple(n for n in range(width) if enable_of_column[n] == enable)
                inputs = (enable_pin, *address, *(data[n] for n in columns))
                self._cells.append(blank._replace(kind=CellKind.WRITE, inputs=inputs, columns=columns))

    def netlist(self, top: str) -> Netlist:
        for name, cell in self._module["cells"].items():
            self._add_cell(name, cell)
        outputs = {name: self._nets(bits) for name, bits in self._ports("output").items()}
        netlist = Netlist(top, "clk", self._inputs, outputs, self._cells, self._memories)
        netlist = pruned_and_sorted(netlist, self._net_names)
        for cell in netlist.cells:
            if self._clock in cell.inputs:
                raise InputError(f"the design has a gated clock, or reads its clock as data: {cell.line}")
        ram_bits = sum(netlist.memories[n].contents.size for n in netlist.rams)
        if ram_bits > MAX_RAM_BITS:
            raise InputError(f"the design's RAMs have {ram_bits:,} bits, past the limit of {MAX_RAM_BITS:,}")
        return netlist


def read_netlist(text: bytes, top: TopModule, multiplier_gates: MultiplierGates) -> Netlist:
    """Only the cells in the top's `instance` can be faulty."""
    module = json.loads(text.decode("latin-1"))["modules"][top.name]
    _check_size(len(module["cells"]))
    if top.instance:
        _warn_of_merged_registers(module, top.instance)
    return _ModuleReader(module, top.instance, multiplier_gates).netlist(top.name)

"""The design in a configuration, as cells for the gate simulator.

The simulator has one clock and no net for it. So a clock pin is an enable: 1 while the clock runs, and else 0.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from stuckat.errors import CheckError, InputError
from stuckat.hardware.bitstream.cells import (
    CELLS_PER_TILE,
    HAS_CARRY,
    IS_ASYNCHRONOUS,
    SETS,
    TABLE_BITS,
    ChipPorts,
    Flop,
    HardCell,
    LogicCell,
    Read,
    Stub,
)
from stuckat.hardware.bitstream.configuration import RAM_SHAPE, Configuration
from stuckat.hardware.bitstream.database import Pad, Tile
from stuckat.hardware.bitstream.hard_cells import hard_cell
from stuckat.hardware.bitstream.routing import CLOCK, FLOATING, FOUGHT_OVER, Routing
from stuckat.hardware.gates.netlist import CellKind, Netlist, NetlistBuilder, Nets, fan_in, pruned_and_sorted

_PLAIN_INPUT, _PLAIN_OUTPUT, _OUTPUT_ENABLES = 0b000001, 0b011001, 0b110000  # in a pin's type
_ENABLES = ("CE", "RCLKE", "WCLKE")  # of hard cells. They are 1 where nothing drives them
_NUMBERED = re.compile(r"(.+?)(?:_(\d+))?")
_PROBLEMS = {
    FLOATING: "a wire that nothing drives",
    FOUGHT_OVER: "a wire with two drivers",
    CLOCK: "the clock as data",
}


def _ignores(table: int, pin: int) -> bool:
    return all(table >> row & 1 == table >> (row ^ 1 << pin) & 1 for row in range(16))


def _pins_of(port: str, nets: Nets) -> list[str]:
    return [port] if len(nets) == 1 else [f"{port}_{n}" for n in range(len(nets))]


class RecoveredChip:
    def __init__(self, configuration: Configuration, ports: ChipPorts) -> None:
        self.configuration = configuration
        self.chip = configuration.chip
        self.ports = ports
        self.routing = Routing(configuration)
        self.builder = NetlistBuilder()
        self.reads: dict[tuple[int, int], Read] = {}  # by a cell's net, and its pin
        self.logic_cells: dict[tuple[int, int, int], LogicCell] = {}
        self.hard_cells: list[HardCell] = []
        self.output_pads: dict[Pad, int] = {}  # the net of each one's PIN cell
        self._problems: dict[int, str] = {}  # by a cell's net. They count only if an output depends on it
        self._input_stubs: dict[Stub, int] = {}

        if ports.clock:
            self._add_input_pad(ports.clock, CLOCK)
        self.inputs = {name: tuple(map(self._add_input, sites)) for name, sites in ports.inputs.items()}
        for tile, kind in self.chip.tiles.items():
            if kind == "logic":
                self._add_logic_tile(tile)
            elif kind == "ramb":
                self._add_ram(tile)
        for kind, parts in self.chip.hard_cells:
            if kind == "MAC16":
                self._add_dsp(parts)
        self.outputs = {name: tuple(map(self._add_output, sites)) for name, sites in ports.outputs.items()}
        self._connect()

    def name_on(self, wire: int) -> str:
        """The register or the signal after which Yosys has named a wire's net."""
        name = self.configuration.wire_names.get(wire, "")
        return re.sub(r"(?<=.)(_SB_|_?\$).*|\[\d+\]$", "", name).removesuffix("_RDATA")

    def pad_wire(self, pad: Pad, name: str) -> int:
        return self.chip.wires[pad.x, pad.y, f"io_{pad.half}/{name}"]

    def pin_type_bits(self, pad: Pad) -> list[int]:
        return [self.chip.setting_bits(pad[:2], f"IOB_{pad.half}.PINTYPE_{n}")[0] for n in range(6)]

    def input_enable_bit(self, pad: Pad) -> int:
        control = self.chip.pad_controls[pad]
        return self.chip.setting_bits(control[:2], f"IoCtrl.IE_{control.half}")[0]

    def _is_on(self, bit: int) -> bool:
        """For an input's buffer and a RAM's power, which the 1k turns on with a 0."""
        return bool(self.configuration.bits[bit]) != (self.chip.device == "1k")

    def _pin_type(self, pad: Pad) -> int:
        return sum(int(self.configuration.bits[bit]) << n for n, bit in enumerate(self.pin_type_bits(pad)))

    def is_output(self, pad: Pad) -> bool:
        return bool(self._pin_type(pad) & _OUTPUT_ENABLES)

    def _add(self, kind: CellKind, *inputs: int | Read, place: Tile, **fields: Any) -> int:
        nets = [0 if isinstance(pin, Read) else pin for pin in inputs]
        net = self.builder.add(kind, *nets, line="X{}/Y{}".format(*place), **fields)
        self.reads |= {(net, n): pin for n, pin in enumerate(inputs) if isinstance(pin, Read)}
        return net

    def _input_wire(self, x: int, y: int, name: str, default: int = 0) -> Read:
        wire = self.chip.wires[x, y, name]
        self.routing.defaults[wire] = default
        return Read(wire, is_clock=name.lower().endswith("clk"))

    def _add_input_pad(self, pad: Pad, net: int) -> None:
        if self._pin_type(pad) == _PLAIN_INPUT and self._is_on(self.input_enable_bit(pad)):
            self.routing.outputs[self.pad_wire(pad, "D_IN_0")] = net

    def _add_input(self, site: Pad | Stub | None) -> int:
        net = self.builder.new_net()
        if isinstance(site, Pad):
            self._add_input_pad(site, net)
        elif site:
            self._input_stubs[site] = net
        return net

    def _add_output(self, site: Pad | Stub | int) -> int:
        if isinstance(site, int):
            return site
        if isinstance(site, Stub):
            return self.logic_cells[site].lut
        net = self.output_pads[site] = self._add(
            CellKind.PIN, Read(self.pad_wire(site, "D_OUT_0")), place=site[:2]
        )
        if self._pin_type(site) != _PLAIN_OUTPUT:
            self._problems[net] = "a pin that is no plain output"
        return net

    def _add_flop(self, cell: LogicCell, enable: int, reset: Read, inverted_reset: int) -> Flop:
        x, y = cell.tile
        fields: dict[str, Any] = {"place": cell.tile, "module": cell.name}
        held = q = self.builder.new_net()
        value = int(cell.has(SETS))
        if cell.has(IS_ASYNCHRONOUS):
            holder = self._add(CellKind.MUX, held, cell.lut, enable, **fields)
            setter = following = self._add(CellKind.MUX, holder, value, reset, **fields)
            q = self._add(CellKind.MUX, held, value, reset, **fields)
        else:
            setter = self._add(CellKind.MUX, cell.lut, value, reset, **fields)
            holder = following = self._add(CellKind.MUX, held, setter, enable, **fields)
        self._add(CellKind.FLOP, following, output=held, name=f"{cell.name}[{x}_{y}_{cell.number}]", **fields)
        if self.configuration.setting(cell.tile, "NegClk"):
            self._problems[held] = "a flip-flop on the falling edge"
        return Flop(q, holder, setter, inverted_reset)

    def _add_lut(self, site: Stub, bits: int, inputs: list[Read], name: str) -> int:
        """A LUT shares two pins with its carry, so it may be wired to its own result and ignore that."""
        if site in self._input_stubs:
            return self._input_stubs[site]
        table = sum((bits >> bit & 1) << row for row, bit in enumerate(TABLE_BITS))
        pins = [read._replace(is_ignored=_ignores(table, n)) for n, read in enumerate(inputs)]
        return self._add(
            CellKind.LUT, *pins, place=site[:2], table=table, module=name, name="lut_{}_{}_{}".format(*site)
        )

    def _add_logic_cell(self, site: Stub, bits: int, carry: Read) -> LogicCell:
        """Its LUT and its carry."""
        x, y, n = site
        name = self.name_on(self.chip.wires[x, y, f"lutff_{n}/out"]) or f"X{x}/Y{y}"
        inputs = [self._input_wire(x, y, f"lutff_{n}/in_{pin}") for pin in range(4)]
        cell = LogicCell((x, y), n, name, bits, self._add_lut(site, bits, inputs, name), None)
        if cell.has(HAS_CARRY):
            carry_out = self._add(CellKind.CARRY, inputs[1], inputs[2], carry, place=(x, y), module=name)
            self.routing.outputs[self.chip.wires[x, y, f"lutff_{n}/cout"]] = carry_out
        return cell

    def _add_logic_tile(self, tile: Tile) -> None:
        x, y = tile
        wires, outputs = self.chip.wires, self.routing.outputs
        clock = self._input_wire(x, y, "lutff_global/clk")
        reset = self._input_wire(x, y, "lutff_global/s_r")
        carry = Read(wires[x, y, "carry_in_mux"])
        if self.configuration.setting(tile, "LC_0") >> HAS_CARRY & 1:  # or else its level is not known
            self.routing.defaults[carry.wire] = self.configuration.setting(tile, "CarryInSet")
        is_clocked = clock.wire in self.routing.drivers
        if is_clocked:
            enable = self._add(CellKind.AND, self._input_wire(x, y, "lutff_global/cen", 1), clock, place=tile)
            inverted_reset = self._add(CellKind.NOT, reset, place=tile)
        for n in range(CELLS_PER_TILE):
            bits = self.configuration.setting(tile, f"LC_{n}")
            out, lut_out = wires[x, y, f"lutff_{n}/out"], wires.get((x, y, f"lutff_{n}/lout"))
            lut = shown = 0  # as an empty cell gives
            if bits or out in self.routing.readers or lut_out in self.routing.readers:
                cell = self._add_logic_cell(Stub(x, y, n), bits, carry)
                if is_clocked:
                    cell = replace(cell, flop=self._add_flop(cell, enable, reset, inverted_reset))
                self.logic_cells[x, y, n] = cell
                lut, shown = cell.lut, cell.output
            outputs[out] = shown
            if lut_out is not None:
                outputs[lut_out] = lut
            carry = Read(wires[x, y, f"lutff_{n}/cout"])

    def _add_hard_cell(
        self,
        kind: str,
        tile: Tile,
        model: Netlist,
        places: Mapping[str, tuple[int, int, str]],
        setting_bits: list[int],
    ) -> None:
        """`places` has the wire of each pin, such as `A_3`."""

        name = "{}_{}_{}".format(kind.lower(), *tile)
        output_places = [places[pin] for port, nets in model.outputs.items() for pin in _pins_of(port, nets)]
        wires = {place: self.chip.wires[place] for place in output_places}
        module = next(filter(None, map(self.name_on, wires.values())), name)
        inputs = {}
        for port, nets in model.inputs.items():
            reads = [
                self._input_wire(*places[pin], default=int(port in _ENABLES)) for pin in _pins_of(port, nets)
            ]
            inputs[port] = tuple(self._add(CellKind.PIN, read, place=tile, module=module) for read in reads)
        outputs = self.builder.add_netlist(model, inputs, f"{name}.")
        self.routing.outputs.update(zip(wires.values(), sum(outputs.values(), ()), strict=True))
        self.hard_cells.append(HardCell(kind, tile, module, wires, setting_bits))

    def _refuse(self, cell: HardCell, problem: str) -> None:
        self._problems |= dict.fromkeys(
            (self.routing.outputs[wire] for wire in cell.outputs.values()), problem
        )

    def _add_ram(self, tile: Tile) -> None:
        """It takes two tiles."""
        (x, y), upper = tile, (tile[0], tile[1] + 1)
        if not self._is_on(self.chip.setting_bits(tile, "RamConfig.PowerUp")[0]):
            return
        mode_bits = [self.chip.setting_bits(upper, f"RamConfig.CBIT_{n}")[0] for n in range(4)]
        other_bits = [
            bit for n in range(4, 8) for bit in self.chip.setting_bits(upper, f"RamCascade.CBIT_{n}")
        ]
        other_bits += self.chip.setting_bits(tile, "NegClk") + self.chip.setting_bits(upper, "NegClk")
        write_mode, read_mode = (self.configuration.bits[mode_bits].reshape(2, 2) @ [1, 2]).tolist()
        model = hard_cell("ice40_ram", (("READ_MODE", read_mode), ("WRITE_MODE", write_mode)))
        contents = self.configuration.ram_contents.get(tile, np.zeros(RAM_SHAPE, np.uint8))
        model = replace(model, memories=[replace(model.memories[0], contents=contents)])

        places = {}
        for port, nets in (*model.inputs.items(), *model.outputs.items()):
            for pin in _pins_of(port, nets):
                places[pin] = (x, y if (x, y, f"ram/{pin}") in self.chip.wires else y + 1, f"ram/{pin}")
        self._add_hard_cell("RAM", tile, model, places, mode_bits + other_bits)
        if self.configuration.bits[other_bits].any():
            self._refuse(self.hard_cells[-1], "a block RAM that is cascaded, or on the falling edge")

    def _add_dsp(self, parts: Mapping[str, list[str]]) -> None:
        places = {part: (int(x), int(y), name) for part, (x, y, name) in parts.items() if "CBIT" not in name}
        if not any(
            self.chip.wires[place] in self.routing.readers
            for part, place in places.items()
            if part[:2] == "O_"
        ):
            return
        bits = {
            part: self.chip.hard_cell_bit(place, "IpConfig")
            for part, place in parts.items()
            if part not in places
        }
        settings = defaultdict[str, int](int)
        for part, bit in bits.items():
            name, number = _NUMBERED.fullmatch(part).groups("0")  # type: ignore[union-attr]
            settings[name] |= int(self.configuration.bits[bit]) << int(number)
        model = hard_cell("ice40_dsp", tuple(settings.items()))
        self._add_hard_cell("DSP", places["O_0"][:2], model, places, list(bits.values()))
        if settings["BOTADDSUB_LOWERINPUT"] == 3 or settings["BOTADDSUB_CARRYSELECT"] == 2:
            self._refuse(self.hard_cells[-1], "a DSP that is linked to the next")

    def _is_constant(self, net: int) -> bool:
        """nextpnr makes a constant with a LUT that has no inputs."""
        reads = [self.reads.get((net, pin)) for pin in range(4)]
        return all(read and read.wire not in self.routing.drivers for read in reads)

    def _net_for(self, cell_net: int, read: Read) -> int:
        net = 0 if read.is_ignored else self.routing.net_on(read.wire)
        if read.is_clock and net >= 0:
            if net > 1 and not self._is_constant(net):
                self._problems[cell_net] = "a second clock, or a gated one"
            return 0
        if read.is_clock and net == CLOCK:
            return 1
        if net < 0:
            self._problems[cell_net] = _PROBLEMS[net]
        return max(net, 0)

    def _connect(self) -> None:
        cells = self.builder.cells
        position = {cell.outputs[0]: n for n, cell in enumerate(cells) if cell.outputs}
        for (net, pin), read in self.reads.items():
            inputs = list(cells[position[net]].inputs)
            inputs[pin] = self._net_for(net, read)
            cells[position[net]] = cells[position[net]]._replace(inputs=tuple(inputs))

    @property
    def taps(self) -> Nets:
        """Every net that a flipped bit could lead to some pin."""
        nets = [*self.routing.outputs.values(), *(cell.lut for cell in self.logic_cells.values())]
        for cell in self.logic_cells.values():
            nets += (cell.flop.q, cell.flop.inverted_reset) if cell.flop else ()
        return tuple(net for net in dict.fromkeys(nets) if net > 1)

    def netlist(
        self, top: str, inputs: Mapping[str, Nets], outputs: Mapping[str, Nets], taps: Nets = ()
    ) -> Netlist:
        """Raises `CheckError` if an output depends on something that cannot be simulated."""
        whole = Netlist(top, "clk", inputs, outputs, self.builder.cells, self.builder.memories, taps)
        for cell in map(whole.cells.__getitem__, fan_in(whole, whole.output_nets)):
            for problem in filter(None, map(self._problems.get, cell.outputs)):
                raise CheckError(f"the design in the bitstream has {problem}, at {cell.line}")
        try:
            return pruned_and_sorted(whole, {})
        except InputError as loop:
            raise CheckError(str(loop)) from None

"""The flips of the bits that set up the logic cells, the block RAMs, the DSPs and the pins."""

import re
from collections.abc import Iterator

from stuckat.hardware.bitstream.cells import (
    CELLS_PER_TILE,
    HAS_CARRY,
    HAS_FLOP,
    IS_ASYNCHRONOUS,
    SETS,
    TABLE_BITS,
    Flop,
    HardCell,
    LogicCell,
)
from stuckat.hardware.bitstream.database import Pad, Tile
from stuckat.hardware.bitstream.effects import (
    Certainty,
    Effect,
    Effects,
    Flip,
    Pins,
    determined,
    not_modelled,
)
from stuckat.hardware.bitstream.recovering import RecoveredChip
from stuckat.hardware.gates.rewiring import FIRST_ROW, CellPin, Joint, Patch

_VALUE, _SELECT = 1, 2  # pins of a flip-flop's MUXes
#: Among the bits of a pin's type, those that put a register or a driver in an input's way, or change an output's.
_INPUT_TYPE_BITS, _OUTPUT_TYPE_BITS = (0, 4, 5), (2, 3, 4, 5)


class _SettingFlips:
    def __init__(self, chip: RecoveredChip, effects: Effects) -> None:
        self._chip = chip
        self._database = chip.chip
        self._effects = effects

    def _pins_on(self, tile: Tile, wire_name: str) -> Pins:
        return self._effects.pins_on.get(self._database.wires[*tile, wire_name], ())

    def _pin(self, net: int, pin: int) -> Pins:
        """That of the cell which drives the net."""
        return (CellPin(self._effects.used_cells[net], pin),)

    def _table_rows(self, cell: LogicCell) -> Iterator[tuple[int, Effect]]:
        """Those that its inputs can reach. With another table, it no longer ignores any of them."""
        effects = self._effects
        reads = [self._chip.reads[cell.lut, pin] for pin in range(4)]
        nets = [self._chip.routing.net_on(read.wire) for read in reads]
        restored: list[Patch] = []
        unknown: Pins = ()
        for number, (read, net) in enumerate(zip(reads, nets, strict=True)):
            pin = self._pin(cell.lut, number)
            if read.is_ignored and (net < 0 or effects.makes_a_loop(pin, net)):
                unknown += pin
            elif read.is_ignored and net:
                restored.append(Patch(pin, Joint.REPLACE, net))
        for row, bit in enumerate(TABLE_BITS):
            if all(net not in (0, 1) or net == row >> pin & 1 for pin, net in enumerate(nets)):
                patches = (Patch(self._pin(cell.lut, FIRST_ROW + row), Joint.REPLACE, 1), *restored)
                yield (
                    bit,
                    effects.unknown("loop", unknown, *patches) if unknown else determined("row", *patches),
                )

    def _made_asynchronous(self, cell: LogicCell, flop: Flop, readers: Pins, reset: int) -> Effect:
        """A glitch on the reset would now count, so one guess has resets at random."""
        effects = self._effects
        if effects.makes_a_loop(readers, reset):
            return effects.unknown("loop", readers)
        at_once = (
            Patch(readers, Joint.OR, reset)
            if cell.has(SETS)
            else Patch(readers, Joint.AND, flop.inverted_reset)
        )
        without_glitches = (at_once, Patch(self._pin(flop.holder, _SELECT), Joint.OR, reset))
        glitching = (Patch(self._pin(flop.setter, _SELECT), Joint.OR, effects.noise),)
        return Effect("asynchronous reset", Certainty.GUESSED, (without_glitches, glitching))

    def _reset_settings(self, cell: LogicCell, flop: Flop, readers: Pins) -> Iterator[tuple[int, Effect]]:
        reset = self._effects.net_at(self._pin(flop.setter, _SELECT)[0])
        if not reset:
            return
        values = self._pin(flop.setter, _VALUE)
        if cell.has(IS_ASYNCHRONOUS):
            values += self._pin(flop.q, _VALUE)
            enable = self._effects.net_at(self._pin(flop.holder, _SELECT)[0])
            when_enabled = Patch(self._pin(flop.setter, _SELECT), Joint.AND, enable)
            yield (
                IS_ASYNCHRONOUS,
                determined("synchronous reset", Patch(self._pin(flop.q, _SELECT)), when_enabled),
            )
        else:
            yield IS_ASYNCHRONOUS, self._made_asynchronous(cell, flop, readers, reset)
        yield SETS, determined("reset value", Patch(values, Joint.REPLACE, int(not cell.has(SETS))))

    def _flop_settings(self, cell: LogicCell) -> Iterator[tuple[int, Effect]]:
        readers = self._pins_on(cell.tile, f"lutff_{cell.number}/out")
        if readers and cell.has(HAS_FLOP):
            yield HAS_FLOP, self._effects.replaced("taken out", readers, cell.lut)
            if cell.flop:
                yield from self._reset_settings(cell, cell.flop, readers)
        elif readers:
            yield HAS_FLOP, self._effects.replaced("put in", readers, cell.flop.q if cell.flop else 0)

    def logic_cell(self, cell: LogicCell) -> Iterator[Flip]:
        bits = self._database.setting_bits(cell.tile, f"LC_{cell.number}")
        if cell.lut in self._effects.used_cells and (cell.lut, 0) in self._chip.reads:
            yield from (Flip(bits[bit], "LUT", cell.name, effect) for bit, effect in self._table_rows(cell))
        yield from (
            Flip(bits[bit], "flip-flop", cell.name, effect) for bit, effect in self._flop_settings(cell)
        )
        if readers := self._pins_on(cell.tile, f"lutff_{cell.number}/cout"):
            yield Flip(bits[HAS_CARRY], "carry", cell.name, self._effects.unknown("floats", readers))

    def logic_tile(self, tile: Tile, name: str) -> Iterator[Flip]:
        if self._pins_on(tile, "lutff_global/clk"):
            (bit,) = self._database.setting_bits(tile, "NegClk")
            yield Flip(bit, "clock", name, not_modelled("falling edge"))
        if readers := self._pins_on(tile, "carry_in_mux"):
            (bit,) = self._database.setting_bits(tile, "CarryInSet")
            level = 1 - int(self._chip.configuration.bits[bit])
            if self._database.wires[*tile, "carry_in_mux"] in self._chip.routing.drivers:
                yield Flip(bit, "carry", name, self._effects.fought_over(readers, level))
            else:
                yield Flip(bit, "carry", name, self._effects.replaced("first carry", readers, level))

    def _dsp_output_bits(self, tile: Tile, wire_name: str) -> list[int]:
        """An output leaves through the logic cell of its number, whose bits there have no known meaning."""
        number = int(re.split(r"\D", wire_name)[-1]) % CELLS_PER_TILE
        names = self._database.settings[self._database.tiles[tile]]
        own = [name for name in names if name == f"LC_{number}" or f"_LC0{number}_" in name]
        return [bit for name in own for bit in self._database.setting_bits(tile, name)]

    def hard_cell(self, cell: HardCell) -> Iterator[Flip]:
        readers = {
            place: pins for place, wire in cell.outputs.items() if (pins := self._effects.pins_on.get(wire))
        }
        if not readers:
            return
        yield from (Flip(bit, cell.kind, cell.name, not_modelled("mode")) for bit in cell.setting_bits)
        if cell.kind == "RAM":
            (bit,) = self._database.setting_bits(cell.tile, "RamConfig.PowerUp")
            yield Flip(bit, cell.kind, cell.name, self._effects.unknown("floats", sum(readers.values(), ())))
            return
        for (x, y, wire_name), pins in readers.items():
            for bit in self._dsp_output_bits((x, y), wire_name):
                yield Flip(bit, cell.kind, cell.name, self._effects.unknown("output spoilt", pins))

    def pad(self, pad: Pad, port: str) -> Iterator[Flip]:
        chip = self._chip
        type_bits = chip.pin_type_bits(pad)
        if pad in chip.output_pads:
            pins = (
                self._pin(chip.output_pads[pad], 0)
                if chip.output_pads[pad] in self._effects.used_cells
                else ()
            )
            bits = [type_bits[n] for n in _OUTPUT_TYPE_BITS]
        else:
            pins = self._effects.pins_on.get(chip.pad_wire(pad, "D_IN_0"), ())
            bits = [*(type_bits[n] for n in _INPUT_TYPE_BITS), chip.input_enable_bit(pad)]
        if not pins:
            return
        yield from (Flip(bit, "pin", port, self._effects.unknown("floats", pins)) for bit in bits)
        for name in ("IoCtrl.LVDS", f"IoCtrl.padeb_test_{pad.half}"):
            for bit in self._database.setting_bits(pad[:2], name):
                yield Flip(bit, "pin", port, not_modelled("mode"))
        for kind, parts in self._database.hard_cells:
            if kind == "PLL" and list(map(str, pad)) in (parts["PLLOUT_A"], parts["PLLOUT_B"]):
                for n in range(3):
                    bit = self._database.hard_cell_bit(parts[f"PLLTYPE_{n}"], "PLL")
                    yield Flip(bit, "pin", port, not_modelled("PLL takes the pin"))


def setting_flips(chip: RecoveredChip, effects: Effects) -> Iterator[Flip]:
    """Those that touch a cell on which some output depends. A bit that two pads share comes twice."""
    flips = _SettingFlips(chip, effects)
    for cell in chip.logic_cells.values():
        yield from flips.logic_cell(cell)
    for tile, name in {cell.tile: cell.name for cell in chip.logic_cells.values()}.items():
        yield from flips.logic_tile(tile, name)
    for hard_cell in chip.hard_cells:
        yield from flips.hard_cell(hard_cell)
    for pad, port in chip.ports.pads.items():
        yield from flips.pad(pad, port)

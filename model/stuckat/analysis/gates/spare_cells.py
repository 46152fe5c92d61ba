"""The bits of a netlist's memories that no fault site names, and so no campaign on the engine tries."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.arrays import Array
from stuckat.hardware.dut.elaboration import dimension_size
from stuckat.hardware.dut.places import RegisterPlace
from stuckat.hardware.dut.registers import RegisterMap
from stuckat.hardware.gates.faults import GateFaults, stuck_cells
from stuckat.hardware.gates.netlist import CASE_TABLE
from stuckat.rtl.layout import Layout
from stuckat.rtl.memories import hardware_memories, used_bits

_INDICES = re.compile(r"(\[-?\d+\])*$")


def _row_of(place: RegisterPlace, array: str, registers: RegisterMap) -> int:
    """Yosys makes one list of the words of an array that has several dimensions."""
    dimensions = registers.dut.found.signals[array].unpacked
    indices = [*map(int, re.findall(r"-?\d+", place.signal[len(array) :])), place.word or 0]
    from_first = np.subtract(indices, list(map(min, dimensions)))
    return int(np.ravel_multi_index(tuple(from_first), list(map(dimension_size, dimensions))))


def _spare_in_dut(prepared: PreparedNetlist, registers: RegisterMap) -> Iterator[tuple[str, int, Array]]:
    memories = {n: prepared.netlist.memories[n] for n in prepared.netlist.first_reads}
    is_spare = {memory.name: np.ones(memory.contents.shape, np.bool_) for memory in memories.values()}
    for place, bits in registers.judged_bits():
        array = _INDICES.sub("", place.signal)
        if array in is_spare and place.word is not None:
            is_spare[array][_row_of(place, array, registers), bits.start : bits.stop] = False
    for n, memory in memories.items():
        own_name = memory.name.rpartition(".")[2]
        yield (
            "case tables" if own_name.startswith(CASE_TABLE) else f"array {own_name}",
            n,
            is_spare[memory.name],
        )


def _spare_in_our_rtl(prepared: PreparedNetlist) -> Iterator[tuple[str, int, Array]]:
    layout = Layout(prepared.design, slots=0)
    memory_at = {memory.path: memory for memory in hardware_memories(layout)}
    for n in prepared.netlist.first_reads:
        memory = memory_at[re.sub(r"^mlp\.|genblk\d+\.", "", prepared.netlist.memories[n].name)]
        is_used = used_bits(layout, memory)
        yield "padding", n, ~is_used
        if memory.is_a_checker_s_copy:
            yield "checker's copies", n, is_used


def spare_cells(prepared: PreparedNetlist) -> dict[str, GateFaults]:
    """Each of those bits stuck at 0 and at 1, by the name of its part."""
    netlist, registers = prepared.netlist, prepared.registers
    parts = defaultdict[str, list[GateFaults]](list)
    found = _spare_in_dut(prepared, registers) if registers else _spare_in_our_rtl(prepared)
    for name, memory, is_spare in found:
        if is_spare.any():
            parts[name].append(stuck_cells(netlist, memory, np.flatnonzero(is_spare)))
    return {name: GateFaults.joined(parts[name]) for name in sorted(parts)}

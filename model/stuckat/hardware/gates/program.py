"""A netlist as tables for the kernels: straight-line blocks, each of which is skipped while no fault reaches it.

The nets between blocks are *shared*: their fault-free values are recorded, and a faulty machine holds only its
differences from those. Within a block, nets live in *slots*, which are reused so that they stay in the processor's
first cache. A *level* is steps of one kind that do not depend on each other.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.gates.blocks import Block, partition, spare_blocks
from stuckat.hardware.gates.netlist import CONSTANT_NETS, CellKind, Netlist, fan_in
from stuckat.hardware.gates.rewiring import Rewirings
from stuckat.hardware.gates.steps import Step, StepKind, steps_of, wrong_rows

WORDS = 8  # of 64 bits, in a vector. A slot is known by its first word.
ONES_SLOT = WORDS  # it holds the constant 1, and slot 0 the constant 0


def record_type(field_type: type, fields: str) -> np.dtype[Any]:
    """For a table with named columns. Kernels read them as attributes of a row."""
    return np.dtype([(name, field_type) for name in fields.split()])


#: A block's loads, levels, stores and readers end where the next block's begin. Its flip-flops' come last.
_BLOCK = record_type(
    np.uint32,
    "first_load first_level first_store first_reader first_flop_store first_flop_reader reads_ram enable idle",
)
_TRANSFER = record_type(np.uint32, "net slot")
_LEVEL = record_type(np.uint32, "kind first_step")
#: Slots, but for a LUT's row in `lut_tables`. `t` is a LUT's fourth input, or an adder's sum.
#: A READ has instead its memory, and the bounds of its address and word in `port_lists`.
_STEP = record_type(np.uint32, "out a b s t table")
#: The last three are positions in `port_lists`. The address lies between the enable and the data.
_WRITE_PORT = record_type(np.uint32, "memory enable first_data first_column")
_MEMORY = record_type(np.int64, "first_address rows width first_bit is_ram")
_RAM_READER = record_type(np.uint32, "memory block")


class GateProgram(NamedTuple):
    """The tables that the kernels run. `blocks` and `levels` each end with an empty one."""

    blocks: Array
    loads: Array  # from a shared net into a slot
    levels: Array
    steps: Array
    lut_tables: Array  # as `paired_rows` of 0 or -1
    stores: Array  # from a slot to a shared net
    readers: Array  # the blocks that load what a block stores
    input_readers: Array  # the blocks that load the design's inputs
    port_lists: Array  # the slots of read ports, and the shared nets and columns of write ports
    write_ports: Array
    memories: Array
    ram_readers: Array
    rom_bits: Array
    noise: int  # the shared net that mixes two others in a rewiring


@dataclass(frozen=True, eq=False)
class CompiledNetlist:
    program: GateProgram
    shared_index: dict[int, int]  # by net; the flip-flops come first
    slot_words: int
    step_of_cell: Array
    wrong_rows: Array  # of its step's truth table, as a byte `[cell, pin, stuck value, result]`
    block_of_cell: Array
    flop_of_cell: Array  # -1 for other cells
    memory_of_cell: Array  # of a READ; -1 for other cells
    initial_flops: Array
    initial_ram: Array  # the bits of all RAMs
    first_spare_block: int  # from there on, a block runs only if some rewiring reads it
    block_of_net: Array  # for each shared net; -1 for an input or a constant
    rewirings: Rewirings  # with shared nets as their sources

    def is_late(self, rows: Array) -> Array:
        """For those rows of the `rewirings`: whether the source is worked out only after the pin has read it."""
        sources = self.rewirings.source[rows]
        is_after = self.block_of_net[sources] >= self.block_of_cell[self.rewirings.cell[rows]]
        return np.asarray(is_after & (sources >= len(self.initial_flops)))

    def shared_indices(self, nets: Iterable[int]) -> Array:
        return np.array([self.shared_index[net] for net in nets], np.int64)


def paired_rows(rows: Array) -> Array:
    """Truth tables `[table, row]` as the kernels read them: each odd row says where it differs from the one before."""
    paired = rows.copy()
    paired[:, 1::2] ^= rows[:, ::2]
    return paired


def _lut_tables(tables: Iterable[int]) -> Array:
    return paired_rows(-(np.array(list(tables), np.int64).reshape(-1, 1) >> np.arange(16) & 1))


def _levelize(steps: list[Step]) -> list[list[Step]]:
    """A block's steps in levels. The kinds take turns, and each goes on for as many levels as it can."""
    kinds = len(StepKind)
    ready_after: dict[int, tuple[int, int]] = {}  # by net: the turn, and the level within it
    levels = defaultdict(list)
    for step in steps:
        turn, level = max([ready_after.get(net, (0, 0)) for net in step.inputs], default=(0, 0))
        wait = (step.kind - turn) % kinds
        place = (turn + wait, 1) if wait else (turn, level + 1)
        for net in step.results:
            ready_after[net] = place
        levels[place].append(step)
    return [levels[place] for place in sorted(levels)]


class _Compiler:
    def __init__(self, netlist: Netlist) -> None:
        self.netlist = netlist
        self.cells = netlist.cells
        used = fan_in(netlist, netlist.output_nets) if netlist.taps else list(range(len(self.cells)))
        self.blocks = partition(netlist, used)
        self.first_spare_block = len(self.blocks)
        self.blocks += spare_blocks(netlist, used)
        self.table_numbers = defaultdict[int, int](count().__next__)
        self.flops = [n for n, cell in enumerate(self.cells) if cell.kind is CellKind.FLOP]
        self.write_ports = [cell for cell in self.cells if cell.kind is CellKind.WRITE]
        self.readers_of_net = defaultdict[int, set[int]](set)
        for n, block in enumerate(self.blocks):
            for net in block.inputs:
                self.readers_of_net[net].add(n)
        shared = [self.cells[n].outputs[0] for n in self.flops]
        shared += chain(CONSTANT_NETS, self.readers_of_net, *netlist.inputs.values(), netlist.output_nets)
        shared += [net for port in self.write_ports for net in port.inputs]
        shared += netlist.taps
        self.shared_index = {net: n for n, net in enumerate(dict.fromkeys(shared))}
        self.tables = defaultdict[str, list[Any]](list)  # the rows so far, by their names in `GateProgram`
        self.patched = set(np.unique(netlist.rewirings.cell).tolist())
        self.steps: list[Step] = []
        self.new_slots = count(ONES_SLOT + WORDS, WORDS)
        self.free_slots: list[int] = []

    def _lengths(self, *tables: str) -> list[int]:
        return [len(self.tables[name]) for name in tables]

    def _readers(self, nets: Iterable[int]) -> list[int]:
        blocks = {block for net in nets for block in self.readers_of_net.get(net, ())}
        return sorted(block for block in blocks if block < self.first_spare_block)

    def _add_port_lists(self, *lists: Sequence[int]) -> list[int]:
        """Returns where each begins."""
        starts = []
        for entries in lists:
            starts += self._lengths("port_lists")
            self.tables["port_lists"] += entries
        return starts

    def _add_step(self, step: Step, slot_of: dict[int, int]) -> None:
        for net in step.results:
            if net not in slot_of:
                slot_of[net] = self.free_slots.pop() if self.free_slots else next(self.new_slots)
        inputs = [slot_of[net] for net in step.inputs]
        results = [slot_of[net] for net in step.results]
        cell = self.cells[step.cells[0]]
        if step.kind is StepKind.READ:
            slots = [cell.memory, *self._add_port_lists(inputs, results, []), 0]
        else:
            slots = [results[0], *inputs, *results[1:], 0, 0][:5]  # unused pins get slot 0
        self.steps.append(step)
        self.tables["steps"].append((*slots, self.table_numbers[cell.table]))

    def _add_levels(self, block: Block, slot_of: dict[int, int]) -> None:
        """The nets that `slot_of` lacks are internal, and hold a slot only until their last use."""
        levels = _levelize(steps_of(self.cells, block.members, self.shared_index, self.patched))
        last_use: dict[int, int] = {}
        for depth, level in enumerate(levels):
            nets = (net for step in level for net in (*step.inputs, *step.results))
            last_use |= {net: depth for net in nets if net not in slot_of}
        expiring = defaultdict(list)
        for net, depth in last_use.items():
            expiring[depth].append(net)
        for depth, level in enumerate(levels):
            self.tables["levels"].append((level[0].kind, len(self.steps)))
            for step in level:
                self._add_step(step, slot_of)
            # No sooner than this: a faulty step's inputs are read again after its level.
            self.free_slots += [slot_of[net] for net in expiring[depth]]

    def _add_block(self, block: Block) -> None:
        tables = self.tables
        outputs = sorted(net for net in block.results if net in self.shared_index)
        next_states = sorted(net for net in block.results if net < 0)
        slot_of = {0: 0, 1: ONES_SLOT}
        slot_of |= {net: next(self.new_slots) for net in (*block.inputs, *outputs, *next_states)}
        starts = self._lengths("loads", "levels", "stores", "readers")
        tables["loads"] += [(self.shared_index[net], slot_of[net]) for net in block.inputs]
        tables["stores"] += [(self.shared_index[net], slot_of[net]) for net in outputs]
        tables["readers"] += self._readers(outputs)
        flop_starts = self._lengths("stores", "readers")
        tables["stores"] += [(self.shared_index[~net], slot_of[net]) for net in next_states]
        tables["readers"] += self._readers(~net for net in next_states)
        self._add_levels(block, slot_of)
        memories = {self.cells[n].memory for n in block.members if self.cells[n].kind is CellKind.READ}
        rams = sorted(memories & self.netlist.rams)
        tables["ram_readers"] += [(ram, len(tables["blocks"])) for ram in rams]
        enable = block.enable(outputs)
        tables["blocks"].append(
            (*starts, *flop_starts, bool(rams), self.shared_index[enable.net], enable.idle)
        )

    def _add_memories(self) -> tuple[Array, Array]:
        """Returns the bits of all ROMs, and of all RAMs."""
        for port in self.write_ports:
            nets = [self.shared_index[net] for net in port.inputs]
            width = len(port.columns)
            starts = self._add_port_lists(nets[:-width], nets[-width:], port.columns)
            self.tables["write_ports"].append((port.memory, *starts))
        roms: list[Array] = [np.zeros(0, np.uint8)]
        rams = roms.copy()
        for n, memory in enumerate(self.netlist.memories):
            is_ram = n in self.netlist.rams
            contents = rams if is_ram else roms
            first_bit = sum(map(len, contents))
            self.tables["memories"].append((memory.first_address, *memory.contents.shape, first_bit, is_ram))
            contents.append(memory.contents.ravel())
        return np.concatenate(roms), np.concatenate(rams)

    def _block_of_net(self) -> Array:
        blocks = {max(net, ~net): n for n, block in enumerate(self.blocks) for net in block.results}
        return np.array([blocks.get(net, -1) for net in self.shared_index])

    def _rewirings(self) -> Rewirings:
        rewirings = self.netlist.rewirings
        nets, positions = np.unique(rewirings.source, return_inverse=True)
        shared = np.array([self.shared_index[net] for net in nets.tolist()], np.int32)
        return rewirings._replace(source=shared[positions])

    def compile(self) -> CompiledNetlist:
        tables = self.tables
        block_of_cell = np.zeros(len(self.cells), np.int64)
        for n, block in enumerate(self.blocks):
            self._add_block(block)
            block_of_cell[block.members] = n
        self._add_block(Block(self.cells, []))
        tables["levels"].append((StepKind.AND, len(self.steps)))
        rom_bits, ram_bits = self._add_memories()
        program = GateProgram(
            blocks=np.array(tables["blocks"], _BLOCK),
            loads=np.array(tables["loads"], _TRANSFER),
            levels=np.array(tables["levels"], _LEVEL),
            steps=np.array(tables["steps"], _STEP),
            lut_tables=_lut_tables(self.table_numbers),
            stores=np.array(tables["stores"], _TRANSFER),
            readers=np.array(tables["readers"], np.uint32),
            input_readers=np.array(self._readers(chain(*self.netlist.inputs.values())), np.uint32),
            port_lists=np.array(tables["port_lists"], np.uint32),
            write_ports=np.array(tables["write_ports"], _WRITE_PORT),
            memories=np.array(tables["memories"], _MEMORY),
            ram_readers=np.array(tables["ram_readers"], _RAM_READER),
            rom_bits=rom_bits,
            noise=self.shared_index[self.netlist.rewirings.noise],
        )
        step_of_cell = np.zeros(len(self.cells), np.int64)
        step_sizes = [len(step.cells) for step in self.steps]
        step_of_cell[[n for step in self.steps for n in step.cells]] = np.arange(len(self.steps)).repeat(
            step_sizes
        )
        flop_of_cell = np.full(len(self.cells), -1)
        flop_of_cell[self.flops] = np.arange(len(self.flops))
        return CompiledNetlist(
            program,
            self.shared_index,
            slot_words=next(self.new_slots),
            step_of_cell=step_of_cell,
            wrong_rows=wrong_rows(self.cells, self.steps),
            block_of_cell=block_of_cell,
            flop_of_cell=flop_of_cell,
            memory_of_cell=np.array(
                [cell.memory if cell.kind is CellKind.READ else -1 for cell in self.cells]
            ),
            initial_flops=np.array([self.cells[n].initial for n in self.flops], np.int64),
            initial_ram=ram_bits,
            first_spare_block=self.first_spare_block,
            block_of_net=self._block_of_net(),
            rewirings=self._rewirings(),
        )


def compile_netlist(netlist: Netlist) -> CompiledNetlist:
    return _Compiler(netlist).compile()

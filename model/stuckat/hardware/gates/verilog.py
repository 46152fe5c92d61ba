"""A netlist as Verilog, with any of its pins tied; and that Verilog under Icarus."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.files import PathLike, copy_file, scratch_folder
from stuckat.hardware.gates.bench import RESET_CYCLES, GateBench
from stuckat.hardware.gates.faults import CLOCK, OUTPUT, REWIRED, UPSET, GateFaults
from stuckat.hardware.gates.netlist import Cell, CellKind, Netlist, NetlistMemory, Nets
from stuckat.hardware.gates.rewiring import FIRST_ROW, Joint
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.hardware.tools.process import require, run_tool
from stuckat.rtl.sources import render

_EXPRESSIONS = {
    CellKind.AND: "{} & {}",
    CellKind.OR: "{} | {}",
    CellKind.XOR: "{} ^ {}",
    CellKind.MUX: "{2} ? {1} : {0}",
    CellKind.NOT: "~{}",
    CellKind.PIN: "{}",
    CellKind.CARRY: "{0} & {1} | ({0} | {1}) & {2}",
    CellKind.LUT: "(16'h{table:04x} >> {{{3}, {2}, {1}, {0}}} & 16'd1) != 0",
}
_JOINTS = {
    Joint.REPLACE: "{source}",
    Joint.AND: "{own} & {source}",
    Joint.OR: "{own} | {source}",
    Joint.MIX: "({noise} ? {source} : {own})",
}
_SECONDS_PER_GATE_AND_CYCLE = 2e-5  # after which Icarus has hung


def _initial_words(memory: NetlistMemory) -> Iterator[tuple[int, str]]:
    """Each address, with its word as a literal."""
    rows = np.packbits(memory.contents, axis=1, bitorder="little")
    for address, octets in enumerate(rows, memory.first_address):
        yield address, f"{memory.width}'h{int.from_bytes(octets.tobytes(), 'little'):x}"


class _NetlistWriter:
    """Fault n is in place while the module's input `stuckat_fault` is n, once `stuckat_cycle` has reached its own."""

    def __init__(self, netlist: Netlist, faults: GateFaults | None) -> None:
        self._netlist = netlist
        # Each of these has a list of Verilog conditions, under which that place is faulty.
        self._stuck_pins = defaultdict[tuple[int, int], list[tuple[str, int]]](list)  # with the stuck value
        self._upsets = defaultdict[int, list[str]](list)
        self._stuck_cells = defaultdict[int, list[tuple[str, int, int]]](list)  # with the bit and its value
        self._patches = defaultdict[int, list[tuple[str, int]]](list)  # with the row of the rewirings
        self.flips: list[str] = []  # the lines that upset memory cells
        rows = [] if faults is None else np.column_stack(faults).tolist()
        for number, (n, pin, value, cycle) in enumerate(rows):
            condition = f"stuckat_fault == {number}"
            if value == UPSET and netlist.cells[n].kind is CellKind.READ:
                memory = netlist.memories[netlist.cells[n].memory]
                row, column = divmod(pin, memory.width)
                place = f"\\{memory.name} [{memory.first_address + row}][{column}]"
                self.flips.append(f"if ({condition} && stuckat_cycle == {cycle}) {place} <= !{place};")
                continue
            if value == UPSET:
                self._upsets[n].append(f"{condition} && stuckat_cycle == {cycle - 1}")
                continue
            if cycle:
                condition += f" && stuckat_cycle >= {cycle}"
            if value == REWIRED:
                for row in range(*netlist.rewirings.starts[pin : pin + 2]):
                    self._patches[int(netlist.rewirings.cell[row])].append((condition, row))
            elif netlist.cells[n].kind is CellKind.READ:
                self._stuck_cells[netlist.cells[n].memory].append((condition, pin, value))
            else:
                self._stuck_pins[n, pin].append((condition, value))
        self._names = {0: "1'b0", 1: "1'b1"}
        for port, nets in netlist.inputs.items():
            self._names |= {net: f"{port}[{bit}]" for bit, net in enumerate(nets)}
        for cell in netlist.cells:
            for bit, net in enumerate(cell.outputs):
                index = f"[{bit}]" if cell.kind is CellKind.READ else ""
                self._names[net] = f"\\{cell.name} {index}"

    def concatenation(self, nets: Nets) -> str:
        return "{" + ", ".join(self._names[net] for net in reversed(nets or (0,))) + "}"

    def _with_faults(self, n: int, pin: int, expression: str) -> str:
        for condition, value in self._stuck_pins.get((n, pin), ()):
            expression = f"({condition} ? 1'b{value} : {expression})"
        return expression

    def _rewired_gate(self, n: int, cell: Cell, inputs: list[str]) -> str:
        """The cell's expression, with the patches on its pins and its table."""
        rewirings = self._netlist.rewirings
        inverted_rows = []
        for condition, row in self._patches.get(n, ()):
            pin = rewirings.pin[row]
            if pin >= FIRST_ROW:
                inverted_rows.append((condition, pin - FIRST_ROW))
                continue
            nets = {"own": cell.inputs[pin], "source": rewirings.source[row], "noise": rewirings.noise}
            joined = _JOINTS[rewirings.joint[row]].format_map(
                {key: self._names[net] for key, net in nets.items()}
            )
            inputs[pin] = f"({condition} ? {joined} : {inputs[pin]})"
        expression = f"({_EXPRESSIONS[cell.kind].format(*inputs, table=cell.table)})"
        for condition, table_row in inverted_rows:
            expression += f" ^ ({condition} && {{{', '.join(reversed(inputs))}}} == {table_row})"
        return expression

    def _with_stuck_cells(self, port: Cell, word: str) -> str:
        memory = self._netlist.memories[port.memory]
        for condition, bit, value in self._stuck_cells.get(port.memory, ()):
            row, column = divmod(bit, memory.width)
            is_read = f"{condition} && {self.concatenation(port.inputs)} == {memory.first_address + row}"
            mask = f"({is_read} ? {memory.width}'h{1 << column:x} : {memory.width}'h0)"
            word = f"({word} | {mask})" if value else f"({word} & ~{mask})"
        return word

    def _memory_access(self, port: Cell, address: Nets) -> tuple[str, str]:
        """The test that an address is in range, and the word there."""
        memory = self._netlist.memories[port.memory]
        row = self.concatenation(address)
        end = memory.first_address + len(memory.contents)
        return f"{row} >= {memory.first_address} && {row} < {end}", f"\\{memory.name} [{row}]"

    def _flop_lines(self, n: int, flop: Cell, next_state: str) -> Iterator[tuple[str, str]]:
        register = output = f"\\{flop.name} "
        if (n, OUTPUT) in self._stuck_pins:
            register = f"\\{flop.name}.held "
        for condition in self._upsets.get(n, ()):
            next_state += f" ^ ({condition})"
        guards = "".join(f"if (!({condition})) " for condition, _ in self._stuck_pins.get((n, CLOCK), ()))
        yield "registers", f"reg {register}= 1'b{flop.initial};"
        if register != output:
            yield "registers", f"wire {output}= {self._with_faults(n, OUTPUT, register)};"
        yield "power_up", f"{register}<= 1'b{flop.initial};"
        yield "clocked", f"{guards}{register}<= {next_state};"

    def lines(self, n: int, cell: Cell) -> Iterator[tuple[str, str]]:
        """The lines of cell n, each after the name of its section in the template."""
        inputs = [self._with_faults(n, pin, self._names[net]) for pin, net in enumerate(cell.inputs)]
        if cell.kind is CellKind.READ:
            in_range, word = self._memory_access(cell, cell.inputs)
            word = self._with_stuck_cells(cell, word)
            yield "wires", f"wire [{len(cell.outputs) - 1}:0] \\{cell.name} = {in_range} ? {word} : 0;"
        elif cell.kind is CellKind.WRITE:
            in_range, word = self._memory_access(cell, cell.inputs[1 : -len(cell.columns)])
            for column, bit in zip(cell.columns, inputs[-len(cell.columns) :], strict=True):
                yield "clocked", f"if ({inputs[0]} && {in_range}) {word}[{column}] <= {bit};"
        elif cell.kind is CellKind.FLOP:
            yield from self._flop_lines(n, cell, inputs[0])
        else:
            value = self._with_faults(n, OUTPUT, self._rewired_gate(n, cell, inputs))
            yield "wires", f"wire \\{cell.name} = {value};  // {cell.module or ''} {cell.line}".rstrip(" /")


def netlist_text(netlist: Netlist, faults: GateFaults | None = None) -> str:
    writer = _NetlistWriter(netlist, faults)
    sections = defaultdict[str, list[str]](list)
    for n, cell in enumerate(netlist.cells):
        for section, line in writer.lines(n, cell):
            sections[section].append(line)
    return render(
        "stuckat_netlist.v",
        netlist=netlist,
        sections=sections,
        flips=writer.flips,
        initial_words={n: list(_initial_words(netlist.memories[n])) for n in sorted(netlist.first_reads)},
        outputs={port: writer.concatenation(nets) for port, nets in netlist.outputs.items()},
        has_faults=faults is not None,
    )


def write_bench(netlist: Netlist, bench: GateBench, faults: GateFaults, cycles: int, folder: Path) -> Build:
    """stuckat_gate_bench runs each fault from power-up, and writes the outputs to ports.txt."""
    drivers = {bench.reset: "rst", bench.in_valid: "valid", bench.out_ready: "1'b1"}
    drivers |= {net: f"word[{n}]" for n, net in enumerate(bench.in_data)}
    inputs = {port: [drivers.get(net, "1'b0") for net in nets] for port, nets in netlist.inputs.items()}
    parameters = {"FAULTS": len(faults.cell), "CYCLES": cycles, "RESET_CYCLES": RESET_CYCLES}
    text = render("stuckat_gate_bench.v", netlist=netlist, bench=bench, inputs=inputs, parameters=parameters)
    (folder / "bench.v").write_text(text)
    (folder / "netlist.v").write_text(netlist_text(netlist, faults))
    np.savetxt(folder / "words.txt", bench.words[:, ::-1], fmt="%d", delimiter="")
    return Build([folder / "netlist.v", folder / "bench.v"], folder)


def outputs_under_icarus(
    netlist: Netlist, bench: GateBench, faults: GateFaults, cycles: int, waves: PathLike | None = None
) -> Array:
    """The bits `[fault, cycle, net]` of all the output nets."""
    require("iverilog", "vvp")
    lines = len(faults.cell) * cycles
    with scratch_folder() as folder:
        build = write_bench(netlist, bench, faults, cycles, folder)
        compile_icarus(build, "stuckat_gate_clock", {}, bool(waves))
        timeout = 60 + _SECONDS_PER_GATE_AND_CYCLE * lines * len(netlist.cells)
        run_tool(["vvp", "-n", "sim.vvp"], folder, timeout=timeout)
        if waves:
            copy_file(folder / "waves.vcd", waves)
        text = np.fromfile(folder / "ports.txt", np.uint8)
    if text.size != lines * (len(netlist.output_nets) + 1):
        raise CheckError("Icarus did not finish its run of the netlist")
    digits = text.reshape(len(faults.cell), cycles, -1)[..., :-1]  # without the newlines
    return np.asarray(digits[..., ::-1] - ord("0"))

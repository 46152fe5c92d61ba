"""A netlist as Verilog, with any of its pins tied; and that Verilog under Icarus."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.files import PathLike, copy_file, scratch_folder
from stuckat.hardware.gates.bench import RESET_CYCLES, GateBench
from stuckat.hardware.gates.faults import CLOCK, OUTPUT, UPSET, GateFaults
from stuckat.hardware.gates.netlist import Cell, CellKind, Netlist, NetlistMemory, Nets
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
}
_SECONDS_PER_GATE_AND_CYCLE = 2e-5  # after which Icarus has hung


def _initial_words(memory: NetlistMemory) -> Iterator[tuple[int, str]]:
    """Each address, with its word as a literal."""
    rows = np.packbits(memory.contents, axis=1, bitorder="little")
    for address, octets in enumerate(rows, memory.first_address):
        yield address, f"{memory.contents.shape[1]}'h{int.from_bytes(octets.tobytes(), 'little'):x}"


class _NetlistWriter:
    """Fault n is in place while the module's input `stuckat_fault` is n."""

    def __init__(self, netlist: Netlist, faults: GateFaults | None) -> None:
        self._netlist = netlist
        # For each cell and pin: its faults' values, by their numbers.
        self._faults_at = defaultdict[tuple[int, int], dict[int, int]](dict)
        if faults is not None:
            for number, (n, pin, value) in enumerate(np.column_stack(faults).tolist()):
                self._faults_at[n, pin][number] = value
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
        for number, value in self._faults_at.get((n, pin), {}).items():
            expression = f"(stuckat_fault == {number} ? 1'b{value} : {expression})"
        return expression

    def _memory_access(self, port: Cell, address: Nets) -> tuple[str, str]:
        """The test that an address is in range, and the word there."""
        memory = self._netlist.memories[port.memory]
        row = self.concatenation(address)
        end = memory.first_address + len(memory.contents)
        return f"{row} >= {memory.first_address} && {row} < {end}", f"\\{memory.name} [{row}]"

    def _flop_lines(self, n: int, flop: Cell, next_state: str) -> Iterator[tuple[str, str]]:
        register = output = f"\\{flop.name} "
        if (n, OUTPUT) in self._faults_at:
            register = f"\\{flop.name}.held "
        for number, cycle in self._faults_at.get((n, UPSET), {}).items():
            next_state += f" ^ (stuckat_fault == {number} && stuckat_cycle == {cycle - 1})"
        guards = "".join(f"if (stuckat_fault != {number}) " for number in self._faults_at.get((n, CLOCK), {}))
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
            yield "wires", f"wire [{len(cell.outputs) - 1}:0] \\{cell.name} = {in_range} ? {word} : 0;"
        elif cell.kind is CellKind.WRITE:
            in_range, word = self._memory_access(cell, cell.inputs[1 : -len(cell.columns)])
            for column, bit in zip(cell.columns, inputs[-len(cell.columns) :], strict=True):
                yield "clocked", f"if ({inputs[0]} && {in_range}) {word}[{column}] <= {bit};"
        elif cell.kind is CellKind.FLOP:
            yield from self._flop_lines(n, cell, inputs[0])
        else:
            value = self._with_faults(n, OUTPUT, f"({_EXPRESSIONS[cell.kind].format(*inputs)})")
            yield "wires", f"wire \\{cell.name} = {value};  // {cell.module or ''} {cell.line}".rstrip(" /")


def netlist_text(netlist: Netlist, faults: GateFaults | None = None) -> str:
    writer = _NetlistWriter(netlist, faults)
    sections = defaultdict[str, list[str]](list)
    for n, cell in enumerate(netlist.cells):
        for section, line in writer.lines(n, cell):
            sections[section].append(line)
    used_memories = sorted({cell.memory for cell in netlist.cells if cell.kind is CellKind.READ})
    return render(
        "stuckat_netlist.v",
        netlist=netlist,
        sections=sections,
        initial_words={n: list(_initial_words(netlist.memories[n])) for n in used_memories},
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

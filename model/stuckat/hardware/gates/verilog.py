"""A netlist as Verilog, with any of its pins tied; and that Verilog under Icarus."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.files import PathLike, copy_file, scratch_folder
from stuckat.hardware.gates.faults import CLOCK, OUTPUT, UPSET, GateFaults
from stuckat.hardware.gates.netlist import Cell, Kind, Memory, Netlist, Nets
from stuckat.hardware.gates.recording import Bench
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.hardware.tools.process import require, run_tool
from stuckat.rtl.sources import render

_FORMS = {
    Kind.AND: "{} & {}",
    Kind.OR: "{} | {}",
    Kind.XOR: "{} ^ {}",
    Kind.MUX: "{2} ? {1} : {0}",
    Kind.NOT: "~{}",
}
_SECONDS_PER_GATE = 2e-5  # and cycle, after which Icarus has hung


def _rows(memory: Memory) -> Iterator[tuple[int, str]]:
    for row, octets in enumerate(np.packbits(memory.contents, axis=1, bitorder="little"), memory.first):
        yield row, f"{memory.contents.shape[1]}'h{int.from_bytes(octets.tobytes(), 'little'):x}"


class _Text:
    """Fault n is in place while the netlist's own `stuckat_fault` is n."""

    def __init__(self, netlist: Netlist, faults: GateFaults | None) -> None:
        self.netlist, self.ties = netlist, defaultdict[tuple[int, int], list[tuple[int, int]]](list)
        for number, (cell, pin, value) in enumerate(
            zip(*(column.tolist() for column in faults or ()), strict=True)
        ):
            self.ties[cell, pin].append((number, value))
        self.names = {0: "1'b0", 1: "1'b1"}
        for port, nets in netlist.inputs.items():
            self.names |= {net: f"{port}[{n}]" for n, net in enumerate(nets)}
        for cell in netlist.cells:
            self.names |= {
                net: f"\\{cell.name} " + f"[{n}]" * (cell.kind is Kind.READ)
                for n, net in enumerate(cell.outputs)
            }

    def joined(self, nets: Nets) -> str:
        return "{" + ", ".join(self.names[net] for net in reversed(nets or (0,))) + "}"

    def tied(self, n: int, pin: int, text: str) -> str:
        for number, value in self.ties.get((n, pin), ()):
            text = f"(stuckat_fault == {number} ? 1'b{value} : {text})"
        return text

    def _place(self, cell: Cell, address: Nets) -> tuple[str, str]:
        memory, row = self.netlist.memories[cell.memory], self.joined(address)
        first, past = memory.first, memory.first + len(memory.contents)
        return f"{row} >= {first} && {row} < {past}", f"\\{memory.name} [{row}]"

    def lines(self, n: int, cell: Cell) -> Iterator[tuple[str, str]]:
        """Each with its section of the module."""
        name, pins = (
            f"\\{cell.name} ",
            [self.tied(n, pin, self.names[net]) for pin, net in enumerate(cell.inputs)],
        )
        if cell.kind is Kind.READ:
            inside, word = self._place(cell, cell.inputs)
            yield "wires", f"wire [{len(cell.outputs) - 1}:0] {name}= {inside} ? {word} : 0;"
        elif cell.kind is Kind.WRITE:
            inside, word = self._place(cell, cell.inputs[1 : -len(cell.columns)])
            for column, bit in zip(cell.columns, pins[-len(cell.columns) :], strict=True):
                yield "clocked", f"if ({pins[0]} && {inside}) {word}[{column}] <= {bit};"
        elif cell.kind is Kind.FLOP:
            held = f"\\{cell.name}.held " if (n, OUTPUT) in self.ties else name
            flips = "".join(
                f" ^ (stuckat_fault == {k} && stuckat_cycle == {cycle - 1})"
                for k, cycle in self.ties.get((n, UPSET), ())
            )
            clocked = "".join(f"if (stuckat_fault != {k}) " for k, _ in self.ties.get((n, CLOCK), ()))
            yield "registers", f"reg {held}= 1'b{cell.initial};"
            if held != name:
                yield "registers", f"wire {name}= {self.tied(n, OUTPUT, held)};"
            yield "power_up", f"{held}<= 1'b{cell.initial};"
            yield "clocked", f"{clocked}{held}<= {pins[0]}{flips};"
        else:
            value = self.tied(n, OUTPUT, f"({_FORMS.get(cell.kind, '{}').format(*pins)})")
            yield "wires", f"wire {name}= {value};  // {cell.module or ''} {cell.line}".rstrip(" /")


def netlist_text(netlist: Netlist, faults: GateFaults | None = None) -> str:
    text, sections = _Text(netlist, faults), defaultdict[str, list[str]](list)
    for n, cell in enumerate(netlist.cells):
        for section, line in text.lines(n, cell):
            sections[section].append(line)
    used = sorted({cell.memory for cell in netlist.cells if cell.kind is Kind.READ})
    memories = [(netlist.memories[n], list(_rows(netlist.memories[n])), n in netlist.written) for n in used]
    outputs = {port: text.joined(nets) for port, nets in netlist.outputs.items()}
    return render(
        "stuckat_netlist.v",
        netlist=netlist,
        sections=sections,
        memories=memories,
        outputs=outputs,
        has_faults=faults is not None,
    )


def write_bench(bench: Bench, faults: GateFaults, cycles: int, folder: Path) -> Build:
    """stuckat_gate_bench runs each fault from power-up, and writes the outputs to ports.txt."""
    netlist = bench.netlist
    roles = {bench.reset: "rst", bench.in_valid: "valid", bench.out_ready: "1'b1"}
    roles |= {net: f"word[{n}]" for n, net in enumerate(bench.in_data)}
    inputs = {
        port: ", ".join(roles.get(net, "1'b0") for net in reversed(nets))
        for port, nets in netlist.inputs.items()
    }
    np.savetxt(folder / "words.txt", bench.words[:, ::-1], "%d", "")
    (folder / "netlist.v").write_text(netlist_text(netlist, faults))
    (folder / "bench.v").write_text(
        render("stuckat_gate_bench.v", bench=bench, inputs=inputs, faults=len(faults.cell), cycles=cycles)
    )
    return Build([folder / "netlist.v", folder / "bench.v"], folder)


def under_icarus(bench: Bench, faults: GateFaults, cycles: int, waves: PathLike | None = None) -> Array:
    """The bits `[fault, cycle, net]` of all its outputs."""
    require("iverilog", "vvp")
    shape = (len(faults.cell), cycles, len(bench.watched) + 1)
    with scratch_folder() as folder:
        compile_icarus(write_bench(bench, faults, cycles, folder), "stuckat_gate_clock", {}, bool(waves))
        run_tool(
            ["vvp", "-n", "sim.vvp"],
            folder,
            timeout=60 + _SECONDS_PER_GATE * shape[0] * cycles * len(bench.netlist.cells),
        )
        if waves:
            copy_file(folder / "waves.vcd", waves)
        text = np.fromfile(folder / "ports.txt", np.uint8)
    if text.size != np.prod(shape):
        raise CheckError("Icarus did not finish its run of the netlist")
    return np.asarray(text.reshape(shape)[:, :, -2::-1] - ord("0"))

"""Having Yosys reduce Verilog to a netlist."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from stuckat.errors import InputError
from stuckat.hardware.gates.netlist import Cell, Kind, Memory, Netlist, Nets, arranged
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.names import unescaped
from stuckat.hardware.tools.process import require, run_tool
from stuckat.hardware.tools.yosys import DELETE_CHECKS, TIMEOUT

MAX_CELLS = 2_000_000
MAX_WRITTEN_BITS = 1 << 22
_GATES = {"$_AND_": (Kind.AND, "AB"), "$_OR_": (Kind.OR, "AB"), "$_XOR_": (Kind.XOR, "AB")}
_GATES |= {"$_MUX_": (Kind.MUX, "ABS"), "$_NOT_": (Kind.NOT, "A")}
_REFUSED = {
    "$_FF_": "a latch",
    "$_DLATCH": "a latch",
    "$_DFF_N_": "a flip-flop on the falling edge",
    "$_TBUF": "a tri-state driver",
}
_PLAIN = "-nodffe -nosdff"
# ABC would save under 1% of the gates, and lose their lines. Nothing is merged once the hierarchy is flat, so
# copies stay apart; but constants spread, and unused logic goes.
_MAPPING = [
    "setattr -set stuckat_register 1 t:$*ff* t:$*latch* %u %co:+[Q] w:* %i",
    "setattr -unset src t:* t:$* %d t:$paramod* %u",
    *(
        "opt_clean",
        "memory_collect",
        f"opt {_PLAIN}",
        "wreduce",
        "async2sync t:$*ff*",
        "dffunmap",
        "techmap",
        f"opt -fast -full {_PLAIN}",
    ),
    *("setattr -unset keep_hierarchy", "setattr -mod -unset keep_hierarchy", "flatten"),
    "delete t:$scopeinfo",  # newer versions of Yosys leave one where each instance was
    *("opt_expr -fine -mux_bool -undriven", f"opt_dff {_PLAIN}", "opt_clean") * 2,
    "write_json stuckat_netlist.json",
]


def _text(name: str) -> str:
    return name.replace("\\", "")


def _line(cell: Any) -> str:
    places = re.findall(r"([^|/]+):([1-9]\d*)\.[^|]*", cell["attributes"].get("src", ""))
    own = [(int(line), file) for file, line in places if file != "techmap.v"]
    return f"{unescaped(max(own)[1])}:{max(own)[0]}" if own else ""


def _net_names(nets: Mapping[str, Any]) -> dict[int, str]:
    """A register's name comes before that of any wire that it drives."""
    names: dict[int, str] = {}
    public = [(name, net) for name, net in nets.items() if not net["hide_name"]]
    for name, net in sorted(
        public, key=lambda each: ("stuckat_register" not in each[1]["attributes"], len(each[0]))
    ):
        bits = net["bits"][::-1] if net.get("upto") else net["bits"]
        for n, bit in enumerate(bits, net.get("offset", 0)):
            names.setdefault(
                bit, f"{_text(name)}[{n}]" if len(bits) > 1 or name.endswith("]") else _text(name)
            )
    return names


@dataclass
class _Reader:
    clock: int
    within: str
    names: dict[int, str]
    initial: dict[int, int]
    driven: set[int]
    fresh: Iterator[int]
    memories: list[Memory] = field(default_factory=list)

    def nets(self, bits: Sequence[int | str]) -> Nets:
        """What is undefined or undriven is 0."""
        return tuple(int(bit) if bit in self.driven or bit == "1" else 0 for bit in bits)

    def own(self, path: str) -> str | None:
        """A path below the design's top."""
        return (
            f"{path}.".removeprefix(self.within).removesuffix(".")
            if f"{path}.".startswith(self.within)
            else None
        )

    def check_clock(self, bit: int, what: str) -> None:
        if bit != self.clock:
            raise InputError(
                f"the design has several clocks, or a gated one: {what} runs on {self.names.get(bit, 'another')}"
            )

    def cells(self, name: str, cell: Any) -> Iterator[Cell]:
        pins, kind, line = cell["connections"], cell["type"], _line(cell)
        path = (
            found[1]
            if (found := re.match(r"\$flatten(.*?)\.\$", name))
            else name.rpartition(".")[0] * (name[0] != "$")
        )
        module = self.own(_text(path))
        if kind in _GATES:
            yield Cell(
                _GATES[kind][0],
                self.nets([pins[pin][0] for pin in _GATES[kind][1]]),
                tuple(pins["Y"]),
                module,
                line,
            )
            return
        if kind == "$mem_v2":
            yield from self.ports(
                self.own(_text(name)) or _text(name), cell, Cell(Kind.PIN, (), (), module, line)
            )
            return
        known = self.names.get(pins["Q"][0], "") if "Q" in pins else ""
        known = self.own(known) or known
        if kind != "$_DFF_P_":
            what = next(
                (text for start, text in _REFUSED.items() if kind.startswith(start)), f"a {kind} cell"
            )
            raise InputError(
                f"the design has {what}, which cannot be simulated by cycles: {known} {line}".strip()
            )
        self.check_clock(pins["C"][0], known or line)
        yield Cell(
            Kind.FLOP,
            self.nets(pins["D"]),
            tuple(pins["Q"]),
            module,
            line,
            known,
            self.initial.get(pins["Q"][0], 0),
        )

    def ports(self, name: str, memory: Any, blank: Cell) -> Iterator[Cell]:
        """Each pin is a cell. A port that is never enabled has none."""
        given, pins, found = memory["parameters"], memory["connections"], list[Cell]()
        rows, width, wide = (int(given[key], 2) for key in ("SIZE", "WIDTH", "ABITS"))
        bits = np.frombuffer(given["INIT"].encode()[::-1], np.uint8) == ord("1")
        blank = replace(blank, memory=len(self.memories))
        self.memories.append(Memory(name, int(given["OFFSET"], 2), bits.reshape(rows, width)))

        def through(what: str, sources: Nets, sinks: Sequence[int] = ()) -> Nets:
            outputs = tuple(sinks or (next(self.fresh) for _ in sources))
            for n, (source, output) in enumerate(zip(sources, outputs, strict=True)):
                found.append(replace(blank, inputs=(source,), outputs=(output,), name=f"{name}.{what}{n}"))
            return outputs

        def part(pin: str, port: int, size: int) -> Nets:
            return self.nets(pins[pin][port * size : (port + 1) * size])

        for port in range(len(pins["RD_CLK"])):
            address, word = (
                through(f"read{port}.address", part("RD_ADDR", port, wide)),
                tuple(next(self.fresh) for _ in range(width)),
            )
            through(f"read{port}.data", word, pins["RD_DATA"][port * width : (port + 1) * width])
            found.append(replace(blank, kind=Kind.READ, inputs=address, outputs=word))
        for port, clock in enumerate(pins["WR_CLK"]):
            enables = part("WR_EN", port, width)
            if not (distinct := tuple(dict.fromkeys(filter(None, enables)))):
                continue
            if "0" in (given["WR_CLK_ENABLE"][::-1][port], given["WR_CLK_POLARITY"][::-1][port]):
                raise InputError(f"the design has a memory that is not written on the rising edge: {name}")
            self.check_clock(clock, name)
            address, data = (
                through(f"write{port}.{what}", part(pin, port, size))
                for what, pin, size in (("address", "WR_ADDR", wide), ("data", "WR_DATA", width))
            )
            for enable, pin in zip(distinct, through(f"write{port}.enable", distinct), strict=True):
                columns = tuple(n for n in range(width) if enables[n] == enable)
                found.append(
                    replace(
                        blank,
                        kind=Kind.WRITE,
                        inputs=(pin, *address, *(data[n] for n in columns)),
                        columns=columns,
                    )
                )
        yield from found


def _read(top: str, module: Any, within: str) -> Netlist:
    nets, ports = module["netnames"], module["ports"]
    if len(module["cells"]) > MAX_CELLS:
        raise InputError(f"the netlist has {len(module['cells']):,} cells, past the limit of {MAX_CELLS:,}")
    initial = {
        bit: int(value == "1")
        for net in nets.values()
        for bit, value in zip(net["bits"], net["attributes"].get("init", "")[::-1], strict=False)
        if value != "x"
    }
    inputs = {name: tuple(port["bits"]) for name, port in ports.items() if port["direction"] == "input"}
    driven = {
        bit
        for cell in module["cells"].values()
        for pin in ("Y", "Q", "RD_DATA")
        for bit in cell["connections"].get(pin, ())
    }
    driven.update(*inputs.values())
    (clock,) = inputs.pop("clk")
    reader = _Reader(clock, within, _net_names(nets), initial, driven, count(max(driven) + 1))
    cells = [cell for name, each in module["cells"].items() for cell in reader.cells(name, each)]
    outputs = {
        name: reader.nets(port["bits"]) for name, port in ports.items() if port["direction"] == "output"
    }
    netlist = arranged(Netlist(top, "clk", inputs, outputs, cells, reader.memories), reader.names)
    if used := next((cell for cell in netlist.cells if clock in cell.inputs), None):
        raise InputError(f"the design has a gated clock, or reads its clock as data: {used.line}")
    if (bits := sum(netlist.memories[n].contents.size for n in netlist.written)) > MAX_WRITTEN_BITS:
        raise InputError(f"the design's RAMs have {bits:,} bits, past the limit of {MAX_WRITTEN_BITS:,}")
    return netlist


def reduce_to_gates(
    build: Build, top: str, tied: Mapping[str, int], ignored: Sequence[str], within: str = ""
) -> tuple[Netlist, str]:
    """The netlist, and Yosys's warnings.

    `top` has the clock `clk`. Its `tied` inputs, of so many bits, are 0, and its `ignored` outputs go.
    Only the cells in the instance `within` are the design's.
    """
    require("yosys")
    sources = []
    # The names are the same in every run, since the cells' order follows from them.
    for source in build.sources:
        if not build.is_foreign and source.parent != build.home.resolve():
            (build.home / source.name).write_bytes(source.read_bytes())
        sources.append(build.relative(source) if build.is_foreign else source.name)
    script = [
        f"hierarchy -check -top {top}",
        "proc",
        DELETE_CHECKS,
        f"cd {top}",
        f"delete -port {' '.join([*tied, *ignored])}",
        *(f"connect -nounset -set {port} {bits}'d0" for port, bits in tied.items()),
        "cd",
        *_MAPPING,
    ]
    reading = " ".join(["verilog -defer", *["-sv"] * build.is_foreign, *build.options])
    command = ["yosys", "-q", "-f", reading, "-p", "; ".join(script), *sources]
    warnings = run_tool(command, build.home, timeout=TIMEOUT)
    module = json.loads(Path(build.home, "stuckat_netlist.json").read_text("latin-1"))["modules"][top]
    return _read(top, module, f"{within}." * bool(within)), warnings

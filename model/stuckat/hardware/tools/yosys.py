"""Mapping Verilog to a netlist with Yosys."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stuckat.errors import CheckError, InputError, MissingToolError
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.process import require, run_tool

TIMEOUT = 3600
#: Yosys keeps a `$display` or an assertion as a cell, though it is no hardware.
DELETE_CHECKS = "delete t:$print t:$check t:$assert t:$assume t:$cover"
_UNREADABLE = re.compile(r":\d+: ERROR: ")  # Yosys's own reader names a line
_SLANG_OPTIONS = (
    "--keep-hierarchy",
    "--single-unit",
    "--ignore-timing",
    "--ignore-assertions",
    "--allow-use-before-declare",
    "--timescale",
    "1ns/1ps",
)


@dataclass(frozen=True)
class TopModule:
    """It has the clock `clk`. `tied_low` gives the widths of inputs that are 0, and the `ignored` outputs go.

    If the design proper is only an `instance` in it, the rest is a bench's adapter.
    """

    build: Build
    name: str
    tied_low: Mapping[str, int] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    instance: str = ""
    clock: str | None = "clk"  # the port of the design proper


def _run_yosys(build: Build, sources: Sequence[str], script: Sequence[str]) -> str:
    frontend = "verilog -defer -sv" if build.is_foreign else "verilog -defer"
    command = ["yosys", "-q", "-f", " ".join([frontend, *build.options]), "-p", "; ".join(script), *sources]
    return run_tool(command, build.home, timeout=TIMEOUT)


def _run_yosys_with_slang(
    build: Build, top: str, sources: Sequence[str], script: Sequence[str], first_error: CheckError
) -> str:
    """Newer versions of Yosys have this second reader, which takes far more of SystemVerilog."""
    if "No such command" in run_tool(["yosys", "-p", "help read_slang"], build.home, timeout=60):
        raise MissingToolError(
            f"this Yosys cannot read the design ({first_error}). One that has read_slang may, "
            "such as conda-forge's or the OSS CAD Suite's"
        ) from None
    reading = [
        "read_slang",
        "--top",
        top,
        *_SLANG_OPTIONS,
        *build.options,
        *(f"./{source}" for source in sources),
    ]
    try:
        # With -q, the log would not say what slang objects to.
        return run_tool(["yosys", "-p", "; ".join([" ".join(reading), *script])], build.home, timeout=TIMEOUT)
    except CheckError as error:
        raise InputError(f"Yosys cannot read the design, with slang either ({error})") from None


def run_yosys(top: TopModule, steps: Sequence[str]) -> str:
    """Read and elaborate a design, take these steps in its build's home, and return Yosys's warnings."""
    require("yosys")
    build = top.build
    sources = []
    # The files' names must be the same in every run, since the cells' order follows from them.
    for source in build.sources:
        if not build.is_foreign and source.parent != build.home.resolve():
            (build.home / source.name).write_bytes(source.read_bytes())
        sources.append(build.relative(source) if build.is_foreign else source.name)
    script = [
        f"hierarchy -check -top {top.name}",
        "proc",
        DELETE_CHECKS,
        f"cd {top.name}",
        *(f"delete -port {port}" for port in (*top.tied_low, *top.ignored)),
        *(f"connect -nounset -set {port} {bits}'d0" for port, bits in top.tied_low.items()),
        "cd",
        *steps,
    ]
    try:
        return _run_yosys(build, sources, script)
    except CheckError as error:
        if not (build.is_foreign and _UNREADABLE.search(str(error))):
            raise
        return _run_yosys_with_slang(build, top.name, sources, script, error)


def mapping_steps(top: str, synth_command: str) -> list[str]:
    """They write netlist.json. The copies are mapped apart, and flattened only when nothing can merge them."""
    return [
        "select -assert-none t:$dlatch t:$adlatch t:$dlatchsr",  # an FPGA would hide latches in LUTs
        f"{synth_command} -top {top}",
        "setattr -unset keep_hierarchy",
        "flatten",
        "opt_clean -purge",
        "check -assert",
        "write_json netlist.json",
    ]


def map_design(sources: Sequence[Path], top: str, folder: Path, synth_command: str) -> None:
    """Write netlist.json, netlist.v and Yosys's whole log."""
    script = [f"hierarchy -top {top}", "proc", DELETE_CHECKS, *mapping_steps(top, synth_command)]
    script.append("write_verilog -noattr netlist.v")
    run_tool(["yosys", "-p", "; ".join(script), *sources], folder, timeout=TIMEOUT)


def netlist_cells(folder: Path, logic_prefixes: tuple[str, ...]) -> dict[str, str]:
    """Each cell's type, by its name. No cell of a type with one of these prefixes may have an undefined input."""
    modules = json.loads((folder / "netlist.json").read_text())["modules"].values()
    cells: dict[str, Any] = next(module for module in modules if "top" in module["attributes"])["cells"]
    for name, cell in cells.items():
        if cell["type"].startswith(logic_prefixes) and ["x"] in cell["connections"].values():
            raise CheckError(f"Yosys left an input of {name} undefined, so its netlist cannot be trusted")
    return {name: cell["type"] for name, cell in cells.items()}

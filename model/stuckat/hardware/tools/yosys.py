"""Mapping Verilog to a netlist with Yosys."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stuckat.errors import CheckError
from stuckat.hardware.tools.process import run_tool

TIMEOUT = 3600
#: Yosys keeps a `$display` or an assertion as a cell, though it is no hardware.
DELETE_CHECKS = "delete t:$print t:$check t:$assert t:$assume t:$cover"


def map_design(sources: Sequence[Path], top: str, folder: Path, synth_command: str) -> None:
    """Write netlist.json and netlist.v. The copies are mapped apart, and flattened only when nothing can merge them."""
    script = [
        f"hierarchy -top {top}",
        "proc",
        DELETE_CHECKS,
        "select -assert-none t:$dlatch t:$adlatch t:$dlatchsr",  # an FPGA would hide latches in LUTs
        f"{synth_command} -top {top}",
        "setattr -unset keep_hierarchy",
        "flatten",
        "opt_clean -purge",
        "check -assert",
        "write_json netlist.json",
        "write_verilog -noattr netlist.v",
    ]
    run_tool(["yosys", "-p", "; ".join(script), *sources], folder, timeout=TIMEOUT)


def netlist_cells(folder: Path, logic_prefixes: tuple[str, ...]) -> dict[str, str]:
    """Each cell's type, by its name. No cell of a type with one of these prefixes may have an undefined input."""
    modules = json.loads((folder / "netlist.json").read_text())["modules"].values()
    cells: dict[str, Any] = next(module for module in modules if "top" in module["attributes"])["cells"]
    for name, cell in cells.items():
        if cell["type"].startswith(logic_prefixes) and ["x"] in cell["connections"].values():
            raise CheckError(f"Yosys left an input of {name} undefined, so its netlist cannot be trusted")
    return {name: cell["type"] for name, cell in cells.items()}

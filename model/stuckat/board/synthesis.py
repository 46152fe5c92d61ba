"""Yosys, nextpnr and icepack: from a design to a bitstream, and what it costs."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stuckat.board.description import BoardDescription, load_board
from stuckat.board.identity import BOARD_SLOTS, board_parameters, write_board_design
from stuckat.errors import CheckError, InputError
from stuckat.faults.design import Design
from stuckat.files import PathLike, check_writable, copy_file, scratch_folder
from stuckat.networks.network import Network
from stuckat.redundancy.scheme import Redundancy
from stuckat.rtl.layout import Layout
from stuckat.rtl.tools import require, run_tool

_TIMEOUT = 3600
_MOST_MEMORY_BITS = 32 * 4096 + 7680  # the block RAM and flip-flops of the largest iCE40
_LESS_MEMORY = "use narrower weights, a smaller network or table, or fewer copies"
#: For each of nextpnr's resources: its name, and what to change.
_RESOURCES = {
    "ICESTORM_LC": ("logic cells", "use fewer --lanes or --slots, narrower formats, or fewer copies"),
    "ICESTORM_RAM": ("block RAMs", f"use fewer --lanes, or {_LESS_MEMORY.removeprefix('use ')}"),
    "ICESTORM_DSP": ("DSPs", "use fewer --lanes or copies, or words of at most 16 bits"),
}


@dataclass(frozen=True)
class Synthesis:
    """The board top's cost. `core_*` counts the copies alone, without the link and the combiner.

    `problem` says why there is no bitstream; the figures that were not reached are then None.
    """

    cycles: int  # per inference
    luts: int | None = None
    flip_flops: int | None = None
    core_flip_flops: int | None = None
    block_rams: int | None = None
    core_block_rams: int | None = None
    dsps: int | None = None
    logic_cells: int | None = None
    fmax_mhz: float | None = None
    problem: str | None = None


def map_to_ice40(
    sources: Sequence[Path], top: str, folder: Path, parameters: dict[str, int | str], dsps: bool
) -> None:
    """Write netlist.json and netlist.v. The copies are mapped apart, and flattened only when nothing can merge them."""
    settings = " ".join(f"-set {name} {value}" for name, value in parameters.items())
    script = [
        *([f"chparam {settings} {top}"] if settings else []),
        f"hierarchy -top {top}",
        "proc",
        "select -assert-none t:$dlatch t:$adlatch t:$dlatchsr",  # an iCE40 has none, and would hide them in LUTs
        f"synth_ice40 {'-dsp' * dsps} -top {top}",
        "setattr -unset keep_hierarchy",
        "flatten",
        "opt_clean -purge",
        "check -assert",
        "write_json netlist.json",
        "write_verilog -noattr netlist.v",
    ]
    run_tool(["yosys", "-q", "-p", "; ".join(script), *sources], folder, timeout=_TIMEOUT)


def count_cells(folder: Path, cycles: int) -> Synthesis:
    modules = json.loads((folder / "netlist.json").read_text())["modules"].values()
    cells = next(module for module in modules if "top" in module["attributes"])["cells"]
    for name, cell in cells.items():
        if re.match("SB_(LUT4|CARRY|DFF)", cell["type"]) and ["x"] in cell["connections"].values():
            raise CheckError(f"Yosys left an input of {name} undefined, so its netlist cannot be trusted")
    kinds = {name: re.sub(r"(SB_DFF|SB_RAM).*", r"\1", cell["type"]) for name, cell in cells.items()}
    total, core = (
        Counter(kinds.values()),
        Counter(k for name, k in kinds.items() if re.search(r"g_copy\[\d+\]\.core\.", name[:60])),
    )
    return Synthesis(
        cycles,
        total["SB_LUT4"],
        total["SB_DFF"],
        core["SB_DFF"],
        total["SB_RAM"],
        core["SB_RAM"],
        total["SB_MAC16"],
    )


def _nextpnr(board: BoardDescription, folder: Path) -> list[str]:
    """Write the pins, and return the command that takes them and netlist.json."""
    (folder / "pins.pcf").write_text("".join(f"set_io {name} {pin}\n" for name, pin in board.pins))
    part = [f"--{board.device}", "--package", board.package]
    return ["nextpnr-ice40", *part, "--json", "netlist.json", "--pcf", "pins.pcf"]


def checked_board(name: PathLike) -> BoardDescription:
    """A board whose package and pins nextpnr knows. An empty design shows that at once."""
    board = load_board(name)
    require("yosys", "nextpnr-ice40", "icepack")
    ports = {port: {"direction": "input", "bits": [n]} for n, (port, _) in enumerate(board.pins, 2)}
    with scratch_folder() as folder:
        (folder / "netlist.json").write_text(json.dumps({"modules": {"top": {"ports": ports}}}))
        try:
            run_tool([*_nextpnr(board, folder), "--pack-only"], folder, timeout=60)
        except CheckError as error:
            reason = re.sub(r" \(on line \d+\)", "", str(error).rpartition("ERROR: ")[2])
            raise InputError(
                f"{name}: the {board.device} in the package {board.package} does not take it: {reason}"
            ) from None
    return board


def _place(result: Synthesis, board: BoardDescription, folder: Path, seed: int) -> Synthesis:
    command = [
        *_nextpnr(board, folder),
        "--freq",
        str(board.clock_mhz),
        "--seed",
        str(seed),
        "--timing-allow-fail",
    ]
    usage = re.findall(
        r"(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", run_tool([*command, "--pack-only"], folder, timeout=_TIMEOUT)
    )
    result = replace(result, logic_cells=next(int(used) for name, used, _ in usage if name == "ICESTORM_LC"))
    for name, used, available in usage:
        if int(used) > int(available):
            what, remedy = _RESOURCES.get(name, (name, "use a larger part"))
            return replace(
                result, problem=f"it needs {used} {what} and the {board.device} has {available}; {remedy}"
            )
    try:
        run_tool([*command, "--asc", "placed.asc", "--report", "timing.json"], folder, timeout=_TIMEOUT)
    except CheckError as error:
        crowded = f"with {result.logic_cells} logic cells, {_RESOURCES['ICESTORM_LC'][1]}"
        return replace(result, problem=f"it could not be placed and routed ({error}); {crowded}")
    fmax = min(
        clock["achieved"] for clock in json.loads((folder / "timing.json").read_text())["fmax"].values()
    )
    result = replace(result, fmax_mhz=round(fmax, 2))
    if fmax < board.clock_mhz:
        remedy = "use a slower clock, fewer --slots, narrower formats, or another --seed"
        return replace(
            result,
            problem=f"it misses timing: {fmax:.1f} MHz against the clock's {board.clock_mhz:g}; {remedy}",
        )
    return result


def price(
    layout: Layout, board: BoardDescription, seed: int = 0, bitstream: PathLike | None = None
) -> Synthesis:
    """Go as far toward a bitstream as the design allows."""
    bits = layout.copies * layout.memory_bits
    if bits > _MOST_MEMORY_BITS:
        return Synthesis(
            layout.cycles,
            problem=f"it needs {bits:,} bits of block RAM, more than any iCE40 has; {_LESS_MEMORY}",
        )
    with scratch_folder() as folder:
        parameters = board_parameters(layout, board.clocks_per_bit)
        map_to_ice40(write_board_design(layout, folder), "stuckat_board", folder, parameters, board.has_dsps)
        result = _place(count_cells(folder, layout.cycles), board, folder, seed)
        if bitstream and not result.problem:
            run_tool(["icepack", "placed.asc", "stuckat.bin"], folder, timeout=_TIMEOUT)
            copy_file(folder / "stuckat.bin", bitstream)
    return result


def synthesize(
    network: Network,
    bitstream: PathLike,
    *,
    board: PathLike = "icebreaker",
    redundancy: Redundancy | None = None,
    lanes: int = 1,
    slots: int = BOARD_SLOTS,
    seed: int = 0,
) -> Synthesis:
    """Write the bitstream of the network behind the host link. A design that does not fit raises `CheckError`."""
    check_writable(bitstream)
    result = price(Layout(Design(network, redundancy), lanes, slots), checked_board(board), seed, bitstream)
    if result.problem:
        raise CheckError(f"the design does not work on {board}: {result.problem}")
    return result

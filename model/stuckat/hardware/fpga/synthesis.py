"""From a design to a bitstream, and what it costs."""

import json
import math
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from stuckat.errors import CheckError, InputError
from stuckat.files import PathLike, atomic_folder, check_folder, check_writable, copy_file, scratch_folder
from stuckat.hardware.fpga.boards import BoardDescription, load_board
from stuckat.hardware.fpga.family import Family, Resource
from stuckat.hardware.link.identity import BOARD_SLOTS, write_board_design
from stuckat.hardware.tools.process import run_tool
from stuckat.hardware.tools.yosys import TIMEOUT, map_design, netlist_cells
from stuckat.rtl.exported import layout_for
from stuckat.rtl.layout import Layout, default_slots, design_to_build
from stuckat.rtl.memories import hardware_memories
from stuckat.spec.design import Design
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.steps import step

MAPPING_SECONDS = 8.0  # nominal, for a plain design with one lane
_LESS_MEMORY = "narrower weights, a smaller network or table, or fewer copies"
_REMEDIES = {
    Resource.LOGIC_CELL: "use fewer --lanes or --slots, narrower formats, or fewer copies",
    Resource.BLOCK_RAM: f"use fewer --lanes, or {_LESS_MEMORY}",
    Resource.DSP: "use fewer --lanes or copies, or words of at most 16 bits",
}
_IN_CORE = re.compile(r"(g_copy|g_hidden)\[\d+\]\.(core|activation)\.|\.checker_core\.")
_PATH_LENGTH = 60  # only the start of a cell's name is its instance's path
_USAGE = re.compile(r"(\w+):\s+(\d+)/\s*(\d+)\s+\d+%")  # in nextpnr's log: a kind of cell, used and available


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
    slots: int = 0  # of each saboteur; there are none with 0


def count_cells(family: Family, folder: Path, cycles: int) -> Synthesis:
    """The cost of the netlist in `folder`, before it is placed."""
    prefixes = family.cell_prefixes.items()
    logic = tuple(prefix for prefix, resource in prefixes if resource in (Resource.LUT, Resource.FLIP_FLOP))
    total, core = Counter[Resource](), Counter[Resource]()
    for name, cell_type in netlist_cells(folder, logic).items():
        resources = [resource for prefix, resource in prefixes if cell_type.startswith(prefix)]
        total.update(resources)
        if _IN_CORE.search(name[:_PATH_LENGTH]):
            core.update(resources)
    return Synthesis(
        cycles,
        luts=total[Resource.LUT],
        flip_flops=total[Resource.FLIP_FLOP],
        core_flip_flops=core[Resource.FLIP_FLOP],
        block_rams=total[Resource.BLOCK_RAM],
        core_block_rams=core[Resource.BLOCK_RAM],
        dsps=total[Resource.DSP],
    )


def _nextpnr(board: BoardDescription, pins: Mapping[str, str], folder: Path) -> list[str]:
    return [*board.family.nextpnr(board.device, board.package, pins, folder), "--json", "netlist.json"]


def checked_board(name: PathLike) -> BoardDescription:
    """Load a board, and try an empty design on it, to see at once whether nextpnr knows its package and pins."""
    board = load_board(name)
    board.family.require_tools()
    ports = {port: {"direction": "input", "bits": [n]} for n, port in enumerate(board.ports, 2)}
    with scratch_folder() as folder:
        (folder / "netlist.json").write_text(json.dumps({"modules": {"top": {"ports": ports}}}))
        try:
            run_tool([*_nextpnr(board, board.ports, folder), "--pack-only"], folder, timeout=60)
        except CheckError as error:
            reason = re.sub(r" \(on line \d+\)", "", str(error).rpartition("ERROR: ")[2])
            raise InputError(
                f"{name}: the {board.device} in the package {board.package} does not take it: {reason}"
            ) from None
    return board


def _mapping_seconds(design: Design) -> float:
    scheme = design.redundancy
    copies = scheme.copies + 0.5 * (scheme.self_check + scheme.is_coded)
    return MAPPING_SECONDS * copies * (0.85 + 0.15 * design.lanes)


def _routing_seconds(logic_cells: int) -> float:
    """Nominal. It grows faster than the design, as the chip fills."""
    return 1 + 1e-3 * logic_cells + 2.2e-6 * logic_cells**2


def place(
    result: Synthesis, board: BoardDescription, pins: Mapping[str, str], folder: Path, seed: int
) -> Synthesis:
    """Add to `result` the figures from placing and routing netlist.json, or the problem that stops those."""
    command = _nextpnr(board, pins, folder)
    command += ["--freq", str(board.clock_mhz), "--seed", str(seed), "--timing-allow-fail"]
    usage = _USAGE.findall(run_tool([*command, "--pack-only"], folder, timeout=TIMEOUT))
    resources = board.family.nextpnr_cells
    logic_cells = next(int(used) for name, used, _ in usage if resources.get(name) is Resource.LOGIC_CELL)
    result = replace(result, logic_cells=logic_cells)
    for name, used, available in usage:
        if int(used) > int(available):
            remedy = _REMEDIES[resources[name]] if name in resources else "use a larger part"
            shortage = f"it needs {used} {resources.get(name, name)} and the {board.device} has {available}"
            return replace(result, problem=f"{shortage}; {remedy}")
    try:
        with step("placing and routing", _routing_seconds(logic_cells)):
            run_tool(
                [*command, *board.family.save_options, "--report", "timing.json"], folder, timeout=TIMEOUT
            )
    except CheckError as error:
        remedy = f"with {logic_cells} logic cells, {_REMEDIES[Resource.LOGIC_CELL]}"
        return replace(result, problem=f"it could not be placed and routed ({error}); {remedy}")
    clocks = json.loads((folder / "timing.json").read_text())["fmax"].values()
    fmax = min((clock["achieved"] for clock in clocks), default=math.inf)
    result = replace(result, fmax_mhz=round(fmax, 2))
    if fmax < board.clock_mhz:
        remedy = "use a slower clock, fewer --slots, narrower formats, or another --seed"
        problem = f"it misses timing: {fmax:.1f} MHz against the clock's {board.clock_mhz:g}; {remedy}"
        return replace(result, problem=problem)
    return result


def check_keep(keep: PathLike | None) -> None:
    if keep is not None:
        check_folder(keep)
        if Path(keep, "stuckat_top.v").exists() and not Path(keep, "yosys.log").exists():
            raise InputError(f"{keep} has a stuckat_top.v that would be overwritten; name another folder")


@contextmanager
def keeping(folder: Path, keep: PathLike | None) -> Iterator[None]:
    """Copy the folder's files to `keep` in the end. The logs are most wanted when it failed."""
    try:
        yield
    finally:
        if keep is not None:
            with atomic_folder(keep) as destination:
                for path in filter(Path.is_file, folder.iterdir()):
                    shutil.copy(path, destination)


def try_synthesis(
    layout: Layout,
    board: BoardDescription,
    seed: int = 0,
    bitstream: PathLike | None = None,
    hdl: PathLike | None = None,
    keep: PathLike | None = None,
) -> Synthesis:
    """Go as far toward a bitstream as the design allows. What stops it is the result's `problem`."""
    family = board.family
    bits = sum(memory.bits for memory in hardware_memories(layout) if memory.is_writable)
    if bits > family.max_memory_bits:
        problem = f"it needs {bits:,} bits of block RAM, more than any {family.name} has; use {_LESS_MEMORY}"
        return Synthesis(layout.cycles, problem=problem)
    with scratch_folder() as folder, keeping(folder, keep):
        sources = write_board_design(layout, folder, board.clocks_per_bit, hdl, list(board.high_ports))
        with step(f"mapping the design to the {board.device}", _mapping_seconds(layout.design)):
            map_design(sources, "stuckat_board", folder, family.synth_command(board.device))
        result = place(count_cells(family, folder, layout.cycles), board, board.ports, folder, seed)
        if bitstream and not result.problem:
            copy_file(family.pack(folder), bitstream)
    return result


def synthesize(
    network: Network,
    bitstream: PathLike,
    *,
    board: PathLike = "icebreaker",
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    slots: int | None = None,
    all_sites: bool = False,
    hdl: PathLike | None = None,
    keep: PathLike | None = None,
    seed: int = 0,
) -> Synthesis:
    """Write the bitstream of the network behind the host link. A design that does not fit raises `CheckError`.

    It has 1 lane and 2 slots, unless they are given or `hdl`, a folder of Verilog, is an export. A network with
    its own `redundancy` gets no slots, unless they or `all_sites` are given. The folder `keep`
    receives the logs, the netlist and the timing report.
    """
    check_writable(bitstream)
    check_keep(keep)
    defaults = (1, default_slots(network, BOARD_SLOTS, all_sites))
    layout = layout_for(design_to_build(network, redundancy), hdl, lanes, slots, defaults, all_sites)
    described = checked_board(board)
    result = try_synthesis(layout, described, seed, bitstream, hdl, keep)
    if result.problem:
        raise CheckError(f"the design does not work on {board}: {result.problem}")
    return replace(result, slots=layout.slots)

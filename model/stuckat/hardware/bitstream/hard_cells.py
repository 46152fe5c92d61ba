"""The iCE40's block RAM and DSP, each as a netlist of plain gates."""

from functools import cache

from stuckat.files import scratch_folder
from stuckat.hardware.gates.from_yosys import reduce_to_gates
from stuckat.hardware.gates.netlist import Netlist
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.yosys import TopModule
from stuckat.rtl.sources import render

_ONE_WRITE_PORT = ("opt -nodffe -nosdff", "memory_share")  # for a RAM's 16 columns


@cache
def hard_cell(name: str, settings: tuple[tuple[str, int], ...]) -> Netlist:
    """`ice40_ram` or `ice40_dsp`. Its ports have IceStorm's names, and a clock's is 1 while that runs."""
    with scratch_folder() as folder:
        source = folder / f"{name}.v"
        source.write_text(render(source.name, settings=settings))
        netlist, _ = reduce_to_gates(TopModule(Build([source], folder), name), _ONE_WRITE_PORT)
    return netlist

"""Lattice's iCE40."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from stuckat.hardware.fpga.family import Family, Resource
from stuckat.hardware.tools.process import require, run_tool

#: ABC's usual mapping to LUTs, after a step that balances the logic. That shortens the decoding of commands, which is
#: the longest path, and is worth about 5 MHz. A Yosys that maps with ABC9 ignores it.
_BALANCED_MAPPING = "+strash;dc2;if,-g;strash;dch,-f;if;mfs2;lutpack,-S,1"


class Ice40(Family):
    name = "iCE40"
    devices = ("lp1k", "lp4k", "lp8k", "hx1k", "hx4k", "hx8k", "up3k", "up5k", "u1k", "u2k", "u4k")
    suffix = ".bin"
    save_options = ("--asc", "placed.asc", "--write", "routed.json")
    max_memory_bits = 32 * 4096 + 7680  # block RAM and flip-flops
    cell_prefixes: ClassVar[Mapping[str, Resource]] = {
        "SB_LUT4": Resource.LUT,
        "SB_DFF": Resource.FLIP_FLOP,
        "SB_RAM": Resource.BLOCK_RAM,
        "SB_MAC16": Resource.DSP,
    }
    nextpnr_cells: ClassVar[Mapping[str, Resource]] = {
        "ICESTORM_LC": Resource.LOGIC_CELL,
        "ICESTORM_RAM": Resource.BLOCK_RAM,
        "ICESTORM_DSP": Resource.DSP,
    }

    def require_tools(self) -> None:
        require("yosys", "nextpnr-ice40", "icepack")

    def synth_command(self, device: str) -> str:
        dsps = " -dsp" if device.startswith("u") else ""
        return f"scratchpad -set abc.script {_BALANCED_MAPPING}; synth_ice40{dsps}"

    def nextpnr(self, device: str, package: str, pins: Mapping[str, str], folder: Path) -> list[str]:
        (folder / "pins.pcf").write_text("".join(f"set_io {name} {pin}\n" for name, pin in pins.items()))
        for_speed = ["--placer-heap-timingweight", "30", "--placer-heap-critexp", "4"]  # worth about 2 MHz
        return ["nextpnr-ice40", f"--{device}", "--package", package, "--pcf", "pins.pcf", *for_speed]

    def pack(self, folder: Path) -> Path:
        run_tool(["icepack", "placed.asc", "stuckat.bin"], folder, timeout=600)
        return folder / "stuckat.bin"

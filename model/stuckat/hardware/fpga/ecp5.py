"""Lattice's ECP5."""

import shutil
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from stuckat.errors import MissingToolError
from stuckat.hardware.fpga.family import Family, Resource
from stuckat.hardware.tools.process import require, run_tool


def _program(name: str) -> str:
    """The system's own, or else YoWASP's build of it, which the `ecp5` extra installs beside stuckat."""
    packaged = f"yowasp-{name}"
    if (
        found := shutil.which(name)
        or shutil.which(packaged, path=sysconfig.get_path("scripts"))
        or shutil.which(packaged)
    ):
        return found
    raise MissingToolError(f"{name} is not on the PATH; install stuckat with its 'ecp5' extra")


class Ecp5(Family):
    name = "ECP5"
    devices = ("12k", "25k", "45k", "85k", "um-25k", "um-45k", "um-85k", "um5g-25k", "um5g-45k", "um5g-85k")
    suffix = ".bit"
    most_memory_bits = 208 * 18432 + 669_000  # block and distributed RAM
    cells: ClassVar[Mapping[str, Resource]] = {
        "LUT4": Resource.LUT,
        "TRELLIS_FF": Resource.FLIP_FLOP,
        "DP16KD": Resource.BLOCK_RAM,
        "PDPW16KD": Resource.BLOCK_RAM,
        "MULT18X18D": Resource.DSP,
    }
    sites: ClassVar[Mapping[str, Resource]] = {
        "TRELLIS_COMB": Resource.LOGIC_CELL,
        "DP16KD": Resource.BLOCK_RAM,
        "MULT18X18D": Resource.DSP,
    }

    def require(self) -> None:
        require("yosys", _program("nextpnr-ecp5"), _program("ecppack"))

    def mapping(self, device: str) -> str:
        return "synth_ecp5"

    def placer(self, device: str, package: str, pins: Mapping[str, str], folder: Path) -> list[str]:
        lines = (
            f'LOCATE COMP "{name}" SITE "{pin}";\nIOBUF PORT "{name}" IO_TYPE=LVCMOS33;\n'
            for name, pin in pins.items()
        )
        (folder / "pins.lpf").write_text("".join(lines))
        return [_program("nextpnr-ecp5"), f"--{device}", "--package", package, "--lpf", "pins.lpf"]

    @property
    def saving(self) -> list[str]:
        return ["--textcfg", "placed.config"]

    def pack(self, folder: Path) -> Path:
        run_tool([_program("ecppack"), "--compress", "placed.config", "stuckat.bit"], folder, timeout=600)
        return folder / "stuckat.bit"

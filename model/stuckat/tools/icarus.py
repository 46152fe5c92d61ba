"""Compiling Verilog with Icarus, strictly."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from stuckat.errors import CheckError
from stuckat.files import PathLike
from stuckat.tools.process import gist, require, run_tool

_DUMPER = 'module stuckat_waves; initial begin $dumpfile("waves.vcd"); $dumpvars(0, {top}); end endmodule\n'


def compile_icarus(
    sources: Sequence[PathLike], top: str, folder: Path, parameters: Mapping[str, int | str], waves: bool
) -> None:
    """Write `sim.vvp`. Any warning is an error, since a misspelt parameter is only a warning to Icarus."""
    require("iverilog", "vvp")
    (folder / "timescale.f").write_text("+timescale+1ns/1ps\n")
    command: list[PathLike] = ["iverilog", "-g2005", "-o", "sim.vvp", "-f", "timescale.f", "-s", top]
    command += [f"-P{top}.{name}={value}" for name, value in parameters.items()]
    if waves:
        (folder / "stuckat_waves.v").write_text(_DUMPER.format(top=top))
        command += ["-s", "stuckat_waves", "stuckat_waves.v"]
    (folder / "sim.vvp").unlink(missing_ok=True)
    if warnings := run_tool([*command, *(Path(source).resolve() for source in sources)], folder, timeout=600):
        raise CheckError(f"iverilog warned: {gist(warnings.splitlines()[0])}")

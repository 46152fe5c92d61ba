"""The edited files in a folder of stuckat's Verilog that a run did not reach."""

from collections.abc import Iterable
from pathlib import Path

from stuckat.files import PathLike, scratch_folder
from stuckat.hardware.dut.elaboration import instantiated_files
from stuckat.hardware.simulation.device import Top
from stuckat.rtl.sources import edited_files


def edits_not_run(hdl: PathLike, tops: Iterable[Top]) -> list[str]:
    """By their paths in `hdl`: those of which no module is in any of these tops."""
    folder, unreached = Path(hdl).resolve(), set(edited_files(hdl))
    for top in tops:
        if unreached:
            with scratch_folder() as scratch:
                reached = instantiated_files(top.write(scratch).sources, top.name)
                # An export's tops run as copies.
                copied = {folder / path.name for path in reached if path.parent == scratch.resolve()}
            unreached = {path for path in unreached - copied if path.resolve() not in reached}
    return sorted(path.relative_to(folder).as_posix() for path in unreached)

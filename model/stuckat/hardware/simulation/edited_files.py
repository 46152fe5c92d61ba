"""Finding a user's edits to stuckat's Verilog that a run did not exercise."""

from collections.abc import Iterable
from pathlib import Path

from stuckat.files import PathLike, scratch_folder
from stuckat.hardware.dut.elaboration import SlangCompilation
from stuckat.hardware.simulation.device import CocotbTop
from stuckat.rtl.sources import edited_files


def edits_not_run(hdl: PathLike, tops: Iterable[CocotbTop]) -> list[str]:
    """The edited files of which no module is in any of these tops, by their paths in `hdl`."""
    folder = Path(hdl).resolve()
    not_run = set(edited_files(hdl))
    for top in tops:
        if not not_run:
            break
        with scratch_folder() as scratch:
            used = SlangCompilation(top.write(scratch).sources, top.name).used_files()
            # An export's tops are copied to the scratch folder, and run from there.
            not_run -= {folder / path.name for path in used if path.parent == scratch.resolve()}
        not_run = {path for path in not_run if path.resolve() not in used}
    return sorted(path.relative_to(folder).as_posix() for path in not_run)

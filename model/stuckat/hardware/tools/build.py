"""What a tool is given to compile."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stuckat.errors import InputError
from stuckat.hardware.tools.names import escaped


@dataclass(frozen=True)
class Build:
    """The design looks for its memory files in `home`. `headers` are the files that its sources may include.

    A user's Verilog `is_foreign`: it may be SystemVerilog, and a warning is no error there. `home` is then a
    copy of their folder `origin`, with the links of `link_escaped_names`.
    """

    sources: Sequence[Path]
    home: Path
    includes: Sequence[Path] = ()
    headers: Sequence[Path] = ()
    is_foreign: bool = False
    origin: Path | None = None

    def with_sources(self, *more: Path) -> "Build":
        return replace(self, sources=[*self.sources, *more])

    def relative(self, path: Path) -> str:
        """As a tool that runs in `home` is told it, so that its messages name no scratch folder."""
        return escaped(os.path.relpath(path, self.home)) if self.is_foreign else str(path.resolve())

    @property
    def options(self) -> list[str]:
        """In the form that Icarus, Verilator and Yosys share."""
        return [f"-I{self.relative(folder)}" for folder in self.includes]


def check_images(log: str) -> None:
    """To a simulator, a memory file that is missing is only a warning."""
    if found := re.search(
        r"\$readmem.: Unable to open (.*) for reading|%Warning: (.*):\d+: \$readmem file not found", log
    ):
        raise InputError(
            f"the design reads {found[1] or found[2]}, which was not found; `files` must name a file whose path ends so"
        )

"""What a tool is given to compile."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stuckat.errors import InputError
from stuckat.hardware.tools.escaping import escaped

_MISSING_IMAGE = re.compile(
    r"\$readmem.: Unable to open (?P<icarus>.*) for reading|%Warning: (?P<verilator>.*):\d+: \$readmem file not found"
)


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

    def with_sources(self, *extra: Path) -> "Build":
        return replace(self, sources=[*self.sources, *extra])

    def relative(self, path: Path) -> str:
        """A path for a tool that runs in `home`. A user's is relative, so that no message names a scratch folder."""
        return escaped(os.path.relpath(path, self.home)) if self.is_foreign else str(path.resolve())

    @property
    def options(self) -> list[str]:
        """The include folders, as Icarus, Verilator and Yosys all take them."""
        return [f"-I{self.relative(folder)}" for folder in self.includes]


def check_images(log: str) -> None:
    """Refuse a run that missed a memory file. To a simulator, that is only a warning."""
    if missing := _MISSING_IMAGE.search(log):
        name = missing["icarus"] or missing["verilator"]
        raise InputError(
            f"the design reads {name}, which was not found; `files` must name a file whose path ends so"
        )

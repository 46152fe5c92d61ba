"""Line and toggle coverage of a device's Verilog, summed over the starts of Verilator."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stuckat.files import PathLike, replacing
from stuckat.hardware.tools.names import unescaped
from stuckat.hardware.tools.verilator import COVERAGE_HEADER

_BENCH = ("stuckat_player", "stuckat_dut")
_GENERATED = "stuckat_top.v"  # only wires, and gone after the run


@dataclass(frozen=True)
class FileCoverage:
    """A point is a block, a branch or a signal's bit. It is covered if any instance reached it."""

    file: str
    line_points: int
    line_points_covered: int
    toggle_points: int
    toggle_points_covered: int
    uncovered_lines: list[int]  # where a block or a branch that never ran begins
    untoggled_lines: list[int]  # where a signal with a bit that never changed is declared


def _fields(key: str) -> dict[str, str]:
    return dict(field.split("\x02", 1) for field in key.split("\x01")[1:])


def _source(name: str, sources: Sequence[Path], folder: Path) -> str:
    """Where the user finds a file that the build knew by this name."""
    found = [path for path in sources if path.parts[-len(Path(name).parts) :] == Path(name).parts]
    return str(found[0].resolve()) if len(found) == 1 and not found[0].is_relative_to(folder) else name


class CodeCoverage:
    """Give one to `Verilator(coverage=...)`, and it gathers all that runs on that target in this process."""

    def __init__(self) -> None:
        self._counts, self._adding = Counter[str](), threading.Lock()

    def add(self, data: Path, sources: Sequence[Path], origin: Path | None = None) -> None:
        """Take in the file that one start wrote in its folder, which may be a copy of the user's `origin`."""
        counts, names = Counter[str](), dict[str, str]()
        for line in data.read_text("utf-8", "surrogateescape").split("\n"):
            if not line.startswith("C '"):
                continue
            key, hits = line[3:].rsplit("' ", 1)
            point = _fields(key)
            module, name = point["page"].partition("/")[2].partition("__")[0], point["f"]
            if module not in _BENCH and Path(name).name != _GENERATED:
                if name not in names:
                    known = unescaped(name)
                    names[name] = (
                        str((origin / known).resolve()) if origin else _source(known, sources, data.parent)
                    )
                counts[key.replace(f"\x01f\x02{name}", f"\x01f\x02{names[name]}")] += int(hits)
        with self._adding:
            self._counts.update(counts)

    def files(self) -> list[FileCoverage]:
        points: dict[str, Counter[tuple[bool, int, str, str]]] = defaultdict(Counter)
        for key, hits in self._counts.items():
            point = _fields(key)
            is_toggle = point["page"].startswith("v_toggle")
            name = re.sub(
                r":[01]->[01]$", "", point.get("o", "")
            )  # newer versions count each direction apart
            points[point["f"]][is_toggle, int(point["l"]), point.get("n", ""), name] += hits
        found = []
        for file, counts in sorted(points.items()):
            lines, toggles = (
                [(place[1], hits) for place, hits in counts.items() if place[0] == is_toggle]
                for is_toggle in (False, True)
            )
            ran, toggled = (sum(hits > 0 for _, hits in some) for some in (lines, toggles))
            missed = (sorted({line for line, hits in some if not hits}) for some in (lines, toggles))
            found.append(FileCoverage(file, len(lines), ran, len(toggles), toggled, *missed))
        return found

    def save(self, path: PathLike) -> None:
        """As verilator_coverage reads it."""
        text = COVERAGE_HEADER + "".join(f"C '{key}' {hits}\n" for key, hits in sorted(self._counts.items()))
        with replacing(path) as scratch:
            scratch.write_text(text, "utf-8", "surrogateescape")

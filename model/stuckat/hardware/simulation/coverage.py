"""Line and toggle coverage of a device's Verilog, summed over the starts of Verilator."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stuckat.files import PathLike, atomic_file
from stuckat.hardware.tools.escaping import unescaped
from stuckat.hardware.tools.verilator import COVERAGE_HEADER

_BENCH_MODULES = ("stuckat_player", "stuckat_dut")
_GENERATED_FILE = "stuckat_top.v"  # only wires, and gone after the run
_PointHits = Counter[tuple[int, str, str]]  # in one file, by each point's line, column and name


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


def _parse_key(key: str) -> dict[str, str]:
    """Verilator's fields of a point: its file `f`, line `l`, column `n`, name `o`, and `page` as `kind/module`."""
    return dict(field.split("\x02", 1) for field in key.split("\x01")[1:])


def _lines_without_hits(hits: _PointHits) -> list[int]:
    return sorted({line for (line, _, _), count in hits.items() if not count})


class CodeCoverage:
    """Give one to `Verilator(coverage=...)`, and it gathers all that runs on that target in this process."""

    def __init__(self) -> None:
        self._hits = Counter[str]()  # by Verilator's key of each point
        self._lock = threading.Lock()

    def add(self, data: Path, sources: Sequence[Path], origin: Path | None = None) -> None:
        """Add the file that one start wrote in its folder, which may be a copy of the user's folder `origin`."""

        @cache
        def users_path(name_in_build: str) -> str:
            path = unescaped(name_in_build)
            if origin:
                return str((origin / path).resolve())
            parts = Path(path).parts
            matches = [source for source in sources if source.parts[-len(parts) :] == parts]
            is_lasting = len(matches) == 1 and not matches[0].is_relative_to(data.parent)
            return str(matches[0].resolve()) if is_lasting else path

        hits = Counter[str]()
        for line in data.read_text("utf-8", "surrogateescape").split("\n"):
            if not line.startswith("C '"):
                continue
            key, count = line.removeprefix("C '").rsplit("' ", 1)
            point = _parse_key(key)
            file = point["f"]
            module = re.sub(r"^[^/]*/|__.*", "", point["page"])  # parameters follow the `__`
            if module not in _BENCH_MODULES and Path(file).name != _GENERATED_FILE:
                hits[key.replace(f"\x01f\x02{file}", f"\x01f\x02{users_path(file)}")] += int(count)
        with self._lock:
            self._hits.update(hits)

    def files(self) -> list[FileCoverage]:
        line_hits: dict[str, _PointHits] = defaultdict(Counter)
        toggle_hits: dict[str, _PointHits] = defaultdict(Counter)
        for key, count in self._hits.items():
            point = _parse_key(key)
            hits = toggle_hits if point["page"].startswith("v_toggle") else line_hits
            # Newer versions of Verilator count each direction of a toggle apart.
            name = re.sub(r":[01]->[01]$", "", point.get("o", ""))
            hits[point["f"]][int(point["l"]), point.get("n", ""), name] += count
        return [
            FileCoverage(
                file,
                line_points=len(line_hits[file]),
                line_points_covered=sum(map(bool, line_hits[file].values())),
                toggle_points=len(toggle_hits[file]),
                toggle_points_covered=sum(map(bool, toggle_hits[file].values())),
                uncovered_lines=_lines_without_hits(line_hits[file]),
                untoggled_lines=_lines_without_hits(toggle_hits[file]),
            )
            for file in sorted({*line_hits, *toggle_hits})
        ]

    def save(self, path: PathLike) -> None:
        """Write the file that verilator_coverage reads."""
        text = COVERAGE_HEADER + "".join(f"C '{key}' {hits}\n" for key, hits in sorted(self._hits.items()))
        with atomic_file(path) as scratch:
            scratch.write_text(text, "utf-8", "surrogateescape")

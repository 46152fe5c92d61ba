"""Finding the files that a description names, and the memory files that its Verilog may read."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from stuckat.errors import InputError
from stuckat.hardware.dut.elaboration import nearest
from stuckat.hardware.dut.keys import Keys
from stuckat.hardware.tools.verilator import COVERAGE_HEADER
from stuckat.rtl.images import with_final_newline

log = logging.getLogger(__name__)
IMAGE_SUFFIXES = (".hex", ".mem", ".dat", ".mif", ".txt", ".bin")
_LARGEST_UNNAMED_IMAGE = 1 << 24  # bytes


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _expanded(path: Path) -> Iterator[Path]:
    """`*` is any text in a name, and `**` any depth of folders. `**.hex` is short for `**/*.hex`."""
    folder = next(filter(Path.is_dir, path.parents))
    *subfolders, name = path.relative_to(folder).parts
    parts = [*subfolders, "**", name[1:]] if name.startswith("**") else [*subfolders, name]
    return folder.glob("/".join(part if part == "**" else re.sub(r"\*+", "*", part) for part in parts))


def matches(home: Path, key: str, patterns: list[str]) -> Iterator[Path]:
    """The files that a key names; or the folders, for `includes`."""
    is_wanted, article = (Path.is_dir, "no") if key == "includes" else (Path.is_file, "a")
    for pattern in patterns:
        path = _normal(home / pattern.replace("\\", "/"))
        if path.exists() and not is_wanted(path):
            raise InputError(f"{key}: {path} is {article} folder")
        found = [path] if path.exists() else sorted(filter(is_wanted, _expanded(path)))
        if not found:
            beside = [other.name for other in path.parent.glob("*")]
            raise InputError(f"{key}: there is no {pattern} in {home}{nearest(path.name, beside)}")
        yield from found


def _strings(home: Path, keys: Keys, texts: Sequence[Path]) -> list[tuple[Path, str]]:
    """Each string in the Verilog, its parameters and its defines, with the folder of the file that has it."""
    in_verilog = [
        (text.parent, string)
        for text in texts
        for string in re.findall(r'"([^"\n]{1,200})"', text.read_text("latin-1"))
    ]
    settings = [*keys.parameters.values(), *keys.defines.values()]
    return in_verilog + [(home, str(value).strip('"')) for value in settings]


def _spelled_out(home: Path, strings: list[tuple[Path, str]]) -> Iterator[tuple[Path, Path]]:
    """The files whose whole path is a string."""
    for beside, string in strings:
        places = [_normal(folder / string) for folder in (home, beside)]
        if file := next(filter(os.path.isfile, places), None):
            yield places[0], file


def _by_path_ends(home: Path, files: list[Path], strings: list[str]) -> dict[Path, Path]:
    """The design may have been written to run in another folder than `home`, and may build a path from parts.

    So `mem/w.hex` is also found as `w.hex` and as `mem/w.hex`, after as many `../` as any string has.
    A place that two files would share is left empty.
    """
    steps_up = {string.split("/").count("..") for string in strings}
    starts = {_normal(home.joinpath(*[".."] * steps)) for steps in {0, *steps_up}}
    mentioned = {name for string in strings for name in string.split("/") if name}
    candidates = defaultdict[Path, set[Path]](set)
    for file in files:
        shared = len(Path(os.path.commonpath([home, file])).parts)
        ends = [
            Path(*file.parts[n:]) for n, name in enumerate(file.parts) if n >= shared or name in mentioned
        ]
        for start in starts:
            for end in ends:
                candidates[start / end].add(file)
    return {place: found.pop() for place, found in candidates.items() if len(found) == 1}


def _is_coverage(file: Path) -> bool:
    """An earlier run's `coverage.dat` only looks like a memory file."""
    with file.open("rb") as content:
        return content.readline(80) == COVERAGE_HEADER.encode()


def find_images(home: Path, keys: Keys, texts: Sequence[Path]) -> dict[Path, Path]:
    """For each place where the design may look for a memory file, that file. `texts` are its Verilog."""
    strings = _strings(home, keys, texts)
    named = list(matches(home, "files", keys.files))
    beside = {
        path: path
        for path in home.iterdir()
        if path.suffix in IMAGE_SUFFIXES and path.is_file() and path.stat().st_size <= _LARGEST_UNNAMED_IMAGE
    }
    by_ends = _by_path_ends(home, named, [string for _, string in strings])
    by_bare_name = {place: file for place, file in by_ends.items() if place.parent == home}
    in_place = {file: file for file in named}
    images = by_ends | beside | dict(_spelled_out(home, strings)) | by_bare_name | in_place
    _warn_of_originals(set(images.values()), [string for _, string in strings])
    return {place: file for place, file in images.items() if not _is_coverage(file)}


def _warn_of_originals(files: set[Path], strings: list[str]) -> None:
    """By an absolute path the design reads the user's own file, and not our mended copy."""
    absolute = tuple(string for string in strings if string.startswith("/") and string.count("/") > 1)
    for file in sorted(files):
        if str(file).startswith(absolute) and with_final_newline(image := file.read_bytes()) != image:
            log.warning("%s has no final newline, so Verilator 5.006 drops its last word; add one", file)

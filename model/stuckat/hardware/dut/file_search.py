"""Finding the files that a description names, and the memory files that its Verilog may read."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from stuckat.errors import InputError
from stuckat.hardware.dut.elaboration import suggestion
from stuckat.hardware.dut.keys import DutKeys
from stuckat.hardware.tools.verilator import COVERAGE_HEADER
from stuckat.rtl.images import with_final_newline

log = logging.getLogger(__name__)
IMAGE_SUFFIXES = (".hex", ".mem", ".dat", ".mif", ".txt", ".bin")
_LARGEST_UNNAMED_IMAGE = 1 << 24  # bytes


def _normalized(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _glob(path: Path) -> Iterator[Path]:
    """`*` is any text in a name, and `**` any depth of folders. `**.hex` is short for `**/*.hex`."""
    folder = next(filter(Path.is_dir, path.parents))
    *subfolders, name = path.relative_to(folder).parts
    parts = [*subfolders, "**", name[1:]] if name.startswith("**") else [*subfolders, name]
    return folder.glob("/".join(part if part == "**" else re.sub(r"\*+", "*", part) for part in parts))


def matching_paths(home: Path, key: str, patterns: list[str]) -> Iterator[Path]:
    """The files that a key's patterns match; or the folders, for `includes`."""
    is_right_type = Path.is_dir if key == "includes" else Path.is_file
    for pattern in patterns:
        path = _normalized(home / pattern.replace("\\", "/"))
        if path.exists() and not is_right_type(path):
            raise InputError(f"{key}: {path} is {'no' if key == 'includes' else 'a'} folder")
        matches = [path] if path.exists() else sorted(filter(is_right_type, _glob(path)))
        if not matches:
            siblings = [sibling.name for sibling in path.parent.glob("*")]
            raise InputError(f"{key}: there is no {pattern} in {home}{suggestion(path.name, siblings)}")
        yield from matches


def _string_literals(home: Path, keys: DutKeys, verilog: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Each string in the Verilog, its parameters and its defines, after the folder of the file that has it."""
    for file in verilog:
        for string in re.findall(r'"([^"\n]{1,200})"', file.read_text("latin-1")):
            yield file.parent, string
    for value in (*keys.parameters.values(), *keys.defines.values()):
        yield home, str(value).strip('"')


def _by_whole_paths(home: Path, literals: list[tuple[Path, str]]) -> dict[Path, Path]:
    """The files whose path is a string, from `home` or else from the folder of the Verilog that has the string."""
    files = {}
    for folder, string in literals:
        place = _normalized(home / string)
        if file := next(filter(os.path.isfile, (place, _normalized(folder / string))), None):
            files[place] = file
    return files


def _by_path_ends(home: Path, files: list[Path], strings: list[str]) -> dict[Path, Path]:
    """The design may have been written to run in another folder than `home`, and may build a path from parts.

    So `mem/w.hex` is also found as `w.hex` and as `mem/w.hex`, after as many `../` as any string has.
    A place that two files would share is left empty.
    """
    steps_up = {string.split("/").count("..") for string in strings}
    starts = {_normalized(home / ("../" * steps)) for steps in {0, *steps_up}}
    mentioned = {name for string in strings for name in string.split("/") if name}
    files_at = defaultdict[Path, set[Path]](set)
    for file in files:
        common_depth = len(Path(os.path.commonpath([home, file])).parts)
        for depth, name in enumerate(file.parts):
            if depth >= common_depth or name in mentioned:
                for start in starts:
                    files_at[start.joinpath(*file.parts[depth:])].add(file)
    return {place: candidates.pop() for place, candidates in files_at.items() if len(candidates) == 1}


def _is_coverage(file: Path) -> bool:
    """An earlier run's `coverage.dat` only looks like a memory file."""
    with file.open("rb") as content:
        return content.readline(80) == COVERAGE_HEADER.encode()


def find_images(home: Path, keys: DutKeys, verilog: Sequence[Path]) -> dict[Path, Path]:
    """For each place where the design may look for a memory file, the file to put there."""
    literals = list(_string_literals(home, keys, verilog))
    strings = [string for _, string in literals]
    named = list(matching_paths(home, "files", keys.files))
    in_home = {
        path: path
        for path in home.iterdir()
        if path.suffix in IMAGE_SUFFIXES and path.is_file() and path.stat().st_size <= _LARGEST_UNNAMED_IMAGE
    }
    by_ends = _by_path_ends(home, named, strings)
    by_bare_name = {place: file for place, file in by_ends.items() if place.parent == home}
    in_place = {file: file for file in named}
    images = by_ends | in_home | _by_whole_paths(home, literals) | by_bare_name | in_place  # the last wins
    _warn_of_missing_newlines(set(images.values()), strings)
    return {place: file for place, file in images.items() if not _is_coverage(file)}


def _warn_of_missing_newlines(files: set[Path], strings: list[str]) -> None:
    """By an absolute path the design reads the user's file, and not the copy to which a newline was added."""
    absolute_paths = tuple(string for string in strings if string.startswith("/") and string.count("/") > 1)
    for file in sorted(files):
        if str(file).startswith(absolute_paths) and with_final_newline(image := file.read_bytes()) != image:
            log.warning("%s has no final newline, so Verilator 5.006 drops its last word; add one", file)

"""A design as its TOML file describes it, with the contents of all its files, so that it can go to any machine."""

import logging
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike, note_input
from stuckat.formats.load import input_file
from stuckat.hardware.dut.elaboration import (
    Elaboration,
    elaborate,
    suggestion,
    verilog_value,
)
from stuckat.hardware.dut.file_search import IMAGE_SUFFIXES, find_images, matching_paths
from stuckat.hardware.dut.keys import DutKeys, read_keys
from stuckat.hardware.dut.ports import NamedPort, named_ports
from stuckat.hardware.dut.translation import check_translation
from stuckat.hardware.tools.assertions import has_assertions
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.escaping import link_escaped_names
from stuckat.rtl.images import with_final_newline

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dut:
    """Every path but the first is relative to a folder that holds all the design's files."""

    path: Path  # the TOML file
    keys: DutKeys
    found: Elaboration  # what the Verilog declares
    files: dict[Path, bytes]  # the sources, the headers and the memory images
    home: Path  # the TOML file's folder, in which the simulator runs
    sources: tuple[Path, ...]
    headers: tuple[Path, ...]  # the rest of the Verilog
    includes: tuple[Path, ...]  # folders
    driver: bytes = b""  # the Python of `keys.driver`

    @property
    def identity(self) -> object:
        """What a fingerprint covers."""
        beside_driver = sorted(self.driver_path.parent.glob("*.py")) if self.driver else []
        importable = [path.read_bytes() for path in beside_driver if path.is_file()]
        return self.keys.model_dump(), list(self.files.items()), self.driver, importable

    @property
    def title(self) -> str:
        """What a verdict calls it."""
        return f"{self.keys.top} of {self.path}" + (
            ", as GHDL synthesises it" if self.found.from_vhdl else ""
        )

    @property
    def driver_path(self) -> Path:
        return self.path.parent / (self.keys.driver or "")

    @cached_property
    def ports(self) -> dict[str, NamedPort]:
        """What each key, such as `input.valid`, names."""
        return named_ports(self.keys, self.found)

    @property
    def clock(self) -> str | None:
        return self.ports["clock"].name if self.keys.clock else None

    def width(self, key: str) -> int:
        """The bits of a key's port, over all words of an array; 0 if there is no such port."""
        return self.ports[key].width if key in self.ports else 0

    def named_bits(self, name: str) -> int:
        """A mask of those bits of a port that some key names."""
        return sum(port.mask for port in self.ports.values() if port.name == name)

    @property
    def ties(self) -> dict[str, int]:
        """The level of each input that has bits which no key names."""
        return {
            name: self.keys.ties.get(name, 0)
            for name, port in self.found.ports.items()
            if port.kind == "input" and self.named_bits(name).bit_count() < port.bits
        }

    def tied_bits(self, name: str) -> int:
        """An input's level over all its words, with 0 in the bits that a key names."""
        port = self.found.ports[name]
        level = self.keys.ties.get(name, 0)
        words = sum(level << offset for offset in range(0, port.bits, port.width))
        return words & ~self.named_bits(name)

    @property
    def parameters(self) -> dict[str, str]:
        """The top's parameters, as Verilog literals. GHDL has built in those of VHDL."""
        if self.found.from_vhdl:
            return {}
        return {name: verilog_value(value) for name, value in self.keys.parameters.items()}

    @property
    def verilog(self) -> dict[Path, str]:
        """The text of each source and header. Every other file is a memory image."""
        return {path: self.files[path].decode("latin-1") for path in (*self.sources, *self.headers)}

    @cached_property
    def has_assertions(self) -> bool:
        return has_assertions(self.files[path] for path in self.verilog)

    def write(self, folder: Path) -> Build:
        """Put its files into `folder`."""
        for path, content in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        for path in (self.home, *self.includes):
            (folder / path).mkdir(parents=True, exist_ok=True)
        home = folder / self.home
        sources = [folder / path for path in self.sources]
        headers = [folder / path for path in self.headers]
        includes = [folder / path for path in self.includes]
        if defines := _defines(self.keys):  # in a file, since Yosys's options cannot hold a space
            file = home / "stuckat_defines.v"
            file.write_text("".join(f"`define {name} {text}\n\n" for name, text in defines.items()), "utf-8")
            sources.insert(0, file)
        link_escaped_names(folder)
        return Build(sources, home, includes, headers, is_foreign=True, origin=self.path.resolve().parent)


def _defines(keys: DutKeys) -> dict[str, str]:
    """`true` defines a name as 1, and `false` leaves it undefined."""
    defined = {name: value for name, value in keys.defines.items() if value is not False}
    return {name: "1" if value is True else str(value) for name, value in defined.items()}


def _check_ties(dut: Dut) -> None:
    """This resolves the keys' ports, too."""
    if unknown := sorted(dut.keys.ties.keys() - dut.ties.keys()):
        raise InputError(f"ties.{unknown[0]}: that is no spare input port{suggestion(unknown[0], dut.ties)}")
    for name, level in dut.ties.items():
        width = dut.found.ports[name].width
        if not 0 <= level < 1 << width:
            raise InputError(f"ties.{name}: that port, of {width} bits, cannot be tied to {level}")
    unnamed = [name for name in dut.ties if name not in dut.keys.ties and not dut.named_bits(name)]
    if unnamed and not dut.keys.driver:
        log.warning("no key names the input %s, so it is held at 0; [ties] sets it", ", ".join(unnamed))


def load_dut(source: PathLike) -> Dut:
    """Read a design's TOML file, and the Verilog and memory files that go with it."""
    with input_file(source, "design file") as path:
        keys = read_keys(path)
        home = path.resolve().parent
        sources = list(dict.fromkeys(matching_paths(home, "sources", keys.sources)))
        includes = [
            *matching_paths(home, "includes", keys.includes),
            home,
            *(file.parent for file in sources),
        ]
        includes = list(dict.fromkeys(includes))
        elaboration = elaborate(sources, keys.top, home, includes, _defines(keys), keys.parameters)

        verilog = [*sources, *elaboration.headers]
        file_at = find_images(home, keys, verilog) | {file: file for file in verilog}
        # slang misses a header under `ifdef VERILATOR, so a file that is not named like an image may be one too.
        headers = {*elaboration.headers, *(place for place in file_at if place.suffix not in IMAGE_SUFFIXES)}
        for file in file_at.values():
            if file in verilog or file.suffix not in (".txt", ".bin"):  # those may be a command's outputs
                note_input(file)
        contents = {file: with_final_newline(file.read_bytes()) for file in set(file_at.values())}
        if elaboration.from_vhdl:
            images = {place: contents[file] for place, file in file_at.items() if file not in sources}
            check_translation(keys, elaboration, sources, images, home)
            sources = [home / "stuckat_from_vhdl.v"]
            file_at, headers = {sources[0]: sources[0]}, set()
            contents = {sources[0]: elaboration.from_vhdl.encode("latin-1")}

        root = Path(os.path.commonpath([home, *includes, *(place.parent for place in file_at)]))
        dut = Dut(
            path,
            keys,
            elaboration,
            files={place.relative_to(root): contents[file] for place, file in sorted(file_at.items())},
            home=home.relative_to(root),
            sources=tuple(file.relative_to(root) for file in sources),
            headers=tuple(file.relative_to(root) for file in sorted(headers.difference(sources))),
            includes=tuple(folder.relative_to(root) for folder in includes),
        )
        if keys.driver:
            with input_file(dut.driver_path, "driver") as driver:
                dut = replace(dut, driver=driver.read_bytes())
        _check_ties(dut)
        return dut


def as_dut(source: PathLike | Dut) -> Dut:
    return source if isinstance(source, Dut) else load_dut(source)

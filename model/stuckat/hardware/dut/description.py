"""A design as its TOML file describes it, with the contents of all its files, so that it can go to any machine."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike, note_input
from stuckat.formats.load import reading
from stuckat.hardware.dut.elaboration import Declared, Elaborated, elaborate, nearest, size_of, verilog_value
from stuckat.hardware.dut.keys import Keys, read_keys
from stuckat.hardware.dut.paths import IMAGE_SUFFIXES, find_images, matches
from stuckat.hardware.tools.assertions import has_assertions
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.names import link_escaped_names
from stuckat.rtl.images import with_final_newline

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dut:
    """`files` and the other paths are relative to a folder that holds them all. The simulator runs in `home`."""

    path: Path
    keys: Keys
    found: Elaborated
    files: dict[Path, bytes]
    home: Path
    sources: tuple[Path, ...]
    headers: tuple[Path, ...]
    includes: tuple[Path, ...]

    @property
    def identity(self) -> object:
        """What a fingerprint covers."""
        return self.keys.model_dump(), list(self.files.items())

    def port(self, key: str) -> tuple[str, bool] | None:
        """The port that a key such as `input.valid` names, and whether it is active low."""
        name = self.keys.ports.get(key)
        return None if name is None else (name.removeprefix("!").strip(), name.startswith("!"))

    def declared(self, key: str) -> Declared:
        return self.found.ports[self.keys.ports[key].removeprefix("!").strip()]

    def width(self, key: str) -> int:
        """Of all its words, if it is an array; 0 if there is no such port."""
        if key not in self.keys.ports:
            return 0
        return self.declared(key).width * prod(map(size_of, self.declared(key).unpacked))

    @property
    def ties(self) -> dict[str, int]:
        """The level of each input that no key names."""
        named = {name.removeprefix("!").strip() for name in self.keys.ports.values()}
        inputs = (
            name for name, port in self.found.ports.items() if port.kind == "input" and name not in named
        )
        return {name: self.keys.ties.get(name, 0) for name in inputs}

    @property
    def parameters(self) -> dict[str, str]:
        """The top's, as Verilog."""
        return {name: verilog_value(value) for name, value in self.keys.parameters.items()}

    @property
    def verilog(self) -> dict[Path, str]:
        """The text of each source and header."""
        return {path: self.files[path].decode("latin-1") for path in (*self.sources, *self.headers)}

    @cached_property
    def has_assertions(self) -> bool:
        return has_assertions(text for path, text in self.files.items() if path.suffix not in IMAGE_SUFFIXES)

    def write(self, folder: Path) -> Build:
        """Put its files into `folder`."""
        for path, content in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        for path in (self.home, *self.includes):
            (folder / path).mkdir(parents=True, exist_ok=True)
        sources, includes = ([folder / path for path in paths] for paths in (self.sources, self.includes))
        headers = [
            folder / path
            for path in self.files
            if path.suffix not in IMAGE_SUFFIXES and path not in self.sources
        ]
        home, origin = folder / self.home, self.path.resolve().parent
        if defines := _defines(self.keys):  # in a file, since Yosys's options cannot hold a space
            sources.insert(0, home / "stuckat_defines.v")
            sources[0].write_text(
                "".join(f"`define {name} {value}\n\n" for name, value in defines.items()), "utf-8"
            )
        link_escaped_names(folder)
        return Build(sources, home, includes, headers, is_foreign=True, origin=origin)


def _defines(keys: Keys) -> dict[str, str]:
    return {
        name: "1" if value is True else str(value)
        for name, value in keys.defines.items()
        if value is not False
    }


def _check_ports(dut: Dut) -> None:
    ports, used = dut.found.ports, dict[str, str]()
    for key, given in dut.keys.ports.items():
        name, kind = (
            given.removeprefix("!").strip(),
            "input" if key.startswith("output") == key.endswith("ready") else "output",
        )
        is_data = key.endswith(("data", "decision"))
        if name not in ports or ports[name].kind != kind:
            others = [other for other, port in ports.items() if port.kind == kind]
            raise InputError(f"{key}: {dut.keys.top} has no {kind} port {name}{nearest(name, others)}")
        if len(ports[name].unpacked) > is_data or not (is_data or ports[name].width == 1):
            shape = "a vector, or an array of one dimension" if is_data else "one bit wide"
            raise InputError(f"{key}: {name} must be {shape}")
        if given.startswith("!") and (is_data or key == "clock"):
            raise InputError(f"{key}: only a reset, a valid or a ready can be active low")
        if used.setdefault(name, key) != key:
            raise InputError(f"{key}: {name} is {used[name]} already")
    if unknown := sorted(dut.keys.ties.keys() - dut.ties.keys()):
        raise InputError(f"ties.{unknown[0]}: that is no spare input port{nearest(unknown[0], dut.ties)}")
    for name, level in dut.ties.items():
        if not 0 <= level < 1 << ports[name].width:
            raise InputError(
                f"ties.{name}: that port, of {ports[name].width} bits, cannot be tied to {level}"
            )
    if spare := [name for name in dut.ties if name not in dut.keys.ties]:
        log.warning("no key names the input %s, so it is held at 0; [ties] sets it", ", ".join(spare))


def load_dut(source: PathLike) -> Dut:
    """Read a design's TOML file, and the Verilog and memory files that go with it."""
    with reading(source, "design file") as path:
        keys, home = read_keys(path), path.resolve().parent
        sources = list(dict.fromkeys(matches(home, "sources", keys.sources)))
        includes = list(
            dict.fromkeys([*matches(home, "includes", keys.includes), home, *(s.parent for s in sources)])
        )
        found = elaborate(sources, keys.top, includes, _defines(keys), keys.parameters)
        texts = [*sources, *found.headers]
        places = find_images(home, keys, texts) | {text: text for text in texts}
        root = Path(os.path.commonpath([home, *includes, *(place.parent for place in places)]))
        for file in places.values():
            if file.suffix not in (".txt", ".bin") or file in texts:
                note_input(file)
        contents = {file: with_final_newline(file.read_bytes()) for file in set(places.values())}
        dut = Dut(
            path,
            keys,
            found,
            {place.relative_to(root): contents[file] for place, file in sorted(places.items())},
            home.relative_to(root),
            tuple(each.relative_to(root) for each in sources),
            tuple(each.relative_to(root) for each in found.headers),
            tuple(each.relative_to(root) for each in includes),
        )
        _check_ports(dut)
        return dut

"""Drafting a design's TOML file from its Verilog."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike, check_writable, write_text
from stuckat.hardware.dut.elaboration import Elaboration, elaborate
from stuckat.hardware.dut.guesses import (
    axi_lite_prefixes,
    guess_memories,
    guess_ports,
    guess_registers,
    has_addressed_data,
    is_enable,
)
from stuckat.hardware.dut.keys import UNFILLED
from stuckat.rtl.sources import render
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network

_MOST_LISTED = 24


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _listed(names: list[str]) -> str:
    listed = ", ".join(map(_toml, names[:_MOST_LISTED])) or "none"
    return f"{listed}, and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else listed


@dataclass
class Draft:
    """A drafted file's lines, and the keys that are left for the user to fill in."""

    top: str
    lines: list[str] = field(default_factory=list)
    unfilled: list[str] = field(default_factory=list)
    _key_prefix: str = field(default="", repr=False)

    def begin_table(self, table: str) -> None:
        self.lines += ["", f"[{table}]"]
        self._key_prefix = f"{table}."

    def put(self, key: str, value: object, comment: str = "") -> None:
        """A value of None is left for the user to fill in."""
        if value is None:
            self.unfilled.append(self._key_prefix + key)
            value = UNFILLED
        name = key if re.fullmatch(r"\w+", key, re.ASCII) else _toml(key)
        line = f"{name} = {_toml(value)}"
        self.lines.append(f"{line}  # {comment}" if comment else line)

    def put_guess(self, key: str, guesses: list[str], fallback: list[str] | None = None) -> None:
        """A key without a guess is left out, unless it is required and so has `fallback` candidates to list."""
        if len(guesses) == 1:
            self.put(key, guesses[0])
        elif guesses or fallback is not None:
            self.put(key, None, f"candidates: {_listed(guesses or fallback or [])}")


def _check_is_new(path: PathLike) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is left as it is; name another file with -o, or delete it")
    check_writable(path)


def _draft_driver(draft: Draft, elaboration: Elaboration, guesses: dict[str, list[str]], path: Path) -> None:
    _check_is_new(path)
    draft.put_guess("clock", guesses["clock"])
    draft.put_guess("reset", guesses["reset"])
    draft.put("driver", path.name, "a data port has an address, so no stream fits")
    draft.unfilled.append(str(path))
    ports = elaboration.ports
    driver = render(
        "driver.py",
        clock=guesses["clock"][0],
        inputs=_toml([name for name, port in ports.items() if port.kind == "input"]),
        outputs=_toml([name for name, port in ports.items() if port.kind == "output"]),
        axi_prefixes=axi_lite_prefixes(elaboration),
        unfilled=UNFILLED,
    )
    write_text(path, driver)


def _draft_ports(draft: Draft, elaboration: Elaboration, guesses: dict[str, list[str]]) -> None:
    chosen = {names[0].removeprefix("!") for names in guesses.values() if len(names) == 1}
    mentioned = {name.removeprefix("!") for names in guesses.values() for name in names}
    free_ports = {name: port for name, port in elaboration.ports.items() if name not in chosen}
    inputs = [name for name, port in free_ports.items() if port.kind == "input"]
    outputs = [name for name, port in free_ports.items() if port.kind == "output"]
    input_bits = [name for name in inputs if free_ports[name].is_bit]

    draft.put_guess("clock", guesses["clock"], input_bits if guesses["reset"] else None)
    draft.put_guess("reset", guesses["reset"])
    draft.begin_table("input")
    draft.put_guess("data", guesses["input.data"], inputs)
    needs_valid = guesses["input.ready"] or (guesses["output.valid"] and guesses["clock"])
    draft.put_guess("valid", guesses["input.valid"], input_bits if needs_valid else None)
    draft.put_guess("ready", guesses["input.ready"])
    draft.put_guess("last", guesses["input.last"])
    draft.begin_table("output")
    draft.put_guess("data", guesses["output.data"], None if guesses["output.decision"] else outputs)
    draft.put_guess("decision", guesses["output.decision"])
    draft.put_guess("valid", guesses["output.valid"], outputs if guesses["output.ready"] else None)
    draft.put_guess("ready", guesses["output.ready"])
    if guesses["clock"] and not (guesses["output.valid"] or guesses["output.ready"]):
        draft.put("latency", None, "the clock edges from a pattern to its results; or give a valid instead")
    elif guesses["clock"] and not guesses["output.ready"]:
        draft.lines.append("# stays_valid = true  # if the valid stays active until the next pattern")
    if unread_outputs := [name for name in outputs if name not in mentioned]:
        draft.lines.append(f"# Outputs that are not read: {_listed(unread_outputs)}")
    if spare_inputs := [name for name in inputs if name not in mentioned]:
        draft.begin_table("ties")
        for name in spare_inputs:
            draft.put(name, int(is_enable(name)), "held at this level; or name it above")


def _draft_registers(draft: Draft, elaboration: Elaboration, network: FixedNetwork | None) -> None:
    memories = guess_memories(elaboration)
    if network and memories:
        draft.begin_table("registers")
        for key, template, candidates in guess_registers(memories, network):
            is_certain = template is not None and len(candidates) == 1
            draft.put(key, template, "" if is_certain else f"of that size: {_listed(candidates)}")
    else:
        draft.lines += [
            "",
            "# Without [registers], only the fault-free design is checked. --network drafts them.",
            "# [registers]",
            '# "layer0.weight" = "w0[{unit} * 4 + {input}]"',
            '# "layer0.bias" = "b0[{unit}]"',
        ]
    draft.lines.append(f"# Memories in the design: {len(memories)}")
    for name, memory in list(memories.items())[:_MOST_LISTED]:
        dimensions = "".join(f"{dimension} " for dimension in memory.unpacked)
        draft.lines.append(f"#   {_toml(name)}: {dimensions}of {memory.width} bits")


def describe(
    sources: Sequence[PathLike],
    path: PathLike,
    *,
    top: str | None = None,
    network: Network | None = None,
    includes: Sequence[PathLike] = (),
    defines: Mapping[str, str] | None = None,
    parameters: Mapping[str, int | str] | None = None,
) -> Draft:
    """Draft the TOML file of a design at `path`, which must not exist. With a `network` it guesses `[registers]`.

    Where no stream fits, it drafts a driver beside that file too.
    """
    _check_is_new(path)
    files = list(dict.fromkeys(map(Path, sources)))
    folders = list(dict.fromkeys(map(Path, includes)))
    missing = [f"file {file}" for file in files if not file.is_file()]
    missing += [f"folder {folder}" for folder in folders if not folder.is_dir()]
    if missing:
        raise InputError(f"there is no {missing[0]}")
    fixed_network = require_fixed(network, "--network") if network else None
    home = Path(path).resolve().parent
    search_path = [*folders, home, *(file.parent for file in files)]
    elaboration = elaborate(files, top, home, search_path, defines or {}, parameters or {})

    draft = Draft(elaboration.top)
    draft.lines.append("# Drafted by `stuckat describe`, from names and sizes. Check each guess.")
    draft.put("top", elaboration.top)
    for key, entries in (("sources", files), ("includes", folders)):
        if entries:
            draft.put(key, [os.path.relpath(entry.parent.resolve() / entry.name, home) for entry in entries])
    guesses = guess_ports(elaboration)
    if guesses["clock"] and has_addressed_data(elaboration, guesses):
        _draft_driver(draft, elaboration, guesses, Path(path).with_name(f"{Path(path).stem}_driver.py"))
    else:
        _draft_ports(draft, elaboration, guesses)
    for table, values in (("parameters", parameters), ("defines", defines)):
        if values:
            draft.begin_table(table)
            for name, value in values.items():
                draft.put(name, value)
    _draft_registers(draft, elaboration, fixed_network)
    write_text(path, "\n".join(draft.lines) + "\n")
    return draft

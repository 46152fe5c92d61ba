"""Drafting a design's TOML file from its Verilog."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike, check_writable, write_text
from stuckat.hardware.dut.elaboration import Declared, Elaborated, elaborate
from stuckat.hardware.dut.guesses import guess_ports, guess_registers, is_bit, is_enable, memories
from stuckat.hardware.dut.keys import UNFILLED
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network

_MOST_LISTED = 24


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _listed(names: Iterable[str]) -> str:
    shown = list(names)
    more = [f"and {len(shown) - _MOST_LISTED} more"] * (len(shown) > _MOST_LISTED)
    return ", ".join([*map(_toml, shown[:_MOST_LISTED]), *more]) or "none"


def _declaration(name: str, signal: Declared) -> str:
    return f"{_toml(name)}: {''.join(f'[{a}:{b}] ' for a, b in signal.unpacked)}of {signal.width} bits"


@dataclass
class Draft:
    """A drafted file's lines, and the keys that are left for the user to fill in."""

    top: str
    lines: list[str] = field(default_factory=list)
    unfilled: list[str] = field(default_factory=list)
    _table: str = field(default="", repr=False)

    def begin(self, table: str) -> None:
        self.lines += ["", f"[{table}]"]
        self._table = f"{table}."

    def put(self, key: str, value: object, comment: str = "") -> None:
        """None is for the user to fill in."""
        self.unfilled += [self._table + key] * (value is None)
        name = key if re.fullmatch(r"\w+", key, re.ASCII) else _toml(key)
        line = f"{name} = {_toml(UNFILLED if value is None else value)}"
        self.lines.append(line + f"  # {comment}" * bool(comment))

    def choose(self, key: str, options: list[str], otherwise: list[str] | None = None) -> None:
        """With nothing to choose from, a key is left out, unless there is an `otherwise` to list."""
        if len(options) == 1:
            self.put(key, options[0])
        elif options or otherwise is not None:
            self.put(key, None, f"candidates: {_listed(options or otherwise or ())}")


def _ports(draft: Draft, found: Elaborated) -> None:
    guesses = guess_ports(found)
    used = {names[0].removeprefix("!") for names in guesses.values() if len(names) == 1}
    tied = {name.removeprefix("!") for names in guesses.values() for name in names}
    inputs, outputs = (
        [name for name, port in found.ports.items() if port.kind == kind and name not in used]
        for kind in ("input", "output")
    )
    bits = [name for name in inputs if is_bit(found.ports[name])]
    draft.choose("clock", guesses["clock"], bits if guesses["reset"] else None)
    draft.choose("reset", guesses["reset"])
    draft.begin("input")
    draft.choose("data", guesses["input.data"], inputs)
    needs_valid = guesses["input.ready"] or (guesses["output.valid"] and guesses["clock"])
    draft.choose("valid", guesses["input.valid"], bits if needs_valid else None)
    for key in ("ready", "last"):
        draft.choose(key, guesses[f"input.{key}"])
    draft.begin("output")
    draft.choose("data", guesses["output.data"], None if guesses["output.decision"] else outputs)
    draft.choose("decision", guesses["output.decision"])
    draft.choose("valid", guesses["output.valid"], outputs if guesses["output.ready"] else None)
    draft.choose("ready", guesses["output.ready"])
    if guesses["clock"] and not (guesses["output.valid"] or guesses["output.ready"]):
        draft.put("latency", None, "the clock edges from a pattern to its results; or give a valid instead")
    elif guesses["clock"] and not guesses["output.ready"]:
        draft.lines.append("# stays_valid = true  # if the valid stays active until the next pattern")
    if unread := [name for name in outputs if name not in tied]:
        draft.lines.append(f"# Outputs that are not read: {_listed(unread)}")
    if spare := [name for name in inputs if name not in tied]:
        draft.begin("ties")
        for name in spare:
            draft.put(name, int(is_enable(name)), "held at this level; or name it above")


def _registers(draft: Draft, found: Elaborated, network: FixedNetwork | None) -> None:
    signals = memories(found)
    if network and signals:
        draft.begin("registers")
        for key, place, others in guess_registers(found, network):
            is_plain = place is not None and len(others) == 1
            draft.put(key, place, "" if is_plain else f"of that size: {_listed(others)}")
    else:
        draft.lines += [
            "",
            "# Without [registers], only the fault-free design is checked. --network drafts them.",
            "# [registers]",
            '# "layer0.weight" = "w0[{unit} * 4 + {input}]"',
            '# "layer0.bias" = "b0[{unit}]"',
        ]
    draft.lines.append(f"# Memories in the design: {len(signals)}")
    draft.lines += [f"#   {_declaration(*each)}" for each in list(signals.items())[:_MOST_LISTED]]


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
    """Draft the TOML file of a design at `path`, which must not exist. With a `network` it guesses `[registers]`."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is left as it is; name another file with -o, or delete it")
    check_writable(path)
    files, folders = (list(dict.fromkeys(map(Path, given))) for given in (sources, includes))
    missing = [f"file {file}" for file in files if not file.is_file()]
    if missing := missing + [f"folder {folder}" for folder in folders if not folder.is_dir()]:
        raise InputError(f"there is no {missing[0]}")
    fixed, home = require_fixed(network, "--network") if network else None, Path(path).resolve().parent
    found = elaborate(files, top, [*folders, home, *(file.parent for file in files)], defines, parameters)
    draft = Draft(found.top, ["# Drafted by `stuckat describe`, from names and sizes. Check each guess."])
    draft.put("top", found.top)
    for key, paths in (("sources", files), ("includes", folders)):
        if paths:
            draft.put(key, [os.path.relpath(each.parent.resolve() / each.name, home) for each in paths])
    _ports(draft, found)
    for table, values in (("parameters", parameters), ("defines", defines)):
        if values:
            draft.begin(table)
            for name, value in values.items():
                draft.put(name, value)
    _registers(draft, found, fixed)
    write_text(path, "\n".join(draft.lines) + "\n")
    return draft

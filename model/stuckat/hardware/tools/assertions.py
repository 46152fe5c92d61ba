"""A design's own checks: its assertions, `$error`, `$fatal`, `$stop` and `$finish`.

Without a fault, one that fails also fails the run. Under a fault it is the design noticing, and the run goes on.
A bench says which is the case by printing a marker line, so the simulator's log holds both in order.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from stuckat.errors import CheckError
from stuckat.hardware.tools.build import Build

#: The marker lines. The second is followed by a label. hardware/simulation/harness/stuckat_player.v prints them too.
FAULT_FREE = "stuckat: fault-free"
FAULTY = "stuckat: faults injected: "

_LOG_ENTRY = re.compile(
    rf"""
      (?P<fault_free> {re.escape(FAULT_FREE)} $ )
    | {re.escape(FAULTY)} (?P<label> .* )
    | (?: ERROR | FATAL ) :\ (?P<icarus_place> .*? :\d+ ) :\ (?P<icarus_text> (?: .* \n ){{1,20}}? ) \ + Time:
    | %Error:\ (?P<verilator_place> .*? :\d+ ) :\ Assertion\ failed\ in [^:\n]* :? (?P<verilator_text> .* )
    """,
    re.MULTILINE | re.VERBOSE,
)
_SOURCE_TOKEN = re.compile(
    rb"""
      (?P<string> " (?: \\. | [^"\\\n] )* " )
    | (?P<comment> //[^\n]* | /\* .*? \*/ )
    | (?P<fatal> \$fatal \b (?: (?P<bracket> \s* \( \s* ) \d+ [ \t]* (?: , | (?= \) ) ) )? )
    | (?P<ending> \$ (?: stop | finish ) \b ) (?: [ \t]* \( [ \t\d]* \) )?
    | (?P<qualifier> \b (?: unique0? | priority ) (?= \s+ (?: case[xz]? | if ) \b ) )
    | (?P<check> \$error \b | \b (?: assert | assume ) \b )
    """,
    re.DOTALL | re.VERBOSE,
)


def has_assertions(texts: Iterable[bytes]) -> bool:
    kinds = (token.lastgroup for text in texts for token in _SOURCE_TOKEN.finditer(text))
    return any(kind in ("fatal", "ending", "check") for kind in kinds)


def _as_error(token: re.Match[bytes]) -> bytes:
    if token["fatal"]:
        return b"$error" + (token["bracket"] or b"")
    if token["ending"]:
        return b'$error("' + token["ending"] + b'")'
    if token["comment"]:
        return re.sub(rb"\b(full|parallel)_case\b", b"", token["comment"])
    return b"" if token["qualifier"] else token[0]


def with_errors_only(build: Build) -> Build:
    """The same design, in which whatever would end the simulation is an `$error` on the same line.

    `unique`, `priority` and their pragmas go too: to Icarus a violation is a warning, and to Verilator an error.
    Only copies are changed.
    """
    copies: dict[Path, Path] = {}
    for path in (*build.sources, *build.headers):
        text = path.read_bytes()
        changed = _SOURCE_TOKEN.sub(_as_error, text)
        if changed != text:
            copies[path] = path if build.is_foreign else build.home / "changed" / path.name
            copies[path].parent.mkdir(exist_ok=True)
            copies[path].write_bytes(changed)
    return replace(build, sources=[copies.get(path, path) for path in build.sources])


def failed_assertions(log: str) -> dict[str, str]:
    """The first failed check under each label, as `file:line: text`. A fault-free one raises `CheckError`."""
    failed: dict[str, str] = {}
    label = None
    for entry in _LOG_ENTRY.finditer(log):
        place = entry["icarus_place"] or entry["verilator_place"]
        if place is None:
            label = entry["label"]
            continue
        text = " ".join((entry["icarus_text"] or entry["verilator_text"]).split())
        message = f"{Path(place).name}: {text or 'an assertion failed'}"
        if label is None:
            raise CheckError(f"the design's own check failed with no fault injected: {message}")
        failed.setdefault(label, message)
    return failed

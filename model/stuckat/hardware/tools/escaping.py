"""Plain names for a user's files.

Yosys splits a folder's name at a space, Icarus and Verilator stumble on a quote or a dollar, and all three take a
leading dash for an option. So they are given a link whose name has codes in place of such characters: `my rtl` is
`my@20@rtl`. What they print is unescaped again.
"""

import re
from pathlib import Path

_AWKWARD = re.compile(r"^-|[^\w.-]", re.ASCII)
_ESCAPE = re.compile(r"@([0-9a-f]{2,5})@")
_LONGEST_NAME = 255


def _escaped_name(name: str) -> str:
    plain = _AWKWARD.sub(lambda character: f"@{ord(character[0]):02x}@", name)
    return plain if len(plain) <= _LONGEST_NAME else name


def escaped(path: str) -> str:
    return "/".join(map(_escaped_name, path.split("/")))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)


def link_escaped_names(folder: Path) -> None:
    """Give each file and folder within it its escaped name too."""
    for path in list(folder.rglob("*")):
        link = path.with_name(_escaped_name(path.name))
        if not link.exists():
            link.symlink_to(path.name)

"""Finding signals by path, and reading them so that X or Z fails the test."""

import re
from typing import Any

from stuckat.rtl.streams import UNKNOWN


def known_bits(name: str, bits: str) -> int:
    """The unsigned value of a bit string. `name` is the signal to blame for an X or a Z."""
    if bits.strip("01"):
        raise AssertionError(f"{UNKNOWN} on {name}: {bits}")
    return int(bits or "0", 2)


def known(signal: Any) -> int:
    """A signal's unsigned value. X or Z fails, whatever COCOTB_RESOLVE_X says."""
    return known_bits(signal._name, str(signal.value))


def handle_at(top: Any, path: str) -> Any:
    """The handle of a path such as `core[1].rows[7]` below `top`. Raises `LookupError` if there is none."""
    handle = top
    for index, name in re.findall(r"\[(-?\d+)\]|([^.\[\]]+)", path):
        handle = handle[name or int(index)]
    return handle

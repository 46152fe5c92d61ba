"""The bits of a design's ports that its keys name, such as `!rst_n` or `tdata[11:0]`."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from stuckat.errors import InputError
from stuckat.hardware.dut.elaboration import Elaboration, suggestion
from stuckat.hardware.dut.keys import DutKeys
from stuckat.hardware.dut.places import locate

_OUTPUT_KEYS = ("input.ready", "output.data", "output.decision", "output.valid", "output.alarm")


class NamedPort(NamedTuple):
    """`width` bits from bit `offset` up. The words of an array lie side by side, the lowest index lowest."""

    name: str
    is_active_low: bool
    offset: int
    width: int

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.offset


def _selected_bits(found: Elaboration, text: str, kind: str) -> tuple[str, int, int]:
    """The port, the offset and the width."""
    candidates = {name: port for name, port in found.ports.items() if port.kind == kind}
    name = text if text in candidates else text.partition("[")[0].strip()
    if name not in candidates:
        raise InputError(f"{found.top} has no {kind} port {name}{suggestion(name, candidates)}")
    port = candidates[name]
    if len(port.unpacked) > 1:
        raise InputError(f"{name} must be a vector, or an array of one dimension")
    if name == text:
        return name, 0, port.bits
    place = locate({name: replace(port, kind="variable")}, text, {})
    words_below = 0 if place.word is None else place.word - min(port.unpacked[0])
    return name, words_below * port.width + place.offset, place.width


def _named_port(found: Elaboration, key: str, text: str) -> NamedPort:
    is_active_low = text.startswith("!")
    kind = "output" if key in _OUTPUT_KEYS else "input"
    name, offset, width = _selected_bits(found, text.removeprefix("!").strip(), kind)
    is_data = key.endswith(("data", "decision"))
    if (not is_data and width > 1) or (key == "clock" and not found.ports[name].is_bit):
        raise InputError(f"{name} must be one bit wide")
    if is_active_low and (is_data or key == "clock"):
        raise InputError("only a reset, a valid, a ready or an alarm can be active low")
    return NamedPort(name, is_active_low, offset, width)


def named_ports(keys: DutKeys, found: Elaboration) -> dict[str, NamedPort]:
    """By key. Several keys may share a port, but no bit."""
    ports: dict[str, NamedPort] = {}
    keys_of_port = defaultdict[str, list[str]](list)
    for key, text in keys.ports.items():
        try:
            port = ports[key] = _named_port(found, key, text)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
        for other in keys_of_port[port.name]:
            if ports[other].mask & port.mask:
                raise InputError(f"{key}: {text.removeprefix('!')} is {other} already")
        keys_of_port[port.name].append(key)
    return ports

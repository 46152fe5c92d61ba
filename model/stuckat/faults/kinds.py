"""The kinds of single fault. A new kind is one more entry in `KINDS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stuckat.faults.design import Design
from stuckat.faults.names import Effect
from stuckat.networks.fixed import FixedNetwork, require_fixed
from stuckat.networks.network import Network

#: The effects that every site of (design, layer, part) gets.
Effects = Callable[[Design, int, str], Sequence[Effect]]


@dataclass(frozen=True)
class Kind:
    effects: Effects
    parts: tuple[str, ...] = ("weight", "bias")
    by_sign: bool = False  # a site gets one effect: the first, or the second where it stores a negative value


def _values(*values: str) -> Effects:
    return lambda design, k, part: [Effect(value) for value in values]


def _stuck_bits(design: Design, k: int, part: str) -> list[Effect]:
    require_fixed(design.network, "a stuck-bit fault")
    return [Effect(value, bit) for bit in range(design.registers(k, part).bits) for value in "01"]


def _sign_bit(design: Design, k: int, part: str) -> list[Effect]:
    layer = require_fixed(design.network, "a sign-bit fault").layers[k]
    top = (layer.weight_format if part == "weight" else layer.bias_format).bits - 1
    return [Effect(value, top) for value in "01"]


def _stuck_values(design: Design, k: int, part: str) -> list[Effect]:
    return [Effect(value) for value in (("0", "+W", "-W") if part == "weight" else ("+W", "-W"))]


def _bit_flips(design: Design, k: int, part: str) -> list[Effect]:
    return [Effect("flip", bit) for bit in range(design.registers(k, part).bits)]


KINDS = {
    "stuck-bit": Kind(_stuck_bits),
    "sign-bit": Kind(_sign_bit),
    "stuck-value": Kind(_stuck_values),
    "zero": Kind(_values("0")),
    "stuck-max": Kind(_values("+W", "-W"), by_sign=True),
    "stuck-opposite": Kind(_values("-W", "+W"), by_sign=True),
    "negate": Kind(_values("neg")),
    "bit-flip": Kind(_bit_flips),
    "node-zero": Kind(_values("0"), parts=("node",)),
    "node-one": Kind(_values("1"), parts=("node",)),
    "stuck-node": Kind(_values("0", "1"), parts=("node",)),
}


def default_kind(network: Network) -> str:
    return "stuck-bit" if isinstance(network, FixedNetwork) else "stuck-value"

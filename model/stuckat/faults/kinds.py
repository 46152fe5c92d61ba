"""The kinds of single fault. A new kind is one more entry in `KINDS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stuckat.design.cells import RegisterSite
from stuckat.design.design import Design
from stuckat.design.effects import Effect
from stuckat.design.site import Site
from stuckat.design.sites import WEIGHT
from stuckat.networks.fixed import FixedNetwork, require_fixed
from stuckat.networks.network import Network

#: The effects that each place of a site in a layer gets.
Effects = Callable[[Design, int, Site], Sequence[Effect]]


@dataclass(frozen=True)
class Kind:
    effects: Effects
    parts: tuple[str, ...] = ("weight", "bias")  # the names of its sites
    by_sign: bool = (
        False  # a register gets one effect: the first, or the second where it stores a negative value
    )


def word_effects(*values: str) -> Effects:
    return lambda design, k, site: [Effect(value) for value in values]


def _stuck_bits(design: Design, k: int, site: Site) -> list[Effect]:
    require_fixed(design.network, "a stuck-bit fault")
    return [Effect(value, bit) for bit in range(site.bits(design, k)) for value in "01"]


def _sign_bit(design: Design, k: int, site: Site) -> list[Effect]:
    assert isinstance(site, RegisterSite)
    top = site.format(require_fixed(design.network, "a sign-bit fault").layers[k]).bits - 1
    return [Effect(value, top) for value in "01"]


def _stuck_values(design: Design, k: int, site: Site) -> list[Effect]:
    can_be_lost = site is WEIGHT and not site.refusal(design, k, Effect("0"))
    return [Effect(value) for value in (("0", "+W", "-W") if can_be_lost else ("+W", "-W"))]


def _bit_flips(design: Design, k: int, site: Site) -> list[Effect]:
    return [Effect("flip", bit) for bit in range(site.bits(design, k))]


_CELLS = ("weight", "bias", "check")
KINDS = {
    "stuck-bit": Kind(_stuck_bits, _CELLS),
    "sign-bit": Kind(_sign_bit),
    "stuck-value": Kind(_stuck_values),
    "zero": Kind(word_effects("0")),
    "stuck-max": Kind(word_effects("+W", "-W"), by_sign=True),
    "stuck-opposite": Kind(word_effects("-W", "+W"), by_sign=True),
    "negate": Kind(word_effects("neg")),
    "bit-flip": Kind(_bit_flips, _CELLS),
    "node-zero": Kind(word_effects("0"), parts=("node",)),
    "node-one": Kind(word_effects("1"), parts=("node",)),
    "stuck-node": Kind(word_effects("0", "1"), parts=("node",)),
    "node-top": Kind(word_effects("top"), parts=("node",)),
    "node-bit": Kind(_stuck_bits, ("node",)),
    "input-bit": Kind(_stuck_bits, ("input",)),
    "table-bit": Kind(_stuck_bits, ("table",)),
    "threshold-bit": Kind(_stuck_bits, ("threshold",)),
    "data-line": Kind(_stuck_bits, ("data-line",)),
    "address-line": Kind(word_effects("0", "1"), ("address-line",)),
    "dead-lane": Kind(word_effects("0"), ("lane",)),
}


def default_kind(network: Network) -> str:
    return "stuck-bit" if isinstance(network, FixedNetwork) else "stuck-value"

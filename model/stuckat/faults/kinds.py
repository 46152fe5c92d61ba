"""The kinds of single fault. A new kind is one more entry in `KINDS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stuckat.spec.design import Design
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.sites.catalog import OTHER_MEMORIES, WEIGHT
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Site
from stuckat.spec.words import Effect

#: The effects that each place of a site in a layer gets.
Effects = Callable[[Design, int, Site], Sequence[Effect]]


@dataclass(frozen=True)
class FaultKind:
    effects: Effects
    parts: tuple[str, ...] = ("weight", "bias")  # the names of its sites
    #: If set, a register gets one effect only: the first, or the second where it stores a negative value.
    by_sign: bool = False


def word_effects(*values: str) -> Effects:
    """The same effects on the whole word, at every site."""
    return lambda design, k, site: [Effect(value) for value in values]


def _stuck_bits(design: Design, k: int, site: Site) -> list[Effect]:
    require_fixed(design.network, "a stuck-bit fault")
    return [Effect(value, bit) for bit in range(site.bits(design, k)) for value in "01"]


def _sign_bit(design: Design, k: int, site: Site) -> list[Effect]:
    assert isinstance(site, RegisterSite)
    top = site.format(require_fixed(design.network, "a sign-bit fault").layers[k]).bits - 1
    return [Effect(value, top) for value in "01"]


def _stuck_values(design: Design, k: int, site: Site) -> list[Effect]:
    can_be_zero = site is WEIGHT and not site.refusal(design, k, Effect("0"))
    values = ("0", "+W", "-W") if can_be_zero else ("+W", "-W")
    return [Effect(value) for value in values]


def _bit_flips(design: Design, k: int, site: Site) -> list[Effect]:
    return [Effect("flip", bit) for bit in range(site.bits(design, k))]


_STORED_BITS = ("weight", "bias", "check")
KINDS = {
    "stuck-bit": FaultKind(_stuck_bits, _STORED_BITS),
    "sign-bit": FaultKind(_sign_bit),
    "stuck-value": FaultKind(_stuck_values),
    "zero": FaultKind(word_effects("0")),
    "stuck-max": FaultKind(word_effects("+W", "-W"), by_sign=True),
    "stuck-opposite": FaultKind(word_effects("-W", "+W"), by_sign=True),
    "negate": FaultKind(word_effects("neg")),
    "bit-flip": FaultKind(_bit_flips, _STORED_BITS),
    "node-zero": FaultKind(word_effects("0"), parts=("node",)),
    "node-one": FaultKind(word_effects("1"), parts=("node",)),
    "stuck-node": FaultKind(word_effects("0", "1"), parts=("node",)),
    "node-top": FaultKind(word_effects("top"), parts=("node",)),
    "node-bit": FaultKind(_stuck_bits, ("node",)),
    "input-bit": FaultKind(_stuck_bits, ("input",)),
    "table-bit": FaultKind(_stuck_bits, ("table",)),
    "threshold-bit": FaultKind(_stuck_bits, ("threshold",)),
    "scale-bit": FaultKind(_stuck_bits, ("multiplier", "shift", "offset")),
    "zero-point-bit": FaultKind(_stuck_bits, ("zero",)),
    "residue-bit": FaultKind(_stuck_bits, ("residue",)),
    "memory-bit": FaultKind(_stuck_bits, (*_STORED_BITS, *(site.name for site in OTHER_MEMORIES))),
    "data-line": FaultKind(_stuck_bits, ("data-line",)),
    "address-line": FaultKind(word_effects("0", "1"), ("address-line",)),
    "dead-lane": FaultKind(word_effects("0"), ("lane",)),
}


def default_kind(network: Network) -> str:
    return "stuck-bit" if isinstance(network, FixedNetwork) else "stuck-value"

"""A fault as the RTL's saboteurs take it: an address, and masks. The golden model uses none of this."""

from enum import IntEnum
from typing import NamedTuple

from stuckat.errors import InputError
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.sites.catalog import (
    ADDRESS_LINE,
    BIAS,
    CHECK,
    DATA_LINE,
    INPUT,
    LANE,
    NODE,
    TABLE,
    THRESHOLD,
    WEIGHT,
)
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.sites.values import StageSite
from stuckat.spec.words import Effect

_EVERY_BIT = -1


class Part(IntEnum):
    """The RTL's saboteurs and memories, as its commands number them."""

    WEIGHTS = 0
    BIASES = 1
    NODES = 2
    CHECKS = 3
    INPUTS = 4
    TABLES = 5
    THRESHOLDS = 6
    DATA_LINES = 7
    ADDRESS_LINES = 8
    LANES = 9
    OUTPUT_STAGE = 10  # the last layer's table or thresholds
    RAW_WEIGHTS = 14  # writes that pass the encoder by
    RAW_BIASES = 15


class Address(NamedTuple):
    part: Part
    row: int
    lane: int


class Masks(NamedTuple):
    """Clear these bits, then invert those. With `negate`, the inverted field is then incremented."""

    clear: int
    flip: int
    negate: bool = False


def address_of(design: Design, site: Site, k: int, index: Index) -> Address:
    """Of one place of a site in layer k."""
    geometry = design.geometry
    if site is WEIGHT:
        return Address(Part.WEIGHTS, *geometry.of_weight(k, *index))
    if site is BIAS:
        return Address(Part.BIASES, *geometry.of_unit(k, *index))
    if site is CHECK:
        return Address(Part.CHECKS, CHECK.row(design, k, index), 0)
    if site is NODE:
        return Address(Part.NODES, *geometry.of_unit(k, *index))
    if site is INPUT:
        return Address(Part.INPUTS, index[0], 0)
    if site is TABLE and site.is_shared(design, k):
        return Address(Part.OUTPUT_STAGE, index[0], 0)
    if site is TABLE:  # hidden layers' entries are numbered in turn, even where they share a ROM's rows
        earlier_entries = sum(TABLE.shape(design, earlier)[0] for earlier in range(k))
        return Address(Part.TABLES, earlier_entries + index[0], 0)
    if site is THRESHOLD and site.is_shared(design, k):
        return Address(Part.OUTPUT_STAGE, *index)
    if site is THRESHOLD:
        unit, step = index
        return Address(Part.THRESHOLDS, geometry.of_unit(k, unit)[0], step)
    if site is DATA_LINE:
        return Address(Part.DATA_LINES, 0, index[0])
    if site is ADDRESS_LINE:
        return Address(Part.ADDRESS_LINES, 0, index[0])
    if site is LANE:
        return Address(Part.LANES, 0, index[0])
    raise InputError(f"the RTL has no saboteur on the {site.plural}")


def fault_address(design: Design, fault: Fault) -> Address:
    return address_of(design, fault.site, fault.layer, fault.index)


def _bit_masks(effect: Effect) -> Masks:
    assert effect.bit is not None
    bit = 1 << effect.bit
    return {"0": Masks(bit, 0), "1": Masks(bit, bit), "flip": Masks(0, bit)}[effect.value]


def _sign_extended_masks(format: Format, effect: Effect) -> Masks:
    """A bad bit of a word, for a saboteur that sees its raw integer with the sign extended."""
    clear, flip, _ = _bit_masks(effect)
    if format.encoding is Encoding.BIPOLAR:  # -1 and +1 differ in all bits but the lowest
        # So the bit 1, which is +1, clears all those; and the bit 0 then sets them, which gives -1.
        return Masks(-2 * clear, -2 * (clear ^ flip))
    is_sign = format.encoding is Encoding.SIGNED and effect.bit == format.bits - 1
    return Masks(-clear, -flip) if is_sign else Masks(clear, flip)


def _word_masks(design: Design, format: Format, effect: Effect) -> Masks:
    """They take the data bits, and leave the check bits as they were stored."""
    data_bits = (1 << format.bits) - 1
    if effect.value == "neg":
        return Masks(0, data_bits, negate=format.encoding is not Encoding.BIPOLAR)
    return Masks(data_bits, int(format.word(format.raw(design.stuck_value(effect)))))


def masks_of(design: Design, fault: Fault) -> Masks:
    site, k, effect = fault.site, fault.layer, fault.effect
    network = design.fixed
    if isinstance(site, RegisterSite) and effect.bit is None:
        return _word_masks(design, site.format(network.layers[k]), effect)
    if site is NODE and effect.bit is None:
        return Masks(_EVERY_BIT, int(NODE.level(design, k, effect)))
    if site is NODE:
        return _sign_extended_masks(network.layers[k].output_format, effect)
    if site is INPUT and network.input_format.encoding is Encoding.SIGNED:
        return _sign_extended_masks(network.input_format, effect)
    if isinstance(site, StageSite):
        return _sign_extended_masks(site.format(design, k), effect)
    if site is ADDRESS_LINE:  # each line is a word of one bit
        return _bit_masks(Effect(effect.value, bit=0))
    if site is LANE:
        return Masks(_EVERY_BIT, 0)
    return _bit_masks(effect)

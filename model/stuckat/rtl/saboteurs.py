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
    RESIDUE,
    SCALES,
    TABLE,
    THRESHOLD,
    WEIGHT,
    ZERO,
)
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.words import Effect

_EVERY_BIT = -1


class Part(IntEnum):
    """The RTL's saboteurs and memories, as its commands number them."""

    WEIGHTS = 0
    BIASES = 1
    NODES = 2
    CHECKS = 3
    VALUES = 4  # the stored inputs, and then the stored hidden outputs
    TABLES = 5
    THRESHOLDS = 6
    DATA_LINES = 7
    ADDRESS_LINES = 8
    LANES = 9
    OUTPUT_STAGE = 10  # the last layer's table or thresholds
    SCALES = 11
    ZEROS = 12
    RESIDUES = 13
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
        return Address(Part.VALUES, index[0], 0)
    if site is TABLE and site.is_in_last_stage(design, k):
        return Address(Part.OUTPUT_STAGE, index[0], 0)
    if site is TABLE:  # hidden layers' entries are numbered in turn, even where they share a ROM's rows
        earlier_entries = sum(TABLE.shape(design, earlier)[0] for earlier in range(k))
        return Address(Part.TABLES, earlier_entries + index[0], 0)
    if site is THRESHOLD and site.is_in_last_stage(design, k):
        return Address(Part.OUTPUT_STAGE, *index)
    if site is THRESHOLD:
        unit, step = index
        return Address(Part.THRESHOLDS, geometry.of_unit(k, unit)[0], step)
    if site in SCALES:
        unit, _ = geometry.of_unit(k, *index)
        return Address(Part.SCALES, 4 * unit + SCALES.index(site), 0)
    if site is ZERO:
        pass_, lane = divmod(index[0], design.lanes)
        return Address(Part.ZEROS, sum(map(geometry.passes, range(k))) + pass_, lane)
    if site is RESIDUE:
        return Address(Part.RESIDUES, *geometry.of_weight(k, *index))
    if site is DATA_LINE:
        return Address(Part.DATA_LINES, 0, index[0])
    if site is ADDRESS_LINE:
        return Address(Part.ADDRESS_LINES, 0, index[0])
    if site is LANE:
        return Address(Part.LANES, 0, index[0])
    raise InputError(f"the RTL has no saboteur on the {site.plural}")


def fault_address(design: Design, fault: Fault) -> Address:
    if fault.site is NODE and fault.effect.bit is not None:
        unit, _ = design.geometry.of_unit(fault.layer, fault.unit)
        return Address(Part.VALUES, design.network.inputs + unit, 0)
    return address_of(design, fault.site, fault.layer, fault.index)


def _bit_masks(effect: Effect) -> Masks:
    assert effect.bit is not None
    bit = 1 << effect.bit
    return {"0": Masks(bit, 0), "1": Masks(bit, bit), "flip": Masks(0, bit)}[effect.value]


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
    if site is ADDRESS_LINE:  # each line is a word of one bit
        return _bit_masks(Effect(effect.value, bit=0))
    if site is LANE:
        return Masks(_EVERY_BIT, 0)
    return _bit_masks(effect)

"""The usual ways in which a design's arithmetic differs from a network's. A new one is one more generator."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from stuckat.spec.fixedpoint.constants import Scale, Table
from stuckat.spec.fixedpoint.formats import MIN_BITS, AccumulatorFormat
from stuckat.spec.fixedpoint.rounding import SHIFT_ROUNDINGS, Overflow, Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import DecidesOn

_POINT_MOVES = [move for move in range(-8, 9) if move]
_MULTIPLIER_NAME = re.compile(r"mul|scal|gain|\bm0", re.IGNORECASE)
_SHIFT_NAME = re.compile(r"sh|frac|exp", re.IGNORECASE)


class Setting(NamedTuple):
    """A field of a layer, or of the network if `layer` is None."""

    layer: int | None
    field: str

    def __str__(self) -> str:
        name = self.field.removesuffix("_format")
        return name if self.layer is None else f"layer{self.layer}.{name}"


class Multiplier(NamedTuple):
    multiplier: int
    shift: int
    rounding: Rounding | None = None  # or else the network's

    def __str__(self) -> str:
        return f"{self.multiplier} / 2^{self.shift}" + (f", {self.rounding}" if self.rounding else "")


class Bins(NamedTuple):
    """How a table is indexed. One that is `signed` begins at the bin of zero, and not at the lowest."""

    frac: int
    signed: bool

    def __str__(self) -> str:
        return f"bins of 2^{-self.frac}{', from zero up' if self.signed else ''}"


TRANSPOSED = "transposed"
#: Each value is what the network's field takes, or else a `Multiplier`, `Bins` or `TRANSPOSED`.
Changes = dict[Setting, Any]


def _changed_layer(layer: FixedLayer, fields: dict[str, Any], rounding: Rounding) -> FixedLayer:
    if "weights" in fields:
        fields["weights"] = layer.weights.reshape(layer.weights.T.shape).T
    if scale := fields.get("scale"):
        fields["scale"] = Scale(scale.multiplier, scale.shift, rounding=scale.rounding or rounding)
    if layer.table and (bins := fields.get("table")):
        entries = layer.table.values
        fields["table"] = Table(bins.frac, np.roll(entries, len(entries) // 2 if bins.signed else 0))
    return replace(layer, **fields) if fields else layer


def with_changes(network: FixedNetwork, changes: Changes) -> FixedNetwork:
    """Raises `InputError` if no such network can exist."""

    def fields_of(layer: int | None) -> dict[str, Any]:
        return {setting.field: value for setting, value in changes.items() if setting.layer == layer}

    rounding = changes.get(Setting(None, "rounding"), network.rounding)
    layers = [_changed_layer(layer, fields_of(k), rounding) for k, layer in enumerate(network.layers)]
    return replace(network, layers=layers, **fields_of(None))


def _modes() -> Iterator[Changes]:
    for rounding, overflow in product(SHIFT_ROUNDINGS, Overflow):
        yield {Setting(None, "rounding"): rounding, Setting(None, "overflow"): overflow}
    for rounding in SHIFT_ROUNDINGS:
        yield {Setting(None, "product_rounding"): rounding}
    for decides_on in DecidesOn:
        yield {Setting(None, "decides_on"): decides_on}


def _shifts(network: FixedNetwork, k: int) -> Iterator[Changes]:
    """A design shows its shifts, and not its binary points. The inputs' and the last outputs' stay as given."""
    layer = network.layers[k]
    groups = [["weight_format"]]
    if layer.has_bias:
        groups += [["bias_format"], ["weight_format", "bias_format"]]
    if k < network.last and not layer.table:
        groups.append(["output_format"])
    for fields, move in product(groups, _POINT_MOVES):
        formats = {Setting(k, field): getattr(layer, field) for field in fields}
        yield {setting: replace(format, frac=format.frac + move) for setting, format in formats.items()}
    if layer.table:
        for move, signed in product([0, *_POINT_MOVES], (False, True)):
            yield {Setting(k, "table"): Bins(layer.table.frac + move, signed)}


def _narrowed_sums(network: FixedNetwork, k: int, drops_fraction: bool) -> Changes:
    """With no more integer bits than the outputs, so that they wrap before the activation."""
    output = network.layers[k].output_format
    frac = output.frac if drops_fraction else network.accumulator_frac(k) + network.product_shift(k)
    bits = max(output.bits - output.frac + frac, MIN_BITS)
    return {Setting(k, "accumulator_format"): AccumulatorFormat(min(bits, AccumulatorFormat.widest), frac)}


def _accumulators(network: FixedNetwork) -> Iterator[Changes]:
    """A design that narrows each product, as HLS does, or wraps before the activation, does so in all its layers."""
    layers = range(len(network.layers))
    for drops_fraction, rounding in product((False, True), SHIFT_ROUNDINGS):
        of_each_layer = [_narrowed_sums(network, k, drops_fraction) for k in layers]
        yield from of_each_layer
        rounded = Setting(None, "product_rounding" if drops_fraction else "rounding")
        yield {rounded: rounding} | {key: value for sums in of_each_layer for key, value in sums.items()}
    for k in layers:
        for bits in range(MIN_BITS, network.sum_bits(k) + 1):
            yield {Setting(k, "accumulator_format"): AccumulatorFormat(bits, network.accumulator_frac(k))}


def multipliers_among(constants: Mapping[str, int]) -> list[Multiplier]:
    """The pairs of a design's parameters whose names and values could make a scale."""
    by_name = [(path.rpartition(".")[2], value) for path, value in constants.items()]
    multipliers = {value for name, value in by_name if _MULTIPLIER_NAME.search(name) and 1 < value < 1 << 31}
    shifts = {value for name, value in by_name if _SHIFT_NAME.search(name) and 0 <= value <= 62}
    return [Multiplier(*pair) for pair in sorted(product(multipliers, shifts))]


def usual_steps(
    network: FixedNetwork, multipliers: list[Multiplier], transposable: list[int]
) -> Iterator[Changes]:
    """What to try next. The likeliest comes first."""
    yield from _modes()
    for k in transposable:
        yield {Setting(k, "weights"): TRANSPOSED}
    for k, multiplier in product(range(len(network.layers)), multipliers):
        yield {Setting(k, "scale"): multiplier}
    yield from _accumulators(network)
    for k in range(len(network.layers)):
        yield from _shifts(network, k)
    for (k, layer), rounding in product(enumerate(network.layers), SHIFT_ROUNDINGS):
        if not (layer.table or layer.scale):  # only a scale gives a layer a rounding of its own
            yield {
                Setting(k, "scale"): Multiplier(
                    1, network.accumulator_frac(k) - layer.output_format.frac, rounding
                )
            }

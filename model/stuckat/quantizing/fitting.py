"""Fitting formats to a float network and its data, layer by layer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.fixedpoint.activations import Activation, HardSigmoid, Squash
from stuckat.fixedpoint.formats import MIN_BITS, AccumulatorFormat, Format
from stuckat.fixedpoint.rounding import Overflow, Rounding
from stuckat.fixedpoint.stages import (
    Table,
    bin_centres,
    check_table_size,
    fixed_stage,
    narrowing,
    needs_table,
)
from stuckat.networks.fixed import FixedLayer, FixedNetwork, interface_of
from stuckat.networks.network import Layer, Network
from stuckat.quantizing.accumulators import AccumulatorWidth
from stuckat.quantizing.names import Choices, accumulator_names, shared_names

#: A fixed network, its saturation counts, its accumulators' widths, and the last accumulators on the data.
Built = tuple[FixedNetwork, dict[str, int], list[AccumulatorWidth], Array]
#: Entries by default. A curve that keeps rising is steep over all of its table, and an S-curve only in the middle.
_BOUNDED_TABLE, _UNBOUNDED_TABLE = 256, 1024


def _fitted(choice: Format | int, values: Array, max_frac: int | None = None) -> Format:
    if isinstance(choice, Format):
        return choice
    fitted = Format.fit(choice, values)
    return fitted if max_frac is None else Format(choice, min(fitted.frac, max_frac))


@dataclass(frozen=True)
class Modes:
    table_size: int | None
    rounding: Rounding
    overflow: Overflow


def _fit_outputs(
    curve: Activation, choice: Format | int, acc: Array, acc_frac: int, modes: Modes
) -> tuple[Format, Table | None, int]:
    """A layer's output format, its table if it has one, and how many outputs or entries do not fit."""
    net_inputs = np.ldexp(np.array([acc.min(), acc.max()], np.float64), -acc_frac)
    if needs_table(curve):
        default = _BOUNDED_TABLE if isinstance(curve, Squash | HardSigmoid) else _UNBOUNDED_TABLE
        check_table_size(size := default if modes.table_size is None else modes.table_size)
        frac = curve.table_frac(size, float(np.abs(net_inputs).max()))
        entries = curve(bin_centres(frac, size))
        format = _fitted(choice, entries)
        return format, Table(frac, format.raw(entries)), format.count_saturated(entries)
    format = _fitted(choice, curve(net_inputs))
    while True:
        stage = narrowing(curve, acc_frac, format, modes.rounding, modes.overflow)
        if not (overflows := stage.count_overflows(acc)) or format == choice:
            return format, None, overflows
        format = Format(format.bits, format.frac - 1)  # the fit rounds to even, and the layer may not


def _summing(
    layer: Layer, k: int, source: Format, choices: Choices, accumulator: Format | None
) -> FixedLayer:
    """A layer's weights and biases, as yet with no activation."""
    weight_format = _fitted(choices[f"layer{k}.weight"], layer.weights)
    acc_frac = accumulator.frac if accumulator else weight_format.frac + source.frac
    # Zeros fit anywhere; beside the products they do not widen the accumulator.
    bias_range = layer.bias if layer.bias.any() else np.abs(layer.weights) * source.real(source.max)
    bias_format = _fitted(choices[f"layer{k}.bias"], bias_range, acc_frac)
    return FixedLayer(
        weight_format.raw(layer.weights),
        bias_format.raw(layer.bias),
        reads=layer.reads,
        weight_format=weight_format,
        bias_format=bias_format,
        output_format=Format(MIN_BITS, 0),
        accumulator_format=accumulator,
    )


def _fit_sums(
    add: Callable[[Format | None], FixedNetwork], choice: Format | int | None, x: Array
) -> tuple[FixedNetwork, Array, AccumulatorWidth]:
    """`add` appends a layer with some accumulator format. A bare width gets the most fraction bits that never wrap."""
    format = choice if isinstance(choice, Format) else None
    while True:
        network = add(format)
        k, layer = network.last, network.layers[-1]
        sums = network.sums(k, x, layer.weights, layer.bias)
        width = AccumulatorWidth.of(network, k, sums)
        if not isinstance(choice, int) or (format and not width.wraps):
            return network, format.of_word(sums) if format else sums, width
        format = AccumulatorFormat(choice, width.frac - (1 if format else max(width.needed - choice - 1, 0)))


def _build(network: Network, x: Array, choices: Choices, modes: Modes) -> Built:
    """Convert layer by layer, so that each output format is fitted to what fixed point really computes."""
    input_format = source = _fitted(choices["input"], x)
    saturated, values = {"input": source.count_saturated(x)}, source.raw(x)
    layers: list[FixedLayer] = []
    widths: list[AccumulatorWidth] = []
    own: dict[str, Any] = {
        "input_format": input_format,
        "rounding": modes.rounding,
        "overflow": modes.overflow,
    }
    if choices.keys() & accumulator_names(network):
        own["product_rounding"] = modes.rounding

    def add(accumulator: Format | None) -> FixedNetwork:
        k = len(layers)
        return FixedNetwork([*layers, _summing(network.layers[k], k, source, choices, accumulator)], **own)

    for k, layer in enumerate(network.layers):
        so_far, acc, width = _fit_sums(
            add, choices.get(f"layer{k}.accumulator"), values[:, network.sources(k)]
        )
        source, table, overflows = _fit_outputs(
            layer.curve, choices[f"layer{k}.output"], acc, width.frac, modes
        )
        layers.append(
            replace(so_far.layers[k], activation=layer.activation, output_format=source, table=table)
        )
        widths.append(width)
        saturated[f"layer{k}.weight"] = layers[k].weight_format.count_saturated(layer.weights)
        saturated[f"layer{k}.bias"] = layers[k].bias_format.count_saturated(layer.bias)
        saturated[f"layer{k}.output"] = overflows
        stage = fixed_stage(layer.curve, width.frac, source, modes.rounding, modes.overflow, table)
        values = np.hstack([values, stage(acc)])
    return FixedNetwork(layers, **own, **interface_of(network)), saturated, widths, acc


def build(network: Network, x: Array, choices: Choices, modes: Modes) -> Built:
    """Widen the one format that the cascade shares until none of its values saturates."""
    shared = shared_names(network)
    common = _fitted(choices["input"], x)
    while True:
        built = _build(network, x, choices | dict.fromkeys(shared, common), modes)
        if common == choices["input"] or not any(built[1][name] for name in shared):
            return built
        common = Format(common.bits, common.frac - 1)

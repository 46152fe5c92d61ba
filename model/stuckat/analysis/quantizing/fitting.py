"""Fitting formats to a float network and its data, layer by layer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stuckat.analysis.quantizing.accumulators import AccumulatorWidth
from stuckat.analysis.quantizing.names import LAYER_PARTS, FormatChoices, accumulator_names, shared_names
from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import Activation, HardSigmoid, SCurve
from stuckat.spec.fixedpoint.choosing import fixed_stage, narrowing, needs_table
from stuckat.spec.fixedpoint.constants import Table, bin_centres, check_table_size
from stuckat.spec.fixedpoint.formats import MIN_BITS, AccumulatorFormat, Format
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork, interface_of
from stuckat.spec.networks.network import Layer, Network, Reads

#: The default entries of a table. An S-curve is steep only in the middle, and a curve that keeps rising all over.
_BOUNDED_TABLE_SIZE = 256
_UNBOUNDED_TABLE_SIZE = 1024
_CACHED_PREFIXES = 2  # of each length


class FitOptions(NamedTuple):
    table_size: int | None
    rounding: Rounding
    overflow: Overflow


class FittedNetwork(NamedTuple):
    network: FixedNetwork
    saturated: dict[str, int]  # how many values do not fit, by format name
    accumulator_widths: list[AccumulatorWidth]
    last_accumulators: Array  # on the data


class _Prefix(NamedTuple):
    """The first layers of a fixed network, and what they give on the data."""

    layers: list[FixedLayer]
    values: list[Array]  # the raw inputs, and then each layer's outputs
    saturated: dict[str, int]
    accumulator_widths: list[AccumulatorWidth]
    last_accumulators: Array


def _fit_format(choice: Format | int, values: Array, max_frac: int | None = None) -> Format:
    if isinstance(choice, Format):
        return choice
    format = Format.fit(choice, values)
    return format if max_frac is None else Format(choice, min(format.frac, max_frac))


def _fit_outputs(
    curve: Activation, choice: Format | int, acc: Array, acc_frac: int, options: FitOptions
) -> tuple[Format, Table | None, int]:
    """A layer's output format, its table if it has one, and how many outputs or entries do not fit."""
    extremes = np.ldexp(np.array([acc.min(), acc.max()], np.float64), -acc_frac)
    if needs_table(curve):
        size = options.table_size
        if size is None:
            size = _BOUNDED_TABLE_SIZE if isinstance(curve, SCurve | HardSigmoid) else _UNBOUNDED_TABLE_SIZE
        check_table_size(size)
        frac = curve.table_frac(size, float(np.abs(extremes).max()))
        entries = curve(bin_centres(frac, size))
        format = _fit_format(choice, entries)
        return format, Table(frac, format.raw(entries)), format.count_saturated(entries)
    format = _fit_format(choice, curve(extremes))
    while True:
        stage = narrowing(curve, acc_frac, format, options.rounding, options.overflow)
        overflows = stage.count_overflows(acc)
        if not overflows or isinstance(choice, Format):
            return format, None, overflows
        format = Format(format.bits, format.frac - 1)  # the fit rounds to even, and the layer may not


def _fit_parameters(
    layer: Layer, k: int, source: Format, choices: FormatChoices, accumulator: Format | None
) -> FixedLayer:
    """Layer k's weights and biases, with a placeholder for its output stage."""
    weight_format = _fit_format(choices[f"layer{k}.weight"], layer.weights)
    acc_frac = accumulator.frac if accumulator else weight_format.frac + source.frac
    # Zeros fit any format, so they get one of the products' size, which does not widen the accumulator.
    bias_range = layer.bias if layer.bias.any() else np.abs(layer.weights) * source.real(source.max)
    bias_format = _fit_format(choices[f"layer{k}.bias"], bias_range, acc_frac)
    return FixedLayer(
        weight_format.raw(layer.weights),
        bias_format.raw(layer.bias),
        reads=layer.reads,
        weight_format=weight_format,
        bias_format=bias_format,
        output_format=Format(MIN_BITS, 0),
        accumulator_format=accumulator,
    )


def _fit_accumulator(
    layer: Layer, prefix: _Prefix, choices: FormatChoices, arithmetic: dict[str, Any]
) -> tuple[FixedLayer, Array, AccumulatorWidth]:
    """The next layer up to its accumulators, and those. A bare width gets the most fraction bits that never wrap."""
    k = len(prefix.layers)
    source = prefix.layers[-1].output_format if k else arithmetic["input_format"]
    x = np.hstack(prefix.values) if layer.reads is Reads.ALL else prefix.values[-1]
    choice = choices.get(f"layer{k}.accumulator")
    format = choice if isinstance(choice, Format) else None
    while True:
        fixed = _fit_parameters(layer, k, source, choices, format)
        network = FixedNetwork([*prefix.layers, fixed], **arithmetic)
        sums = network.sums(k, x, fixed.weights, fixed.bias)
        width = AccumulatorWidth.of(network, k, sums)
        if not isinstance(choice, int) or (format and not width.wraps):
            return fixed, format.of_word(sums) if format else sums, width
        # The first guess comes from the exact sums. After that, one bit goes at a time.
        dropped_bits = 1 if format else max(width.needed - choice - 1, 0)
        format = AccumulatorFormat(choice, width.frac - dropped_bits)


def _append_layer(
    layer: Layer, prefix: _Prefix, choices: FormatChoices, options: FitOptions, arithmetic: dict[str, Any]
) -> _Prefix:
    k = len(prefix.layers)
    fixed, acc, width = _fit_accumulator(layer, prefix, choices, arithmetic)
    choice = choices[f"layer{k}.output"]
    format, table, overflows = _fit_outputs(layer.curve, choice, acc, width.frac, options)
    fixed = replace(fixed, activation=layer.activation, output_format=format, table=table)
    saturated = prefix.saturated | {
        f"layer{k}.weight": fixed.weight_format.count_saturated(layer.weights),
        f"layer{k}.bias": fixed.bias_format.count_saturated(layer.bias),
        f"layer{k}.output": overflows,
    }
    outputs = fixed_stage(layer.curve, width.frac, format, options.rounding, options.overflow, table)(acc)
    widths = [*prefix.accumulator_widths, width]
    return _Prefix([*prefix.layers, fixed], [*prefix.values, outputs], saturated, widths, acc)


class FormatFitter:
    """Converts layer by layer, so that each output format is fitted to what fixed point really computes.

    A search changes one format at a time, so the latest prefixes of each length are cached.
    """

    def __init__(self, network: Network, x: Array) -> None:
        self._network = network
        self._x = x
        self._input_extremes = np.array([x.min(), x.max()])
        self._caches: list[dict[object, _Prefix]] = [{} for _ in range(len(network.layers) + 1)]

    def _cached(self, length: int, key: object, make: Callable[[], _Prefix]) -> _Prefix:
        cache = self._caches[length]
        cache[key] = cache.pop(key) if key in cache else make()  # the latest used comes last
        if len(cache) > _CACHED_PREFIXES:
            del cache[next(iter(cache))]
        return cache[key]

    def _inputs_alone(self, format: Format) -> _Prefix:
        raw = format.raw(self._x)
        return _Prefix([], [raw], {"input": format.count_saturated(self._x)}, [], raw)

    def _fit_layers(self, input_format: Format, choices: FormatChoices, options: FitOptions) -> FittedNetwork:
        arithmetic: dict[str, Any] = {"rounding": options.rounding, "overflow": options.overflow}
        arithmetic["input_format"] = input_format
        if choices.keys() & accumulator_names(self._network):
            arithmetic["product_rounding"] = options.rounding
        prefix = self._cached(0, input_format, partial(self._inputs_alone, input_format))
        key = (options, *arithmetic.values())
        for k, layer in enumerate(self._network.layers):
            key += tuple(choices.get(f"layer{k}.{part}") for part in (*LAYER_PARTS, "accumulator"))
            append = partial(_append_layer, layer, prefix, choices, options, arithmetic)
            prefix = self._cached(k + 1, key, append)
        fixed = FixedNetwork(list(prefix.layers), **arithmetic, **interface_of(self._network))
        widths = list(prefix.accumulator_widths)
        return FittedNetwork(fixed, dict(prefix.saturated), widths, prefix.last_accumulators)

    def fit(self, choices: FormatChoices, options: FitOptions) -> FittedNetwork:
        """A cascade's inputs and hidden outputs share one format, which is widened until none of them saturates."""
        shared = shared_names(self._network)
        format = _fit_format(choices["input"], self._input_extremes)
        while True:
            fitted = self._fit_layers(format, choices | dict.fromkeys(shared, format), options)
            if isinstance(choices["input"], Format) or not any(fitted.saturated[name] for name in shared):
                return fitted
            format = Format(format.bits, format.frac - 1)

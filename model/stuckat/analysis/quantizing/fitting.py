"""Fitting formats to a float network and its data, layer by layer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from stuckat.analysis.quantizing.accumulators import AccumulatorWidth
from stuckat.analysis.quantizing.names import Choices, accumulator_names, shared_names
from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import Activation, HardSigmoid, SCurve
from stuckat.spec.fixedpoint.choosing import fixed_stage, narrowing, needs_table
from stuckat.spec.fixedpoint.constants import Table, bin_centres, check_table_size
from stuckat.spec.fixedpoint.formats import MIN_BITS, AccumulatorFormat, Format
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork, interface_of
from stuckat.spec.networks.network import Layer, Network, Reads

#: A fixed network, its saturation counts, its accumulators' widths, and the last accumulators on the data.
Built = tuple[FixedNetwork, dict[str, int], list[AccumulatorWidth], Array]
#: Entries by default. A curve that keeps rising is steep over all of its table, and an S-curve only in the middle.
_BOUNDED_TABLE, _UNBOUNDED_TABLE = 256, 1024
_KEPT_STARTS = 2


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
        default = _BOUNDED_TABLE if isinstance(curve, SCurve | HardSigmoid) else _UNBOUNDED_TABLE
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


@dataclass(frozen=True, eq=False)
class _Start:
    """The first layers of a fixed network, and what they give on the data."""

    layers: tuple[FixedLayer, ...]
    formats: tuple[Format, ...]  # of the inputs, and of each layer's outputs
    values: tuple[Array, ...]  # likewise
    saturated: dict[str, int]
    widths: tuple[AccumulatorWidth, ...]
    acc: Array  # the last of these layers'


class Fitter:
    """Converts layer by layer, so that each output format is fitted to what fixed point really computes.

    A search changes one format at a time, so the latest starts of each length are kept.
    """

    def __init__(self, network: Network, x: Array) -> None:
        self._network, self._x, self._extremes = network, x, np.array([x.min(), x.max()])
        self._starts: list[dict[object, _Start]] = [{} for _ in range(len(network.layers) + 1)]

    def _remembered(self, length: int, key: object, make: Callable[[], _Start]) -> _Start:
        kept = self._starts[length]
        kept[key] = kept.pop(key) if key in kept else make()
        if len(kept) > _KEPT_STARTS:
            del kept[next(iter(kept))]
        return kept[key]

    def _inputs(self, format: Format) -> _Start:
        raw = format.raw(self._x)
        return _Start((), (format,), (raw,), {"input": format.count_saturated(self._x)}, (), raw)

    def _extended(self, start: _Start, choices: Choices, modes: Modes, own: dict[str, Any]) -> _Start:
        k = len(start.layers)
        layer = self._network.layers[k]

        def add(accumulator: Format | None) -> FixedNetwork:
            return FixedNetwork(
                [*start.layers, _summing(layer, k, start.formats[-1], choices, accumulator)], **own
            )

        read = np.hstack(start.values) if layer.reads is Reads.ALL else start.values[-1]
        so_far, acc, width = _fit_sums(add, choices.get(f"layer{k}.accumulator"), read)
        format, table, overflows = _fit_outputs(
            layer.curve, choices[f"layer{k}.output"], acc, width.frac, modes
        )
        fixed = replace(so_far.layers[k], activation=layer.activation, output_format=format, table=table)
        saturated = start.saturated | {
            f"layer{k}.weight": fixed.weight_format.count_saturated(layer.weights),
            f"layer{k}.bias": fixed.bias_format.count_saturated(layer.bias),
            f"layer{k}.output": overflows,
        }
        outputs = fixed_stage(layer.curve, width.frac, format, modes.rounding, modes.overflow, table)(acc)
        return _Start(
            (*start.layers, fixed),
            (*start.formats, format),
            (*start.values, outputs),
            saturated,
            (*start.widths, width),
            acc,
        )

    def _build(self, choices: Choices, modes: Modes) -> Built:
        network, source = self._network, _fitted(choices["input"], self._extremes)
        own: dict[str, Any] = {"input_format": source, "rounding": modes.rounding, "overflow": modes.overflow}
        if choices.keys() & accumulator_names(network):
            own["product_rounding"] = modes.rounding
        start = self._remembered(0, source, partial(self._inputs, source))
        key: tuple[object, ...] = (modes, *own.values())
        for k in range(len(network.layers)):
            key += tuple(
                choices.get(f"layer{k}.{part}") for part in ("weight", "bias", "accumulator", "output")
            )
            start = self._remembered(k + 1, key, partial(self._extended, start, choices, modes, own))
        fixed = FixedNetwork(list(start.layers), **own, **interface_of(network))
        return fixed, dict(start.saturated), list(start.widths), start.acc

    def build(self, choices: Choices, modes: Modes) -> Built:
        """Widen the one format that the cascade shares until none of its values saturates."""
        shared = shared_names(self._network)
        common = _fitted(choices["input"], self._extremes)
        while True:
            built = self._build(choices | dict.fromkeys(shared, common), modes)
            if common == choices["input"] or not any(built[1][name] for name in shared):
                return built
            common = Format(common.bits, common.frac - 1)

"""Where a fixed network's error comes from, and how its values sit in its formats."""

from dataclasses import dataclass

import numpy as np

from stuckat.analysis.quantizing.names import formats_of
from stuckat.arrays import Array
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Rounding, round_reals
from stuckat.spec.golden import forward
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network
from stuckat.spec.signals import Signal

SOURCES = ("input", "weight", "table", "activation")


@dataclass(frozen=True)
class ValueRange:
    """The float values that a format has to hold. `low` and `high` bound the middle 98% of nonzero magnitudes."""

    name: str
    format: Format
    low: float
    high: float
    largest: float


def _snapped(values: Array, format: Format, rounding: Rounding = Rounding.HALF_EVEN) -> Array:
    return format.real(np.clip(round_reals(np.ldexp(values, format.frac), rounding), format.min, format.max))


def _layer_outputs(network: Network, fixed: FixedNetwork, x: Array, source: str | None) -> list[Array]:
    """In float64, but for the one source of error."""

    def tap(k: int, signal: Signal, values: Array) -> Array:
        fixed_layer = fixed.layers[k]
        match source, signal:
            case "weight", Signal.WEIGHTS:
                return fixed_layer.weight_format.real(fixed_layer.weights)
            case "weight", Signal.BIASES:
                return fixed_layer.bias_format.real(fixed_layer.bias)
            case "table", Signal.ACCUMULATORS if fixed_layer.table:
                half = len(fixed_layer.table.values) // 2
                bins = np.clip(np.floor(np.ldexp(values, fixed_layer.table.frac)), -half, half - 1)
                return np.asarray(np.ldexp(bins + 0.5, -fixed_layer.table.frac))
            case "activation", Signal.OUTPUTS if not (
                fixed_layer.table or fixed_layer.scale or fixed_layer.thresholds
            ):
                return _snapped(values, fixed_layer.output_format, fixed.rounding)
            case "activation", Signal.OUTPUTS:
                return _snapped(values, fixed_layer.output_format)
        return values

    trace = forward(network, _snapped(x, fixed.input_format) if source == "input" else x, tap)
    outputs = network.activate(network.last, trace.accumulators[:, -network.outputs :])
    hidden = (trace.hidden[:, network.units_of(k)] for k in range(network.last))
    return [*hidden, tap(network.last, Signal.OUTPUTS, outputs)]


def split_error(network: Network, fixed: FixedNetwork, x: Array) -> dict[str, float]:
    """The outputs' RMS error with each source alone. Their squares add up roughly to the whole error's."""
    *_, exact = _layer_outputs(network, fixed, x, None)
    errors = {source: _layer_outputs(network, fixed, x, source)[-1] - exact for source in SOURCES}
    return {source: float(np.sqrt(np.mean(error**2))) for source, error in errors.items()}


def value_ranges(network: Network, fixed: FixedNetwork, x: Array) -> list[ValueRange]:
    in_each_format = [x]
    for layer, outputs in zip(network.layers, _layer_outputs(network, fixed, x, None), strict=True):
        in_each_format += [layer.weights, layer.bias, outputs]
    ranges = []
    for (name, format), values in zip(formats_of(fixed).items(), in_each_format, strict=True):
        magnitudes = np.abs(values[values != 0]) if values.any() else np.zeros(1)
        ranges.append(ValueRange(name, format, *np.percentile(magnitudes, [1, 99, 100]).tolist()))
    return ranges

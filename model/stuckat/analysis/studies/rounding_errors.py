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
class Range:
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
        twin = fixed.layers[k]
        match source, signal:
            case "weight", Signal.WEIGHTS:
                return twin.weight_format.real(twin.weights)
            case "weight", Signal.BIASES:
                return twin.bias_format.real(twin.bias)
            case "table", Signal.ACCUMULATORS if twin.table:
                half, frac = len(twin.table.values) // 2, twin.table.frac
                return np.asarray(
                    np.ldexp(np.clip(np.floor(np.ldexp(values, frac)), -half, half - 1) + 0.5, -frac)
                )
            case "activation", Signal.OUTPUTS if not (twin.table or twin.scale or twin.thresholds):
                return _snapped(values, twin.output_format, fixed.rounding)
            case "activation", Signal.OUTPUTS:
                return _snapped(values, twin.output_format)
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


def value_ranges(network: Network, fixed: FixedNetwork, x: Array) -> list[Range]:
    per_layer = zip(network.layers, _layer_outputs(network, fixed, x, None), strict=True)
    held = [x, *(values for layer, outputs in per_layer for values in (layer.weights, layer.bias, outputs))]
    ranges = []
    for (name, format), values in zip(formats_of(fixed).items(), held, strict=True):
        magnitudes = np.abs(values[values != 0]) if values.any() else np.zeros(1)
        ranges.append(Range(name, format, *np.percentile(magnitudes, [1, 99, 100]).tolist()))
    return ranges

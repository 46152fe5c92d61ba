"""Where a fixed network's error comes from, and how its values sit in its formats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.fixedpoint.formats import Format
from stuckat.networks.activations import ACTIVATIONS
from stuckat.networks.fixed import FixedNetwork
from stuckat.networks.network import Network
from stuckat.networks.quantize import formats_of

SOURCES = ("input", "weight", "table", "activation")
_ROUND: dict[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "half_up": lambda values: np.floor(values + 0.5),
    "half_even": np.rint,
}


@dataclass(frozen=True)
class Range:
    """The float values that a format has to hold. `low` and `high` bound the middle 98% of nonzero magnitudes."""

    name: str
    format: Format
    low: float
    high: float
    largest: float


def _snapped(values: Array, format: Format, rounding: str = "half_even") -> Array:
    return format.real(np.clip(_ROUND[rounding](np.ldexp(values, format.frac)), format.min, format.max))


def _layer_outputs(network: Network, fixed: FixedNetwork, x: Array, source: str | None) -> Iterator[Array]:
    """In float64, but for the one source of error."""
    values = _snapped(x, fixed.input_format) if source == "input" else x
    for k, (layer, twin) in enumerate(zip(network.layers, fixed.layers, strict=True)):
        weights, bias = layer.weights, layer.bias
        if source == "weight":
            weights, bias = twin.weight_format.real(twin.weights), twin.bias_format.real(twin.bias)
        acc = values[:, network.sources(k)] @ weights.T + bias
        if source == "table" and twin.table:
            half = len(twin.table.values) // 2
            acc = np.ldexp(
                np.clip(np.floor(np.ldexp(acc, twin.table.frac)), -half, half - 1) + 0.5, -twin.table.frac
            )
        outputs = ACTIVATIONS[layer.activation](acc)
        if source == "activation":
            outputs = _snapped(outputs, twin.output_format, "half_even" if twin.table else fixed.rounding)
        values = np.hstack([values, outputs])
        yield outputs


def split_error(network: Network, fixed: FixedNetwork, x: Array) -> dict[str, float]:
    """The outputs' RMS error with each source alone. Their squares add up roughly to the whole error's."""
    *_, exact = _layer_outputs(network, fixed, x, None)
    errors = {source: list(_layer_outputs(network, fixed, x, source))[-1] - exact for source in SOURCES}
    return {source: float(np.sqrt(np.mean(error**2))) for source, error in errors.items()}


def value_ranges(network: Network, fixed: FixedNetwork, x: Array) -> list[Range]:
    per_layer = zip(network.layers, _layer_outputs(network, fixed, x, None), strict=True)
    held = [x, *(values for layer, outputs in per_layer for values in (layer.weights, layer.bias, outputs))]
    ranges = []
    for (name, format), values in zip(formats_of(fixed).items(), held, strict=True):
        magnitudes = np.abs(values[values != 0]) if values.any() else np.zeros(1)
        ranges.append(Range(name, format, *np.percentile(magnitudes, [1, 99, 100]).tolist()))
    return ranges

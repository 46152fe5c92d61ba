"""Turning a float network into a fixed-point one."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.formats import Format
from stuckat.fixedpoint.products import exact_product
from stuckat.fixedpoint.rounding import effective_shift, shift_right
from stuckat.networks.accuracy import accuracy, expected_decisions, require_better_than_chance
from stuckat.networks.activations import ACTIVATIONS, SQUASHES, Table, sample_bins
from stuckat.networks.dataset import Data, as_dataset
from stuckat.networks.fixed import FixedLayer, FixedNetwork
from stuckat.networks.network import Network

#: A format, its spelling, or a word length whose binary point is to be fitted.
FormatChoice = Format | str | int
#: A fixed network, its saturation counts, and its last accumulators on the calibration data.
_Built = tuple[FixedNetwork, dict[str, int], Array]


@dataclass(frozen=True, eq=False)
class Quantized:
    """A fixed network, and how it compares with its float original on the calibration data."""

    network: FixedNetwork
    saturated: dict[str, int]  # by format name, such as "layer0.weight"
    agreement: float | None  # the share of patterns decided as in float
    float_accuracy: float | None
    accuracy: float | None
    rms_error: float  # of the outputs
    max_error: float
    accumulators: Array  # the last layer's, as reals


def format_names(network: Network) -> list[str]:
    """The names by which formats are chosen and reported."""
    parts = ("weight", "bias", "output")
    return ["input", *(f"layer{k}.{part}" for k in range(len(network.layers)) for part in parts)]


def formats_of(network: FixedNetwork) -> dict[str, Format]:
    per_layer = (f for n in network.layers for f in (n.weight_format, n.bias_format, n.output_format))
    return dict(zip(format_names(network), (network.input_format, *per_layer), strict=True))


def shared_names(network: Network) -> list[str]:
    """The formats that must be equal, since one cascade layer reads them all."""
    reach = max((k for k, layer in enumerate(network.layers) if layer.reads == "all"), default=0)
    return ["input", *(f"layer{k}.output" for k in range(reach))]


def _choices(network: Network, bits: int, given: Mapping[str, FormatChoice]) -> dict[str, Format | int]:
    """Every format's choice. `weight` stands for all layers' weights, and `layer1.weight` overrides it."""
    names = format_names(network)
    parsed = {name: Format.parse(c) if isinstance(c, str) else c for name, c in given.items()}
    if unknown := set(parsed) - {*names, "weight", "bias", "output"}:
        raise InputError(f"no format is called {min(unknown)!r}; the names run from input to {names[-1]}")
    chosen = {
        name: c for name in names if (c := parsed.get(name, parsed.get(name.split(".")[-1]))) is not None
    }
    shared = {chosen[name] for name in shared_names(network) if name in chosen}
    if len(shared) > 1:
        raise InputError("in a cascade network the input and the hidden outputs need one format")
    if shared:
        chosen |= dict.fromkeys(shared_names(network), shared.pop())
    return {name: chosen.get(name, bits) for name in names}


def _fitted(choice: Format | int, values: Array, max_frac: int | None = None) -> Format:
    if isinstance(choice, Format):
        return choice
    fitted = Format.fit(choice, values)
    return fitted if max_frac is None else Format(choice, min(fitted.frac, max_frac))


def _overflows(acc: Array, acc_frac: int, format: Format, rounding: str) -> int:
    shift = effective_shift(acc_frac - format.frac)
    rounded = shift_right(acc, max(shift, 0), rounding)
    return format.count_saturated(np.ldexp(rounded.astype(np.float64), max(-shift, 0) - format.frac))


def _build(
    network: Network, x: Array, choices: Mapping[str, Format | int], table_size: int, modes: dict[str, Any]
) -> _Built:
    """Convert layer by layer, so that each output format is fitted to what fixed point really computes."""
    input_format = source = _fitted(choices["input"], x)
    saturated = {"input": source.count_saturated(x)}
    values = source.raw(x)
    layers: list[FixedLayer] = []
    for k, layer in enumerate(network.layers):
        weight_format = _fitted(choices[f"layer{k}.weight"], layer.weights)
        acc_frac = weight_format.frac + source.frac
        # Zeros fit anywhere; beside the products they do not widen the accumulator.
        bias_range = layer.bias if layer.bias.any() else np.abs(layer.weights) * source.real(source.max)
        bias_format = _fitted(choices[f"layer{k}.bias"], bias_range, acc_frac)
        weights, bias = weight_format.raw(layer.weights), bias_format.raw(layer.bias)
        read = values[:, network.sources(k)]
        acc = exact_product(read, weights) + (bias << max(acc_frac - bias_format.frac, 0))
        choice, table = choices[f"layer{k}.output"], None
        if layer.activation in SQUASHES:
            frac, entries = sample_bins(layer.activation, table_size)
            source = _fitted(choice, entries)
            table, overflows = Table(frac, source.raw(entries)), source.count_saturated(entries)
        else:
            rectified = ACTIVATIONS[layer.activation](acc)
            source = _fitted(choice, np.ldexp(rectified.astype(np.float64), -acc_frac))
            while (
                overflows := _overflows(rectified, acc_frac, source, modes["rounding"])
            ) and source != choice:
                source = Format(source.bits, source.frac - 1)  # the fit rounds to even, and the layer may not
        saturated[f"layer{k}.weight"] = weight_format.count_saturated(layer.weights)
        saturated[f"layer{k}.bias"] = bias_format.count_saturated(layer.bias)
        saturated[f"layer{k}.output"] = overflows
        formats = {"weight_format": weight_format, "bias_format": bias_format, "output_format": source}
        layers.append(FixedLayer(weights, bias, layer.activation, layer.reads, table=table, **formats))
        so_far = FixedNetwork(tuple(layers), input_format=input_format, **modes)
        values = np.hstack([values, so_far.activate(k, acc)])
    about = {f.name: getattr(network, f.name) for f in fields(Network) if f.name != "layers"}
    return FixedNetwork(layers, input_format=input_format, **modes, **about), saturated, acc


def _build_cascade(
    network: Network, x: Array, choices: dict[str, Format | int], table_size: int, modes: dict[str, Any]
) -> _Built:
    """Widen the one format that the cascade shares until none of its values saturates."""
    shared = shared_names(network)
    common = _fitted(choices["input"], x)
    while True:
        fixed, saturated, acc = _build(network, x, choices | dict.fromkeys(shared, common), table_size, modes)
        if common == choices["input"] or not any(saturated[name] for name in shared):
            return fixed, saturated, acc
        common = Format(common.bits, common.frac - 1)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A float network's results on some patterns, to fit formats to and to compare with."""

    network: Network
    x: Array  # scaled
    accumulators: Array  # the last layer's
    expected: Array | None

    @classmethod
    def of(cls, network: Network, data: Data) -> "Calibration":
        if isinstance(network, FixedNetwork):
            raise InputError("the network is fixed-point already; this needs its float original")
        dataset = as_dataset(data)
        x = network.encode(dataset.x)
        return cls(network, x, network.last_accumulators(x), expected_decisions(network, dataset))

    @property
    def outputs(self) -> Array:
        return self.network.activate(len(self.network.layers) - 1, self.accumulators)

    def take(self, rows: Array) -> "Calibration":
        expected = None if self.expected is None else self.expected[rows]
        return Calibration(self.network, self.x[rows], self.accumulators[rows], expected)

    def require_better_than_chance(self) -> None:
        require_better_than_chance(self.network, self.network.decide(self.accumulators), self.expected)

    def quantize(
        self,
        *,
        bits: int = 16,
        formats: Mapping[str, FormatChoice] | None = None,
        table_size: int = 256,
        rounding: str = "half_up",
        overflow: str = "saturate",
    ) -> Quantized:
        network, last = self.network, len(self.network.layers) - 1
        choices, modes = _choices(network, bits, formats or {}), {"rounding": rounding, "overflow": overflow}
        fixed, saturated, acc = _build_cascade(network, self.x, choices, table_size, modes)
        error = fixed.real_outputs(fixed.activate(last, acc)) - self.outputs
        in_float, in_fixed = network.decide(self.accumulators), fixed.decide(acc)
        return Quantized(
            fixed,
            saturated,
            agreement=accuracy(in_fixed, in_float if in_float.size else None),
            float_accuracy=accuracy(in_float, self.expected),
            accuracy=accuracy(in_fixed, self.expected),
            rms_error=float(np.sqrt(np.mean(error**2))),
            max_error=float(np.abs(error).max()),
            accumulators=np.ldexp(acc.astype(np.float64), -fixed.accumulator_frac(last)),
        )


def quantize(
    network: Network,
    data: Data,
    *,
    bits: int = 16,
    formats: Mapping[str, FormatChoice] | None = None,
    table_size: int = 256,
    rounding: str = "half_up",
    overflow: str = "saturate",
) -> Quantized:
    """Convert a float network. Formats not named in `formats` get `bits` bits and never saturate on `data`.

    Labelled data on which the network does no better than chance is refused; give its inputs alone to go on.
    """
    rows = Calibration.of(network, data)
    result = rows.quantize(
        bits=bits, formats=formats, table_size=table_size, rounding=rounding, overflow=overflow
    )
    rows.require_better_than_chance()
    return result

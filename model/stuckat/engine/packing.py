"""A network and its fault-free run, as the flat arrays that the kernels take."""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.fixedpoint.products import exact_product
from stuckat.fixedpoint.rounding import effective_shift
from stuckat.networks.activations import SQUASHES
from stuckat.networks.fixed import FixedNetwork
from stuckat.networks.network import DECISIONS, Network

#: One record per layer. Values are numbered with the inputs first and then every unit in order.
LAYER = np.dtype(
    [
        *((name, np.int64) for name in ("source", "first", "units", "weights", "relu", "monotone")),
        # Fixed point: the steps of `requantize`, as constants for straight-line code; then the table.
        *((name, np.int64) for name in ("right", "left", "nudge", "even", "high", "wrap", "table")),
        # Float: the S-curve, or half = 0 for none.
        *((name, np.float64) for name in ("middle", "half", "steepness")),
    ]
)


class Reference(NamedTuple):
    """Values to hold each fault's against: raw outputs, or else combined accumulators."""

    values: Array
    of_accumulators: bool = False


class Packed(NamedTuple):
    layers: Array
    weights: Array  # every layer's [input, unit], end to end
    tables: Array
    acc: Array  # [pattern, value]; the inputs' columns are unused
    values: Array  # [pattern, value]; a 1 follows, which is what a bias multiplies
    decision: int
    decisions: Array
    expected: Array  # no columns if there are no labels
    scale: Array  # per pattern, the size of the terms of its last accumulators
    gain: float  # the largest weight of the last layer
    summed: int
    reference: Array  # no rows if there is none
    of_accumulators: bool
    matches: Array  # per pattern: the fault-free values equal the reference


def _run(network: Network, x: Array) -> tuple[Array, Array]:
    """Like `Network.forward`, in the kernels' layout and faster."""
    total = network.inputs + network.first_unit[-1]
    acc, values = np.zeros((len(x), total), x.dtype), np.ones((len(x), total + 1), x.dtype)
    values[:, : network.inputs] = x
    for k, layer in enumerate(network.layers):
        own = slice(network.sources(k).stop, network.sources(k).stop + layer.units)
        bias = layer.bias << network.bias_shift(k) if isinstance(network, FixedNetwork) else layer.bias
        acc[:, own] = exact_product(values[:, network.sources(k)], layer.weights) + bias
        values[:, own] = network.activate(k, acc[:, own])
    return acc, values


def _describe(network: Network) -> tuple[Array, Array]:
    records = np.zeros(len(network.layers), LAYER)
    tables: list[int] = []
    offset = 0
    for k, layer in enumerate(network.layers):
        sources = network.sources(k)
        fields: dict[str, float] = {
            "source": sources.start,
            "first": sources.stop,
            "units": layer.units,
            "weights": offset,
        }
        fields |= {"relu": layer.activation == "relu", "monotone": True, "table": -1}
        offset += layer.weights.size
        if isinstance(network, FixedNetwork):
            table, shift = network.layers[k].table, effective_shift(network.output_shift(k))
            rounding = "floor" if table or shift <= 0 else network.rounding
            bits = table.index_bits if table else network.layers[k].output_format.bits
            fields |= {"right": max(shift, 0), "left": max(-shift, 0), "high": (1 << (bits - 1)) - 1}
            fields["even"] = rounding == "half_even"
            fields["nudge"] = 0 if rounding == "floor" else (1 << (shift - 1)) - fields["even"]
            if table:
                fields["table"] = len(tables) + len(table.values) // 2
                fields["monotone"] = bool((np.diff(table.values) >= 0).all())
                tables += table.values.tolist()
            elif network.overflow == "wrap":
                fields |= {"wrap": True, "monotone": False}
        elif curve := SQUASHES.get(layer.activation):
            fields |= {"middle": curve.middle, "half": curve.half, "steepness": curve.steepness}
        for name, value in fields.items():
            records[name][k] = value
    return records, np.array(tables, np.int64)


def pack(
    network: Network, x: Array, expected: Array | None, summed: int, reference: Reference | None
) -> Packed:
    last = network.layers[-1]
    acc, values = _run(network, x)
    records, tables = _describe(network)
    last_acc = acc[:, -last.units :]
    terms = np.maximum(np.abs(values[:, network.sources(len(records) - 1)]), 1.0) @ np.abs(last.weights).max(
        axis=0
    )
    wanted, of_accumulators = reference or Reference(last_acc[:0])
    own = summed * last_acc if of_accumulators else values[:, -1 - last.units : -1]
    return Packed(
        records,
        np.concatenate([layer.weights.T.reshape(-1) for layer in network.layers]),
        tables,
        acc,
        values,
        DECISIONS.index(network.decision),
        np.ascontiguousarray(network.decide(last_acc)),
        np.zeros((len(x), 0), np.int64) if expected is None else np.ascontiguousarray(expected, np.int64),
        summed * (terms + np.abs(last_acc).max(axis=1)),
        float(np.abs(last.weights).max()),
        summed,
        np.ascontiguousarray(wanted),
        of_accumulators,
        (own[: len(wanted)] == wanted).all(axis=1),
    )

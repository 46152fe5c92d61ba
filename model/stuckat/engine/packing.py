"""A network and its fault-free run, as the flat arrays that the kernels take."""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.fixedpoint.activations import Clamp, Squash
from stuckat.fixedpoint.rounding import Overflow, Rounding
from stuckat.fixedpoint.stages import Lookup, Narrowing, Stage
from stuckat.golden.model import Trace
from stuckat.networks.file import network_to_dict
from stuckat.networks.fixed import FixedNetwork
from stuckat.networks.network import Network

#: One record per layer. Values are numbered with the inputs first and then every unit in order.
LAYER = np.dtype(
    [
        *((name, np.int64) for name in ("source", "first", "units", "weights", "monotone")),
        # Fixed point: the steps of a `Narrowing`, as constants for straight-line code; then the table.
        *(
            (name, np.int64)
            for name in ("floor", "ceiling", "right", "left", "nudge", "even", "high", "wrap", "table")
        ),
        # Float: a clamp, or an S-curve where half is not 0.
        *((name, np.float64) for name in ("least", "most", "middle", "half", "steepness")),
    ]
)


class Reference(NamedTuple):
    """The values that each fault's are compared with: raw outputs, or else combined accumulators."""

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


def _narrowing_fields(stage: Narrowing) -> dict[str, float]:
    rounds = stage.shift > 0 and stage.rounding is not Rounding.FLOOR
    to_even = rounds and stage.rounding is Rounding.HALF_EVEN
    return {
        "floor": stage.floor,
        "ceiling": stage.ceiling,
        "right": max(stage.shift, 0),
        "left": max(-stage.shift, 0),
        "even": to_even,
        "nudge": (1 << (stage.shift - 1)) - to_even if rounds else 0,
        "high": stage.bounds[1],
        "wrap": stage.overflow is Overflow.WRAP,
    }


def _stage_fields(stage: Stage, tables: list[int]) -> dict[str, float] | None:
    """None for a stage that the kernels cannot compute. A table's entries are added to `tables`."""
    if type(stage) is Narrowing:
        return _narrowing_fields(stage) | {"monotone": stage.overflow is Overflow.SATURATE}
    if type(stage) is Lookup and type(stage.bins) is Narrowing:
        tables += stage.entries.tolist()
        middle = len(tables) - len(stage.entries) // 2
        return _narrowing_fields(stage.bins) | {
            "monotone": bool((np.diff(stage.entries) >= 0).all()),
            "table": middle,
        }
    if type(stage) is Clamp:
        return {"least": stage.low, "most": stage.high, "monotone": True}
    if type(stage) is Squash:
        is_rising = stage.half * stage.steepness > 0
        return {
            "middle": stage.middle,
            "half": stage.half,
            "steepness": stage.steepness,
            "monotone": is_rising,
        }
    return None


def can_pack(network: Network) -> bool:
    if isinstance(network, FixedNetwork) and network_to_dict(network)["stuckat"] > 1:
        return False
    return all(_stage_fields(stage, []) is not None for stage in network.stages)


def _describe(network: Network) -> tuple[Array, Array]:
    records, offset = np.zeros(len(network.layers), LAYER), 0
    tables: list[int] = []
    for k, (layer, stage) in enumerate(zip(network.layers, network.stages, strict=True)):
        sources, fields = network.sources(k), _stage_fields(stage, tables)
        assert fields is not None
        place = {
            "source": sources.start,
            "first": sources.stop,
            "units": layer.units,
            "weights": offset,
            "table": -1,
        }
        for name, value in (place | fields).items():
            records[name][k] = value
        offset += layer.weights.size
    return records, np.array(tables, np.int64)


def pack(
    network: Network,
    x: Array,
    healthy: Trace,
    expected: Array | None,
    summed: int,
    reference: Reference | None,
) -> Packed:
    last, last_acc = network.layers[-1], healthy.accumulators[:, -network.outputs :]
    outputs = network.activate(network.last, last_acc)
    values = np.hstack([x, healthy.hidden, outputs, np.ones((len(x), 1), x.dtype)])
    records, tables = _describe(network)
    terms = np.maximum(np.abs(values[:, network.sources(network.last)]), 1.0) @ np.abs(last.weights).max(
        axis=0
    )
    wanted, of_accumulators = reference or Reference(last_acc[:0])
    own = summed * last_acc if of_accumulators else outputs
    acc = np.zeros((len(x), values.shape[1] - 1), x.dtype)
    acc[:, network.inputs :] = healthy.accumulators
    return Packed(
        records,
        np.concatenate([layer.weights.T.reshape(-1) for layer in network.layers]),
        tables,
        acc,
        np.ascontiguousarray(values),
        network.decision.number,
        np.ascontiguousarray(network.decide(last_acc)),
        np.zeros((len(x), 0), np.int64) if expected is None else np.ascontiguousarray(expected, np.int64),
        summed * (terms + np.abs(last_acc).max(axis=1)),
        float(np.abs(last.weights).max()),
        summed,
        np.ascontiguousarray(wanted),
        of_accumulators,
        (own[: len(wanted)] == wanted).all(axis=1),
    )

"""The golden model. It is the specification: docs/arithmetic.md says the same, and every target must equal it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.effects import Effect
from stuckat.design.sites import Index, Signal, Site
from stuckat.faults.names import Fault
from stuckat.networks.network import Network

#: Sees each signal of each layer, and returns what the layer goes on with.
Tap = Callable[[int, Signal, Array], Array]


@dataclass(frozen=True, eq=False)
class Trace:
    """Everything one copy computes, as [pattern, unit] with the layers side by side."""

    accumulators: Array
    hidden: Array  # the outputs of all layers but the last


@dataclass(frozen=True, eq=False)
class Run:
    """What a design gives for some patterns. Each array has a row per pattern."""

    accumulators: Array  # the last layer's, combined over the copies
    outputs: Array
    decisions: Array
    disagree: Array  # per output, bit c is set if copy c was outvoted
    flags: Array  # one column: CORRECTED | UNCORRECTABLE, from any word, combined over the copies
    copies: Sequence[Trace] = ()  # empty where a target cannot see inside


def forward(network: Network, x: Array, tap: Tap = lambda k, signal, values: values) -> Trace:
    """One copy on encoded patterns: raw integers in a fixed network, and reals in a float one."""
    values = np.hstack(
        [x, np.empty((len(x), network.first_unit[-2]), x.dtype)]
    )  # the inputs, then hidden outputs
    hidden, accumulators = values[:, network.inputs :], np.empty((len(x), network.first_unit[-1]), x.dtype)
    for k, layer in enumerate(network.layers):
        inputs = tap(k, Signal.INPUTS, values[:, network.sources(k)])
        weights = tap(k, Signal.WEIGHTS, layer.weights)
        bias = tap(k, Signal.BIASES, layer.bias)
        acc = tap(k, Signal.ACCUMULATORS, network.accumulate(k, inputs, weights, bias))
        accumulators[:, network.units_of(k)] = acc
        if k < network.last:
            hidden[:, network.units_of(k)] = tap(k, Signal.OUTPUTS, network.activate(k, acc))
    return Trace(accumulators, hidden)


def last_accumulators(network: Network, x: Array) -> Array:
    """Of one fault-free copy."""
    return forward(network, x).accumulators[:, -network.outputs :]


def _by_place(faults: Sequence[Fault]) -> dict[tuple[int, Site, Index], list[Effect]]:
    """Faults on one place apply in the order given."""
    effects = defaultdict(list)
    for fault in faults:
        effects[fault.layer, fault.site, fault.index].append(fault.effect)
    return effects


def run_copy(design: Design, x: Array, faults: Sequence[Fault]) -> Trace:
    """One copy with its faults. The twin of hdl/stuckat_core.v."""
    hits = defaultdict(list)
    for (k, site, index), effects in _by_place(faults).items():
        hits[k, site.signal(design, k)].append((site, index, effects))

    def corrupted(k: int, signal: Signal, values: Array) -> Array:
        if (k, signal) in hits:
            values = values.copy()
            for site, index, effects in hits[k, signal]:
                site.corrupt(design, k, values, index, effects)
        return values

    return forward(design.network, x, corrupted)


def combine_copies(design: Design, copies: Sequence[Trace], flags: int = 0) -> Run:
    """The combiner, the last activation and the decision."""
    network, scheme = design.network, design.redundancy
    combined, disagree = scheme.combine(
        np.stack([trace.accumulators[:, -network.outputs :] for trace in copies])
    )
    outputs = network.activate(network.last, scheme.mean(combined))
    decisions = network.decide(combined, scheme.summed)
    return Run(combined, outputs, decisions, disagree, np.full((len(outputs), 1), flags), copies)


def run_design(design: Design, x: Array, faults: Sequence[Fault] = (), healthy: Trace | None = None) -> Run:
    """Every copy, and all that follows them. The twin of hdl/stuckat_mlp.v.

    `healthy` is a fault-free copy's trace on the same patterns, if the caller has one already.
    """
    copies, flags = [], [0] * design.redundancy.copies
    for copy in range(design.redundancy.copies):
        own = [fault for fault in faults if (fault.copy or 0) == copy]
        if not own:
            healthy = healthy or run_copy(design, x, ())
            copies.append(healthy)
            continue
        copies.append(run_copy(design, x, own))
        for (k, site, index), effects in _by_place(own).items():
            flags[copy] |= site.flags(design, k, index, effects)
    return combine_copies(design, copies, design.redundancy.combine_flags(flags))

"""The golden model. It is the specification: docs/arithmetic.md says the same, and every target must equal it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.effects import Effect
from stuckat.design.memory import Memory, Reread
from stuckat.design.site import Index, Signal, Site
from stuckat.faults.names import Fault
from stuckat.fixedpoint.stages import Lookup, Thresholding
from stuckat.networks.network import Network
from stuckat.redundancy.codes import ALARM
from stuckat.redundancy.residues import residue

#: Sees each signal of each layer, and returns what the layer goes on with.
Tap = Callable[[int, Signal, Array], Array]


@dataclass(frozen=True, eq=False)
class Trace:
    """Everything one copy computes, as [pattern, unit] with the layers side by side."""

    accumulators: Array
    hidden: Array  # the outputs of all layers but the last


RUN_ARRAYS = ("accumulators", "outputs", "decisions", "disagree", "flags")


@dataclass(frozen=True, eq=False)
class Run:
    """What a design gives for some patterns. Each array has a row per pattern."""

    accumulators: Array  # the last layer's, combined over the copies
    outputs: Array
    decisions: Array
    disagree: Array  # per output, bit c is set if copy c was outvoted
    flags: Array  # one column: CORRECTED | UNCORRECTABLE, from any word, combined over the copies; and ALARM
    copies: Sequence[Trace] = ()  # empty where a target cannot see inside
    shown: tuple[str, ...] = RUN_ARRAYS  # a user's design shows only some, and the others have no columns
    failed_assertions: tuple[str, ...] | None = None  # the first of the RTL's own, if it has any to fail

    def completed_by(self, model: "Run") -> "Run":
        """With the model's arrays for those that it does not show."""
        return replace(self, **{name: getattr(model, name) for name in RUN_ARRAYS if name not in self.shown})


def untouched(k: int, signal: Signal, values: Array) -> Array:
    return values


def _activated(network: Network, k: int, acc: Array, tap: Tap) -> Array:
    stage = network.stages[k]
    if (
        isinstance(stage, Lookup | Thresholding)
        and (words := tap(k, Signal.STAGE, stage.words)) is not stage.words
    ):
        stage = stage.with_words(words)
    return stage(acc)


def forward(network: Network, x: Array, tap: Tap = untouched) -> Trace:
    """One copy on encoded patterns: raw integers in a fixed network, and reals in a float one."""
    # The inputs, and then the hidden outputs.
    values = np.hstack([tap(0, Signal.PATTERN, x), np.empty((len(x), network.first_unit[-2]), x.dtype)])
    hidden, accumulators = values[:, network.inputs :], np.empty((len(x), network.first_unit[-1]), x.dtype)
    for k, layer in enumerate(network.layers):
        inputs = tap(k, Signal.INPUTS, values[:, network.sources(k)])
        weights = tap(k, Signal.WEIGHTS, layer.weights)
        bias = tap(k, Signal.BIASES, layer.bias)
        acc = tap(k, Signal.ACCUMULATORS, network.accumulate(k, inputs, weights, bias))
        accumulators[:, network.units_of(k)] = acc
        if k < network.last:
            hidden[:, network.units_of(k)] = tap(k, Signal.OUTPUTS, _activated(network, k, acc, tap))
    return Trace(accumulators, hidden)


def last_accumulators(network: Network, x: Array) -> Array:
    """Of one fault-free copy."""
    return forward(network, x).accumulators[:, -network.outputs :]


class Damage:
    """A tap that applies one copy's faults. Those on one place apply in the order given."""

    def __init__(self, design: Design, faults: Sequence[Fault]) -> None:
        by_place: dict[tuple[int, Site, Index], list[Effect]] = defaultdict(list)
        for fault in faults:
            by_place[fault.layer, fault.site, fault.index].append(fault.effect)
        self._design, self.flags = design, 0
        self._hits: dict[tuple[int, Signal], list[tuple[Site, Index, list[Effect]]]] = defaultdict(list)
        memories: dict[Signal, Memory] = {}
        for (k, site, index), effects in by_place.items():
            if (signal := site.signal(design, k)) in (Signal.WEIGHTS, Signal.BIASES):
                if signal not in memories:
                    memories[signal] = Memory(
                        design.weight_store if signal is Signal.WEIGHTS else design.bias_store
                    )
                site.corrupt(design, k, memories[signal], index, effects)
            else:
                self._hits[k, signal].append((site, index, effects))
        self._rereads: dict[tuple[int, Signal], Reread] = {}
        for signal, memory in memories.items():
            found, flags = memory.rereads()
            self._rereads |= {(each.layer, signal): each for each in found}
            self.flags |= flags

    def __call__(self, k: int, signal: Signal, values: Array) -> Array:
        if reread := self._rereads.get((k, signal)):
            values = values.copy()
            values.reshape(len(values), -1)[reread.units, reread.inputs] = reread.values
        if (k, signal) in self._hits:
            values = values.copy()
            for site, index, effects in self._hits[k, signal]:
                site.corrupt(self._design, k, values, index, effects)
        return values


class Checker:
    """What self-check finds. It is a tap that damages the one copy, and keeps that copy's sums of products."""

    def __init__(self, design: Design, damage: Tap) -> None:
        self._network, self._damage = design.fixed, damage
        self._products: dict[int, Array] = {}

    def __call__(self, k: int, signal: Signal, values: Array) -> Array:
        damaged = self._damage(k, signal, values)
        if signal is Signal.BIASES:
            self._products[k] = -(damaged << self._network.bias_shift(k))
        elif signal is Signal.ACCUMULATORS:
            self._products[k] = self._products[k] + values
        return damaged

    def alarms(self, x: Array, run: Run) -> Array:
        """For each pattern. The checker borrows those sums, and has its own of everything else."""
        network, wrong = self._network, []

        def borrowed(k: int, signal: Signal, values: Array) -> Array:
            if signal is not Signal.ACCUMULATORS:
                return values
            acc = self._products[k] + (network.layers[k].bias << network.bias_shift(k))
            wrong.append(residue(acc) != residue(values))
            return np.asarray(acc)

        own = forward(network, x, borrowed)
        last = own.accumulators[:, -network.outputs :]
        wrong += [own.hidden != run.copies[0].hidden, last != run.accumulators]
        wrong.append(network.stages[-1](last) != run.outputs)
        return np.asarray(np.hstack(wrong).any(axis=1, keepdims=True))


def combine_copies(design: Design, copies: Sequence[Trace], flags: int = 0, tap: Tap = untouched) -> Run:
    """The combiner, the last activation and the decision."""
    network, scheme = design.network, design.redundancy
    combined, disagree = scheme.combine(
        np.stack([trace.accumulators[:, -network.outputs :] for trace in copies])
    )
    outputs = _activated(network, network.last, scheme.mean(combined), tap)
    decisions = network.decision.of(
        outputs - network.decision_level if network.decides_on_outputs else combined
    )
    return Run(combined, outputs, decisions, disagree, np.full((len(outputs), 1), flags), copies)


def run_design(design: Design, x: Array, faults: Sequence[Fault] = (), healthy: Trace | None = None) -> Run:
    """Every copy, and all that follows them. The twin of hdl/stuckat_mlp.v; `forward` is that of hdl/stuckat_core.v.

    `healthy` is a fault-free copy's trace on the same patterns, if the caller has one already.
    """
    by_copy: dict[int | None, list[Fault]] = defaultdict(list)
    for fault in faults:
        by_copy[None if fault.site.is_shared(design, fault.layer) else fault.copy or 0].append(fault)
    copies, flags, checker = [], [0] * design.redundancy.copies, None
    for copy in range(design.redundancy.copies):
        if copy in by_copy or (faults and design.redundancy.self_check):
            damage = Damage(design, by_copy[copy])
            flags[copy] = damage.flags
            checker = Checker(design, damage) if design.redundancy.self_check else None
            copies.append(forward(design.network, x, checker or damage))
        else:
            copies.append(healthy := healthy or forward(design.network, x))
    shared = Damage(design, by_copy[None]) if None in by_copy else untouched
    run = combine_copies(design, copies, design.redundancy.combine_flags(flags), shared)
    return replace(run, flags=run.flags | ALARM * checker.alarms(x, run)) if checker else run


def verdicts(design: Design, x: Array, healthy: Run, run: Run) -> Array:
    """A run's decisions or, for a regression, those of the design's criterion."""
    if design.criterion is None:
        return run.decisions
    return design.criterion.decide(design.network, x, healthy.outputs, run.outputs).astype(np.int64)

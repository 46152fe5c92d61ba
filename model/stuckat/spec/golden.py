"""The golden model. It is the specification: docs/arithmetic.md says the same, and every target must equal it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.checker import Checker
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.networks.network import Network, Reads
from stuckat.spec.redundancy.codes import ALARM
from stuckat.spec.signals import Signal, Tap, no_tap
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.store import FaultyStore
from stuckat.spec.words import Effect

RUN_ARRAYS = ("accumulators", "outputs", "decisions", "disagree", "flags")


@dataclass(frozen=True, eq=False)
class Trace:
    """Everything one copy computes, as `[pattern, unit]` with the layers side by side."""

    accumulators: Array
    hidden: Array  # the outputs of all layers but the last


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
        missing = {name: getattr(model, name) for name in RUN_ARRAYS if name not in self.shown}
        return replace(self, **missing)


def activate(network: Network, k: int, acc: Array, tap: Tap) -> Array:
    """Layer k's output stage, with its table or thresholds as the tap leaves them."""
    stage = network.stages[k]
    if stage.words is not None:
        stage = stage.with_words(tap(k, Signal.STAGE, stage.words))
    return stage(acc)


def forward(network: Network, x: Array, tap: Tap = no_tap) -> Trace:
    """One copy, up to its last accumulators. The twin of hdl/stuckat_core.v and its activation.

    The patterns `x` are encoded: raw integers in a fixed network, and reals in a float one.
    """
    values = [tap(0, Signal.PATTERN, x)]  # the inputs, and then each hidden layer's outputs
    accumulators = []
    for k, layer in enumerate(network.layers):
        inputs = np.hstack(values) if layer.reads is Reads.ALL else values[-1]
        inputs = tap(k, Signal.INPUTS, inputs)
        weights = tap(k, Signal.WEIGHTS, layer.weights)
        bias = tap(k, Signal.BIASES, layer.bias)
        acc = tap(k, Signal.ACCUMULATORS, network.accumulate(k, inputs, weights, bias))
        accumulators.append(acc)
        if k < network.last:
            values.append(tap(k, Signal.OUTPUTS, activate(network, k, acc, tap)))
    hidden = values[1:] or [x[:, :0]]
    return Trace(np.hstack(accumulators), np.hstack(hidden))


def combine_copies(design: Design, copies: Sequence[Trace], flags: int = 0, tap: Tap = no_tap) -> Run:
    """All that follows the copies: the combiner, the last output stage and the decision."""
    network, scheme = design.network, design.redundancy
    of_each_copy = np.stack([trace.accumulators[:, -network.outputs :] for trace in copies])
    combined, disagree = scheme.combine(of_each_copy)
    outputs = activate(network, network.last, scheme.mean(combined), tap)
    scores = outputs - network.decision_level if network.decides_on_outputs else combined
    decisions = network.decision.of(scores)
    return Run(combined, outputs, decisions, disagree, np.full((len(outputs), 1), flags), copies)


class FaultTap:
    """The tap that applies some faults to one copy. `flags` are what that copy's decoders raise."""

    def __init__(self, design: Design, faults: Sequence[Fault]) -> None:
        self._design = design
        self.flags = 0

        # Faults on one place apply in the order given.
        effects_at: dict[tuple[Site, int, Index], list[Effect]] = defaultdict(list)
        for fault in faults:
            effects_at[fault.site, fault.layer, fault.index].append(fault.effect)

        # Those of the weights and biases go into their store. The others wait until their signal passes.
        stores: dict[Signal, FaultyStore] = {}
        self._waiting: dict[tuple[int, Signal], list[tuple[Site, Index, list[Effect]]]] = defaultdict(list)
        for (site, k, index), effects in effects_at.items():
            signal = site.signal(design, k)
            if signal not in (Signal.WEIGHTS, Signal.BIASES):
                self._waiting[k, signal].append((site, index, effects))
                continue
            if signal not in stores:
                stores[signal] = FaultyStore(
                    design.weight_store if signal is Signal.WEIGHTS else design.bias_store
                )
            site.corrupt(design, k, stores[signal], index, effects)

        self._read: dict[Signal, list[Array]] = {}
        for signal, store in stores.items():
            self._read[signal], flags = store.read()
            self.flags |= flags

    def __call__(self, k: int, signal: Signal, values: Array) -> Array:
        if signal in self._read:
            return self._read[signal][k].reshape(values.shape)
        if (k, signal) in self._waiting:
            values = values.copy()
            for site, index, effects in self._waiting[k, signal]:
                site.corrupt(self._design, k, values, index, effects)
        return values


def run_design(
    design: Design, x: Array, faults: Sequence[Fault] = (), fault_free: Trace | None = None
) -> Run:
    """Every copy, and all that follows them. The twin of hdl/stuckat_mlp.v.

    `fault_free` is the trace of a copy without faults on the same patterns, if the caller has one already.
    """
    network, scheme = design.network, design.redundancy
    shared_faults = []
    faults_of_copy = defaultdict(list)
    for fault in faults:
        if fault.site.is_shared(design, fault.layer):
            shared_faults.append(fault)
        else:
            faults_of_copy[fault.copy or 0].append(fault)
    shared_tap = FaultTap(design, shared_faults)

    if scheme.self_check and faults:
        tap = FaultTap(design, faults_of_copy[0])
        checker = Checker(design.fixed, tap)
        trace = forward(network, x, checker.watch)
        run = combine_copies(design, [trace], tap.flags, shared_tap)
        alarms = checker.alarms(x, trace.hidden, run.accumulators, run.outputs)
        return replace(run, flags=run.flags | np.where(alarms, ALARM, 0))

    traces = []
    flags = []
    for copy in range(scheme.copies):
        if copy in faults_of_copy:
            tap = FaultTap(design, faults_of_copy[copy])
            traces.append(forward(network, x, tap))
            flags.append(tap.flags)
        else:
            fault_free = fault_free or forward(network, x)
            traces.append(fault_free)
            flags.append(0)
    return combine_copies(design, traces, scheme.combine_flags(flags), shared_tap)


def last_accumulators(network: Network, x: Array) -> Array:
    """Of one fault-free copy."""
    return forward(network, x).accumulators[:, -network.outputs :]


def verdicts(design: Design, x: Array, fault_free: Run, run: Run) -> Array:
    """A run's decisions or, for a regression, those of the design's criterion."""
    if design.criterion is None:
        return run.decisions
    return design.criterion.decide(design.network, x, fault_free.outputs, run.outputs).astype(np.int64)

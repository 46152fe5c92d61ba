"""The golden model. Every target must equal it, and docs/reference/arithmetic.md says the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.checker import Checker
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fault_tap import FaultTap
from stuckat.spec.networks.network import Network, Reads
from stuckat.spec.redundancy.codes import ALARM, Flags
from stuckat.spec.redundancy.scheme import vote_on_words
from stuckat.spec.signals import Signal, Tap, no_tap

RUN_ARRAYS = ("accumulators", "outputs", "decisions", "disagree", "flags")


@dataclass(frozen=True, eq=False)
class Trace:
    """Everything one copy computes, as `[pattern, unit]` with the layers side by side."""

    accumulators: Array
    hidden: Array  # the outputs of all layers but the last, before they are stored


@dataclass(frozen=True, eq=False)
class Run:
    """What a design gives for some patterns. Each array has a row per pattern."""

    accumulators: Array  # the last layer's, combined over the copies
    outputs: Array
    decisions: Array
    disagree: Array  # per output, bit c is set if copy c, or output path c, was outvoted
    flags: Array  # one column: CORRECTED | UNCORRECTABLE, from any word, combined over the copies; and ALARM
    copies: Sequence[Trace] = ()  # empty where a target cannot see inside
    shown: tuple[str, ...] = RUN_ARRAYS  # a user's design shows only some, and the others have no columns
    failed_assertions: tuple[str, ...] | None = None  # the first of the RTL's own, if it has any to fail
    #: Of a user's design with its own protection: with the fault in each place in turn.
    places: Sequence["Run"] = ()
    #: Of one that shows only a softmax, whose rounding may tie classes: whether each has the greatest value.
    likeliest: Array | None = None

    def completed_by(self, model: "Run") -> "Run":
        """With the model's arrays for those that it does not show."""
        missing = {name: getattr(model, name) for name in RUN_ARRAYS if name not in self.shown}
        return replace(self, **missing)


def activate(network: Network, k: int, acc: Array, tap: Tap) -> Array:
    """Layer k's output stage, with its constants as the tap leaves them."""
    if tap is no_tap:
        return network.stages[k](acc)
    stage = network.stages[k].with_memories(partial(tap, k))
    return stage(tap(k, Signal.STAGE_INPUTS, acc))


def forward(network: Network, x: Array, tap: Tap = no_tap) -> Trace:
    """One copy, up to its last accumulators. The twin of hdl/stuckat_core.v and its activation.

    The patterns `x` are encoded: raw integers in a fixed network, and reals in a float one.
    """
    values = [tap(0, Signal.PATTERN, x)]  # the stored inputs, and then each hidden layer's stored outputs
    accumulators = []
    hidden = [x[:, :0]]
    for k, layer in enumerate(network.layers):
        inputs = np.hstack(values) if layer.reads is Reads.ALL else values[-1]
        inputs = tap(k, Signal.INPUTS, inputs)
        weights = tap(k, Signal.WEIGHTS, layer.weights)
        bias = tap(k, Signal.BIASES, layer.bias)
        acc = tap(k, Signal.ACCUMULATORS, network.accumulate(k, inputs, weights, bias))
        accumulators.append(acc)
        if k < network.last:
            hidden.append(tap(k, Signal.OUTPUTS, activate(network, k, acc, tap)))
            values.append(tap(k, Signal.STORED, hidden[-1]))
    return Trace(np.hstack(accumulators), np.hstack(hidden))


def combine_copies(design: Design, copies: Sequence[Trace], taps: Sequence[Tap] = (no_tap,)) -> Run:
    """All that follows the copies: the combiner, the last output stage, the last voter and the decision.

    There is a tap for each output path's last stage, or one for them all. The run has no flags.
    """
    network, scheme = design.network, design.redundancy
    of_each_copy = np.stack([trace.accumulators[:, -network.outputs :] for trace in copies])
    combined, outvoted_copies = scheme.combine(of_each_copy)
    of_each_path = [activate(network, network.last, scheme.mean(combined), tap) for tap in taps]
    outputs, outvoted_paths = vote_on_words(of_each_path)
    scores = outputs - network.decision_level if network.decides_on_outputs else combined
    decisions = network.decision.of(scores)
    no_flags = np.zeros((len(outputs), 1), np.int64)
    return Run(combined, outputs, decisions, outvoted_copies | outvoted_paths, no_flags, copies)


def run_design(
    design: Design, x: Array, faults: Sequence[Fault] = (), fault_free: Trace | None = None
) -> Run:
    """Every copy, and all that follows them. The twin of hdl/stuckat_mlp.v.

    `fault_free` is the trace of a copy without faults on the same patterns, if the caller has one already.
    """
    network, scheme = design.network, design.redundancy
    faults_of_copy: dict[int, list[Fault]] = defaultdict(list)
    faults_of_path: dict[int, list[Fault]] = defaultdict(list)
    for fault in faults:
        is_in_a_path = fault.site.is_in_last_stage(design, fault.layer)
        (faults_of_path if is_in_a_path else faults_of_copy)[fault.copy or 0].append(fault)

    traces = []
    copy_flags: list[Flags] = []
    checker = None
    for copy in range(scheme.copies):
        if copy in faults_of_copy or (scheme.self_check and faults):
            tap = FaultTap(design, faults_of_copy[copy])
            checker = Checker(design.fixed, design.lanes, tap) if scheme.self_check else None
            traces.append(forward(network, x, checker.watch if checker else tap))
            copy_flags.append(tap.flags)
        else:
            fault_free = fault_free or forward(network, x)
            traces.append(fault_free)
            copy_flags.append(0)

    paths = range(scheme.output_paths if faults_of_path else 0)
    path_taps = [FaultTap(design, faults_of_path[path]) for path in paths]
    run = combine_copies(design, traces, path_taps or [no_tap])
    flags = scheme.combine_flags(copy_flags) | scheme.combine_flags([tap.flags for tap in path_taps])
    if checker:
        flags = flags | ALARM * checker.alarms(x, traces[0].hidden, run.accumulators, run.outputs)
    return replace(run, flags=run.flags | flags)


def last_accumulators(network: Network, x: Array) -> Array:
    """Of one fault-free copy."""
    return forward(network, x).accumulators[:, -network.outputs :]


def verdicts(design: Design, x: Array, fault_free: Run, run: Run) -> Array:
    """A run's decisions or, for a regression, those of the design's criterion."""
    if design.criterion is None:
        return run.decisions
    return design.criterion.decide(design.network, x, fault_free.outputs, run.outputs).astype(np.int64)

"""The golden model: a whole design under faults, computed plainly. Every other target must equal it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.faults.design import Design
from stuckat.faults.names import Effect, Fault
from stuckat.faults.registers import FixedRegisters
from stuckat.networks.network import Trace


@dataclass(frozen=True, eq=False)
class Run:
    """What a design gives for some patterns. Each array has a row per pattern."""

    accumulators: Array  # the last layer's, combined over the copies
    outputs: Array
    decisions: Array
    disagree: Array  # per output, bit c is set if copy c was outvoted
    flags: Array  # one column: CORRECTED | UNCORRECTABLE, from any word of any copy
    copies: Sequence[Trace] = ()  # empty where a target cannot see inside


def _by_site(faults: Sequence[Fault]) -> dict[tuple[int, str, tuple[int, ...]], list[Effect]]:
    effects = defaultdict(list)
    for fault in faults:
        effects[fault.layer, fault.part, fault.index].append(fault.effect)
    return effects


def _flags(design: Design, faults: Sequence[Fault]) -> int:
    """What one copy's decoders raise. An inference reads every word, so no pattern matters."""
    flags = 0
    for (k, part, index), applied in _by_site(faults).items():
        if part != "node" and isinstance(registers := design.registers(k, part), FixedRegisters):
            flags |= int(registers.code.flags(registers.words(design.stored(k, part)[index], applied)))
    return flags


def run_copy(design: Design, x: Array, faults: Sequence[Fault]) -> Trace:
    """One copy with its faults. Those on one register apply in the order given."""
    effects = _by_site(faults)

    def read(k: int, part: str) -> Array:
        values = design.stored(k, part)
        for (layer, faulty_part, index), applied in effects.items():
            if (layer, faulty_part) == (k, part):
                registers, values = design.registers(k, part), values.copy()
                values[index] = registers.value(registers.words(values[index], applied))
        return values

    def stick_nodes(k: int, values: Array) -> Array:
        for (layer, part, index), applied in effects.items():
            if (layer, part) == (k, "node"):
                values = values.copy()
                values[:, index[0]] = design.node_level(k, applied[-1])
        return values

    parameters = [(read(k, "weight"), read(k, "bias")) for k in range(len(design.network.layers))]
    return design.network.forward(x, parameters, stick_nodes)


def combine_copies(design: Design, copies: Sequence[Trace], flags: int = 0) -> Run:
    """The combiner, the last activation and the decision."""
    network, last = design.network, len(design.network.layers) - 1
    stacked = np.stack([trace.accumulators[:, network.units_of(last)] for trace in copies])
    combined, disagree = design.redundancy.combine(stacked)
    outputs = network.activate(last, design.redundancy.mean(combined))
    return Run(
        combined, outputs, network.decide(combined), disagree, np.full((len(outputs), 1), flags), copies
    )


def run_design(design: Design, x: Array, faults: Sequence[Fault] = (), healthy: Trace | None = None) -> Run:
    """Run encoded patterns. The twin of hdl/stuckat_mlp.v.

    `healthy` is a fault-free copy's trace on the same patterns, if the caller has one already.
    """
    copies, flags = [], 0
    for copy in range(design.redundancy.copies):
        if own := [fault for fault in faults if (fault.copy or 0) == copy]:
            copies.append(run_copy(design, x, own))
            flags |= _flags(design, own)
        else:
            healthy = healthy or run_copy(design, x, ())
            copies.append(healthy)
    return combine_copies(design, copies, flags)

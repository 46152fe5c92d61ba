"""The gate simulator against Icarus: every port in every cycle, and each class as the docs define it."""

import numpy as np

import stuckat
from stuckat.analysis.gates.run import prepare_gates, simulate
from stuckat.hardware.gates.simulation import follow
from stuckat.hardware.gates.tables import Verdict
from stuckat.hardware.gates.verilog import under_icarus


def tiny_subject(**options):
    """2-2-2 with 3-bit words, on three patterns that are not all decided alike."""
    word = stuckat.Format(3, 1)
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), word)
    layers = [
        stuckat.FixedLayer([[3, -2], [-1, 3]], [1, -1], "relu", **formats),
        stuckat.FixedLayer([[2, -3], [-2, 3]], [-1, 1], "linear", **formats),
    ]
    network = stuckat.FixedNetwork(layers, decision="argmax", input_format=word)
    return prepare_gates(network, np.array([[1.5, -1], [-0.5, 1.5], [0.5, 0]]), lanes=1, **options)[0]


def some_faults(subject, count, seed=0):
    return subject.pins.at(
        np.sort(np.random.default_rng(seed).choice(subject.pins.numbers, count, replace=False))
    )


def verdict_by_the_book(subject, ports):
    """For stuckat's own RTL with a decision, from one fault's bits `[cycle, net]`."""
    network, bench, outputs, at = subject.design.network, subject.bench, {}, 0
    for name, nets in subject.netlist.outputs.items():
        outputs[name], at = ports[:, at : at + len(nets)] @ (1 << np.arange(len(nets))), at + len(nets)
    right = subject.run.on_beats(subject.netlist.outputs["m_axis_decision"])
    words = beats = 0
    flagged = wrong = False
    due = bench.reset_cycles - 1 + subject.rules.patience
    for cycle in range(bench.reset_cycles, len(ports)):
        words = min(words + outputs["s_axis_tready"][cycle], len(bench.words))
        flagged |= "alarm" in outputs and outputs["alarm"][cycle]
        if outputs["m_axis_tvalid"][cycle]:
            flagged |= outputs["m_axis_flags"][cycle] >> 1 & 1
            pattern, left = beats // network.outputs, -(beats + 1) % network.outputs
            if words < (pattern + 1) * network.inputs or outputs["m_axis_tlast"][cycle] != (left == 0):
                break
            wrong |= (
                left < network.decisions_per_pattern and outputs["m_axis_decision"][cycle] != right[beats]
            )
            if left == 0 and wrong:
                break
            beats, due = beats + 1, cycle + subject.rules.patience if left == 0 else due
        if cycle >= min(due, len(ports) - 1):
            if beats == len(right):
                return Verdict.MASKED
            break
    return Verdict.DETECTED if flagged else Verdict.SILENT if wrong else Verdict.HUNG


def icarus_ports(subject, faults):
    return under_icarus(subject.bench, faults, len(subject.run.trace) - 1)


def differing_ports(subject, faults, ports):
    """How many faults differ from Icarus's `ports` in any cycle."""
    simulated = subject.pins.simulated(faults)
    ours = follow(subject.run, subject.rules, simulated, subject.bench.watched, ports.shape[1])
    return int((ours != ports).any(axis=(1, 2)).sum())


def differing_verdicts(subject, faults, ports):
    ours = simulate(subject, faults, stuckat.Execution(jobs=1))[0].verdict
    return int((ours != [verdict_by_the_book(subject, each) for each in ports]).sum())

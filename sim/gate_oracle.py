"""The gate simulator against Icarus: every port in every cycle, and each verdict as the docs define it."""

import numpy as np

import stuckat
from stuckat.analysis.gates.simulate import simulate_faults
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.hardware.gates.bench import RESET_CYCLES
from stuckat.hardware.gates.faults import Verdict
from stuckat.hardware.gates.simulation import probe
from stuckat.hardware.gates.verilog import outputs_under_icarus


def tiny_netlist(**options):
    """2-2-2 with 3-bit words, on three patterns that are not all decided alike."""
    word = stuckat.Format(3, 1)
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), word)
    layers = [
        stuckat.FixedLayer([[3, -2], [-1, 3]], [1, -1], "relu", **formats),
        stuckat.FixedLayer([[2, -3], [-2, 3]], [-1, 1], "linear", **formats),
    ]
    network = stuckat.FixedNetwork(layers, decision="argmax", input_format=word)
    prepared, _ = prepare_gates(network, np.array([[1.5, -1], [-0.5, 1.5], [0.5, 0]]), lanes=1, **options)
    return prepared


def seeded_faults(prepared, count, seed=0):
    numbers = np.random.default_rng(seed).choice(prepared.pins.numbers, count, replace=False)
    return prepared.pins.faults(np.sort(numbers))


def port_values(prepared, ports):
    """Each output's value in each cycle, from one fault's bits `[cycle, net]`."""
    outputs = {}
    start = 0
    for name, nets in prepared.netlist.outputs.items():
        outputs[name] = ports[:, start : start + len(nets)] @ (1 << np.arange(len(nets)))
        start += len(nets)
    return outputs


def documented_verdict(prepared, ports):
    """For stuckat's own RTL with a decision."""
    network = prepared.design.network
    timeout = prepared.expected.timeout
    outputs = port_values(prepared, ports)
    fault_free = prepared.recording.on_beats(prepared.netlist.outputs["m_axis_decision"])
    words = beats = 0
    flagged = wrong = False
    deadline = RESET_CYCLES - 1 + timeout
    for cycle in range(RESET_CYCLES, len(ports)):
        words = min(words + outputs["s_axis_tready"][cycle], len(prepared.bench.words))
        flagged |= "alarm" in outputs and outputs["alarm"][cycle]
        if outputs["m_axis_tvalid"][cycle]:
            flagged |= outputs["m_axis_flags"][cycle] >> 1 != 0
            pattern = beats // network.outputs
            beats_to_come = -(beats + 1) % network.outputs
            is_last = beats_to_come == 0
            if words < (pattern + 1) * network.inputs or outputs["m_axis_tlast"][cycle] != is_last:
                break
            if beats_to_come < network.decisions_per_pattern:
                wrong |= outputs["m_axis_decision"][cycle] != fault_free[beats]
            if is_last and wrong:
                break
            beats += 1
            if is_last:
                deadline = cycle + timeout
        if cycle >= min(deadline, len(ports) - 1):
            if beats == len(fault_free):
                return Verdict.MASKED
            break
    if flagged:
        return Verdict.DETECTED
    return Verdict.SILENT if wrong else Verdict.HUNG


def icarus_ports(prepared, faults):
    return outputs_under_icarus(prepared.netlist, prepared.bench, faults, prepared.recording.cycles)


def simulated_ports(prepared, faults, nets, cycles):
    return probe(prepared.recording, prepared.expected, prepared.collapse(faults), nets, cycles)


def differing_ports(prepared, faults, ports):
    """How many faults differ from Icarus's `ports` in any cycle."""
    simulated = simulated_ports(prepared, faults, prepared.netlist.output_nets, ports.shape[1])
    return int((simulated != ports).any(axis=(1, 2)).sum())


def differing_verdicts(prepared, faults, ports):
    outcomes, _ = simulate_faults(prepared, faults, stuckat.Execution(jobs=1))
    return int((outcomes.verdict != [documented_verdict(prepared, bits) for bits in ports]).sum())

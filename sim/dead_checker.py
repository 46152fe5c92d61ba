"""Pairs of stuck pins: one in self-check's comparators or alarm, and one that self-check would otherwise detect.

The first is wired into the netlist, and the gate simulator runs the second. Only the alarm pin counts as a flag.
"""

from dataclasses import replace

import numpy as np

from stuckat.hardware.gates.bench import RESET_CYCLES
from stuckat.hardware.gates.faults import OUTPUT, Verdict
from stuckat.hardware.gates.netlist import CellKind
from stuckat.hardware.gates.recording import record_fault_free
from stuckat.hardware.gates.simulation import classify

_PORTS = ("alarm", "m_axis_decision")


def with_pin_tied(netlist, n, pin, value):
    """Nets 0 and 1 are the constants."""
    cell = netlist.cells[n]
    if pin != OUTPUT:
        tied = cell._replace(inputs=(*cell.inputs[:pin], value, *cell.inputs[pin + 1 :]))
    elif cell.kind is CellKind.FLOP:
        tied = cell._replace(inputs=(value,), initial=value)
    else:
        tied = cell._replace(kind=CellKind.AND, inputs=(value, value))
    return replace(netlist, cells=[*netlist.cells[:n], tied, *netlist.cells[n + 1 :]])


def first_faults(campaign):
    """The numbers of the faults in the three comparators, the alarm's rails, and the gates that join them."""
    modules = campaign.groups("module")
    return np.concatenate([faults for module, faults in modules.items() if "compar" in module])


def unflagged_shares(campaign, firsts, seconds):
    """For each first fault: the share of the second ones that are then silent or hung."""
    subject = campaign.subject
    detected = subject.collapse(campaign.tried.take(seconds))
    collapsed = np.column_stack(subject.collapse(campaign.tried.take(firsts)))
    distinct, first_of_each = np.unique(collapsed, axis=0, return_inverse=True)
    shares = []
    for n, pin, value, _ in distinct.tolist():
        # The first fault may raise the alarm by itself. A fault-free record refuses that, so it is read apart.
        tied = with_pin_tied(subject.netlist, n, pin, value)
        recording = record_fault_free(tied, subject.bench._replace(alarms=(), beat_alarms=()))
        alarm, decision = (recording.compiled.shared_indices(tied.outputs[port]) for port in _PORTS)
        has_risen = np.logical_or.accumulate(recording.bits(alarm, slice(RESET_CYCLES, None))[:, 0])
        recording = replace(recording, streams=recording.streams._replace(alarms=alarm))
        outcomes = classify(recording, subject.expected._replace(fields=decision[None]), detected)
        is_unflagged = (outcomes.verdict >= Verdict.SILENT) & ~has_risen[outcomes.cycle - RESET_CYCLES]
        shares.append(is_unflagged.mean())
    return np.array(shares)[first_of_each.reshape(-1)]

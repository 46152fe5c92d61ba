"""How long an inference takes on the RTL. The twin of hdl/stuckat_pipeline.v and hdl/stuckat_control.v."""

from stuckat.rtl.stages import extra_latency
from stuckat.spec.geometry import Geometry
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.redundancy.scheme import Redundancy

# In cycles, with one lane and no optional stage:
_DRAIN_TO_ACC = 5
_TURNAROUND = 8  # from a drain to the first fetch that may read its value
_RESULT_TO_OUTPUT = 4
_DECISION_ON_OUTPUTS = 2


def inference_cycles(geometry: Geometry, scheme: Redundancy, slots: int, acc_bits: int) -> int:
    """From the first input beat to the last output beat, both counted, when neither stream stalls."""
    network = require_fixed(geometry.network, "the RTL")
    *hidden, last = network.layers
    pick_cycles = int(geometry.lanes > 1)
    is_guarded = scheme.guards_every_memory
    decode_cycles = int(scheme.is_coded)
    centre_cycles = int(any(layer.has_zero_points for layer in network.layers))
    round_cycles = int(any(map(network.product_shift, range(len(network.layers)))))
    drain_to_acc = _DRAIN_TO_ACC + slots + decode_cycles + centre_cycles + round_cycles + pick_cycles
    turnaround = (
        _TURNAROUND + round_cycles + pick_cycles + is_guarded + extra_latency(network.stages[:-1], is_guarded)
    )
    result_to_output = _RESULT_TO_OUTPUT + extra_latency(network.stages[-1:], is_guarded)
    if network.decides_on_outputs:
        result_to_output += _DECISION_ON_OUTPUTS
    if scheme.summed.bit_count() > 1:  # no power of two, so the mean takes a long division
        result_to_output += acc_bits + 1

    pauses = sum(max(turnaround - layer.fan_in, 0) for layer in network.layers[1:])
    now = geometry.first_row[-2] + sum(layer.units for layer in hidden) + pauses
    # Two units of the last layer may be on their way at once, and the combiner takes one at a time.
    taken = [-1, -1]  # the cycle in which each left its core
    sent = -1
    for unit in range(last.units):
        if unit % geometry.lanes == 0:
            now += last.fan_in
        drained = max(now, taken[-2] + 1)
        offered = max(drained + drain_to_acc, taken[-1] + 1) + 1
        compared = max(offered, sent + 1)
        taken.append(compared + 1)
        sent = compared + result_to_output
        now = drained + 1
    return sent + 1

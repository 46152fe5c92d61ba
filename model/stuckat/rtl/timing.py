"""How long an inference takes on the RTL. The twin of the pipeline in hdl/stuckat_core.v."""

from stuckat.design.geometry import Geometry
from stuckat.redundancy.scheme import Redundancy

_RECALL = 8  # from a drain to a fetch that may read its value, with one lane
_OUTPUT = 4  # from a copy's result to the output


def inference_cycles(geometry: Geometry, scheme: Redundancy, slots: int, acc_bits: int) -> int:
    """From the first input beat to the last output beat, both counted, when neither stream stalls."""
    *hidden, last = geometry.network.layers
    picking = int(geometry.lanes > 1)
    to_sum = 5 + slots + picking + int(scheme.is_coded)  # from a drain to its accumulator
    division = acc_bits + 1 if scheme.summed & (scheme.summed - 1) else 0
    pauses = sum(max(_RECALL + picking - layer.fan_in, 0) for layer in geometry.network.layers[1:])
    now = geometry.first_row[-2] + sum(layer.units for layer in hidden) + pauses
    # Two units of the last layer may be on their way at once, and the combiner takes one at a time.
    taken, sent = [-1, -1], -1
    for unit in range(last.units):
        if unit % geometry.lanes == 0:
            now += last.fan_in
        drained = max(now, taken[-2] + 1)
        offered = max(drained + to_sum, taken[-1] + 1) + 1
        compared = max(offered, sent + 1)
        now, sent = drained + 1, compared + _OUTPUT + division
        taken.append(compared + 1)
    return sent + 1

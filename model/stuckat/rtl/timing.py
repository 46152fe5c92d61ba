"""How long an inference takes on the RTL. The twin of the pipeline in hdl/stuckat_core.v."""

from stuckat.rtl.stages import extra_latency
from stuckat.spec.geometry import Geometry
from stuckat.spec.networks.fixed import FixedLayer, require_fixed
from stuckat.spec.redundancy.scheme import Redundancy

_RECALL = 8  # from a drain to a fetch that may read its value, with one lane
_OUTPUT = 4  # from a copy's result to the output


def has_zero_points(layer: FixedLayer) -> bool:
    """Whether its weights need hdl/stuckat_centre.v."""
    return layer.weight_zeros is not None or layer.weight_format.zero != 0


def inference_cycles(geometry: Geometry, scheme: Redundancy, slots: int, acc_bits: int) -> int:
    """From the first input beat to the last output beat, both counted, when neither stream stalls."""
    network = require_fixed(geometry.network, "the RTL")
    *hidden, last = network.layers
    picking, centring = int(geometry.lanes > 1), any(map(has_zero_points, network.layers))
    narrowing = any(map(network.product_shift, range(len(network.layers))))
    to_sum = 5 + slots + picking + scheme.is_coded + centring + narrowing  # from a drain to its accumulator
    recall = _RECALL + picking + narrowing + extra_latency(network.stages[:-1])
    output = _OUTPUT + extra_latency(network.stages[-1:]) + 2 * network.decides_on_outputs
    division = acc_bits + 1 if scheme.summed & (scheme.summed - 1) else 0
    pauses = sum(max(recall - layer.fan_in, 0) for layer in network.layers[1:])
    now = geometry.first_row[-2] + sum(layer.units for layer in hidden) + pauses
    # Two units of the last layer may be on their way at once, and the combiner takes one at a time.
    taken, sent = [-1, -1], -1
    for unit in range(last.units):
        if unit % geometry.lanes == 0:
            now += last.fan_in
        drained = max(now, taken[-2] + 1)
        offered = max(drained + to_sum, taken[-1] + 1) + 1
        compared = max(offered, sent + 1)
        now, sent = drained + 1, compared + output + division
        taken.append(compared + 1)
    return sent + 1

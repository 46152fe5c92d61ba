"""How long an inference takes on the RTL. docs/hardware.md says the same in words."""

from stuckat.design.geometry import Geometry


def inference_cycles(geometry: Geometry, summed: int, acc_bits: int) -> int:
    """From the first input beat to the last output beat, both counted, when neither stream stalls."""
    *hidden, last = geometry.network.layers
    total = geometry.first_row[-2] + sum(
        geometry.passes(k) + layer.units + 3 for k, layer in enumerate(hidden)
    )
    division = acc_bits + 1 if summed & (summed - 1) else 0
    # Output units leave one by one. Each waits for the combiner to finish with the one before it.
    taken, combiner_free = 0, 0
    for unit in range(last.units):
        if unit % geometry.lanes == 0:
            total += last.fan_in + 1
        drained = max(total, taken) + 1
        taken = max(drained + 3, combiner_free)
        total, combiner_free = drained, taken + division + 3
    return combiner_free - 1

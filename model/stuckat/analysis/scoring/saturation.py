"""Data that does not fit a network's inputs, which mostly means that it is in other units."""

import numpy as np

from stuckat.errors import InputError
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

_FEWEST_TO_JUDGE = 10  # values
_CLIPS_BY_DESIGN = 4  # levels: such a quantiser takes little more than a sign


def require_inputs_fit(network: Network, data: Dataset) -> None:
    """Refuse data in which most values do not fit. Zeros are not counted, since they fit in any units."""
    if not isinstance(network, FixedNetwork) or network.input_format.levels <= _CLIPS_BY_DESIGN:
        return
    format, values = network.input_format, network.scaled(data.x)[data.x != 0]
    misfits = format.count_saturated(values, network.input_rounding)
    if misfits < _FEWEST_TO_JUDGE or 2 * misfits <= values.size:
        return
    low, high = format.real([format.min, format.max])
    cause = "They may lack their scaling (import --divide-by), or the format may be too narrow"
    if (data.x == np.rint(data.x)).all() and format.min <= data.x.min() and data.x.max() <= format.max:
        cause = (
            "They may be quantised already, or lack their scaling (import --divide-by); "
            f"DATA holds reals, which are (raw {-format.zero:+}) x {format.step:g}"
        )
    raise InputError(
        f"{misfits:,} of the {values.size:,} inputs that are not zero {network.input_overflow}: they run from "
        f"{values.min():g} to {values.max():g}, and the network's format from {low:g} to {high:g}. {cause}. "
        "To go on with them as they are, give --allow-saturation"
    )

"""Data that does not fit a network's inputs, which mostly means that it is in other units."""

import numpy as np

from stuckat.errors import InputError
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

_MIN_SATURATED = 10  # values
_FEW_LEVELS = 4  # a quantiser with so few is meant to saturate


def require_inputs_fit(network: Network, data: Dataset) -> None:
    """Refuse data in which most values do not fit. Zeros are not counted, since they fit in any units."""
    if not isinstance(network, FixedNetwork) or network.input_format.levels <= _FEW_LEVELS:
        return
    format = network.input_format
    values = network.scaled(data.x)[data.x != 0]
    saturated = format.count_saturated(values, network.input_rounding)
    if saturated < _MIN_SATURATED or 2 * saturated <= values.size:
        return
    low, high = format.real([format.min, format.max])
    cause = "They may lack their scaling (import --divide-by), or the format may be too narrow"
    if (data.x == np.rint(data.x)).all() and format.min <= data.x.min() and data.x.max() <= format.max:
        cause = (
            "They may be quantised already, or lack their scaling (import --divide-by); "
            f"DATA holds reals, which are (raw {-format.zero:+}) x {format.step:g}"
        )
    raise InputError(
        f"{saturated:,} of the {values.size:,} inputs that are not zero {network.input_overflow}: they run from "
        f"{values.min():g} to {values.max():g}, and the network's format from {low:g} to {high:g}. {cause}. "
        "To go on with them as they are, give --allow-saturation"
    )

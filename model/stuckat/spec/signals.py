"""The arrays of the golden model's loop, and the hook through which faults and studies change them."""

from collections.abc import Callable
from enum import Enum, auto

from stuckat.arrays import Array


class Signal(Enum):
    """The arrays of one layer, in the order of their use. Those of values have a row per pattern."""

    PATTERN = auto()  # the inputs as they are stored, before layer 0
    INPUTS = auto()  # the values that the layer reads
    WEIGHTS = auto()
    BIASES = auto()
    ACCUMULATORS = auto()
    MULTIPLIERS = auto()  # from here to TABLE: the constants of its output stage
    SHIFTS = auto()
    OFFSETS = auto()
    THRESHOLDS = auto()
    TABLE = auto()
    STAGE_INPUTS = auto()  # the accumulators that reach that stage; in the last layer, the combined ones
    OUTPUTS = auto()
    STORED = auto()  # the outputs as they are stored
    RESIDUES = auto()  # the weights of a checker


#: It sees each signal of each layer k, and returns what the layer goes on with. It changes no array in place.
Tap = Callable[[int, Signal, Array], Array]


def no_tap(k: int, signal: Signal, values: Array) -> Array:
    return values

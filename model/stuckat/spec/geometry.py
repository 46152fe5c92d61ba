"""Where a network's words lie in memories whose rows have a word for each lane."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.networks.network import Network

DEFAULT_LANES = 8
MAX_LANES = 1024


@dataclass(frozen=True, eq=False)
class Geometry:
    """Each lane works on one unit, so a layer takes several passes. A pass has a row for each of the layer's inputs."""

    network: Network
    lanes: int

    def passes(self, k: int) -> int:
        return -(-self.network.layers[k].units // self.lanes)

    @cached_property
    def first_row(self) -> tuple[int, ...]:
        """Each layer's first row of weights; last, the number of rows."""
        rows = [self.passes(k) * layer.fan_in for k, layer in enumerate(self.network.layers)]
        return (0, *accumulate(rows))

    def of_weight(self, k: int, unit: int, input_: int) -> tuple[int, int]:
        """Its (row, lane)."""
        pass_, lane = divmod(unit, self.lanes)
        return self.first_row[k] + pass_ * self.network.layers[k].fan_in + input_, lane

    def of_unit(self, k: int, unit: int) -> tuple[int, int]:
        """The (row, lane) of its bias or its output."""
        return self.network.first_unit[k] + unit, 0


def as_rows(words: Array, lanes: int) -> Array:
    """A layer's `words[unit, input]` as `[row, lane]`. Lanes without a unit hold zero."""
    padded = np.pad(words, ((0, -len(words) % lanes), (0, 0)))
    return padded.reshape(-1, lanes, words.shape[1]).transpose(0, 2, 1).reshape(-1, lanes)


def from_rows(rows: Array, fan_in: int) -> Array:
    """The reverse of `as_rows`. The lanes without a unit come after the last unit."""
    lanes = rows.shape[1]
    return rows.reshape(-1, fan_in, lanes).transpose(0, 2, 1).reshape(-1, fan_in)

"""What a design gives when many of its stored bits are faulty at once."""

import numpy as np

from stuckat.arrays import Array
from stuckat.design.memory import Reread, Store
from stuckat.design.sites import BIAS, CHECK
from stuckat.engine.baseline import Baseline
from stuckat.engine.reread import Rereading
from stuckat.faults.lists import FaultList


def _rereads(store: Store, rows: Array, lanes: Array, bits: Array, levels: Array | None) -> list[Reread]:
    """Each bit is stuck at its level, or else inverted. The lane after the last holds a row's check bits."""
    if not len(rows):
        return []
    if levels is not None:
        held = store.words[rows, np.minimum(lanes, store.lanes - 1)]
        if store.row_code:
            held = np.where(lanes == store.lanes, store.checks[rows], held)
        active = np.flatnonzero(held >> bits & 1 != levels)
        rows, lanes, bits = rows[active], lanes[active], bits[active]
    place = np.zeros(len(store.words), np.int32)
    place[rows] = 1
    touched = np.flatnonzero(place)
    place[touched] = np.arange(len(touched))
    flips = np.zeros((len(touched), store.lanes + 1), np.int64)
    np.add.at(flips.reshape(-1), place[rows] * (store.lanes + 1) + lanes, 1 << bits)
    return store.decode(touched, store.words[touched] ^ flips[:, :-1], store.checks[touched] ^ flips[:, -1])[
        0
    ]


class Chips:
    """For a whole list of stuck or flipped bits."""

    def __init__(self, base: Baseline, singles: FaultList) -> None:
        design, self._base, self._rereading = base.design, base, Rereading(base)
        self._stuck = singles.kind == "stuck-bit"
        self._blocks = np.array(
            [
                (
                    block.start,
                    block.per_place,
                    block.places,
                    block.places // block.shape[0],
                    (design.bias_store if block.site is BIAS else design.weight_store).first_row[block.layer],
                    1 if block.site in (BIAS, CHECK) else design.lanes,
                    design.lanes * (block.site is CHECK),
                    block.site is BIAS,
                )
                for block in singles.blocks
            ]
        ).T

    def __call__(self, indices: Array) -> list[Array | None]:
        """Each copy's last accumulators `[output, pattern]` under these faults, or None where they stay as they are."""
        design = self._base.design
        found = self._blocks[:, np.searchsorted(self._blocks[0], indices, "right") - 1]
        start, effects, places, inputs, first_row, lanes, first_lane, is_bias = found
        word, effect = np.divmod(indices - start, effects)
        copies, place = np.divmod(word, places)
        unit, input_ = np.divmod(place, inputs)
        pass_, lane = np.divmod(unit, lanes)
        cells = np.stack(
            [first_row + pass_ * inputs + input_, first_lane + lane, effect >> self._stuck, effect & 1]
        )
        results = []
        for copy in range(design.redundancy.copies):
            read = []
            for part, store in enumerate((design.weight_store, design.bias_store)):
                rows, own_lanes, bits, levels = cells[:, (copies == copy) & (is_bias == part)]
                read.append(_rereads(store, rows, own_lanes, bits, levels if self._stuck else None))
            results.append(self._rereading(read[0], read[1]))
        return results

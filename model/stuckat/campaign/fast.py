"""A campaign's work on the fast engine."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.campaign.tally import Tally, score
from stuckat.engine.packing import Packed, Reference, pack
from stuckat.faults.golden import run_copy, run_design
from stuckat.faults.lists import Block, FaultList, Indices
from stuckat.redundancy.groups import groups_needed

_CHUNK_WORK = 4e10  # faults x patterns x later weights, before any is skipped
_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class EngineJob:
    """Gives the columns that `TargetJob` gives on the golden model.

    With `max_groups`, for a design of one copy, it adds the columns `groups` and `limit`, and the total
    `curve`: the wrong decisions with 1 to `max_groups` summed copies, counting the faults of one of them.
    With a `reference`, for a fixed network, it adds `matching`: the patterns whose values equal the reference.
    """

    faults: FaultList
    x: Array
    expected: Array | None = None
    errors: bool = False
    max_groups: int = 0
    reference: Reference | None = None
    parallel: ClassVar[bool] = True

    def __getstate__(self) -> dict[str, Any]:
        """What is derived is not sent to other machines."""
        return {f.name: getattr(self, f.name) for f in fields(self)}

    @property
    def chunk_size(self) -> int:
        later = sum(layer.weights.size for layer in self.faults.design.network.layers[1:])
        by_work = _CHUNK_WORK / (len(self.x) * (100 + (later if self.errors else later**0.5)))
        return int(max(64, min(by_work, _CHUNK_CELLS / max(self.max_groups / 8, 1))))

    @cached_property
    def _net(self) -> Packed:
        design = self.faults.design
        return pack(design.network, self.x, self.expected, design.redundancy.summed, self.reference)

    @cached_property
    def _peaks(self) -> list[Array]:
        network = self.faults.design.network
        read = (self._net.values[:, network.sources(k)] for k in range(len(network.layers)))
        return [np.maximum(values.max(axis=1), -values.min(axis=1)).astype(np.float64) for values in read]

    def fault_free(self) -> Tally:
        decisions = self._net.decisions
        return Tally(
            {}
            if self.expected is None
            else {"correct": (decisions == self.expected).all(axis=1).sum(keepdims=True)}
        )

    def __call__(self, indices: Indices) -> Tally:
        parts = [self._block(block, indices[span]) for block, span in self.faults.split(indices)]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for row in np.flatnonzero(columns.pop("doubt")):
            for name, value in self._by_golden_model(int(indices[row])).items():
                columns[name][row] = value
        return Tally(columns, totals={"curve": columns.pop("curve").sum(axis=0)} if self.max_groups else {})

    def _block(self, block: Block, indices: Indices) -> dict[str, Array]:
        from stuckat.engine.run import count_block  # Numba is slow to import

        changes, network = block.changes(indices), self.faults.design.network
        counts = count_block(
            self._net, self._peaks[block.layer], block, changes, self.errors, self.max_groups
        )
        columns = {"active": changes.active, "wrong": counts.wrong, "doubt": counts.doubt}
        if self.expected is not None:
            columns["correct"] = counts.gained + int(self.fault_free().columns["correct"][0])
        if self.errors:
            outputs = self._net.values[:, -1 - network.outputs : -1]
            columns["mse"] = counts.squared * network.real_outputs(np.ones(1)) ** 2 / outputs.size
            columns["mape"] = counts.relative * 100 / max(np.count_nonzero(outputs), 1)
        if self.reference:
            columns["matching"] = counts.matching + np.count_nonzero(self._net.matches)
        if self.max_groups:
            columns |= {"groups": np.maximum(counts.groups, 1), "limit": counts.limit, "curve": counts.curve}
        return columns

    def _by_golden_model(self, index: int) -> dict[str, Any]:
        design = self.faults.design
        trace = run_copy(design, self.x, ())
        healthy, run = (run_design(design, self.x, faults, trace) for faults in ((), [self.faults[index]]))
        row: dict[str, Any] = score(design, healthy, run, self.expected, self.errors)
        if self.max_groups:
            needs = groups_needed(design.network.decision, healthy.accumulators, run.accumulators)
            row |= {"groups": needs.max(), "limit": needs.max(axis=1).argmax()}
            row["curve"] = [np.count_nonzero(needs > g + 1) for g in range(self.max_groups)]
        return row

"""The fast engine as a target. It hands whatever it cannot do exactly to the golden model."""

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.packing import Packed, Reference, can_pack, pack
from stuckat.engine.voting import Voter
from stuckat.faults.lists import Block, FaultList
from stuckat.faults.sources import FaultSource, Indices
from stuckat.golden.model import Run, Trace, combine_copies, run_copy, run_design
from stuckat.redundancy.groups import replication_curve
from stuckat.redundancy.scheme import Redundancy
from stuckat.stopping import raise_if_stopped
from stuckat.targets.base import Golden
from stuckat.targets.tally import COLUMNS, Job, Tally, score

_CHUNK_WORK = 4e10  # faults x patterns x later weights, before any is skipped
_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class EngineJob:
    """Gives the columns that `TargetJob` gives on the golden model.

    With `max_groups`, for a design of one copy, it adds the columns `groups` and `limit`, and the totals
    `curve` and `critical`: the wrong decisions and critical faults with 1 to `max_groups` summed copies, counting
    the faults of one of them. With a `voter` it adds the total `voter`: the wrong decisions and the critical faults
    with each fault in each of that scheme's copies. The total `voted` counts the inferences that went through a voter.
    With a `reference`, for a fixed network, it adds `matching`: the patterns whose values equal the reference.
    """

    faults: FaultList
    x: Array
    expected: Array | None = None
    errors: bool = False
    max_groups: int = 0
    reference: Reference | None = None
    voter: Redundancy | None = None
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
        return pack(
            design.network, self.x, self._trace, self.expected, design.redundancy.summed, self.reference
        )

    @cached_property
    def _peaks(self) -> list[Array]:
        network = self.faults.design.network
        read = (self._net.values[:, network.sources(k)] for k in range(len(network.layers)))
        return [np.maximum(values.max(axis=1), -values.min(axis=1)).astype(np.float64) for values in read]

    @cached_property
    def _trace(self) -> Trace:
        return run_copy(self.faults.design, self.x, ())

    @cached_property
    def _healthy(self) -> Run:
        return run_design(self.faults.design, self.x, (), self._trace)

    @cached_property
    def _correct(self) -> int:
        """The patterns decided as labelled without a fault."""
        return int((self._healthy.decisions == self.expected).all(axis=1).sum())

    @cached_property
    def _voter(self) -> Voter | None:
        design = self.faults.design
        scheme = self.voter or design.redundancy
        return Voter(design.network, scheme, self._net, self.errors) if scheme.vote else None

    def declines(self, block: Block) -> bool:
        return block.site.shortcut is None or not can_pack(self.faults.design.network)

    def fault_free(self) -> Tally:
        return Tally({} if self.expected is None else {"correct": np.array([self._correct])})

    def __call__(self, indices: Indices) -> Tally:
        parts = []
        for block, span in self.faults.split(indices):
            own = indices[span]
            if self.declines(block):
                rows = [self._by_golden_model(int(index)) for index in own]
                part = {name: np.array([row[name] for row in rows], COLUMNS.get(name)) for name in rows[0]}
                parts.append({"active": self.faults.active(own), **part})
                continue
            parts.append(part := self._block(block, own))
            for n in np.flatnonzero(part.pop("doubt")):
                for name, value in self._by_golden_model(int(own[n])).items():
                    part[name][n] = value
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        totals = {}
        if self.max_groups:
            totals["critical"] = np.count_nonzero(columns["curve"], axis=0)
            totals["curve"] = columns.pop("curve").sum(axis=0)
        if "voted" in columns:
            totals["voted"] = columns.pop("voted").sum(keepdims=True)
        if self.voter:
            totals["voter"] = np.array([columns["voter"].sum(), np.count_nonzero(columns.pop("voter"))])
        return Tally(columns, totals=totals)

    def _block(self, block: Block, indices: Indices) -> dict[str, Array]:
        from stuckat.engine.run import count_block  # Numba is slow to import

        changes, network, voter = block.changes(indices), self.faults.design.network, self._voter
        # Sums over the harmful inferences, as the voter leaves them: for each copy in which a fault is tried.
        tried = range(self.voter.copies) if self.voter else [None]
        voted: list[dict[str, Array]] = [defaultdict(lambda: np.zeros(len(indices))) for _ in tried]

        def witness(cells: Array, patterns: Array, harms: Array) -> None:
            assert voter is not None
            rows = cells - (changes.wanted.start or 0)
            own = (rows >= 0) & (rows < len(indices))
            rows, patterns, harms = rows[own], patterns[own], harms[own]
            for copy, sums in zip(tried, voted, strict=True):
                places = rows + indices.start if isinstance(indices, range) else indices[rows]
                scores = voter.scores(patterns, harms, block.locate(places)[0] if copy is None else copy)
                for name, values in (scores | {"inferences": np.ones(len(rows))}).items():
                    sums[name] += np.bincount(rows, values, len(indices))

        peaks = self._peaks[block.layer]
        counts = count_block(
            self._net, peaks, block, changes, self.errors, self.max_groups, witness if voter else None
        )
        columns = {"active": changes.active}
        if voter:
            columns["voted"] = sum(sums["inferences"] for sums in voted).astype(np.int64)  # type: ignore[union-attr]
        if self.voter:
            columns["voter"] = np.column_stack([sums["wrong"] for sums in voted]).astype(np.int64)
        elif voter:
            names = ("wrong", "gained", "matching", "squared", "relative", "doubt")
            counts = counts._replace(
                **{name: voted[0][name].astype(getattr(counts, name).dtype) for name in names}
            )
        columns |= {"wrong": counts.wrong, "doubt": counts.doubt}
        if self.expected is not None:
            columns["correct"] = counts.gained + self._correct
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
        """One fault's row."""
        raise_if_stopped()
        design, healthy = self.faults.design, self._healthy
        run = run_design(design, self.x, [self.faults[index]], self._trace)
        row: dict[str, Any] = score(design, healthy, run, self.expected, self.errors)
        if self.reference:
            values = run.accumulators if self.reference.of_accumulators else run.outputs
            row["matching"] = (values == self.reference.values).all(axis=1).sum()
        if self.max_groups:
            curve = replication_curve(design.network, healthy.accumulators, run.accumulators, self.max_groups)
            row["groups"], row["limit"], row["curve"] = curve
        if self.voter:
            voted, copies = replace(design, redundancy=self.voter), range(self.voter.copies)
            before, *after = (
                combine_copies(
                    voted, [run.copies[0] if c == faulty else self._trace for c in copies]
                ).decisions
                for faulty in (None, *copies)
            )
            row["voter"] = [np.count_nonzero(decisions != before) for decisions in after]
            row["voted"] = len(copies) * (run.decisions != healthy.decisions).any(axis=1).sum()
        elif design.redundancy.vote:
            row["voted"] = len(self.x)
        return row


@dataclass(frozen=True)
class Model(Golden):
    """The default target: the engine for lists of single faults, and the golden model for all else."""

    name: ClassVar[str] = "model"

    def job(self, faults: FaultSource, x: Array, expected: Array | None = None, errors: bool = False) -> Job:
        if isinstance(faults, FaultList):
            return EngineJob(faults, x, expected, errors)
        return super().job(faults, x, expected, errors)

"""A finished campaign and the figures that follow from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from stuckat.analysis.campaign.sampling import Estimate, Sample
from stuckat.arrays import Array
from stuckat.engine.target import Model
from stuckat.faults.lists import FaultList
from stuckat.faults.sources import Indices
from stuckat.faults.tally import Tally
from stuckat.faults.targets import Target
from stuckat.result import Result
from stuckat.spec.compare import Mismatch
from stuckat.spec.design import Design

OUTCOMES = ("inactive", "harmless", "critical", "changed")
SEVERITIES = (0.1, 1, 10)  # percentage points


@dataclass(frozen=True, eq=False)
class Campaign(Result):
    """`columns` has a row for each fault at `indices` in `fault_list`; `tally.COLUMNS` names them."""

    fault_list: FaultList
    indices: Indices
    x: Array  # the encoded patterns
    columns: dict[str, Array]
    sample: Sample | None  # None if every fault was tried
    confidence: float = 0.95
    interval: tuple[float, float] | None = None  # for the whole list's tolerance, from a sample
    fault_free_accuracy: float | None = None
    mismatches: int | None = None  # with the model, where the target was the RTL
    first_mismatch: Mismatch | None = None
    options: dict[str, Any] = field(default_factory=dict)  # what was asked for, to store beside the results
    voted: int | None = None  # inferences that the engine sent through a voter
    confusions: Array | None = None  # the wrong decisions, counted by [fault-free class, faulty class]
    wrong_by_pattern: Array | None = None  # and by the pattern
    curve: Tally | None = None  # what `max_groups` counted beside the campaign
    first_assertion: str | None = None  # of the design's own, that failed under a fault
    on: Target = field(default_factory=Model)

    @property
    def design(self) -> Design:
        return self.fault_list.design

    @property
    def faults(self) -> int:
        return len(self.indices)

    @property
    def patterns(self) -> int:
        return len(self.x)

    @property
    def decisions(self) -> int:
        """How many the network makes under each fault."""
        return self.patterns * self.design.decisions_per_pattern

    @property
    def harm(self) -> Array:
        """Each fault's wrong decisions or, for regression, its MSE."""
        return self.columns["wrong" if self.decisions else "mse"]

    @cached_property
    def critical_rows(self) -> Array:
        return np.flatnonzero(self.columns["wrong"] != 0)  # several times faster on bools

    @cached_property
    def wrong(self) -> int:
        return int(self.columns["wrong"][self.critical_rows].sum(dtype=np.int64))

    @property
    def critical(self) -> int:
        return len(self.critical_rows)

    @property
    def critical_missed(self) -> int | None:
        """Under self-check: the critical faults that spoil some inference without raising the alarm in it."""
        return int(np.count_nonzero(self.columns["missed"])) if "missed" in self.columns else None

    @property
    def critical_flagged(self) -> int | None:
        """The others: they raise it in every inference that they spoil."""
        return None if self.critical_missed is None else self.critical - self.critical_missed

    @property
    def wrong_missed(self) -> int | None:
        """The wrong decisions of the inferences that raised no alarm."""
        return int(self.columns["missed"].sum(dtype=np.int64)) if "missed" in self.columns else None

    @cached_property
    def inactive(self) -> int:
        return self.faults - int(np.count_nonzero(self.columns["active"]))

    @property
    def active(self) -> int:
        return self.faults - self.inactive

    @property
    def critical_share(self) -> float | None:
        """The critical share of the list's active faults: exact, or estimated from a sample. None for regression."""
        if not self.decisions or not self.active:
            return None
        if self.weights is None:
            return self.critical / self.active
        critical, active = self.weights[self.critical_rows], self.weights[self.columns["active"]]
        return float(critical.sum() / active.sum())

    @property
    def unflagged_share(self) -> Estimate:
        """The share of all the list's faults that do harm on some pattern with no alarm."""
        is_unflagged = (self.columns.get("missed", self.harm) if self.decisions else self.harm) > 0
        if "silent" in self.columns:  # in some place, under a user's own protection
            is_unflagged = self.columns["silent"] > 0
        if not self.sample:
            return Estimate.exact(np.count_nonzero(is_unflagged) / self.faults)
        share = float(np.average(is_unflagged, weights=self.weights))
        return Estimate(share, *self.sample.interval(is_unflagged, self.confidence))

    @property
    def lowest_accuracy(self) -> float | None:
        """Against the labels, under one of the faults that were tried."""
        return int(self.columns["correct"].min()) / self.patterns if "correct" in self.columns else None

    @property
    def severity(self) -> dict[str, list[int]]:
        """How many of the faults tried cost more than each of SEVERITIES: of `agreement`, and of `accuracy`."""

        def count_above_each(lost: Array, total: int) -> list[int]:
            permille = lost.astype(np.int64) * 1000  # integers compare exactly
            return [int((permille > round(10 * points) * total).sum()) for points in SEVERITIES]

        counts = {}
        if self.decisions:
            counts["agreement"] = count_above_each(self.columns["wrong"][self.critical_rows], self.decisions)
        if self.fault_free_accuracy is not None:
            correct = self.columns["correct"][self.critical_rows]
            lost = round(self.fault_free_accuracy * self.patterns) - correct
            counts["accuracy"] = count_above_each(lost, self.patterns)
        return counts

    @cached_property
    def weights(self) -> Array | None:
        """In a sample, how many faults of the list each one stands for."""
        return self.sample.weights if self.sample else None

    def mean(self, column: str) -> float:
        """Over the whole list: exact, or estimated from a sample."""
        return float(np.average(self.columns[column], weights=self.weights))

    @property
    def tolerance(self) -> float | None:
        """The share of decisions that stay as they were. None for regression, which makes no decision."""
        if not self.decisions:
            return None
        if self.sample:
            return 1 - self.mean("wrong") / self.decisions
        return 1 - self.wrong / (self.faults * self.decisions)

    @property
    def complete(self) -> bool | None:
        """Whether every fault of the list is tolerated on these patterns. A sample can only say no."""
        if self.critical:
            return False
        return None if self.sample or self.mismatches or not self.decisions else True

    @property
    def accuracy(self) -> float | None:
        """Against the labels, averaged over the faults."""
        return self.mean("correct") / self.patterns if "correct" in self.columns else None

    def outcomes(self, rows: slice = slice(None)) -> Array:
        """Each fault's place in OUTCOMES. Without decisions, one that moves an output is `changed`."""
        harmful = np.int8(OUTCOMES.index("critical" if self.decisions else "changed"))
        inactive_or_harmless = self.columns["active"][rows].view(np.int8)
        return np.where(self.harm[rows] > 0, harmful, inactive_or_harmless)

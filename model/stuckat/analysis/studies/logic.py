"""What a scheme leaves of the faults in its own logic, from as much gate simulation as a quick answer allows."""

from dataclasses import dataclass

import numpy as np

from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.prepare import prepare_netlist
from stuckat.analysis.gates.run import GateCampaign, run_prepared
from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import progress
from stuckat.hardware.gates.faults import Verdict
from stuckat.hardware.gates.machines import MACHINES
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design

LOGIC_TARGET = 0.99
_CYCLES = 50_000  # that each machine runs
_FEWEST_PATTERNS = 4
_WORK = MACHINES * 1_000_000  # machines times cycles, in a first look
_LOOKS = 3
_GROWTH = 4  # of the sample, from one look to the next
_CONFIDENCE = 1 - 0.05 / (2 * _LOOKS)  # so that all looks at two designs hold together with 95%


class Goal(Mode):
    """What must become of a logic fault that would do harm."""

    DETECT = "detect"  # or mask
    MASK = "mask"


@dataclass(frozen=True)
class LogicFaults:
    """Counts are of all faults, estimated where fewer were `tried`. `left` bounds those that miss the goal."""

    gates: int
    faults: int
    tried: int
    patterns: int
    detected: int
    unflagged: int  # silent or hung
    left: tuple[float, float]


@dataclass(frozen=True)
class LogicGoal:
    """A scheme meets the goal if it leaves no more than 1 - `target` of the `plain` design's harmful faults."""

    goal: Goal
    target: float
    plain: LogicFaults

    def is_met_by(self, logic: LogicFaults) -> bool:
        _, most_left = logic.left
        fewest_harmful, _ = self.plain.left
        return most_left <= (1 - self.target) * fewest_harmful

    def is_missed_by(self, logic: LogicFaults) -> bool:
        fewest_left, _ = logic.left
        _, most_harmful = self.plain.left
        return fewest_left > (1 - self.target) * most_harmful


def _logic(campaign: GateCampaign, goal: Goal) -> LogicFaults:
    total = campaign.all_faults
    misses_goal = campaign.dangerous if goal is Goal.MASK else campaign.unflagged
    share = campaign.share(misses_goal)
    low, high = campaign.interval(misses_goal) or (share, share)
    return LogicFaults(
        gates=campaign.gates,
        faults=total,
        tried=campaign.faults,
        patterns=len(campaign.rows),
        detected=round(total * campaign.share(campaign.outcomes.verdict == Verdict.DETECTED)),
        unflagged=round(total * campaign.share(campaign.unflagged)),
        left=(total * low, total * high),
    )


def quick_rows(design: Design, patterns: int) -> Array:
    """Spread evenly, since data is often sorted by class."""
    most = max(_CYCLES // Layout(design, slots=0).cycles, _FEWEST_PATTERNS)
    return np.unique(np.linspace(0, patterns - 1, min(most, patterns)).round().astype(np.int64))


def judge_logic(
    design: Design, x: Array, goal: Goal, chip: LogicGoal | None, seed: int, execution: Execution | None
) -> LogicFaults:
    """On encoded patterns. The sample grows while it cannot tell whether the `chip`'s goal is met."""
    progress.info("simulating the gates: %s", design.redundancy)
    subject = prepare_netlist(design, x)
    sample = max(_WORK // (len(x) * subject.cycles), 4 * MACHINES)
    for look in range(_LOOKS):
        campaign = run_prepared(
            subject,
            np.arange(len(x)),
            sample=sample * _GROWTH**look,
            confidence=_CONFIDENCE,
            seed=seed,
            execution=execution,
        )
        logic = _logic(campaign, goal)
        if not (chip and campaign.sample) or chip.is_met_by(logic) or chip.is_missed_by(logic):
            break
    return logic

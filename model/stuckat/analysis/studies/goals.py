"""What `harden` asks of a scheme, and a scheme's figures beside that."""

import math
from dataclasses import dataclass

from stuckat.analysis.account.account import Account
from stuckat.analysis.account.parts import HARMFUL, UNFLAGGED, Part
from stuckat.analysis.campaign.degrade import RatePoint
from stuckat.analysis.campaign.sampling import Estimate
from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import InputError
from stuckat.hardware.fpga.synthesis import Synthesis
from stuckat.spec.redundancy.scheme import Redundancy

LOGIC_TARGET = 0.99
CONFIGURATION_TARGET = 0.8  # the copies share their pins and their routing, so more is left than of the gates
TARGET_AT_A_RATE = 0.99
_MOST_TRIALS = 20_000


class Goal(Mode):
    """What must become of a logic fault that would do harm."""

    DETECT = "detect"  # or mask
    MASK = "mask"


@dataclass(frozen=True, eq=False)
class SchemeResult:
    """A scheme's `account`. The counts here are of every memory's words, and are estimates where those were sampled."""

    name: str  # none, replication, selective, ECC, row ECC, self-check or TMR
    account: Account
    held_out: Array | None = None  # if the data chose it: the rows that had no part in that
    at_rate: RatePoint | None = None
    synthesis: Synthesis | None = None

    @property
    def redundancy(self) -> Redundancy:
        return self.account.design.redundancy

    @property
    def stored_bits(self) -> int:
        return self.account.design.stored_bits

    @property
    def faults(self) -> int:
        return sum(part.faults for part in self.account.memories.parts)

    @property
    def active(self) -> int:
        campaigns = self.account.memories.campaigns
        return round(sum(campaign.mean("active") * len(campaign.fault_list) for campaign in campaigns))

    @property
    def critical(self) -> int:
        return round(sum(results.critical for results in self.account.memories.results))

    @property
    def wrong(self) -> int:
        return round(float(self.account.memories.wrong_by_pattern.sum()))

    @property
    def tolerance(self) -> float:
        """On the rows that were held out, if any were."""
        return self.account.memories.tolerance(slice(None) if self.held_out is None else self.held_out)

    @property
    def complete(self) -> bool:
        """Whether no memory fault is critical on any input. Rows alone can never show that."""
        return self.account.memories.is_complete

    @property
    def logic(self) -> Part | None:
        """Its gates and flip-flops, where those were simulated."""
        return self.account.logic.netlist_total if self.account.logic else None

    @property
    def configuration(self) -> Part | None:
        return self.account.configuration.part if self.account.configuration else None

    @property
    def fit(self) -> Estimate | None:
        """Its unflagged failures in 10^9 hours, if an upset rate was given."""
        return self.account.rates.total.silent if self.account.rates else None


@dataclass(frozen=True)
class Goals:
    """A `fit_target` stands in place of the other targets. Wherever a figure has an interval, all of that must do."""

    target: float
    goal: Goal
    logic_target: float
    rate: float | None
    fit_target: float | None
    configuration_target: float = CONFIGURATION_TARGET

    @classmethod
    def checked(
        cls,
        target: float | None,
        goal: str | None,
        logic_target: float | None,
        rate: float | None,
        fit_target: float | None,
        configuration_target: float | None = None,
    ) -> "Goals":
        others = (target, goal, logic_target, rate, configuration_target)
        if fit_target is not None and any(other is not None for other in others):
            raise InputError("a FIT target stands in place of --target, --goal, --logic-target and --rate")
        if fit_target is not None and not 0 < fit_target < math.inf:
            raise InputError(f"a FIT target is a number of failures in 10^9 hours, above 0; got {fit_target}")
        if target is None:
            target = 1.0 if rate is None else TARGET_AT_A_RATE
        if not 0 < target <= 1:
            raise InputError(f"the target is a tolerance above 0 and up to 1, such as 0.9999; got {target}")
        if rate is not None and 1 - target < 10 / _MOST_TRIALS - 1e-12:
            raise InputError(
                f"trials at a rate can show a target of up to {1 - 10 / _MOST_TRIALS}; got {target}"
            )
        logic_target = LOGIC_TARGET if logic_target is None else logic_target
        if not 0 < logic_target <= 1:
            raise InputError(
                f"the logic target is a share above 0 and up to 1, such as 0.99; got {logic_target}"
            )
        configuration_target = CONFIGURATION_TARGET if configuration_target is None else configuration_target
        if not 0 < configuration_target <= 1:
            raise InputError(
                f"the configuration target is a share above 0 and up to 1; got {configuration_target}"
            )
        return cls(
            target, Goal.parse(goal or Goal.DETECT), logic_target, rate, fit_target, configuration_target
        )

    @property
    def trials(self) -> int | None:
        """The chips that it takes to show the target at a rate."""
        return None if self.rate is None else math.ceil(10 / (1 - self.target) - 1e-6)

    def left(self, logic: Part) -> Estimate:
        """The logic faults that miss the goal."""
        return logic.estimate(*(HARMFUL if self.goal is Goal.MASK else UNFLAGGED))

    def faults_to_show(self, faults: int, plain: SchemeResult) -> float:
        """About how many of a scheme's logic `faults` it takes to show the goal, if none of them misses it."""
        if self.fit_target is not None or not plain.logic:
            return math.inf
        allowed = self.left(plain.logic).low * (1 - self.logic_target)
        unseen_draws = math.log(2 / (1 - plain.logic.confidence))  # that may have missed the goal by chance
        return 2 * unseen_draws * faults / allowed if allowed else math.inf  # only half are drawn by size

    def are_met_by_memories(self, option: SchemeResult) -> bool:
        if self.fit_target is not None:
            rates = option.account.memory_rates
            return rates is not None and rates.total.silent.high <= self.fit_target
        if option.at_rate:
            return option.at_rate.interval[0] >= self.target
        return option.complete if self.target == 1 else option.tolerance >= self.target

    def are_met_by_logic(self, option: SchemeResult, plain: SchemeResult) -> bool | None:
        """None if its sample cannot tell."""
        if not (option.logic and plain.logic):
            return False
        found, allowed = self.left(option.logic), self.left(plain.logic) * (1 - self.logic_target)
        if self.fit_target is not None and option.fit:
            found, allowed = option.fit, Estimate.exact(self.fit_target)
        if found.high <= allowed.low:
            return True
        return False if found.low > allowed.high else None

    def are_met_by_configuration(self, option: SchemeResult, plain: SchemeResult) -> bool | None:
        """A bit in doubt counts as a failure, in both designs. None if only the sampling error is in the way."""
        if not (option.configuration and plain.configuration):
            return False
        found = self.left(option.configuration)
        allowed = self.left(plain.configuration).value * (1 - self.configuration_target)
        if self.fit_target is not None and option.fit:
            found, allowed = option.fit, self.fit_target
        if found.high <= allowed:
            return True
        return False if found.value > allowed else None

"""What protection to buy: each scheme's residual faults, and its cost."""

import math
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from stuckat.analysis.campaign.degrade import RatePoint, degrade
from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.scoring.accuracy import expected_decisions, require_better_than_chance
from stuckat.analysis.studies.logic import LOGIC_TARGET, Goal, LogicFaults, LogicGoal, judge_logic, quick_rows
from stuckat.analysis.studies.replication import Replication, ReplicationPoint, study_replication
from stuckat.analysis.studies.selective import choose_top_bits
from stuckat.errors import InputError, progress
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.trials import BitErrorTrials
from stuckat.files import PathLike
from stuckat.hardware.fpga.boards import BoardDescription
from stuckat.hardware.fpga.synthesis import Synthesis, checked_board, try_synthesis
from stuckat.rtl.layout import MAX_COPIES, Layout
from stuckat.spec.checker import require_exact_sums
from stuckat.spec.criteria import Reconstruction, criterion_of
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.rounding import MAX_ACCUMULATOR_BITS
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.rows import MAX_ROW_BITS
from stuckat.spec.redundancy.scheme import PLAIN, TMR, Redundancy
from stuckat.spec.sites.catalog import OTHER_MEMORIES, REGISTERS
from stuckat.threads import on_threads, usable_cores

_CURVE_GROUPS = 16
TARGET_AT_A_RATE = 0.99
_MOST_TRIALS = 20_000


def _asks_for_no_critical_bit(kind: str, target: float) -> bool:
    return kind == "stuck-bit" and target == 1


@dataclass(frozen=True)
class SchemeResult:
    """A scheme under the exhaustive campaign of its own registers, check bits included; and at the rate, if any."""

    name: str  # none, replication, selective, ECC, row ECC, self-check or TMR
    redundancy: Redundancy
    faults: int
    active: int
    critical: int
    wrong: int
    tolerance: float
    stored_bits: int
    synthesis: Synthesis | None = None
    at_rate: RatePoint | None = None
    logic: LogicFaults | None = None  # where its gates were simulated
    critical_elsewhere: int | None = None  # stuck bits of the other memories, where those were tried

    def meets(self, target: float) -> bool:
        """At a rate, the whole interval must."""
        if self.synthesis and self.synthesis.problem:
            return False
        if self.critical_elsewhere:
            return False
        if self.at_rate:
            return self.at_rate.interval[0] >= target
        return self.tolerance >= target and (self.wrong == 0 or target < 1)


@dataclass(frozen=True)
class Hardening:
    """`recommended` meets the target with the fewest stored bits, and fits the board if one was given.

    With a `chip`, it also meets that goal in its logic, and has the fewest gates. Otherwise `narrowed` says why not.
    """

    fault_list: FaultList  # of the unprotected design
    patterns: int
    target: float
    options: list[SchemeResult]
    recommended: SchemeResult | None
    minimum_groups: int | None  # for complete tolerance by replication, if so many can be built
    rate: float | None = None
    trials: int | None = None
    chip: LogicGoal | None = None
    narrowed: str | None = None

    @property
    def network(self) -> FixedNetwork:
        return self.fault_list.design.fixed

    @property
    def kind(self) -> str:
        return self.fault_list.kind

    @property
    def tries_every_memory(self) -> bool:
        return _asks_for_no_critical_bit(self.kind, self.target)

    def hardened(self) -> Network:
        """The network with the recommended protection as its own."""
        if self.recommended is None:
            raise InputError("no scheme can be recommended, so there is no network to write")
        return self.recommended.redundancy.applied_to(self.network)


def _priced(
    network: Network,
    options: list[SchemeResult],
    description: BoardDescription,
    lanes: int,
    seed: int,
    jobs: int,
) -> list[SchemeResult]:
    def synthesis(scheme: Redundancy) -> Synthesis:
        progress.info("synthesising: %s", scheme)
        return try_synthesis(Layout(Design(network, scheme), lanes, slots=0), description, seed)

    schemes = list(dict.fromkeys(option.redundancy for option in options))
    results = dict(on_threads(synthesis, {scheme: scheme for scheme in schemes}, jobs))
    return [replace(option, synthesis=results[option.redundancy]) for option in options]


def _measured(name: str, campaign: Campaign) -> SchemeResult:
    return SchemeResult(
        name,
        campaign.design.redundancy,
        faults=campaign.faults,
        active=campaign.active,
        critical=campaign.critical,
        wrong=campaign.wrong,
        tolerance=campaign.tolerance or 0.0,
        stored_bits=campaign.design.stored_bits,
    )


def _can_build(network: FixedNetwork, groups: int) -> bool:
    """Whether the RTL takes so many copies, and an accumulator their sum."""
    largest_sum = groups * network.accumulator_bound(network.last)
    return groups <= MAX_COPIES and largest_sum.bit_length() < MAX_ACCUMULATOR_BITS


def _buildable_groups(study: Replication | None, network: FixedNetwork) -> int | None:
    groups = study.minimum_groups if study else None
    return groups if groups and _can_build(network, groups) else None


def _of_copies(name: str, scheme: Redundancy, plain: Campaign, point: ReplicationPoint) -> SchemeResult:
    return SchemeResult(
        name,
        scheme,
        faults=point.faults,
        active=scheme.copies * plain.active,
        critical=point.critical,
        wrong=point.wrong,
        tolerance=point.tolerance,
        stored_bits=replace(plain.design, redundancy=scheme).stored_bits,
    )


def _replicated(study: Replication, plain: Campaign, target: float) -> list[SchemeResult]:
    """Two groups, and the fewest that meet the target. Past the curve's end, that is the complete number."""
    points = {point.groups: point for point in study.curve}
    meeting = [point.groups for point in study.curve if point.tolerance >= target]
    enough = meeting[0] if meeting else study.minimum_groups or 2
    options = []
    for groups in sorted({2, enough} - {1}):
        if _can_build(plain.design.fixed, groups):
            complete = ReplicationPoint(groups, groups * plain.faults, wrong=0, critical=0, tolerance=1.0)
            options.append(_of_copies("replication", Redundancy(groups), plain, points.get(groups, complete)))
    return options


def _codes(plain: Campaign, target: float, with_self_check: bool) -> dict[str, Redundancy]:
    """The schemes of one copy that suit the design, by name."""
    design = plain.design
    codes = {}
    if all(block.site in REGISTERS for block in plain.fault_list.blocks):
        codes["selective"] = Redundancy(triplicate=choose_top_bits(plain, target))
    try:
        replace(design, redundancy=Redundancy(ecc=True))
    except InputError:  # a word is too wide for the code
        return codes
    codes["ECC"] = Redundancy(ecc=True)
    row_bits = design.lanes * max(layer.weight_format.bits for layer in design.fixed.layers)
    if design.lanes > 1 and row_bits <= MAX_ROW_BITS:
        codes["row ECC"] = Redundancy(ecc_row=True)
    if with_self_check:
        with suppress(InputError):  # it cannot guard every arithmetic
            require_exact_sums(design.network)
            codes["self-check"] = Redundancy(ecc=True, self_check=True)
    return codes


def _check_target(target: float | None, rate: float | None) -> float:
    if target is None:
        target = 1.0 if rate is None else TARGET_AT_A_RATE
    if not 0 < target <= 1:
        raise InputError(f"the target is a tolerance above 0 and up to 1, such as 0.9999; got {target}")
    if rate is not None and 1 - target < 10 / _MOST_TRIALS - 1e-12:
        raise InputError(f"trials at a rate can show a target of up to {1 - 10 / _MOST_TRIALS}; got {target}")
    return target


def _why_memories_only(is_asked: bool, plain: Campaign, rate: float | None) -> str | None:
    if is_asked:
        return "as was asked"
    if rate is not None:
        return "since a bit error rate is theirs"
    if not all(block.site in REGISTERS for block in plain.fault_list.blocks):
        return "since the kind names them"
    if isinstance(plain.design.criterion, Reconstruction):
        return "since the gate simulator judges no reconstruction"
    if not shutil.which("yosys"):
        return "since Yosys is not installed"
    return None


def _with_logic(
    plain: Campaign,
    options: list[SchemeResult],
    goal: Goal,
    target: float,
    seed: int,
    execution: Execution | None,
) -> tuple[list[SchemeResult], LogicGoal]:
    """The gates of the schemes that guard logic; and of none and ECC, for comparison."""
    x = plain.x[quick_rows(plain.design, plain.patterns)]
    chip = LogicGoal(goal, target, judge_logic(plain.design, x, goal, None, seed, execution))

    def judged(option: SchemeResult) -> SchemeResult:
        if option.name not in ("ECC", "self-check", "TMR"):
            return option
        design = replace(plain.design, redundancy=option.redundancy)
        return replace(option, logic=judge_logic(design, x, goal, chip, seed, execution))

    return [replace(options[0], logic=chip.plain), *map(judged, options[1:])], chip


def _recommended(options: list[SchemeResult], target: float, chip: LogicGoal | None) -> SchemeResult | None:
    """The fewest gates, and then the fewest stored bits."""
    good_enough = [option for option in options if option.meets(target)]
    if chip:
        good_enough = [option for option in good_enough if option.logic and chip.is_met_by(option.logic)]

    def cost(option: SchemeResult) -> tuple[int, int]:
        return option.logic.gates if option.logic else 0, option.stored_bits

    return min(good_enough, key=cost, default=None)


def _tried_in_every_memory(
    options: list[SchemeResult], chip: LogicGoal | None, plain: Campaign, campaign: Callable[..., Campaign]
) -> list[SchemeResult]:
    """Try the other memories of the best scheme. While it has a critical bit there, go on to the next best."""
    every_memory = FaultList(plain.design, "memory-bit")
    others = Filter(parts={block.part for block in every_memory.blocks if block.site in OTHER_MEMORIES})
    while (best := _recommended(options, 1, chip)) and best.critical_elsewhere is None:
        progress.info("trying the other memories: %s", best.redundancy)
        critical = campaign(redundancy=best.redundancy, kind="memory-bit", keep=others).critical
        options = [
            replace(option, critical_elsewhere=critical) if option.redundancy == best.redundancy else option
            for option in options
        ]
    return options


def harden(
    network: Network,
    data: Data,
    *,
    target: float | None = None,
    goal: str | None = None,
    logic_target: float | None = None,
    memories_only: bool = False,
    kind: str | None = None,
    rate: float | None = None,
    max_error: float | None = None,
    reconstruction: float | None = None,
    board: PathLike | None = None,
    lanes: int | None = None,
    seed: int = 0,
    execution: Execution | None = None,
) -> Hardening:
    """Compare the schemes against a `target` tolerance of memory faults, and a `goal` for the faults in their logic.

    The target is 1 under single faults, and stuck bits are then tried in every memory of the scheme that is chosen.
    With a bit error `rate`, it is the mean agreement to reach there, by default
    0.99. The goal is to `detect` (the default) or to `mask` a `logic_target` of 0.99 of the plain design's harmful
    gate faults; `memories_only` leaves the logic out.
    There are 8 `lanes` or, on a `board`, 1. Labelled data on which the network does no better than chance is
    refused; give its inputs alone to go on.
    """
    fixed = require_fixed(network, "hardening")
    dataset = as_dataset(data)
    target = _check_target(target, rate)
    logic_goal = Goal.parse(goal or Goal.DETECT)
    logic_share = LOGIC_TARGET if logic_target is None else logic_target
    if not 0 < logic_share <= 1:
        raise InputError(f"the logic target is a share above 0 and up to 1, such as 0.99; got {logic_share}")
    lanes = lanes or (DEFAULT_LANES if board is None else 1)
    design = Design(fixed, PLAIN, None, lanes, criterion_of(max_error, reconstruction))
    if not design.decisions_per_pattern:
        raise InputError("a regression makes no decisions to count; say what is a failure with --max-error E")
    trials = None
    if rate is not None:
        trials = math.ceil(10 / (1 - target) - 1e-6)
        BitErrorTrials(design, kind or "stuck-bit", [rate], trials)  # refuses a bad kind or rate now
    description = None if board is None else checked_board(board)
    decisions = fixed.decide(last_accumulators(fixed, fixed.encode(dataset.x)))
    require_better_than_chance(fixed, decisions, expected_decisions(fixed, dataset))

    common: dict[str, Any] = {"kind": kind, "lanes": lanes, "execution": execution}
    criterion: dict[str, Any] = {"max_error": max_error, "reconstruction": reconstruction}
    campaign = partial(run_campaign, fixed, dataset.x, **common, **criterion)
    plain = campaign(redundancy=PLAIN)
    narrowed = _why_memories_only(memories_only, plain, rate)
    if narrowed and (goal or logic_target):
        raise InputError(f"a goal for the logic has no effect: only the memories are judged, {narrowed}")

    single_fault_target = target if rate is None else 1
    study = None
    if design.criterion or plain.fault_list.reaches_last_stage:
        replicated = [_measured("replication", campaign(redundancy=Redundancy(2)))]
        tmr = _measured("TMR", campaign(redundancy=TMR))
    else:
        study = study_replication(fixed, dataset.x, max_groups=_CURVE_GROUPS, **common)
        replicated = _replicated(study, plain, single_fault_target)
        tmr = _of_copies("TMR", TMR, plain, study.tmr)
    codes = _codes(plain, single_fault_target, with_self_check=not narrowed)
    coded = [_measured(name, campaign(redundancy=scheme)) for name, scheme in codes.items()]
    options = [_measured("none", plain), *replicated, *coded, tmr]

    if rate is not None:
        assert trials is not None
        options = [option for option in options if option.redundancy.copies <= TMR.copies]
        options.append(_measured("TMR", campaign(redundancy=replace(TMR, ecc=True))))
        at_rate = partial(
            degrade, fixed, dataset.x, rates=[rate], trials=trials, seed=seed, **common, **criterion
        )
        options = [
            replace(option, at_rate=at_rate(redundancy=option.redundancy).curve[0]) for option in options
        ]
    chip = None
    if not narrowed:
        options, chip = _with_logic(plain, options, logic_goal, logic_share, seed, execution)
    if description:
        jobs = (execution and execution.jobs) or usable_cores()
        options = _priced(fixed, options, description, lanes, seed, jobs)
    if _asks_for_no_critical_bit(plain.fault_list.kind, target):
        options = _tried_in_every_memory(options, chip, plain, campaign)
    best = _recommended(options, target, chip)
    groups = _buildable_groups(study, fixed)
    return Hardening(
        plain.fault_list, plain.patterns, target, options, best, groups, rate, trials, chip, narrowed
    )

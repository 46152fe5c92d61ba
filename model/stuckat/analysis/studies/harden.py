"""What protection to buy: the account of each scheme, and the cheapest that meets the goals."""

import shutil
from dataclasses import dataclass, replace

import numpy as np

from stuckat.analysis.account.account import Account
from stuckat.analysis.account.configuration import affordable_bits, judge_configuration
from stuckat.analysis.account.logic import affordable_faults, judge_logic, telling_rows
from stuckat.analysis.account.memories import EVERY_BIT, MemoryAccount, judge_memories
from stuckat.analysis.account.rates import memory_rates
from stuckat.analysis.account.timing import Plan, announced
from stuckat.analysis.account.upsets import Upsets
from stuckat.analysis.campaign.degrade import degrade
from stuckat.analysis.campaign.schedule import Execution, cores_of
from stuckat.analysis.gates.prepare import prepare_netlist
from stuckat.analysis.scoring.accuracy import expected_decisions, require_better_than_chance
from stuckat.analysis.studies.goals import Goals, SchemeResult
from stuckat.analysis.studies.replication import study_replication
from stuckat.analysis.studies.schemes import candidates
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.faults.trials import BitErrorTrials
from stuckat.files import PathLike
from stuckat.hardware.bitstream.placing import OnBoard, can_be_read, on_board
from stuckat.hardware.fpga.boards import BoardDescription
from stuckat.hardware.fpga.synthesis import Synthesis, checked_board, try_synthesis
from stuckat.result import Result
from stuckat.rtl.layout import MAX_COPIES, Layout
from stuckat.spec.criteria import Reconstruction, criterion_of
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.rounding import MAX_ACCUMULATOR_BITS
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import PLAIN
from stuckat.spec.sites.catalog import REGISTERS
from stuckat.steps import step
from stuckat.threads import on_threads

_LOOK_SECONDS = 5.0  # nominal, for a scheme's gates
_GLANCE_SECONDS = 1.0  # likewise, where no choice rests on them
_ASSESSMENTS = 4  # of the plain design, which take about as long as all the schemes' logic
_LOOKS = 3
_GROWTH = 4  # of the sample, from one look to the next
_CONFIDENCE = 1 - 0.05 / (2 * _LOOKS)  # so that all looks at two designs hold together with 95%


@dataclass(frozen=True)
class Hardening(Result):
    """`recommended` meets the `goals` with the fewest gates, and fits the board if one was given.

    If only the memories were judged, `narrowed` says why, and it has the fewest stored bits.
    """

    fault_list: FaultList  # of the unprotected design
    patterns: int
    goals: Goals
    options: list[SchemeResult]  # the unprotected design first
    recommended: SchemeResult | None
    minimum_groups: int | None  # that leave no critical weight or bias on these rows, if so many can be built
    narrowed: str | None

    @property
    def network(self) -> FixedNetwork:
        return self.fault_list.design.fixed

    def hardened(self) -> Network:
        """The network with the recommended protection as its own."""
        if self.recommended is None:
            raise InputError("no scheme can be recommended, so there is no network to write")
        return self.recommended.redundancy.applied_to(self.network)


def _minimum_groups(named: FaultList, inputs: Array, execution: Execution | None) -> int | None:
    design, network = named.design, named.design.fixed
    if design.criterion or named.reaches_last_stage:
        return None
    study = study_replication(
        network, inputs, kind=named.kind, lanes=design.lanes, max_groups=1, execution=execution
    )
    groups = study.minimum_groups or MAX_COPIES + 1
    largest_sum = groups * network.accumulator_bound(network.last)
    return groups if groups <= MAX_COPIES and largest_sum.bit_length() < MAX_ACCUMULATOR_BITS else None


def _why_memories_only(is_asked: bool, named: FaultList, rate: float | None) -> str | None:
    if is_asked:
        return "as was asked"
    if rate is not None:
        return "since a bit error rate is theirs"
    if not all(block.site in REGISTERS for block in named.blocks):
        return "since the kind names them"
    if isinstance(named.design.criterion, Reconstruction):
        return "since the gate simulator judges no reconstruction"
    if not shutil.which("yosys"):
        return "since Yosys is not installed"
    return None


def _with_logic(
    options: list[SchemeResult],
    goals: Goals,
    has_board: bool,
    jobs: int,
    seed: int,
    execution: Execution | None,
) -> list[SchemeResult]:
    """Simulate the gates of each scheme that may yet be chosen, the cheapest first; and of none and ECC.

    One that is only there for comparison gets a glance.
    """
    plain = options[0].account
    rows = telling_rows(plain.memories.wrong_by_pattern, Layout(plain.design, slots=0).cycles, seed)

    def is_contender(option: SchemeResult) -> bool:
        guards_logic = option.redundancy.self_check or option.redundancy.vote
        return goals.are_met_by_memories(option) and (guards_logic or goals.fit_target is not None)

    designs = {
        n: option.account.design
        for n, option in enumerate(options)
        if option.name in ("none", "ECC") or is_contender(option)
    }
    largest_first = dict(reversed(designs.items()))  # so that no core is left with one at the end
    x = plain.memories.x[rows]
    netlists = dict(on_threads(lambda design: prepare_netlist(design, x), largest_first, jobs))
    judged = list(options)

    def look_at(n: int, faults: int) -> None:
        upsets = faults if plain.rates else 0
        with step(f"simulating the gates ({options[n].redundancy})"):
            logic = judge_logic(
                netlists[n],
                rows,
                sample=faults,
                upsets=upsets,
                confidence=_CONFIDENCE,
                seed=seed,
                execution=execution,
            )
        judged[n] = replace(options[n], account=replace(options[n].account, logic=logic))

    def meets_goals(n: int) -> bool:
        """The first look is no larger than a good scheme needs. If it cannot tell, both designs get larger ones."""
        affordable = affordable_faults(netlists[n], _LOOK_SECONDS)
        needed = goals.faults_to_show(len(netlists[n].pins.numbers), judged[0])
        look_at(n, int(np.clip(needed, affordable_faults(netlists[n], _GLANCE_SECONDS), affordable)))
        for look in range(1, _LOOKS):
            if goals.are_met_by_logic(judged[n], judged[0]) is not None:
                break
            if n and judged[0] is roughly_judged_plain:
                look_at(0, affordable_faults(netlists[0], _LOOK_SECONDS))
            look_at(n, affordable * _GROWTH**look)
        return bool(goals.are_met_by_logic(judged[n], judged[0]))

    look_at(0, affordable_faults(netlists[0], _GLANCE_SECONDS))
    roughly_judged_plain = judged[0]
    is_chosen = False
    for n in sorted(netlists, key=lambda n: (netlists[n].netlist.gates, options[n].stored_bits)):
        if is_contender(options[n]) and not is_chosen:
            is_chosen = meets_goals(n) and not has_board  # on which the cheapest may yet fail
        elif n:
            look_at(n, affordable_faults(netlists[n], _GLANCE_SECONDS))
    return judged


def _priced(options: list[SchemeResult], board: BoardDescription, jobs: int, seed: int) -> list[SchemeResult]:
    def synthesis(option: SchemeResult) -> Synthesis:
        with step("synthesising the schemes"):
            return try_synthesis(Layout(option.account.design, slots=0), board, seed)

    results = dict(on_threads(synthesis, dict(enumerate(options)), jobs))
    return [replace(option, synthesis=results[n]) for n, option in enumerate(options)]


def _with_configuration(
    options: list[SchemeResult], goals: Goals, placer: OnBoard, seed: int, execution: Execution | None
) -> list[SchemeResult]:
    """Place the plain design, and each scheme that meets the other goals, and flip their configuration bits."""
    plain = options[0]
    if not plain.account.logic or (plain.synthesis and plain.synthesis.problem):
        return options
    rows = plain.account.logic.campaign.rows
    judged = list(options)
    for n, option in enumerate(options):
        if n and not _meets_generic_goals(option, plain, goals):
            continue
        prepared = prepare_netlist(option.account.design, plain.account.memories.x[rows], None, placer)
        for look in range(_LOOKS):
            count = affordable_bits(prepared, _LOOK_SECONDS) * _GROWTH**look
            configuration = judge_configuration(
                prepared, rows, sample=count, confidence=_CONFIDENCE, seed=seed, execution=execution
            )
            judged[n] = replace(option, account=replace(option.account, configuration=configuration))
            if goals.are_met_by_configuration(judged[n], judged[0]) is not None:
                break
    return judged


def _meets_generic_goals(option: SchemeResult, plain: SchemeResult, goals: Goals) -> bool:
    if option.synthesis and option.synthesis.problem:
        return False
    return goals.are_met_by_memories(option) and bool(
        not plain.logic or goals.are_met_by_logic(option, plain)
    )


def recommend(options: list[SchemeResult], goals: Goals) -> SchemeResult | None:
    """The fewest gates, if those were judged, and then the fewest stored bits."""
    plain = options[0]

    def will_do(option: SchemeResult) -> bool:
        if plain.configuration and not goals.are_met_by_configuration(option, plain):
            return False
        return _meets_generic_goals(option, plain, goals)

    def cost(option: SchemeResult) -> tuple[int, int]:
        return option.logic.sites if option.logic else 0, option.stored_bits

    return min(filter(will_do, options), key=cost, default=None)


def harden(
    network: Network,
    data: Data,
    *,
    target: float | None = None,
    goal: str | None = None,
    logic_target: float | None = None,
    configuration_target: float | None = None,
    memories_only: bool = False,
    kind: str | None = None,
    rate: float | None = None,
    fit_target: float | None = None,
    upset_rate: float | str | None = None,
    scrub: float | str | None = None,
    max_error: float | None = None,
    reconstruction: float | None = None,
    board: PathLike | None = None,
    lanes: int | None = None,
    seed: int = 0,
    execution: Execution | None = None,
) -> Hardening:
    """Compare the schemes against a `target` tolerance of memory faults, and a `goal` for the faults in their logic.

    The target is 1 under single faults, which only a scheme that holds on any input can meet.
    With a bit error `rate`, it is the mean agreement to reach there, by default 0.99.
    The goal is to `detect` (the default) or to `mask` a `logic_target` of 0.99 of the plain design's harmful
    gate faults; `memories_only` leaves the logic out.
    On an iCE40 `board`, the same goal holds for a `configuration_target` of 0.8 of its harmful configuration bits.
    Or else choose for a `fit_target` of unflagged failures, at an `upset_rate` and a `scrub` as `assess` takes them.
    There are 8 `lanes` or, on a `board`, 1. Labelled data on which the network does no better than chance is
    refused; give its inputs alone to go on.
    """
    fixed = require_fixed(network, "hardening")
    dataset = as_dataset(data)
    x = fixed.encode(dataset.x)
    goals = Goals.checked(target, goal, logic_target, rate, fit_target, configuration_target)
    upsets = Upsets.parse(upset_rate, scrub)
    lanes = lanes or (DEFAULT_LANES if board is None else 1)
    design = Design(fixed, PLAIN, None, lanes, criterion_of(max_error, reconstruction))
    if not design.decisions_per_pattern:
        raise InputError("a regression makes no decisions to count; say what is a failure with --max-error E")
    named = FaultList(design, kind)
    faults = FaultList(design, EVERY_BIT) if named.kind == "stuck-bit" else named
    narrowed = _why_memories_only(memories_only, named, rate)
    if narrowed and (goal or logic_target):
        raise InputError(f"a goal for the logic has no effect: only the memories are judged, {narrowed}")
    if fit_target is not None and not upsets:
        raise InputError("a FIT target needs --upset-rate and --scrub")
    if upsets and faults.kind != EVERY_BIT:
        raise InputError("an upset rate is for every stored bit, so it takes no --kind")
    if rate is not None:
        BitErrorTrials(design, named.kind, [rate], 1)  # refuses a bad kind or rate now
    description = None if board is None else checked_board(board)
    placer = on_board(board, seed) if board is not None and not narrowed and can_be_read(board) else None
    if configuration_target is not None and not placer:
        raise InputError(
            "a configuration target needs an iCE40 --board, and has no effect on the memories alone"
        )
    require_better_than_chance(
        fixed, fixed.decide(last_accumulators(fixed, x)), expected_decisions(fixed, dataset)
    )

    plan = Plan(
        design,
        len(x),
        cycles=0 if narrowed else Layout(design, slots=0).cycles,
        has_logic=not narrowed,
        sample=None,
        exhaustive=False,
        has_rates=upsets is not None,
        has_board=board is not None,
        has_configuration=placer is not None,
        stuck_seconds=_LOOK_SECONDS,
    )
    assessments = 1 if narrowed and board is None else _ASSESSMENTS
    with announced("comparing the schemes", assessments * plan.seconds(execution)):
        plain: MemoryAccount | None = None
        options = []
        for name, scheme, held_out in candidates(
            faults,
            x,
            goals.target if rate is None else 1,
            with_self_check=not narrowed or upsets is not None,
            with_coded_tmr=rate is not None or upsets is not None,
            seed=seed,
            execution=execution,
        ):
            its_faults = FaultList(replace(design, redundancy=scheme), faults.kind)
            memories = judge_memories(
                its_faults, x, plain, confidence=_CONFIDENCE, seed=seed, execution=execution
            )
            plain = plain or memories
            rates = memory_rates(memories, upsets, False, seed, execution) if upsets else None
            at_rate = None
            if rate is not None:
                (at_rate,) = degrade(
                    fixed,
                    dataset.x if held_out is None else dataset.x[held_out],
                    kind=named.kind,
                    rates=[rate],
                    trials=goals.trials,
                    redundancy=scheme,
                    lanes=lanes,
                    max_error=max_error,
                    reconstruction=reconstruction,
                    seed=seed,
                    execution=execution,
                ).curve
            options.append(SchemeResult(name, Account(memories, None, rates), held_out, at_rate))

        jobs = cores_of(execution)
        if not narrowed:
            options = _with_logic(options, goals, board is not None, jobs, seed, execution)
        if description:
            options = _priced(options, description, jobs, seed)
        if placer:
            options = _with_configuration(options, goals, placer, seed, execution)
        groups = _minimum_groups(named, dataset.x, execution)
    return Hardening(faults, len(x), goals, options, recommend(options, goals), groups, narrowed)

"""`assess`: the account of one design, with what a reviewer needs beside it."""

from dataclasses import dataclass, replace

import numpy as np

from stuckat.analysis.account.account import Account
from stuckat.analysis.account.baseline import Change, check_comparable, compare_with_baseline, load_baseline
from stuckat.analysis.account.configuration import affordable_bits, judge_configuration
from stuckat.analysis.account.logic import affordable_faults, judge_logic, telling_rows
from stuckat.analysis.account.memories import EVERY_BIT, MemoryAccount, judge_memories
from stuckat.analysis.account.rates import memory_rates
from stuckat.analysis.account.rows import RowEvidence, row_evidence
from stuckat.analysis.account.timing import COSIM_SECONDS, STUCK_SECONDS, UPSET_SECONDS, Plan, announced
from stuckat.analysis.account.upsets import Upsets
from stuckat.analysis.campaign.cosim import Cosim, cosim
from stuckat.analysis.campaign.sampling import check_confidence
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.prepare import prepare_netlist
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.files import PathLike
from stuckat.hardware.bitstream.placing import can_be_read, on_board
from stuckat.hardware.dut.description import Dut, as_dut
from stuckat.hardware.fpga.synthesis import Synthesis, checked_board, try_synthesis
from stuckat.hardware.simulation.choosing import simulator_for
from stuckat.hardware.simulation.icarus import Icarus
from stuckat.hardware.simulation.simulator import Simulator, user_device
from stuckat.hardware.tools.process import require
from stuckat.hardware.tools.versions import tool_versions
from stuckat.result import Result
from stuckat.rtl.layout import Layout
from stuckat.spec.criteria import criterion_of
from stuckat.spec.design import Design
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.redundancy.scheme import PLAIN, Redundancy

_COSIM_FAULTS, _COSIM_PATTERNS = 32, 8  # at most


@dataclass(frozen=True, eq=False)
class Assessment(Result):
    """A design's `account`, with a short `cosim` of the same design."""

    account: Account
    changes: list[Change]  # since the baseline, if one was given
    rows: dict[str, RowEvidence]
    escape_rate: (
        float | None
    )  # the share of wrong decisions with no flag in their own inference; None if there are none
    cosim: Cosim
    cycles: int  # of one inference
    dut: Dut | None
    synthesis: Synthesis | None
    versions: dict[str, str]
    seed: int


def _escape_rate(account: Account, execution: Execution | None) -> float | None:
    """Every fault counts alike, and every row."""
    memories, logic = account.memories, account.logic
    patterns = len(memories.x)
    wrong = sum(float(results.wrong.sum()) * results.weight for results in memories.results) / patterns
    escaped = sum(float(results.missed.sum()) * results.weight for results in memories.results) / patterns
    if not account.has_flags:
        return 1.0 if wrong or (logic and logic.campaign.dangerous.any()) else None
    if logic and (escapes := logic.campaign.escapes(execution)):
        wrong += escapes.wrong / len(logic.campaign.rows)
        escaped += escapes.escaped / len(logic.campaign.rows)
    return escaped / wrong if wrong else None


def _short_cosim(
    design: Design,
    x: Array,
    simulator: Simulator,
    wrong_by_pattern: Array,
    seed: int,
    execution: Execution | None,
) -> Cosim:
    """On the rows that bad bits spoil most. `x` is not encoded."""
    inferences = COSIM_SECONDS / simulator.seconds(design)
    patterns = int(np.clip(inferences // _COSIM_FAULTS, 1, _COSIM_PATTERNS))
    rows = np.sort(np.argsort(-wrong_by_pattern, kind="stable")[:patterns]).tolist()
    sample = (
        int(np.clip(inferences // patterns, 2, _COSIM_FAULTS)) if simulator.takes_faults(design) else None
    )
    return cosim(
        design.network,
        x,
        kind=None if simulator.dut else EVERY_BIT,
        sample=sample,
        patterns=rows,
        redundancy=design.redundancy,
        on=simulator,
        drill=False,
        seed=seed,
        execution=execution,
    )


def assess(
    network: Network,
    data: Data,
    *,
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    dut: PathLike | Dut | None = None,
    board: PathLike | None = None,
    upset_rate: float | str | None = None,
    scrub: float | str | None = None,
    max_error: float | None = None,
    reconstruction: float | None = None,
    memories_only: bool = False,
    sample: int | None = None,
    exhaustive: bool = False,
    curve: bool = False,
    baseline: PathLike | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    execution: Execution | None = None,
) -> Assessment:
    """Class every stuck bit of every memory, and every stuck pin of the netlist, of our RTL or of a `dut`.

    Large parts are sampled, unless it is `exhaustive`; `sample` is the number of the netlist's faults to try.
    With an `upset_rate` for each bit and hour, and the hours between two `scrub`s, it adds failure rates; and with
    `curve`, those at other intervals. A regression fails if an output moves by more than `max_error`, by default 0.
    There are 8 `lanes` or, on a `board`, 1; an iCE40's
    configuration is a part too. `baseline` is the JSON of an earlier run, to compare with.
    """
    fixed = require_fixed(network, "an assessment")
    inputs = as_dataset(data).x
    x = fixed.encode(inputs)
    upsets = Upsets.parse(upset_rate, scrub)
    check_confidence(confidence)
    if sample is not None and sample < 1:
        raise InputError(f"a sample has at least 1 fault; got {sample}")
    if sample and (exhaustive or memories_only):
        raise InputError("--sample is of the netlist, and goes with neither --exhaustive nor --memories-only")
    if dut is not None and (lanes or memories_only):
        raise InputError("--lanes and --memories-only have no effect with --dut")
    if fixed.decision is Decision.NONE and max_error is None and reconstruction is None:
        max_error = 0.0
    if board is not None:
        lanes = lanes or 1
    design = Design(fixed, redundancy, None, lanes, criterion_of(max_error, reconstruction))
    earlier = None if baseline is None else load_baseline(baseline)
    described = None if dut is None else as_dut(dut)
    simulator = simulator_for(described) if described else Icarus(lanes=design.lanes)
    require(*simulator.programs, *([] if memories_only else ["yosys"]))
    board_description = None if board is None else checked_board(board)
    # A user's design gets no cost, so on another family it is refused.
    has_configuration = board is not None and not memories_only and (bool(described) or can_be_read(board))
    placer = on_board(board, seed) if board is not None and has_configuration else None
    if earlier:
        check_comparable(earlier, design, len(x), not memories_only, has_configuration)
    device = user_device(described, design) if described else None
    cycles = int(device.workload.cycles) if device else Layout(design, slots=0).cycles
    plan = Plan(
        design,
        len(x),
        cycles,
        not memories_only,
        sample,
        exhaustive,
        upsets is not None,
        board is not None,
        has_configuration,
    )

    def judged(scheme: Redundancy, plain: MemoryAccount | None) -> MemoryAccount:
        faults = FaultList(replace(design, redundancy=scheme), EVERY_BIT)
        return judge_memories(
            faults, x, plain, exhaustive=exhaustive, confidence=confidence, seed=seed, execution=execution
        )

    with announced("assessing", plan.seconds(execution)):
        memories = plain = judged(PLAIN, None)
        if design.redundancy != PLAIN:
            memories = judged(design.redundancy, plain)
        if device:
            memories = memories.only(device.registers.judged)
        checked = _short_cosim(design, inputs, simulator, plain.wrong_by_pattern, seed, execution)

        logic = None
        if not memories_only:
            rows = np.arange(len(x)) if exhaustive else telling_rows(plain.wrong_by_pattern, cycles, seed)
            prepared = prepare_netlist(design, x[rows], described)
            cycles = prepared.cycles
            logic = judge_logic(
                prepared,
                rows,
                sample=None if exhaustive else sample or affordable_faults(prepared, STUCK_SECONDS),
                upsets=(sample or affordable_faults(prepared, UPSET_SECONDS)) if upsets else 0,
                confidence=confidence,
                seed=seed,
                execution=execution,
            )
        rates = memory_rates(memories, upsets, curve, seed, execution) if upsets else None
        synthesis = None
        if board_description and not described:
            synthesis = try_synthesis(Layout(design, slots=0), board_description, seed)
        configuration = None
        if placer and not (synthesis and synthesis.problem):
            on_chip = prepare_netlist(design, x[rows], described, placer)
            bits = None if exhaustive else sample or affordable_bits(on_chip, STUCK_SECONDS)
            configuration = judge_configuration(
                on_chip, rows, sample=bits, confidence=confidence, seed=seed, execution=execution
            )
        account = Account(memories, logic, rates, configuration)
        escape_rate = _escape_rate(account, execution)
    return Assessment(
        account,
        compare_with_baseline(account, earlier, None if described else design.lanes) if earlier else [],
        row_evidence(memories),
        escape_rate,
        checked,
        cycles,
        described,
        synthesis,
        tool_versions(simulator.programs[0], *(["yosys"] if logic or synthesis else [])),
        seed,
    )

"""What protection to buy: each scheme's residual faults, and its cost."""

from dataclasses import dataclass, replace

from stuckat.campaign.run import run_campaign
from stuckat.campaign.schedule import Execution, on_threads, usable_cores
from stuckat.design.design import Design
from stuckat.errors import InputError, progress
from stuckat.files import PathLike
from stuckat.fixedpoint.rounding import MAX_ACCUMULATOR_BITS
from stuckat.fpga.boards import BoardDescription
from stuckat.fpga.synthesis import Synthesis, checked_board, price
from stuckat.golden.model import last_accumulators
from stuckat.networks.dataset import Data, as_dataset
from stuckat.networks.fixed import FixedNetwork, require_fixed
from stuckat.networks.network import Decision, Network
from stuckat.redundancy.scheme import PLAIN, TMR, Redundancy
from stuckat.rtl.layout import MAX_COPIES, Layout
from stuckat.scoring.accuracy import expected_decisions, require_better_than_chance
from stuckat.studies.replication import study_replication
from stuckat.studies.selective import choose_top_bits

_CURVE_GROUPS = 16


@dataclass(frozen=True)
class Option:
    """A scheme under the exhaustive campaign of its own registers, check bits included."""

    name: str  # none, replication, selective, ECC or TMR
    redundancy: Redundancy
    faults: int
    active: int
    critical: int
    wrong: int
    tolerance: float
    stored_bits: int
    synthesis: Synthesis | None = None


@dataclass(frozen=True)
class Hardening:
    """`recommended` meets the target with the fewest stored bits, and fits the board if one was given."""

    network: FixedNetwork
    kind: str
    patterns: int
    target: float
    options: list[Option]
    recommended: Option | None
    minimum_groups: int | None  # for complete tolerance by replication

    def hardened(self) -> Network:
        """The network with the recommended protection as its own."""
        if self.recommended is None:
            raise InputError("no scheme can be recommended, so there is no network to write")
        return self.recommended.redundancy.applied_to(self.network)


def _priced(
    network: Network, options: list[Option], description: BoardDescription, lanes: int, seed: int, jobs: int
) -> list[Option]:
    def synthesis(scheme: Redundancy) -> Synthesis:
        progress.info("synthesising: %s", scheme)
        return price(Layout(Design(network, scheme), lanes, slots=0), description, seed)

    schemes = list(dict.fromkeys(option.redundancy for option in options))
    results = dict(on_threads(synthesis, {scheme: scheme for scheme in schemes}, jobs))
    return [replace(option, synthesis=results[option.redundancy]) for option in options]


def harden(
    network: Network,
    data: Data,
    *,
    target: float = 1.0,
    kind: str | None = None,
    board: PathLike | None = None,
    lanes: int = 1,
    seed: int = 0,
    execution: Execution | None = None,
) -> Hardening:
    """Compare no protection, replication, selective triplication, ECC and TMR against a `target` tolerance.

    Labelled data on which the network does no better than chance is refused; give its inputs alone to go on.
    """
    fixed = require_fixed(network, "hardening")
    if network.decision is Decision.NONE:
        raise InputError("hardening counts wrong decisions, and a regression network makes none")
    if not 0 < target <= 1:
        raise InputError(f"the target is a tolerance above 0 and up to 1, such as 0.9999; got {target}")
    description = None if board is None else checked_board(board)
    dataset = as_dataset(data)
    require_better_than_chance(
        fixed,
        fixed.decide(last_accumulators(fixed, fixed.encode(dataset.x))),
        expected_decisions(fixed, dataset),
    )
    data = dataset.x
    plain = run_campaign(fixed, data, kind=kind, redundancy=PLAIN, execution=execution)
    tops = choose_top_bits(plain, target)
    study = study_replication(fixed, data, kind=kind, max_groups=_CURVE_GROUPS, execution=execution)
    bits = Design(fixed, PLAIN).stored_bits

    def measured(name: str, scheme: Redundancy) -> Option:
        run = run_campaign(fixed, data, kind=kind, redundancy=scheme, execution=execution)
        return Option(
            name,
            scheme,
            run.faults,
            run.active,
            run.critical,
            run.wrong,
            run.tolerance or 0.0,
            run.design.stored_bits,
        )

    def replicated(groups: int) -> Option:
        """From the one-pass curve. Past its end, only the complete number of groups is asked for."""
        critical, wrong, tolerance = next(
            ((p.critical, p.wrong, p.tolerance) for p in study.curve if p.groups == groups), (0, 0, 1.0)
        )
        name = "replication" if groups > 1 else "none"
        return Option(
            name,
            Redundancy(groups),
            groups * plain.faults,
            groups * plain.active,
            critical,
            wrong,
            tolerance,
            groups * bits,
        )

    enough = next(
        (point.groups for point in study.curve if point.tolerance >= target), study.minimum_groups or 2
    )
    bound, limit = fixed.accumulator_bound(fixed.last), 1 << (MAX_ACCUMULATOR_BITS - 1)
    buildable = (g for g in sorted({1, 2, enough}) if g <= MAX_COPIES and g * bound < limit)
    options = [*map(replicated, buildable), measured("selective", Redundancy(triplicate=tops))]
    tmr = study.tmr
    options.append(measured("ECC", Redundancy(ecc=True)))
    options.append(
        Option("TMR", TMR, tmr.faults, 3 * plain.active, tmr.critical, tmr.wrong, tmr.tolerance, 3 * bits)
    )
    if description:
        options = _priced(
            fixed, options, description, lanes, seed, (execution and execution.jobs) or usable_cores()
        )
    good = [
        o
        for o in options
        if o.tolerance >= target
        and (o.wrong == 0 or target < 1)
        and not (o.synthesis and o.synthesis.problem)
    ]
    best = min(good, key=lambda option: option.stored_bits, default=None)
    return Hardening(
        fixed, study.fault_list.kind, study.patterns, target, options, best, study.minimum_groups
    )

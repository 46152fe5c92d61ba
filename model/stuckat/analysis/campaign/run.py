"""A fault campaign: every single fault of a kind, or a sample of them, on every pattern."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.sampling import Sample, check_confidence, draw_faults, draw_links
from stuckat.analysis.campaign.schedule import Execution, count_mismatches, run_chunks
from stuckat.analysis.scoring.accuracy import expected_verdicts
from stuckat.analysis.targets import as_target
from stuckat.arrays import Array
from stuckat.engine.job import EngineJob
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.sources import Indices
from stuckat.faults.tally import Tally, confused_classes
from stuckat.faults.targets import Target
from stuckat.spec.criteria import criterion_of
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.redundancy.scheme import MAX_GROUPS, PLAIN, TMR, Redundancy

MAX_FAULTS = 1_000_000_000


def check_list_size(faults: FaultList) -> None:
    if len(faults) > MAX_FAULTS:
        raise InputError(f"{len(faults):,} faults is past the limit of {MAX_FAULTS:,}; filter or sample them")


def _samples_to_try(
    faults: FaultList,
    sample: int | None,
    margin: float | None,
    link_fraction: float | None,
    confidence: float,
    seed: int,
) -> Iterator[tuple[Sample | None, float]]:
    """Each sample, with the confidence that its interval must have. The last is None, for the whole list."""
    if [sample, margin, link_fraction].count(None) < 2:
        raise InputError("choose one of a sample size, a margin, and a link fraction")
    check_confidence(confidence)
    rng = np.random.default_rng(seed)
    if sample is not None and sample < len(faults):
        yield draw_faults(faults, sample, rng), confidence
    elif link_fraction is not None:
        drawn = draw_links(faults, link_fraction, rng)
        if len(drawn.indices) < len(faults):
            yield drawn, confidence
    elif margin is not None:
        if not 0 < margin < 1:
            raise InputError(f"the margin lies between 0 and 1, such as 0.001; got {margin}")
        if not faults.design.decisions_per_pattern:
            raise InputError("a margin applies to the tolerance, and a regression network has none")
        # Each round may be the last, so each takes half of the risk that is left.
        risk = (1 - confidence) / 2
        count = math.ceil(2 * math.log(2 / risk) / margin)
        while count < len(faults) / 2:
            yield draw_faults(faults, count, rng), 1 - risk
            count *= 4
            risk /= 2
    check_list_size(faults)
    yield None, confidence


def check_groups(max_groups: int) -> None:
    if not 1 <= max_groups <= MAX_GROUPS:
        raise InputError(f"the curve takes 1 to {MAX_GROUPS} groups; got {max_groups}")


def has_curve(faults: FaultList) -> bool:
    """Whether there is a replication curve: whether more copies could outweigh these faults."""
    decides = faults.design.network.decision is not Decision.NONE
    return decides and not faults.design.redundancy.is_coded and not faults.reaches_last_stage


def _run_with_curve(
    job: EngineJob, indices: Indices, execution: Execution | None, groups: int
) -> tuple[Tally, Tally]:
    """The campaign's tally, and the replication curve's."""
    check_groups(groups)
    tally = run_chunks(replace(job, max_groups=groups, voter=TMR), indices, execution)
    curve = {name: tally.columns.pop(name) for name in ("groups", "limit", "critical", "outvotes")}
    totals = {name: tally.totals[name] for name in ("confusions", "wrong_by_pattern")}
    return Tally(tally.columns, totals=totals), Tally(curve, totals=tally.totals)


def _is_within_margin(campaign: Campaign, margin: float) -> bool:
    if campaign.interval is None or campaign.tolerance is None:
        return True
    return all(abs(bound - campaign.tolerance) <= margin for bound in campaign.interval)


def run_encoded(
    faults: FaultList, x: Array, execution: Execution | None, sample: Sample | None = None
) -> Campaign:
    """For a study that has its list and its encoded patterns. It runs on the engine, and knows no labels."""
    if not sample:
        check_list_size(faults)
    indices = sample.indices if sample else range(len(faults))
    tally = run_chunks(EngineJob(faults, x), indices, execution)
    return Campaign(
        faults, indices, x, tally.columns, sample, wrong_by_pattern=tally.totals["wrong_by_pattern"]
    )


def run_campaign(
    network: Network,
    data: Data,
    *,
    kind: str | None = None,
    keep: Filter | None = None,
    redundancy: Redundancy | None = None,
    w: float | None = None,
    lanes: int | None = None,
    max_error: float | None = None,
    reconstruction: float | None = None,
    sample: int | None = None,
    margin: float | None = None,
    link_fraction: float | None = None,
    confidence: float = 0.95,
    errors: bool = False,
    on: str | Target = "model",
    seed: int = 0,
    execution: Execution | None = None,
    max_groups: int = 0,
) -> Campaign:
    """Try each single fault on every pattern; exhaustive unless one way of sampling is given.

    `sample` is a number of faults; `margin` samples until the tolerance is known to within it;
    `link_fraction` takes every bias and that share of the links. `errors` adds MSE and MAPE, which a
    regression network always gets. That has no wrong decisions unless it is given a criterion: an output that moves
    by more than `max_error`, or an autoencoder's MSE that crosses the threshold `reconstruction`.
    With `max_groups`, an exhaustive campaign of a plain design on the model also counts what `study_replication` needs.
    """
    dataset = as_dataset(data)
    target = as_target(on)
    design = target.design(network, redundancy, w, lanes, criterion_of(max_error, reconstruction))
    faults = target.fault_list(design, kind, keep)
    x = network.encode(dataset.x)
    expected = expected_verdicts(design, dataset)
    if not target.takes_faults(design):
        raise InputError(
            "this design takes no faults, having no [registers] or no saboteurs; cosim checks it without"
        )
    target.prepare(design)
    job = target.job(faults, x, expected, errors or network.decision is Decision.NONE)
    fault_free = job.fault_free()
    decisions = len(x) * design.decisions_per_pattern
    classes = confused_classes(design)
    options = {
        "kind": faults.kind,
        "redundancy": design.redundancy.options,
        "w": design.stuck_magnitude,
        "filter": {name: sorted(values) for name, values in vars(faults.keep).items()},
        "sample": sample,
        "margin": margin,
        "link_fraction": link_fraction,
        "confidence": confidence,
        "lanes": design.lanes if faults.uses_lanes else None,
        "max_error": max_error,
        "reconstruction": reconstruction,
        "target": target.name,
        "seed": seed,
    }
    counts_curve = max_groups and design.redundancy == PLAIN and has_curve(faults)
    for drawn, round_confidence in _samples_to_try(faults, sample, margin, link_fraction, confidence, seed):
        indices = drawn.indices if drawn else range(len(faults))
        curve = None
        if counts_curve and not drawn and isinstance(job, EngineJob):
            tally, curve = _run_with_curve(job, indices, execution, max_groups)
        else:
            tally = run_chunks(job, indices, execution)
        interval = None
        if drawn and decisions:
            low, high = drawn.interval(tally.columns["wrong"] / decisions, round_confidence)
            interval = (1 - high, 1 - low)
        campaign = Campaign(
            faults,
            indices,
            x,
            tally.columns,
            drawn,
            confidence,
            interval,
            fault_free_accuracy=None if expected is None else int(fault_free.columns["correct"][0]) / len(x),
            mismatches=count_mismatches(fault_free, tally),
            first_mismatch=fault_free.mismatch or tally.mismatch,
            options=options,
            voted=int(tally.totals["voted"][0]) if "voted" in tally.totals else None,
            confusions=tally.totals["confusions"].reshape(classes, -1) if classes else None,
            wrong_by_pattern=tally.totals["wrong_by_pattern"],
            curve=curve,
            first_assertion=tally.assertion,
            on=target,
        )
        if campaign.mismatches or not margin or _is_within_margin(campaign, margin):
            break
    return campaign

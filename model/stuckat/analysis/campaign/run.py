"""A fault campaign: every single fault of a kind, or a sample of them, on every pattern."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.sampling import Sample, check_confidence, draw_faults, draw_links
from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.analysis.scoring.accuracy import expected_verdicts
from stuckat.analysis.targets import as_target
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


def _attempts(
    faults: FaultList,
    sample: int | None,
    margin: float | None,
    links: float | None,
    confidence: float,
    seed: int,
) -> Iterator[tuple[Sample | None, float]]:
    """The samples to try in turn, each with the confidence that its interval must have. None is the whole list."""
    if sum(option is not None for option in (sample, margin, links)) > 1:
        raise InputError("choose one of a sample size, a margin, and a link fraction")
    check_confidence(confidence)
    rng = np.random.default_rng(seed)
    if sample is not None and sample < len(faults):
        yield draw_faults(faults, sample, rng), confidence
    elif links is not None and len((drawn := draw_links(faults, links, rng)).indices) < len(faults):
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
            count, risk = 4 * count, risk / 2
    check_list_size(faults)
    yield None, confidence


def check_groups(max_groups: int) -> None:
    if not 1 <= max_groups <= MAX_GROUPS:
        raise InputError(f"the curve takes 1 to {MAX_GROUPS} groups; got {max_groups}")


def has_curve(faults: FaultList) -> bool:
    """Whether copies could outweigh these faults."""
    design = faults.design
    return design.network.decision is not Decision.NONE and not (
        design.redundancy.is_coded or faults.has_shared
    )


def _with_curve(
    job: EngineJob, indices: Indices, execution: Execution | None, groups: int
) -> tuple[Tally, Tally]:
    """The campaign's own tally, and the replication curve's."""
    check_groups(groups)
    both = run_chunks(replace(job, max_groups=groups, voter=TMR), indices, execution)
    curve = {name: both.columns.pop(name) for name in ("groups", "limit", "critical", "outvotes")}
    own = Tally(both.columns, totals={"confusions": both.totals["confusions"]})
    return own, Tally(curve, totals=both.totals)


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
    dataset, target = as_dataset(data), as_target(on)
    design = target.design(network, redundancy, w, lanes, criterion_of(max_error, reconstruction))
    faults, x = target.fault_list(design, kind, keep), network.encode(dataset.x)
    expected, errors = expected_verdicts(design, dataset), errors or network.decision is Decision.NONE
    if not target.takes_faults(design):
        raise InputError(
            "this design takes no faults, having no [registers] or no saboteurs; cosim checks it without"
        )
    target.prepare(design)
    job = target.job(faults, x, expected, errors)
    healthy = job.fault_free()
    decisions = len(x) * design.decisions_per_pattern
    options = {
        "kind": faults.kind,
        "redundancy": design.redundancy.options,
        "w": design.stuck_magnitude,
        "filter": {name: sorted(kept) for name, kept in vars(faults.keep).items()},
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
    for drawn, level in _attempts(faults, sample, margin, link_fraction, confidence, seed):
        indices = drawn.indices if drawn else range(len(faults))
        if counts_curve and not drawn and isinstance(job, EngineJob):
            tally, curve = _with_curve(job, indices, execution, max_groups)
        else:
            tally, curve = run_chunks(job, indices, execution), None
        interval = None
        if drawn and decisions:
            low, high = drawn.interval(tally.columns["wrong"] / decisions, level)
            interval = (1 - high, 1 - low)
        counts = [
            part.columns["mismatches"].sum() for part in (healthy, tally) if "mismatches" in part.columns
        ]
        campaign = Campaign(
            faults,
            indices,
            x,
            tally.columns,
            drawn,
            confidence,
            interval,
            fault_free_accuracy=None if expected is None else int(healthy.columns["correct"][0]) / len(x),
            mismatches=int(sum(counts)) if counts else None,
            first_mismatch=healthy.mismatch or tally.mismatch,
            options=options,
            voted=int(tally.totals["voted"][0]) if "voted" in tally.totals else None,
            confusions=tally.totals["confusions"].reshape(classes, -1)
            if (classes := confused_classes(design))
            else None,
            curve=curve,
            first_assertion=tally.assertion,
        )
        estimate = campaign.tolerance or 0.0
        if campaign.mismatches or not (
            margin and interval and max(abs(e - estimate) for e in interval) > margin
        ):
            break
    return campaign

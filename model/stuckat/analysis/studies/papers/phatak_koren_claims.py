"""Phatak and Koren's claims, each judged on the measurements."""

from collections.abc import Callable, Sequence

import numpy as np

from stuckat.analysis.studies.papers.claims import Claim, span
from stuckat.analysis.studies.papers.phatak_koren import GROUPS, PhatakKoren, StudiedNetwork


def _of_groups(statement: str, networks: Sequence[StudiedNetwork], test: Callable[[float], bool]) -> Claim:
    return Claim(
        statement,
        f"{span((net.groups for net in networks), ',.0f')} groups",
        [test(net.groups) for net in networks],
    )


def _of_tolerance(statement: str, networks: Sequence[StudiedNetwork], test: Callable[[float], bool]) -> Claim:
    return Claim(
        statement, span((net.curve[0] for net in networks), ".2%"), [test(net.curve[0]) for net in networks]
    )


def _first_gains_most(name: str, networks: Sequence[StudiedNetwork]) -> Claim:
    gains = [np.diff(net.curve) for net in networks]
    first = span((100 * gain[0] for gain in gains), ".3f")
    second = span((100 * gain[1] for gain in gains), ".3f")
    measured = f"{first} points, then {second}"
    return Claim(
        f"{name}: the first replication gains most",
        measured,
        [bool(gain[0] > gain[1:].max()) for gain in gains],
    )


def _sampling(result: PhatakKoren, problem: str, points: float) -> Claim:
    errors = [
        100 * estimate.error for estimate in result.estimates if estimate.of.benchmark.problem == problem
    ]
    statement = f"{problem}: 1% of the links estimates the tolerance within {points:g} points (mean of five)"
    return Claim(statement, f"off by {span(errors, '.3f')} points", [error <= points for error in errors])


def claims(result: PhatakKoren) -> list[Claim]:
    learnt = [net for net in result.networks if net.trained.converged]
    small = [net for net in learnt if net.benchmark.problem == "XOR" or "encoder" in net.benchmark.problem]
    sonar = result.of("Sonar", "backprop")
    spirals = result.of("Two Spirals")
    nettalk = result.of("NETtalk")
    harmless = [1 - net.replication.curve[0].critical / net.replication.curve[0].faults for net in sonar]
    realistic = [
        net
        for name in ("Sonar", "Two Spirals", "Vowel", "NETtalk")
        for net in result.of(name)
        if net in learnt
    ]
    essential = [net for net in result.networks if net.replication.essential_links]
    points = result.on_rtl.points
    judged = [
        *(
            Claim(
                f"XOR with the {name} curve can do with exactly {least} groups",
                f"{result.xor[name]} groups",
                [result.xor[name] == least],
            )
            for name, least in (("sigmoid", 4), ("bipolar", 3))
        ),
        _of_groups(
            "XOR and encoders, asymmetric sigmoid: none does with fewer than 4",
            [net for net in small if net.benchmark.activation == "sigmoid"],
            lambda groups: groups >= 4,
        ),
        _of_groups(
            "XOR and encoders, symmetric sigmoid: none does with fewer than 3",
            [net for net in small if net.benchmark.activation != "sigmoid"],
            lambda groups: groups >= 3,
        ),
        _of_groups(
            "Theorem 1: with an essential output link, it takes at least 3 groups",
            essential,
            lambda groups: groups >= 3,
        ),
        Claim(
            "TMR tolerates every single fault",
            f"{sum(net.replication.tmr.wrong for net in result.networks):,} wrong decisions from the voter, "
            f"in {sum(net.replication.voted for net in result.networks):,} inferences with a copy wrong",
            [net.replication.tmr.wrong == 0 for net in result.networks],
        ),
        _of_tolerance("Sonar: one group tolerates over 99%", sonar, lambda tolerance: tolerance > 0.99),
        Claim(
            "Sonar: that 99%, read as faults that are harmless on every pattern",
            span(harmless, ".1%"),
            [share > 0.99 for share in harmless],
        ),
        _first_gains_most("Sonar", sonar),
        _of_groups(
            "Sonar: complete tolerance takes more groups than TMR's 3", sonar, lambda groups: groups > 3
        ),
        _of_groups(f"Sonar: {GROUPS} groups are still not complete", sonar, lambda groups: groups > GROUPS),
        _first_gains_most("Sonar by cascade correlation", result.of("Sonar", "cascade")),
        _of_groups(
            "Realistic benchmarks need no fewer than 5 replications (6 groups)",
            realistic,
            lambda groups: groups >= 6,
        ),
        Claim(
            "Cascade correlation gets all 194 spiral points right",
            f"{span(round(194 * (net.trained.accuracy or 0)) for net in spirals)} right, "
            f"{span(len(net.trained.network.layers) - 1 for net in spirals)} hidden units",
            [net.trained.accuracy == 1 for net in spirals],
        ),
        _sampling(result, "Two Spirals", 5),
        _sampling(result, "Sonar", 0.5),
        _first_gains_most("Vowel", result.of("Vowel")),
        _of_tolerance(
            "NETtalk: one group tolerates about 99.4% (98.8% to 99.7%)",
            nettalk,
            lambda tolerance: 0.988 <= tolerance <= 0.997,
        ),
        _first_gains_most("NETtalk", nettalk),
        _sampling(result, "NETtalk", 0.5),
        Claim(
            "Ours: the RTL gives the wrong decisions of the 16-bit Sonar curve",
            f"{sum(point.mismatches for point in points)} mismatches "
            f"in {sum(point.faults for point in points):,} faults",
            [point.mismatches == 0 and point.wrong_on_rtl == point.wrong_in_engine for point in points],
        ),
    ]
    return [claim if claim.checks else Claim(claim.statement, "-", ()) for claim in judged]

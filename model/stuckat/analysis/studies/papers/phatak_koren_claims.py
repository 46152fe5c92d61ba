"""Phatak and Koren's claims, each judged on the measurements."""

from collections.abc import Callable, Sequence

import numpy as np

from stuckat.analysis.studies.papers.claims import Claim, span
from stuckat.analysis.studies.papers.phatak_koren import GROUPS, PhatakKoren, Studied


def _of_groups(statement: str, networks: Sequence[Studied], test: Callable[[float], bool]) -> Claim:
    return Claim(
        statement, f"{span((n.groups for n in networks), ',.0f')} groups", [test(n.groups) for n in networks]
    )


def _of_tolerance(statement: str, networks: Sequence[Studied], test: Callable[[float], bool]) -> Claim:
    return Claim(statement, span((n.curve[0] for n in networks), ".2%"), [test(n.curve[0]) for n in networks])


def _first_gains_most(name: str, networks: Sequence[Studied]) -> Claim:
    gains = [np.diff(n.curve) for n in networks]
    measured = (
        f"{span((100 * g[0] for g in gains), '.3f')} points, then {span((100 * g[1] for g in gains), '.3f')}"
    )
    return Claim(
        f"{name}: the first replication gains most", measured, [bool(g[0] > g[1:].max()) for g in gains]
    )


def _sampling(result: PhatakKoren, problem: str, points: float) -> Claim:
    errors = [100 * e.error for e in result.estimates if e.of.benchmark.problem == problem]
    statement = f"{problem}: 1% of the links estimates the tolerance within {points:g} points (mean of five)"
    return Claim(statement, f"off by {span(errors, '.3f')} points", [error <= points for error in errors])


def claims(result: PhatakKoren) -> list[Claim]:
    learnt = [n for n in result.networks if n.trained.converged]
    small = [n for n in learnt if n.benchmark.problem == "XOR" or "encoder" in n.benchmark.problem]
    sonar, spirals, nettalk = result.of("Sonar", "backprop"), result.of("Two Spirals"), result.of("NETtalk")
    realistic = [
        n for name in ("Sonar", "Two Spirals", "Vowel", "NETtalk") for n in result.of(name) if n in learnt
    ]
    essential = [n for n in result.networks if n.replication.essential_links]
    points = result.on_rtl.points
    found = [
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
            [n for n in small if n.benchmark.activation == "sigmoid"],
            lambda groups: groups >= 4,
        ),
        _of_groups(
            "XOR and encoders, symmetric sigmoid: none does with fewer than 3",
            [n for n in small if n.benchmark.activation != "sigmoid"],
            lambda groups: groups >= 3,
        ),
        _of_groups(
            "Theorem 1: with an essential output link, it takes at least 3 groups",
            essential,
            lambda g: g >= 3,
        ),
        Claim(
            "TMR tolerates every single fault",
            f"{sum(n.replication.tmr.wrong for n in result.networks):,} wrong decisions from the voter, "
            f"in {sum(n.replication.voted for n in result.networks):,} inferences with a copy wrong",
            [n.replication.tmr.wrong == 0 for n in result.networks],
        ),
        _of_tolerance("Sonar: one group tolerates over 99%", sonar, lambda tolerance: tolerance > 0.99),
        Claim(
            "Sonar: that 99%, read as faults that are harmless on every pattern",
            span(
                harmless := [
                    1 - n.replication.curve[0].critical / n.replication.curve[0].faults for n in sonar
                ],
                ".1%",
            ),
            [share > 0.99 for share in harmless],
        ),
        _first_gains_most("Sonar", sonar),
        _of_groups(
            "Sonar: complete tolerance takes more groups than TMR's 3", sonar, lambda groups: groups > 3
        ),
        _of_groups(f"Sonar: {GROUPS} groups are still not complete", sonar, lambda groups: groups > GROUPS),
        _first_gains_most("Sonar by cascade correlation", result.of("Sonar", "cascade")),
        _of_groups(
            "Realistic benchmarks need no fewer than 5 replications (6 groups)", realistic, lambda g: g >= 6
        ),
        Claim(
            "Cascade correlation gets all 194 spiral points right",
            f"{span(round(194 * (n.trained.accuracy or 0)) for n in spirals)} right, "
            f"{span(len(n.trained.network.layers) - 1 for n in spirals)} hidden units",
            [n.trained.accuracy == 1 for n in spirals],
        ),
        _sampling(result, "Two Spirals", 5),
        _sampling(result, "Sonar", 0.5),
        _first_gains_most("Vowel", result.of("Vowel")),
        _of_tolerance(
            "NETtalk: one group tolerates about 99.4% (98.8% to 99.7%)",
            nettalk,
            lambda t: 0.988 <= t <= 0.997,
        ),
        _first_gains_most("NETtalk", nettalk),
        _sampling(result, "NETtalk", 0.5),
        Claim(
            "Ours: the RTL gives the wrong decisions of the 16-bit Sonar curve",
            f"{sum(p.mismatches for p in points)} mismatches in {sum(p.faults for p in points):,} faults",
            [p.mismatches == 0 and p.wrong_on_rtl == p.wrong_in_engine for p in points],
        ),
    ]
    return [claim if claim.checks else Claim(claim.statement, "-", ()) for claim in found]

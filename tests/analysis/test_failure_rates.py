"""Failure rates and small losses, against enumeration and against a simulation of upsets and scrubs."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from stuckat import (
    PLAIN,
    TMR,
    Design,
    FaultList,
    FixedLayer,
    FixedNetwork,
    Format,
    InputError,
    Redundancy,
    degrade,
    harden,
)
from stuckat.analysis.account.memories import judge_memories
from stuckat.analysis.account.rates import memory_rates
from stuckat.analysis.account.upsets import Upsets
from stuckat.spec.golden import run_design

ECC = Redundancy(ecc=True)
WORD = Format(3, 0)
FORMATS = {"weight_format": WORD, "bias_format": WORD, "output_format": Format(6, 0)}
NETWORK = FixedNetwork(
    [FixedLayer([[2, -1], [1, 3]], [1, -1], "relu", **FORMATS), FixedLayer([[3, -2]], [1], **FORMATS)],
    "sign",
    input_format=WORD,
)
X = np.array([[3, -2], [-1, 3], [3, 0], [0, 3]])


class Chip:
    """The golden model under flips of the weights' and biases' bits, which go by their numbers."""

    def __init__(self, scheme):
        self.design = Design(NETWORK, scheme, lanes=1)
        self.flips = list(FaultList(self.design, "bit-flip"))
        self.bits = range(len(self.flips))
        self.right = run_design(self.design, X).decisions
        self.outcome = cache(self.outcome)

    def outcome(self, *bits):
        """The wrong decisions, and those of them with no alarm and no uncorrectable word."""
        run = run_design(self.design, X, [self.flips[bit] for bit in bits])
        wrong = run.decisions != self.right
        return int(wrong.sum()), int((wrong & (run.flags < 2)).sum())

    def fails(self, *bits):
        return self.outcome(*bits)[1] > 0

    def failing_pairs(self):
        harmless = [bit for bit in self.bits if not self.fails(bit)]
        return sum(self.fails(*pair) for pair in combinations(harmless, 2))


chip = cache(Chip)


def rates_of(scheme, rate, scrub, network=NETWORK, x=X, lanes=1, curve=False):
    plain = judge_memories(FaultList(Design(network, PLAIN, lanes=lanes), "memory-bit"), x, None)
    memories = judge_memories(FaultList(Design(network, scheme, lanes=lanes), "memory-bit"), x, plain)
    return memory_rates(memories, Upsets(rate, scrub), curve, 0, None)


def near(value, share=0.05):
    return pytest.approx(value, rel=share, abs=0)


RATE, SCRUB = 1e-9, 24
ONE, PAIR, TRIPLE = 1e9 * RATE, 1e9 * RATE**2 * SCRUB, 1e9 * RATE**3 * SCRUB**2  # the FIT of each


def test_a_plain_design_fails_by_its_critical_bits():
    plain, rates = chip(PLAIN), rates_of(PLAIN, RATE, SCRUB)
    critical = [plain.flips[bit].part for bit in plain.bits if plain.fails(bit)]
    assert rates.parts["weights"].staying.value == near(ONE * critical.count("weight"), 1e-12)
    assert rates.parts["biases"].staying.value == near(ONE * critical.count("bias"), 1e-12)
    assert rates.total.piling.low < PAIR * plain.failing_pairs() < rates.total.piling.high
    assert rates.total.silent.value == near(sum(part.silent.value for part in rates.parts.values()), 1e-9)


def test_an_upset_of_a_stored_value_spoils_only_the_row_under_way():
    design, right = chip(PLAIN).design, chip(PLAIN).right
    names = [fault for fault in FaultList(design, "memory-bit") if fault.part in ("input", "node")][::2]
    flips = [type(fault).parse(str(fault).replace("=0", "=flip")) for fault in names]
    shares = [(run_design(design, X, [flip]).decisions != right).mean() for flip in flips]
    assert rates_of(PLAIN, RATE, SCRUB).parts["values"].passing.value == near(ONE * sum(shares), 1e-12)


@pytest.mark.parametrize("scheme", [TMR, Redundancy(triplicate=(3,)), Redundancy(2)], ids=str)
@pytest.mark.ci
def test_pairs_fail_under_a_voter_or_beside_a_copy(scheme):
    voted, total = chip(scheme), rates_of(scheme, RATE, SCRUB).total
    assert total.staying.value == near(ONE * sum(map(voted.fails, voted.bits)), 1e-12)
    assert total.piling.low <= PAIR * voted.failing_pairs() <= total.piling.high
    assert total.staying.value or total.piling.value == near(PAIR * voted.failing_pairs())


def test_a_code_flags_pairs_and_is_fooled_by_triples():
    coded, total = chip(ECC), rates_of(ECC, RATE, SCRUB).total
    assert not any(map(coded.fails, coded.bits)) and not coded.failing_pairs()
    wrong_pairs = sum(coded.outcome(*pair)[0] > 0 for pair in combinations(coded.bits, 2))
    words = {}
    for bit, flip in enumerate(coded.flips):
        words.setdefault((flip.layer, flip.part, flip.index), []).append(bit)
    triples = sum(coded.fails(*triple) for bits in words.values() for triple in combinations(bits, 3))
    assert (total.silent.value, total.detected) == (near(TRIPLE * triples), near(PAIR * wrong_pairs, 0.07))


def test_bits_of_padding_pile_up_under_a_row_s_code_too():
    """One unit on two lanes. The bias has no weight in these decisions, so only the rows count."""
    layer = FixedLayer([[2, -3]], [0], **FORMATS | {"bias_format": Format(2, 0)})
    network, x = FixedNetwork([layer], "sign", input_format=WORD), np.array([[3, 0], [0, 3], [-3, 0]])
    store = Design(network, Redundancy(ecc_row=True), lanes=2).weight_store
    triples = 0
    for row, bits in product(range(2), combinations(range(6 + store.row_code.check_bits), 3)):
        rows, checks = store.rows.copy(), store.checks.copy()
        for bit in bits:
            if bit < 6:
                rows[row, bit // 3] ^= 1 << bit % 3
            else:
                checks[row] ^= 1 << bit - 6
        rows, flags = store.row_code.decode(rows, checks)
        triples += flags.max() < 2 and ((x @ WORD.of_word(rows[:, 0]) > 0) != (x @ [2, -3] > 0)).any()
    rates = rates_of(Redundancy(ecc_row=True), RATE, SCRUB, network, x, lanes=2)
    assert rates.total.silent.value == near(TRIPLE * triples, 0.07)


def simulated_fit(chip, rate, scrub, intervals, rng):
    """Failures for each hour of sound work. A second upset of a bit puts it right again."""
    failures = hours = 0
    for count in rng.poisson(rate * scrub * len(chip.bits), intervals):
        flipped, end = set(), scrub
        for time, bit in zip(
            np.sort(rng.uniform(0, scrub, count)), rng.choice(chip.bits, count), strict=True
        ):
            flipped ^= {int(bit)}
            if chip.fails(*sorted(flipped)):
                failures, end = failures + 1, time
                break
        hours += end
    return 1e9 * failures / hours


@pytest.mark.parametrize(
    ("scheme", "rate", "intervals"), [(PLAIN, 0.05, 4000), (TMR, 0.02, 8000), (ECC, 0.04, 40_000)], ids=str
)
@pytest.mark.long
def test_a_high_rate_agrees_with_a_simulation_of_upsets_and_scrubs(scheme, rate, intervals):
    total = rates_of(scheme, rate / 10, 10).total
    simulated = simulated_fit(chip(scheme), rate / 10, 10, intervals, np.random.default_rng(0))
    assert total.staying.value + total.piling.value == near(simulated, 0.1)


@pytest.mark.long
def test_a_longer_interval_never_looks_safer():
    rates = rates_of(TMR, 1e-6, 1000, curve=True)
    fits = [point.silent.value for point in rates.curve]
    assert fits == sorted(fits) and fits[1] == near(10 * fits[0], 0.15) and len(fits) == 6
    never = rates_of(TMR, 1e-6, 1e9)
    assert never.hours < 1e6 and never.total.piling.value > 0.9 * fits[-1]


@pytest.mark.parametrize("scheme", [PLAIN, ECC, TMR, Redundancy(2), Redundancy(triplicate=(2,))], ids=str)
@pytest.mark.parametrize(("kind", "chance"), [("stuck-bit", 0.5e-9), ("bit-flip", 1e-9)])
@pytest.mark.ci
def test_the_loss_at_a_low_rate_is_that_of_single_faults_and_pairs(scheme, kind, chance):
    each = chip(scheme)
    singles = sum(each.outcome(bit)[0] for bit in each.bits)
    pairs = 0 if singles else sum(each.outcome(*pair)[0] for pair in combinations(each.bits, 2))
    (point,) = degrade(NETWORK, X, kind=kind, rates=[1e-9], trials=10, redundancy=scheme).curve
    is_exact = singles and scheme.copies == 1
    assert point.loss == near((singles * chance + pairs * chance**2) / len(X), 1e-6 if is_exact else 0.05)
    assert point.agreement == 1 and point.loss_interval[0] <= point.loss <= point.loss_interval[1]


@pytest.mark.parametrize(
    "scheme",
    [
        PLAIN,
        ECC,
        TMR,
        pytest.param(Redundancy(5, vote=True), marks=pytest.mark.long),
        Redundancy(ecc_row=True),
    ],
    ids=str,
)
@pytest.mark.first(1)
def test_the_loss_where_faults_are_common_is_that_of_many_chips(scheme):
    options = {"kind": "bit-flip", "rates": [0.015], "redundancy": scheme, "lanes": 2}
    (few,), (many,) = (degrade(NETWORK, X, trials=trials, **options).curve for trials in (3, 6000))
    assert 1 - many.interval[1] < few.loss < 1 - many.interval[0]


@pytest.mark.long
def test_a_target_is_not_met_on_a_part_of_the_interval():
    """Under ECC, piles most likely spoil a row long before this scrub."""
    rates = rates_of(ECC, 1e-6, 1e6)
    assert rates.hours < 3e5 and rates.total.silent.value < 5000 < rates.total.silent.high


@pytest.mark.long
def test_harden_chooses_the_cheapest_scheme_within_a_fit_target():
    options = {"upset_rate": RATE, "scrub": SCRUB, "memories_only": True, "lanes": 1}
    loose, tight = (harden(NETWORK, X, fit_target=fit, **options) for fit in (100, 1e-9))
    assert (loose.recommended.redundancy, tight.recommended.redundancy) == (PLAIN, ECC)
    assert Redundancy(3, vote=True, ecc=True) in [option.redundancy for option in tight.options]


@pytest.mark.parametrize(
    ("rate", "per_hour"),
    [
        ("1e-7", 1e-7),
        ("2.4e-7/day", 1e-8),
        ("2.4E-7 / bit-day", 1e-8),
        ("2.4e-7/bit/day", 1e-8),
        ("1e-9/s", 3.6e-6),
        ("74FIT/Mbit", 7.4e-14),
        ("74 FIT/Mb", 7.4e-14),
        (".5fit/bit", 5e-10),
        ("24/Mbit/day", 1e-6),
    ],
)
def test_a_rate_has_its_unit(rate, per_hour):
    assert Upsets.parse(rate, "30 min") == Upsets(near(per_hour, 1e-12), 0.5)


@pytest.mark.parametrize(
    ("rate", "scrub", "cause"),
    [
        ("74FIT", 1, "no upset rate"),
        ("74FIT/MB", 1, "no upset rate"),
        ("1,5e-7", 1, "no upset rate"),
        ("1e-7/ms", 1, "no upset rate"),
        (float("nan"), 1, "lies from"),
        ("0", 1, "lies from"),
        (1e-9, "1ms", "no scrub interval"),
        (1e-9, "0", "lies from"),
        (1e-9, None, "needs --scrub"),
        (None, 1, "no effect without"),
    ],
)
def test_an_unclear_rate_is_refused(rate, scrub, cause):
    with pytest.raises(InputError, match=cause):
        Upsets.parse(rate, scrub)

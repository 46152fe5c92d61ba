"""The fast engine gives the golden model's result for every fault."""

from contextlib import suppress
from dataclasses import replace
from itertools import count, pairwise
from unittest.mock import ANY

import numpy as np
import pytest

from cases import (
    CODED,
    SCHEMES,
    deployed_network,
    fault_list,
    pick,
    random_float_network,
    random_network,
    raw_values,
)
from stuckat import (
    Dataset,
    Execution,
    FixedLayer,
    FixedNetwork,
    Format,
    Layer,
    Network,
    Redundancy,
    predict,
    run_campaign,
    study_replication,
)
from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.analysis.quantizing.quantize import quantize
from stuckat.analysis.studies import replication
from stuckat.engine import segments, stages
from stuckat.engine.arithmetic.indexing import TILE, TILE_STRIDE
from stuckat.engine.arithmetic.products import multiply
from stuckat.engine.arithmetic.rounding import ProductRounding
from stuckat.engine.baseline import Baseline
from stuckat.engine.packed.layers import GeneralStage, PackedScratch, last_layer
from stuckat.engine.packed.sums import PackedWeights
from stuckat.engine.replication import NEVER, groups_needed, needs_and_curve
from stuckat.errors import InputError
from stuckat.faults.kinds import KINDS
from stuckat.faults.lists import FaultList
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.formats import AccumulatorFormat
from stuckat.spec.fixedpoint.rounding import SCALE_ROUNDINGS, SHIFT_ROUNDINGS
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.scheme import MAX_GROUPS

VALUE_AND_LINE_KINDS = [
    "node-top",
    "node-bit",
    "input-bit",
    "table-bit",
    "threshold-bit",
    "data-line",
    "address-line",
    "dead-lane",
]
FLOAT_KINDS = [kind for kind in KINDS if not kind.endswith(("-bit", "-top", "data-line"))]


def assert_equal_campaigns(network, data, **settings):
    golden = run_campaign(network, data, on="golden", execution=Execution(jobs=1), **settings)
    # Three chunks cut through sites and units.
    fast = run_campaign(network, data, execution=Execution(jobs=3), **settings)
    assert fast.columns.keys() == golden.columns.keys()
    assert fast.fault_free_accuracy == golden.fault_free_accuracy
    assert np.array_equal(fast.confusions, golden.confusions)
    assert golden.confusions is None or golden.confusions.sum() == golden.wrong
    for name, column in golden.columns.items():
        if column.dtype.kind == "f":  # sums of floats, taken in another order
            assert fast.columns[name] == pytest.approx(column, rel=1e-6, abs=1e-9), name
        else:
            assert np.flatnonzero(fast.columns[name] != column).tolist() == [], name
    return golden


def labelled(network, x, rng):
    """The first label is 0, so that they cannot be taken to count from 1."""
    return Dataset(
        x, rng.integers(network.classes, size=len(x)) * np.sign(range(len(x))) if network.classes else None
    )


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.first(30)
def test_fixed_networks(seed):
    rng = np.random.default_rng(seed)
    network, x = random_network(seed)
    for kind in ("stuck-bit", fault_list(rng, Design(network)).kind):
        scheme, sample = (
            pick(rng, [*SCHEMES[:4], SCHEMES[0], SCHEMES[0], *CODED[:2]]),
            pick(rng, [None, None, None, 100]),
        )
        assert_equal_campaigns(
            network,
            labelled(network, x, rng),
            kind=kind,
            redundancy=scheme,
            errors=seed % 4 == 0,
            sample=sample,
        )


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.first(30)
def test_imported_arithmetic(seed):
    rng = np.random.default_rng(seed)
    network, x = deployed_network(seed)
    for kind in ("stuck-bit", fault_list(rng, Design(network)).kind):
        scheme = pick(rng, [*SCHEMES[:4], *[SCHEMES[0]] * 4, *CODED[:2]])
        assert_equal_campaigns(
            network, labelled(network, x, rng), kind=kind, redundancy=scheme, errors=seed % 4 == 0
        )


@pytest.mark.parametrize("kind", [*VALUE_AND_LINE_KINDS, "stuck-bit", "stuck-value"])
@pytest.mark.parametrize("first", range(0, 120, 10))
@pytest.mark.ci
def test_every_memory_and_line(kind, first):
    rng, schemes = np.random.default_rng(first), [*SCHEMES[:4], *CODED[:2], Redundancy(ecc_row=True)]
    settings = {"kind": kind, "lanes": int(rng.integers(1, 5)), "errors": first % 30 == 0, "sample": 400}
    settings["redundancy"] = Redundancy(ecc_row=True) if kind.startswith("stuck") else pick(rng, schemes)
    for seed in count(first):
        network, x = (random_network if seed % 3 == 0 else deployed_network)(seed)
        with suppress(InputError):
            FaultList(Design(network), kind)
            break
    assert_equal_campaigns(network, labelled(network, x, rng), **settings)


@pytest.mark.parametrize("seed", range(24))
def test_the_criteria_of_a_regression(seed):
    rng = np.random.default_rng(seed)
    layers = [
        Layer(rng.normal(size=(3, 4)), rng.normal(size=3), "tanh"),
        Layer(rng.normal(size=(4, 3)), np.zeros(4)),
    ]
    network, x = Network(layers), rng.normal(size=(12, 4))
    network = quantize(network, x, bits=8, table_size=16).network if seed % 4 else network
    errors = ((network.real_outputs(predict(network, x).outputs) - x) ** 2).mean(axis=1)
    criterion = {"max_error": 0.25} if seed % 3 else {"reconstruction": np.median(errors)}
    kind = pick(rng, ["stuck-bit", "table-bit", "node-bit"]) if seed % 4 else "zero"
    data = Dataset(x, rng.integers(2, size=12))
    golden = assert_equal_campaigns(network, data, kind=kind, redundancy=pick(rng, SCHEMES[:2]), **criterion)
    assert 0 < golden.critical < golden.faults
    if seed % 3:
        assert ((golden.columns["max_error"] > 0.25) == (golden.columns["wrong"] > 0)).all()


def calibrated_network(seed):
    """Wider and livelier than a random one, so that most faults are pruned on the strength of a bound."""
    rng = np.random.default_rng(seed)
    sizes, x = rng.integers(3, 12, rng.integers(3, 6)), rng.normal(size=(60, 12))
    hidden = pick(rng, ("relu", "relu", "relu6", "linear", "tanh", "leaky_relu(0.1)", "gelu"))
    layers = [
        Layer(rng.normal(size=(units, inputs)) / inputs**0.5, rng.normal(size=units) / 4, hidden)
        for inputs, units in pairwise([12, *sizes])
    ]
    network = Network([*layers[:-1], replace(layers[-1], activation="linear")], pick(rng, ("argmax", "sign")))
    if seed % 5 == 0:
        return network, x
    modes = {"rounding": pick(rng, ("floor", "half_even")), "overflow": pick(rng, ("saturate", "wrap"))}
    network = quantize(network, x, bits=pick(rng, (6, 8, 12, 16)), **modes).network
    layers = list(network.layers)
    for k, (layer, stage) in enumerate(zip(layers, network.stages, strict=True)):
        if seed % 5 == 1 and not layer.table and "leaky" not in hidden:
            multipliers = rng.integers(1 << 19, 1 << 20, layer.units) * rng.choice([1, 1, 1, -1], layer.units)
            scale = Scale(
                multipliers, [stage.shift + 20], rng.integers(-999, 999, 1), pick(rng, SCALE_ROUNDINGS)
            )
            layers[k] = replace(layer, scale=scale)
        elif seed % 5 == 2:
            frac = max(layer.bias_format.frac, layer.output_format.frac)
            frac = min(frac, network.accumulator_frac(k))
            layers[k] = replace(layer, accumulator_format=Format(frac + 3, frac))
    return replace(network, layers=layers, decides_on=pick(rng, ("outputs", "accumulators"))), x


@pytest.mark.parametrize("seed", range(100))
def test_pruning_changes_no_result(seed):
    """With errors, every fault that moves a value is followed to the outputs."""
    network, x = calibrated_network(seed)
    scheme, how = Redundancy(1 + seed % 7 // 5), Execution(jobs=1)
    pruned, whole = (
        run_campaign(network, x, redundancy=scheme, errors=e, execution=how) for e in (False, True)
    )
    assert np.flatnonzero(pruned.columns["wrong"] != whole.columns["wrong"]).tolist() == []
    assert 0 < whole.critical < whole.active


def extreme_network(seed):
    """Its words are often at the ends of their formats, where a sum in 32 bits would overflow."""
    rng = np.random.default_rng(seed)
    bits = pick(rng, [(16, 16), (16, 16), (15, 15), (14, 16), (8, 16), (17, 16), (16, 17), (22, 8), (8, 8)])
    word, value = (Format(n, n - 1) for n in bits)
    formats = {"weight_format": word, "bias_format": word, "output_format": value}

    def words(format, *shape):
        ends = rng.choice([format.min, format.max], shape)
        return np.where(rng.random(shape) < 0.6, ends, raw_values(rng, format, shape))

    layers = [
        FixedLayer(words(word, units, inputs), words(word, units), pick(rng, ("relu", "linear")), **formats)
        for inputs, units in pairwise([3, *rng.integers(1, 10, 3), 3])
    ]
    modes = {"overflow": pick(rng, ("saturate", "saturate", "wrap")), "rounding": pick(rng, SHIFT_ROUNDINGS)}
    if seed % 3 == 2:  # each product is rounded
        frac = word.frac + int(rng.integers(value.frac))
        layers = [replace(n, accumulator_format=AccumulatorFormat(frac + 3, frac)) for n in layers]
        modes["product_rounding"] = pick(rng, SHIFT_ROUNDINGS)
    network = FixedNetwork(layers, "argmax" if seed % 8 else "none", input_format=value, **modes)
    return network, value.real(words(value, 70, 3))


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_deep_network_with_many_patterns(activation):
    """So many that the proofs are first tried on a few, and given up in the early layers."""
    rng = np.random.default_rng(0)
    layers = [Layer(rng.normal(size=(8, 8)) / 2, rng.normal(size=8) / 4, activation) for _ in range(9)]
    x = rng.normal(size=(300, 8))
    network = quantize(Network(layers, "argmax"), x, bits=10).network
    whole, wrong = run_campaign(network, x), run_campaign(network, x, errors=True).columns["wrong"]
    sampled = assert_equal_campaigns(network, x, sample=300)
    assert (whole.columns["wrong"] == wrong).all() and sampled.critical
    assert (wrong[sampled.indices] == sampled.columns["wrong"]).all()


@pytest.mark.parametrize("rounding", SHIFT_ROUNDINGS)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.ci
def test_pruning_allows_for_coarsely_rounded_products(rounding, seed):
    rng = np.random.default_rng(seed)
    sizes, x = pairwise([6, 8, 12, 12, 3]), rng.normal(size=(80, 6))
    layers = [Layer(rng.normal(size=(units, n)) / n**0.5, np.zeros(units), "relu") for n, units in sizes]
    network = Network([*layers[:-1], replace(layers[-1], activation="linear")], "argmax")
    network = replace(quantize(network, x, hls4ml="ap_fixed<12,5>").network, product_rounding=rounding)
    pruned, whole = (run_campaign(network, x, errors=errors).columns["wrong"] for errors in (False, True))
    assert (pruned == whole).all() and whole.any()


@pytest.mark.parametrize("seed", range(120))
@pytest.mark.first(24)
def test_pairs_of_16_bits_at_their_ends(seed):
    assert_equal_campaigns(*extreme_network(seed), errors=seed % 2 == 0, sample=300)


def wrapping_network(seed):
    """hls4ml's arithmetic, at widths on both sides of 16 and 32 bits. Some of its words are at their formats' ends."""
    rng = np.random.default_rng(seed)
    bits = pick(rng, (16, 16, 16, 16, 15, 10, 17))
    word = Format(bits, int(rng.integers(bits // 2, bits)))
    acc_bits = bits if seed % 3 else min(pick(rng, (17, 32 - word.frac, 33 - word.frac, 32)), 32)
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), word)
    formats["accumulator_format"] = AccumulatorFormat(acc_bits, word.frac)
    share_at_ends = pick(rng, (0.02, 0.1, 0.5))

    def words(*shape):
        usual = np.rint(rng.normal(size=shape) * 2**word.frac / 3).clip(word.min, word.max).astype(int)
        return np.where(rng.random(shape) < share_at_ends, rng.choice([word.min, word.max], shape), usual)

    sizes, reads = [3, *rng.integers(2, 7, 3), 3], "all" if seed % 7 == 0 else "previous"
    layers = []
    for k, units in enumerate(sizes[1:]):
        inputs = sum(sizes[: k + 1]) if reads == "all" else sizes[k]
        curve = pick(rng, ("relu", "relu", "linear") if k < 3 else ("relu", "linear", "linear", "linear"))
        layers.append(FixedLayer(words(units, inputs), words(units), curve, reads=reads, **formats))
    modes = {"overflow": "wrap", "product_rounding": pick(rng, ("floor", *SHIFT_ROUNDINGS))}
    modes["decides_on"] = pick(rng, ("outputs", "outputs", "accumulators"))
    network = FixedNetwork(layers, pick(rng, ("argmax", "argmax", "sign")), input_format=word, **modes)
    return network, word.real(words(40, 3))


@pytest.mark.parametrize("seed", range(90))
@pytest.mark.ci
def test_rounded_products_in_sums_that_wrap(seed):
    rng, (network, x) = np.random.default_rng(seed), wrapping_network(seed)
    data, scheme = labelled(network, x, rng), pick(rng, [*SCHEMES[:4], *[SCHEMES[0]] * 4])
    sampled = assert_equal_campaigns(network, data, redundancy=scheme, errors=seed % 2 == 0, sample=200)
    pruned, whole = (run_campaign(network, x, redundancy=scheme, errors=e).columns for e in (False, True))
    assert (pruned["wrong"] == whole["wrong"]).all()
    assert (pruned["wrong"][sampled.indices] == sampled.columns["wrong"]).all()


def test_the_wrapping_networks_reach_every_type():
    baselines = [Baseline(Design(wrapping_network(seed)[0]), ANY, ANY) for seed in range(90)]
    assert {baseline.propagation_dtype for baseline in baselines} == {np.int16, np.int32, np.int64}
    assert {baseline.faulty_sum_dtype(0) for baseline in baselines} == {np.int32, np.int64}
    assert {baseline.stages[-1].is_identity for baseline in baselines} == {False, True}


@pytest.mark.parametrize(
    ("method", "bug"),
    [("_is_exact_in", lambda _, dtype, k: dtype is np.int32), ("faulty_sum_dtype", lambda *_: np.int32)],
)
@pytest.mark.ci
def test_a_type_that_is_too_narrow_is_caught(monkeypatch, method, bug):
    monkeypatch.setattr(Baseline, method, bug)
    with pytest.raises(AssertionError):
        for seed in range(90):
            assert_equal_campaigns(*wrapping_network(seed), errors=True, sample=200)


@pytest.mark.parametrize("shift", range(16))
@pytest.mark.parametrize("rounds_up", [False, True])
def test_a_product_in_16_bits_on_every_value(shift, rounds_up):
    """The weights lie on both sides of the least that has a whole part, and at the ends of int16."""
    half = (1 << shift) // 2
    weights = np.array([[-32768, -half - 1, -half, -1, 0, 1, half - 1, half, half + 1, 12345, 32767]]).T
    values, addend = np.arange(-32768, 32768)[None], half * rounds_up
    products = multiply(weights.astype(np.int16), values.astype(np.int16), ProductRounding(shift, addend, 0))
    assert (products == ((weights * values + addend) >> shift).astype(np.int16)).all()


def test_the_bounds_allow_for_the_most_negative_weight():
    """In int16, it is its own negative."""
    word, rng = Format(16, 14), np.random.default_rng(0)
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), word)
    formats["accumulator_format"] = AccumulatorFormat(16, 14)
    weights = [rng.integers(-4000, 4000, shape) for shape in ((4, 3), (4, 4), (2, 4))]
    weights[-1][0] = word.min
    biases = [rng.integers(1000, size=4), rng.integers(500, size=4), [4000, 0]]
    layers = [
        FixedLayer(*words, curve, **formats)
        for *words, curve in zip(weights, biases, ("relu", "relu", "linear"), strict=True)
    ]
    network = FixedNetwork(layers, "argmax", input_format=word, overflow="wrap")
    assert assert_equal_campaigns(network, rng.uniform(-1, 1, (60, 3))).critical


def test_sums_that_would_overflow_are_caught(monkeypatch):
    pack = PackedWeights.of

    def never_split(*arguments):
        weights = pack(*arguments)
        return weights and weights._replace(safe_squares=1 << 30)

    monkeypatch.setattr(PackedWeights, "of", never_split)
    with pytest.raises(AssertionError):
        for seed in range(40):
            assert_equal_campaigns(*extreme_network(seed), errors=True, sample=300)


@pytest.mark.parametrize("inputs", [3, 4, 9, 64])
@pytest.mark.parametrize("sign", [1, -1])
def test_sums_on_both_sides_of_32_bits(inputs, sign):
    """Weights and values point the same way, so that the bound on their sum is tight. Some values are zero."""
    weights = np.full((3, inputs + 2), sign * 32767) * [[1], [-1], [0]]
    weights[:, :2] = 0
    stage = GeneralStage(np.zeros(3, np.int64), stages.FixedStage(extreme_network(0)[0], 0).tables)
    packed = PackedWeights.of(weights, 1 << 15)
    sizes = np.arange(-32768, 32768)
    values = np.zeros((inputs + 2 + inputs % 2, len(sizes)), np.int16)
    values[2 : 2 + inputs] = sizes
    tiles = np.zeros((len(sizes) // TILE, len(values) // 2, TILE_STRIDE, 2), np.int16)
    tiles[:, :, :TILE] = values.reshape(-1, 2, len(tiles), TILE).transpose(2, 0, 3, 1)
    scratch = PackedScratch(
        packed.empty_plans(), np.empty((8, TILE), np.int32), np.empty((6, TILE_STRIDE), np.int64)
    )
    sums = np.empty((3, len(sizes)), np.int64)
    last_layer(packed, stage, False, tiles.view(np.int32)[..., 0], scratch, sums)
    assert (sums == weights @ values[: inputs + 2]).all() and sums.max() > 1 << 31 and packed.safe_squares > 0


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.ci
def test_segments_of_patterns_change_no_result(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    network, x = (random_network, deployed_network, calibrated_network)[seed % 3](seed)
    data, decides = labelled(network, x, rng), network.decision is not Decision.NONE
    whole = decides and study_replication(network, x, max_groups=9)
    monkeypatch.setattr(
        segments, "_MOST_VALUES", (network.inputs + network.first_unit[-1]) * (len(x) // 3 + 1)
    )
    assert len(segments.cut_patterns(network, len(x))) > 1
    assert_equal_campaigns(network, data, errors=seed % 2 == 0, redundancy=pick(rng, SCHEMES[:4]), sample=200)
    if whole:
        assert study_replication(network, x, max_groups=9) == replace(whole, fault_list=ANY)


@pytest.mark.parametrize("seed", range(10))
def test_a_campaign_counts_the_curve_in_its_own_pass(monkeypatch, seed):
    network, x = calibrated_network(seed)
    data, errors = labelled(network, x, np.random.default_rng(seed)), seed % 3 == 0
    alone, study = run_campaign(network, data, errors=errors), study_replication(network, x)
    both = run_campaign(network, data, errors=errors, max_groups=7)
    assert both.columns.keys() == alone.columns.keys() and both.voted is None
    assert all(np.allclose(both.columns[name], alone.columns[name], 1e-9, 0) for name in alone.columns)
    assert study_replication(network, x[1:], campaign=both).curve != study.curve
    passes = []
    monkeypatch.setattr(
        replication, "run_chunks", lambda job, *rest: passes.append(job) or run_chunks(job, *rest)
    )
    assert study_replication(network, x, campaign=both) == replace(study, fault_list=ANY)
    assert not any(job.max_groups for job in passes)


PLANTED_STAGE_BUGS = {
    "ties go up": {"to_even": 0},
    "no offset": {"offset": 0},
    "no zero point": {"output_offset": 0},
    "no leak": {"leak": -1},
    "no ceiling": {"ceiling": 1 << 62},
    "no wrap": {"acc_mask": -1},
}


@pytest.mark.parametrize("bug", PLANTED_STAGE_BUGS)
@pytest.mark.ci
def test_a_planted_bug_in_a_stage_is_caught(monkeypatch, bug):
    constants = stages._stage_constants
    monkeypatch.setattr(stages, "_stage_constants", lambda stage: constants(stage) | PLANTED_STAGE_BUGS[bug])
    with pytest.raises(AssertionError):
        for seed in range(150):
            network, x = deployed_network(seed)
            assert_equal_campaigns(network, x, errors=True, sample=60)


def on_outputs(seed, decision="argmax"):
    """A float network whose class is chosen after a curve that can tie or fall."""
    network, x = random_float_network(seed, decision)
    curve = pick(np.random.default_rng(seed), ["relu", "relu", "clip(-0.5,0.5)", "gelu", "hard_sigmoid"])
    layers = [*network.layers[:-1], replace(network.layers[-1], activation=curve)]
    return replace(network, layers=layers, decides_on="outputs"), x


@pytest.mark.parametrize("seed", range(40))
def test_float_networks_that_decide_on_their_outputs(seed):
    rng, (network, x) = np.random.default_rng(seed), on_outputs(seed)
    run = predict(network, x)
    assert (run.decisions[:, 0] == run.outputs.argmax(axis=1)).all()
    for kind in ("stuck-value", pick(rng, FLOAT_KINDS)):
        assert_equal_campaigns(
            network, labelled(network, x, rng), kind=kind, redundancy=pick(rng, SCHEMES[:4])
        )


@pytest.mark.parametrize("seed", range(120))
@pytest.mark.first(24)
def test_float_networks(seed):
    rng = np.random.default_rng(seed)
    network, x = random_float_network(seed, pick(rng, ["sign", "argmax"]))
    for kind in ("stuck-value", pick(rng, FLOAT_KINDS)):
        errors = seed % 4 == 0 and kind != "bit-flip"
        assert_equal_campaigns(
            network, labelled(network, x, rng), kind=kind, redundancy=pick(rng, SCHEMES[:4]), errors=errors
        )


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.ci
def test_at_the_widest_accumulators(seed):
    rng, word = np.random.default_rng(seed), Format(31, 30)
    formats = {"weight_format": word, "bias_format": word, "output_format": word}
    layers = [
        FixedLayer(raw_values(rng, word, (2, 2)), raw_values(rng, word, 2), **formats)
        for _ in range(seed % 3 + 1)
    ]
    network = FixedNetwork(layers, "argmax" if seed % 2 else "sign", input_format=word)
    assert network.accumulator_bits(0) == 63
    assert_equal_campaigns(network, word.real(raw_values(rng, word, (20, 2))))


@pytest.mark.parametrize("rounding", SCALE_ROUNDINGS)
@pytest.mark.parametrize("shift", [0, 1, 30, 31, 32, 33, 35])
def test_a_scale_on_every_kind_of_tie(rounding, shift):
    word, acc = Format(16, 0), np.arange(-300, 300)
    scale = Scale(
        [1 << min(max(shift - 2, 0), 30), 3 << min(max(shift - 3, 0), 28)], [shift], [0, -1], rounding
    )
    layer = FixedLayer(
        [[1], [1]], [0, 0], weight_format=word, bias_format=word, output_format=word, scale=scale
    )
    network, values = FixedNetwork([layer], input_format=word), np.stack([acc, acc])
    stages.FixedStage(network, 0).apply_to_rows(values)
    assert values.T.tolist() == network.activate(0, acc[:, None]).tolist()


def test_trained_networks(sonar, sonar_float, sonar_fixed):
    assert assert_equal_campaigns(sonar_float, sonar).critical > 100
    assert assert_equal_campaigns(sonar_fixed, sonar, kind="sign-bit").critical > 100


@pytest.mark.parametrize("make", [random_network, random_float_network, deployed_network, on_outputs])
@pytest.mark.parametrize("seed", range(0, 60, 2))
@pytest.mark.first(24)
def test_the_one_pass_curve_equals_explicit_replication(make, seed):
    network, x = make(seed, "sign" if seed % 4 else "argmax")
    kind = pick(np.random.default_rng(seed), ["stuck-value", "negate", "zero", "stuck-node"])
    kind = "bit-flip" if make is deployed_network else kind
    study = study_replication(network, x, kind=kind, max_groups=4)
    for point in study.curve:
        explicit = run_campaign(network, x, kind=kind, redundancy=Redundancy(point.groups), on="golden")
        assert (point.faults, point.wrong, point.critical) == (
            explicit.faults,
            explicit.wrong,
            explicit.critical,
        )
        assert point.tolerance == pytest.approx(explicit.tolerance, abs=1e-12)

    def limit_is_wrong(groups):
        scheme = Redundancy(groups)
        before = predict(network, x, redundancy=scheme).decisions
        after = predict(network, x, faults=[study.limiting_fault], redundancy=scheme).decisions
        return (before != after)[study.limiting_pattern].any()

    least = study.minimum_groups
    if least is None:
        assert limit_is_wrong(1024 if network.decides_on_outputs else 100)
    elif 1 < least <= 100:
        assert limit_is_wrong(least - 1)
        assert run_campaign(network, x, kind=kind, redundancy=Redundancy(least)).complete


@pytest.mark.parametrize("activation", ["linear", "sigmoid", "gelu"])
@pytest.mark.parametrize("overflow", ["wrap", "saturate"])
def test_the_groups_on_outputs_equal_a_trial_of_every_number(activation, overflow):
    rng = np.random.default_rng(0)
    original = Network([Layer(rng.normal(size=(3, 2)), np.zeros(3), activation)], "argmax")
    network = quantize(original, x := rng.normal(size=(300, 2)), bits=6, overflow=overflow).network
    network, fault_free = replace(network, decides_on="outputs"), predict(network, x).accumulators
    faulty = fault_free + (rng.normal(size=fault_free.shape) * 4.0 ** rng.integers(1, 9, (300, 1))).astype(
        int
    )
    groups = np.arange(1, MAX_GROUPS + 1)
    wrong = [
        network.decide(fault_free + (faulty - fault_free) // g) != network.decide(fault_free) for g in groups
    ]
    needs = (np.hstack(wrong) * groups).max(axis=1) + 1
    searched = needs_and_curve(network, fault_free, faulty, 1)[0]
    assert np.minimum(searched, MAX_GROUPS + 1).tolist() == needs.tolist() and len(set(needs)) > 20


def test_groups_for_faults_far_past_any_integer():
    needs = groups_needed(Decision.SIGN, np.array([[1.0, 1.0]]), np.array([[1e38, -1e38]]))
    assert needs[0, 0] == 1 and 10**18 < needs[0, 1] < NEVER


def test_a_tie_is_settled_by_the_decision_rule():
    """The zeroed weight moves z = +-1 by -+2. At two groups the sum is 0, which decides 0."""
    network = Network([Layer([[2.0]], [-1.0])], "sign")
    mirrored = replace(network, layers=[Layer([[-2.0]], [1.0])])
    assert study_replication(network, [[1]], kind="zero").minimum_groups == 3
    assert study_replication(mirrored, [[1]], kind="zero").minimum_groups == 2
    assert study_replication(network, [[0.5]], kind="zero").minimum_groups is None

"""Many faults at once, against the golden model and against exact enumeration."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from cases import CODED, SCHEMES, conformance, deployed_network, pick, random_float_network, random_network
from engine.test_engine import calibrated_network, labelled
from stuckat import (
    TMR,
    Checkpoint,
    Dataset,
    Design,
    Execution,
    FaultList,
    FixedLayer,
    FixedNetwork,
    Format,
    Redundancy,
    degrade,
    harden,
    load_faults,
    predict,
)
from stuckat.analysis.campaign import checkpoint
from stuckat.analysis.campaign.betting import mean_interval
from stuckat.faults.trials import BitErrorTrials, draw_bad_bits

ROW_ECC = Redundancy(ecc_row=True)


@pytest.mark.parametrize("seed", range(90))
def test_each_trial_equals_explicit_injection(seed):
    rng = np.random.default_rng(seed)
    if seed % 3 == 2:
        network, x = calibrated_network(5 * seed + 1 + seed % 4)
    else:
        network, x = (random_network, deployed_network)[seed % 3](seed, pick(rng, ("sign", "argmax")))
    data, lanes = labelled(network, x, rng), int(rng.integers(1, 5))
    settings = {"redundancy": pick(rng, [*SCHEMES[:4], SCHEMES[0], *CODED, ROW_ECC, ROW_ECC]), "lanes": lanes}
    kind, rates = pick(rng, ("stuck-bit", "bit-flip")), [0.002, 0.02, 0.15]
    study = degrade(
        network, data, kind=kind, rates=rates, trials=3, seed=seed, execution=Execution(jobs=2), **settings
    )
    fault_free = predict(network, data, **settings)
    for (n, rate), trial in product(enumerate(rates), range(3)):
        run = predict(network, data, faults=study.faults(rate, trial), **settings)
        assert study.columns["wrong"][n, trial] == np.count_nonzero(run.decisions != fault_free.decisions)
        assert study.columns["correct"][n, trial] == round(run.accuracy * len(x))


def test_a_float_network_has_its_bits_flipped():
    network, x = random_float_network(0, "argmax")
    study = degrade(network, x, rates=[0, 0.01], trials=20)
    assert study.trials.kind == "bit-flip" and study.curve[0].agreement == 1 > study.curve[1].agreement


@pytest.mark.parametrize(("kind", "rate"), [("stuck-bit", 0.2), ("bit-flip", 0.002)])
def test_the_interval_covers_the_exact_mean(kind, rate):
    word = Format(3, 0)
    layer = FixedLayer([[2, -3]], [1], weight_format=word, bias_format=word, output_format=Format(8, 0))
    network, x = FixedNetwork([layer], "sign", input_format=word), list(product(range(-2, 2), repeat=2))
    flips, fault_free = list(FaultList(Design(network), "bit-flip")), predict(network, x).decisions
    chance, exact = (
        rate / 2 if kind == "stuck-bit" else rate,
        0,
    )  # half of the stuck bits hold their own value
    for bad in product((0, 1), repeat=len(flips)):
        run = predict(network, x, faults=[fault for fault, is_bad in zip(flips, bad, strict=True) if is_bad])
        exact += (
            chance ** sum(bad) * (1 - chance) ** (len(bad) - sum(bad)) * (run.decisions == fault_free).mean()
        )
    intervals = [
        degrade(network, x, kind=kind, rates=[rate], trials=300, seed=s).curve[0].interval for s in range(10)
    ]
    assert all(low <= exact <= high and high - low < 0.11 for low, high in intervals)


@pytest.mark.parametrize(("chance", "loss"), [(0.005, 1), (0.5, 1), (0.1, 0.3)])
def test_the_interval_holds_where_rare_chips_do_all_the_harm(chance, loss):
    samples = 1 - loss * (np.random.default_rng(0).random((300, 100)) < chance)
    bounds = np.array([mean_interval(sample, 0.9) for sample in samples])
    assert ((bounds[:, 0] <= 1 - chance * loss) & (1 - chance * loss <= bounds[:, 1])).mean() >= 0.9


@pytest.mark.parametrize("scheme", [TMR, CODED[0], ROW_ECC])
def test_every_stored_bit_is_faulty_at_the_rate(scheme):
    design = Design(conformance("cascade")[0], scheme, lanes=2)
    trials = BitErrorTrials(design, "stuck-bit", [0.25, 1], 400)
    drawn = np.concatenate([trials.drawn(n) for n in range(400)])
    bits = scheme.copies * (design.weight_store.stored_bits + design.bias_store.stored_bits)
    shares = np.bincount(drawn // 2, minlength=bits) / 400
    assert trials.bits == bits == len(shares) == len(trials.drawn(400))
    assert np.abs(shares - 0.25).max() < 0.1 and abs(shares.mean() - 0.25) < 0.012 > abs(
        (drawn % 2).mean() - 0.5
    )


@pytest.mark.parametrize("bits", [1, 1992, 23_824, 4_309_152])
def test_a_chip_is_sound_at_any_rate_that_is_too_low_to_show(bits):
    """A gap past the last bit must not land on it, however it is rounded."""
    rng = np.random.default_rng(0)
    assert sum(len(draw_bad_bits(rng, bits, rate)) for rate in np.geomspace(1e-300, 1e-15, 500)) == 0


def test_the_last_bit_is_faulty_no_more_often_than_the_rate():
    rng = np.random.default_rng(0)
    chips = [draw_bad_bits(rng, 1992, 1e-4) for _ in range(5000)]
    assert sum(1991 in bad for bad in chips) <= 4
    assert sum(map(len, chips)) == pytest.approx(5000 * 1992 * 1e-4, rel=0.1)


def test_the_rates_run_from_no_harm_to_ruin(sonar, sonar_fixed):
    study = degrade(sonar_fixed, sonar, trials=300, compare=[CODED[0]])
    first, *_, last = study.curve
    assert first.agreement > 0.999 and first.yield_ == 1 and last.agreement < 0.8 and last.yield_ < 0.1
    assert first.rate < study.highest_rate < study.others[0].highest_rate < last.rate
    alone = degrade(sonar_fixed, Dataset(sonar.x), rates=[last.rate], trials=300).curve[0]
    assert (alone.agreement, alone.accuracy) == (last.agreement, None)


def test_a_saved_trial_replays(cli, case_files):
    files, options = case_files("relu-argmax"), ("--ecc-row", "--lanes", 2)
    result = cli(
        "degrade",
        *files,
        *options,
        "--rate",
        0.1,
        "--trials",
        9,
        "-o",
        "chip.txt",
        "--plot",
        "a.png",
        "--json",
    )
    point, text = result.json["curve"][0], Path("chip.txt").read_text()
    runs = (
        cli("predict", *files, *options, *fault_options, "--json").json["decisions"]
        for fault_options in ((), ("--faults", "chip.txt"))
    )
    assert np.mean(np.equal(*runs)) == pytest.approx(point["worst"]) != 1
    Path("typed.txt").write_text(
        "\ufeff\r\n" + "".join(f"'{line}'  # bad\r\n" for line in text.splitlines()[1:])
    )
    assert load_faults("typed.txt") == load_faults("chip.txt") != []
    Path("typed.txt").write_text(text + "layer0.weight[0]=0")
    assert cli("predict", *files, "--faults", "typed.txt").refused(f"line {text.count(chr(10)) + 1}: ")


@pytest.mark.parametrize(
    ("case", "options", "cause"),
    [
        ("regression", "", "--max-error"),
        ("relu-argmax", "--max-error 1", "judges a regression"),
        ("relu-argmax", "--rate 2", "from 0 to 1"),
        ("relu-argmax", "--rate nan", "from 0 to 1"),
        ("relu-argmax", "--rate 0,001", "decimal comma"),
        ("relu-argmax", "--rate 0.1 --trials 0", "trials"),
        ("relu-argmax", "-o chip.txt", "one --rate"),
        ("regression", "--reconstruction 1", "as many outputs as inputs"),
    ],
)
def test_refusals(cli, case_files, case, options, cause):
    files = case_files(case)
    np.savez(files[1], x=conformance(case)[1] / 4)
    assert cli("degrade", *files, *options.split()).refused(cause)


@pytest.mark.ci
def test_harden_chooses_for_the_rate(sonar, sonar_fixed):
    rows = sonar.x[::8]
    low, high = (harden(sonar_fixed, rows, rate=rate, target=0.95).recommended for rate in (1e-6, 1e-2))
    assert low.name == "none" and high.redundancy.is_coded and high.at_rate.interval[0] >= 0.95


def test_harden_takes_a_regression_with_a_largest_error():
    network, x = conformance("regression")
    study = harden(network, x, max_error=0.05, memories_only=True)
    assert study.options[0].critical > 0 == study.recommended.critical


def test_a_resumed_run_counts_chips(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checkpoint._Backlog, "add", lambda self, write: write())  # as in a long run

    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    run = partial(degrade, *conformance("relu-argmax"), rates=[0.01], trials=10)
    with pytest.raises(KeyboardInterrupt), Checkpoint(tmp_path) as resumable:
        run(execution=Execution(jobs=2, checkpoint=resumable, progress=stop))
    with Checkpoint(tmp_path) as resumable, caplog.at_level("INFO"):
        run(execution=Execution(jobs=2, checkpoint=resumable))
    assert "resuming: 5 of 10 chips" in caplog.text

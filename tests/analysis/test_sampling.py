"""Samples, and how often their intervals hold."""

import numpy as np
import pytest

from cases import conformance
from stuckat import TMR, run_campaign
from stuckat.analysis.campaign.sampling import draw_faults, draw_links, hoeffding_bounds


@pytest.fixture(scope="module")
def exhaustive(sonar, sonar_float):
    return run_campaign(sonar_float, sonar)


def standard_error(sample, shares):
    """The textbook estimate for a stratified sample."""
    variance = 0
    for stratum in sample.strata:
        totals, n = shares[stratum.indices].reshape(-1, stratum.cluster).sum(axis=1), stratum.population
        if len(totals) > 1:
            variance += n * (n - len(totals)) * totals.var(ddof=1) / len(totals)
    return np.sqrt(variance) / len(shares)


@pytest.mark.parametrize(("draw", "size"), [(draw_faults, 50), (draw_faults, 200), (draw_links, 0.01)])
def test_the_interval_covers_where_a_normal_one_does_not(exhaustive, draw, size):
    shares, rng = exhaustive.columns["wrong"] / exhaustive.decisions, np.random.default_rng(0)
    truth = shares.mean()
    covered = normal = 0
    estimates = []
    for _ in range(1000):
        sample = draw(exhaustive.fault_list, size, rng)
        drawn, weights = shares[sample.indices], sample.weights / len(shares)
        low, high = sample.interval(drawn, 0.95)
        estimates.append(drawn @ weights)
        covered += low <= truth <= high
        normal += abs(estimates[-1] - truth) <= 1.96 * standard_error(sample, shares)
    print(f"covered: {covered} of 1000, and {normal} by a normal interval")
    assert covered >= 950
    assert normal < 930
    assert np.mean(estimates) == pytest.approx(truth, rel=0.1)


def test_the_bound_with_no_failure_seen_has_its_closed_form():
    assert hoeffding_bounds(0.0, 300, 0.95) == pytest.approx((0, 1 - 0.025 ** (1 / 300)))


@pytest.mark.parametrize("count", [1, 3, 4, 17, 4438, 4441])
def test_a_sample_has_its_size_no_repeats_and_weights_that_add_up(exhaustive, count):
    faults = exhaustive.fault_list
    sample = draw_faults(faults, count, np.random.default_rng(0))
    assert len(set(sample.indices.tolist())) == len(sample.indices) == count
    assert sample.weights.sum() == pytest.approx(len(faults))


def test_the_link_strategy_takes_every_bias(sonar, sonar_float):
    campaign = run_campaign(sonar_float, sonar, link_fraction=0.1)
    parts = [campaign.fault_list[index].part for index in campaign.indices]
    assert (parts.count("bias"), parts.count("weight")) == (2 * 25, 3 * (144 + 2))


@pytest.mark.ci
def test_a_margin_is_met(sonar, sonar_fixed):
    campaign, truth = (
        run_campaign(sonar_fixed, sonar, margin=0.005),
        run_campaign(sonar_fixed, sonar).tolerance,
    )
    low, high = campaign.interval
    assert campaign.faults < len(campaign.fault_list) / 4
    assert campaign.tolerance - 0.005 <= low <= truth <= high <= campaign.tolerance + 0.005
    assert run_campaign(sonar_fixed, sonar, margin=1e-5).tolerance == truth


def test_a_seed_repeats(sonar, sonar_fixed):
    first, again, other = (
        run_campaign(sonar_fixed, sonar, sample=99, seed=n).indices.tolist() for n in (5, 5, 6)
    )
    assert first == again != other


def test_a_sample_never_claims_complete_tolerance(cli, case_files):
    assert run_campaign(*conformance("sigmoid-sign"), redundancy=TMR).complete is True
    command = ("faults", *case_files("sigmoid-sign"), "--tmr", "--sample", 50)
    result = cli(*command, "--json").json
    assert (result["wrong"], result["complete"]) == (0, None)
    assert result["interval"][0] < 0.95
    assert "A fault outside the sample may do more harm" in cli(*command).out

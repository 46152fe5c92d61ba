"""What a verdict on some rows says of others."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from cases import deployed_network, random_network
from stuckat import PLAIN, Dataset, Design, FaultList, Redundancy, harden, quantize, run_campaign, train
from stuckat.analysis.account.memories import judge_memories
from stuckat.analysis.account.rows import row_evidence, unseen_bound
from stuckat.engine import segments
from stuckat.spec.golden import run_design


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.first(6)
def test_the_wrong_decisions_of_each_row_are_the_golden_model_s(seed, monkeypatch):
    network, x = (random_network, deployed_network)[seed % 2](seed, ("sign", "argmax")[seed // 2 % 2])
    scheme = (PLAIN, Redundancy(2), PLAIN)[seed % 3]
    monkeypatch.setattr(segments, "_MOST_VALUES", (10**6, 100)[seed % 4 == 0])
    campaign = run_campaign(network, x, kind="memory-bit", redundancy=scheme, sample=300)
    right = run_design(campaign.design, campaign.x).decisions
    runs = (run_design(campaign.design, campaign.x, [campaign.fault_list[n]]) for n in campaign.indices)
    assert (
        campaign.wrong_by_pattern.tolist()
        == sum((run.decisions != right).sum(axis=1) for run in runs).tolist()
    )


@pytest.mark.parametrize(("rows", "share"), [(104, 0.06), (104, 0.01), (900, 0.3), (10, 0.5)])
def test_the_bound_holds_for_new_rows_and_is_not_idle(rows, share):
    old, new = np.random.default_rng(0).binomial(rows, share, (2, 20_000))
    bounds = {carrying: unseen_bound(carrying, rows, 0.95) for carrying in set(old.tolist())}
    held = np.mean([new[n] / rows <= bounds[carrying] for n, carrying in enumerate(old.tolist())])
    assert 0.95 <= held < 0.9999


@pytest.fixture(scope="module")
def digits():
    data = Dataset(*load_digits(return_X_y=True))
    return quantize(train(data, hidden=[16]).network, data.x, bits=8).network, data.x


@pytest.mark.parametrize("name", ["sonar", "digits"])
@pytest.mark.long
def test_twenty_splits(name, request, sonar, sonar_fixed):
    network, x = (sonar_fixed, sonar.x) if name == "sonar" else request.getfixturevalue(name)
    broken = {"constants": 0, "all": 0, "harmless": 0}
    for seed in range(20):
        seen, unseen = np.split(np.random.default_rng(seed).permutation(len(x))[: len(x) // 2 * 2], 2)
        faults = FaultList(Design(network), "memory-bit")
        before, after = (judge_memories(faults, network.encode(x[rows]), None) for rows in (seen, unseen))
        claims, truths = row_evidence(before), row_evidence(after)
        for memories in ("constants", "all"):
            broken[memories] += truths[memories].carrying / len(unseen) > claims[memories].unseen_bound
        wrong, later = (account.campaigns[0].columns["wrong"] for account in (before, after))
        broken["harmless"] += later[wrong == 0].max() / len(unseen) > claims["constants"].harmless_bound

        study = harden(network, x[seen], memories_only=True, seed=seed)
        complete = [option.redundancy for option in study.options if option.complete or not option.critical]
        assert study.recommended.redundancy in complete
        for scheme in complete:
            assert not run_campaign(network, x[unseen], kind="memory-bit", redundancy=scheme).critical
    assert max(broken.values()) <= 3  # more has a chance below 2%


def test_rows_alone_never_make_a_scheme_complete(sonar, sonar_fixed):
    """No stuck sign bit spoils these rows, though some do spoil others."""
    by_pattern = run_campaign(sonar_fixed, sonar, kind="sign-bit").wrong_by_pattern
    study = harden(sonar_fixed, sonar.x[by_pattern == 0], kind="sign-bit", lanes=1, memories_only=True)
    assert (study.options[0].critical, study.options[0].complete) == (0, False)
    assert run_campaign(study.hardened(), sonar, kind="sign-bit").critical == 0 < by_pattern.sum()

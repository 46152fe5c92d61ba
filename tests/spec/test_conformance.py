"""The model against results from a separate implementation."""

import pytest

from cases import CONFORMANCE, conformance, scheme
from stuckat import run_campaign


@pytest.mark.parametrize("name", CONFORMANCE)
def test_runs(name, cli, case_files):
    files = case_files(name)
    for run in CONFORMANCE[name]["runs"]:
        faults = [word for fault in run["faults"] for word in ("--fault", fault)]
        result = cli("predict", *files, *run["redundancy"], *faults, "--json").json
        for key in ("accumulators", "outputs", "decisions"):
            assert result[key] == run[key], (run["redundancy"], run["faults"], key)


@pytest.mark.parametrize("on", ["model", "golden"])
@pytest.mark.parametrize("name", [name for name, case in CONFORMANCE.items() if case["campaigns"]])
@pytest.mark.first(6)
def test_campaigns(name, on):
    for expected in CONFORMANCE[name]["campaigns"]:
        campaign = run_campaign(
            *conformance(name), kind=expected["kind"], redundancy=scheme(expected["redundancy"]), on=on
        )
        for key in ("faults", "patterns", "wrong", "critical"):
            assert getattr(campaign, key) == expected[key], (expected, key)

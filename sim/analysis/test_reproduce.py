"""The reproductions that need the RTL."""

from pathlib import Path

import pytest

import stuckat


@pytest.mark.long
def test_a_trained_cascade_network_co_simulates():
    data = stuckat.load_data("spirals")
    network = stuckat.quantize(
        stuckat.train(data, algorithm="cascade", activation="centered", test=0).network, data
    ).network
    result = stuckat.cosim(network, data, sample=60, patterns=range(0, 194, 25), on=stuckat.Icarus(lanes=1))
    assert (result.mismatches, result.visible > 30) == (0, True)


@pytest.mark.long
def test_reproduce_phatak_koren(cli):
    run = cli("reproduce", "phatak-koren", "--quick", "-o", "out", "--json")
    verdicts = {claim["claim"]: claim["verdict"] for claim in run.json["claims"]}
    for words in (
        "exactly 4",
        "exactly 3",
        "Theorem 1",
        "TMR tolerates",
        "over 99%",
        "Sonar: the first",
        "than TMR's 3",
        "194 spiral",
        "Sonar: 1%",
        "the RTL",
    ):
        assert [verdict for claim, verdict in verdicts.items() if words in claim] == ["holds"], words
    assert {verdict for claim, verdict in verdicts.items() if claim.startswith(("Vowel", "NETtalk"))} == {
        "left out"
    }
    assert (run.status, run.json["left_out"]) == (0, ["Vowel", "NETtalk"])
    assert {path.name for path in Path("out").iterdir()} >= {
        "claims.csv",
        "figure-2.png",
        "figure-3.png",
        "figure-4.png",
    }

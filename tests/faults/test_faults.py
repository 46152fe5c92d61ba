"""What each fault does, and the lists of them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from cases import SCHEMES, conformance, deployed_network, random_network
from stuckat import (
    TMR,
    Design,
    Fault,
    FaultList,
    Filter,
    FixedLayer,
    FixedNetwork,
    Format,
    InputError,
    Layer,
    Network,
    Redundancy,
    Table,
    predict,
    run_campaign,
)
from stuckat.engine.changes import active_faults
from stuckat.faults.kinds import KINDS
from stuckat.faults.names import resolve

INTEGER = Format(8, 0)


def one_weight(weight, bias=0, bias_format=INTEGER):
    """With the input 1 and no bias, the accumulator is the weight as it is read."""
    layer = FixedLayer(
        [[weight]], [bias], weight_format=INTEGER, bias_format=bias_format, output_format=INTEGER
    )
    return FixedNetwork([layer], "sign", input_format=INTEGER)


@pytest.mark.parametrize(
    ("stored", "effects", "read"),
    [
        (3, [".bit7=1"], -125),
        (-3, [".bit7=0"], 125),
        (3, [".bit0=1"], 3),
        (3, [".bit0=flip"], 2),
        (3, ["=neg"], -3),
        (0, ["=neg"], 0),
        (-128, ["=neg"], 127),
        (-128, ["=+W"], 127),
        (-128, ["=-W"], -128),
        (5, ["=0", ".bit1=1"], 2),
        (5, [".bit1=1", "=0"], 0),
        (5, [".bit1=1", ".bit3=1"], 15),
    ],
)
def test_what_is_read(stored, effects, read):
    faults = [f"layer0.weight[0,0]{effect}" for effect in effects]
    network = one_weight(stored)
    assert predict(network, [[1]], faults=faults).accumulators.item() == read
    assert network.layers[0].weights.item() == stored


def test_w_is_real_and_is_converted_to_each_format():
    network = one_weight(5, bias=0, bias_format=Format(4, -1))
    assert (
        predict(network, [[0]], faults=["layer0.bias[0]=+W"]).accumulators.item() == 4
    )  # 2.5 rounds to even
    assert predict(network, [[0]], faults=["layer0.bias[0]=-W"], w=99).accumulators.item() == -16


@pytest.mark.parametrize(
    ("bit", "read"), [(31, -1.5), (23, 0.75), (22, 1.0), (30, float(np.finfo(np.float32).max))]
)
def test_a_float_weight_flips_as_binary32(bit, read):
    network = Network([Layer([[1.5]], [0])], "sign")
    assert predict(network, [[1]], faults=[f"layer0.weight[0,0].bit{bit}=flip"]).accumulators.item() == read


def test_stuck_nodes():
    network = Network(
        [Layer([[1.0], [1.0]], [0, 0], "centered"), Layer([[2.0, 0.0]], [0.25], "sigmoid")], "sign"
    )

    def run(fault):
        return predict(network, [[-3]], faults=[fault])

    assert run("layer0.node[0]=0").accumulators.item() == 0.25
    assert run("layer0.node[0]=1").accumulators.item() == 1.25
    assert (run("layer1.node[0]=1").decisions.item(), run("layer1.node[0]=0").decisions.item()) == (1, 0)
    assert run("layer1.node[0]=1").outputs.item() == pytest.approx(1, abs=1e-6)


def test_replication_floors_and_the_voter_names_the_outvoted_copy():
    network, fault = one_weight(-3), ["copy1.layer0.weight[0,0]=0"]
    summed = predict(network, [[1]], faults=fault, redundancy=Redundancy(2))
    assert (summed.accumulators.item(), summed.outputs.item()) == (-3, -2)
    voted = predict(network, [[1]], faults=fault, redundancy=TMR)
    assert (voted.accumulators.item(), voted.disagree.item()) == (-3, 0b010)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_a_list_names_each_fault_once(kind, seed):
    for n in range(20 * seed, 200):
        is_imported = kind in ("threshold-bit", "scale-bit", "zero-point-bit", "memory-bit")
        network, _ = (deployed_network if is_imported else random_network)(n)
        with suppress(InputError):
            design = Design(
                network, Redundancy(self_check=True) if kind == "residue-bit" else SCHEMES[seed], lanes=2
            )
            faults = list(FaultList(design, kind))
            break
    names = [str(fault) for fault in faults]
    assert len(set(names)) == len(FaultList(design, kind))
    assert resolve(design, names) == tuple(faults)


def test_half_of_all_stuck_bits_are_inactive():
    faults = FaultList(Design(conformance("relu-argmax")[0]))
    assert (active_faults(faults, range(len(faults))).reshape(-1, 2).sum(axis=1) == 1).all()


def test_stuck_at_the_maximum_follows_the_stored_sign():
    design = Design(Network([Layer([[2.0, -1.0]], [0.5])]))
    assert [str(f.effect) for f in FaultList(design, "stuck-max")] == ["=+W", "=-W", "=+W"]
    assert [str(f.effect) for f in FaultList(design, "stuck-opposite")] == ["=-W", "=+W", "=-W"]


def test_filters():
    design = Design(conformance("sigmoid-sign")[0])
    kept = FaultList(design, keep=Filter(layers=[1], parts=["bias"], bits=[7]))
    assert list(map(str, kept)) == [f"layer1.bias[{u}].bit7={v}" for u in (0, 1) for v in (0, 1)]
    with pytest.raises(InputError, match="layer 5"):
        FaultList(design, keep=Filter(layers=[0, 5]))


def test_names_may_have_spaces():
    assert str(Fault.parse(" layer0.weight[3, 7] = +W")) == "layer0.weight[3,7]=+W"


def lines_network():
    """Three units on two lanes: rows 0 and 1 hold units 0 and 1, rows 2 and 3 unit 2, and rows 4 to 6 the output."""
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), Format(8, 0))
    hidden = FixedLayer([[1, 2], [3, 4], [5, 6]], [0, 1, 0], "relu", **formats)
    return FixedNetwork([hidden, FixedLayer([[1, 1, 1]], [0], **formats)], input_format=Format(8, 0))


@pytest.mark.parametrize(
    ("name", "accumulators"),
    [
        ("lane0=0", [0, 44, 0, 0]),
        ("lane1=0", [21, 1, 65, 87]),
        ("weights.lane1.bit0=1", [21, 54, 65, 140]),
        ("weights.address0=0", [11, 34, 55, 100]),
        ("weights.address1=1", [65, 1, 65, 130]),  # rows 6, 7 and 6 for the output, and row 7 is past the end
        ("layer0.node[1].bit0=1", [21, 44, 65, 131]),
        ("layer0.node[1]=top", [21, 44, 65, 213]),
        ("layer0.input[0].bit1=1", [23, 50, 75, 148]),
    ],
)
def test_lines_lanes_and_stored_values(name, accumulators):
    assert str(Fault.parse(name)) == name
    run = predict(lines_network(), [[1, 10]], faults=[name], lanes=2)
    assert run.copies[0].accumulators.tolist() == [accumulators]


def test_a_table_bit_is_that_bit_of_the_entry():
    network, x = conformance("sigmoid-sign")
    first, *others = network.layers
    entry = int(
        np.bincount(network.stages[0].rows(predict(network, x).copies[0].accumulators[:, 0])).argmax()
    )
    edited = first.table.values.copy()
    edited[entry] ^= 8
    twin = replace(network, layers=[replace(first, table=Table(first.table.frac, edited)), *others])
    faulty = predict(network, x, faults=[f"layer0.table[{entry}].bit3=flip"]).accumulators.tolist()
    assert faulty == predict(twin, x).accumulators.tolist() != predict(network, x).accumulators.tolist()


@pytest.mark.parametrize("kind", ["node-one", "node-top", "node-bit", "table-bit", "data-line", "dead-lane"])
def test_each_kind_is_reported_and_saved(cli, case_files, kind):
    import pandas as pd

    result = cli(
        "faults",
        *case_files("sigmoid-sign"),
        "--kind",
        kind,
        "--lanes",
        2,
        "-o",
        "r.csv",
        "--report",
        "r.html",
        "--verbose",
    )
    saved, faults = pd.read_csv("r.csv"), FaultList(Design(conformance("sigmoid-sign")[0], lanes=2), kind)
    assert result.status == 0 and saved.fault.tolist() == list(map(str, faults))
    assert ("the top of the register" in result.out) == (kind in ("node-one", "node-top"))
    assert ("Lanes: 2" in result.out) == (kind in ("data-line", "dead-lane")) == saved.layer.isna().all()


def test_severity_counts_the_points_that_faults_cost(cli, sonar, sonar_fixed):
    campaign = run_campaign(sonar_fixed, sonar, kind="stuck-node")
    runs = [predict(sonar_fixed, sonar, faults=[fault]) for fault in campaign.fault_list]
    lost = np.array([100 * (campaign.fault_free_accuracy - run.accuracy) for run in runs])
    assert campaign.severity["accuracy"] == [(lost > points).sum() for points in (0.1, 1, 10)]
    fault_free = predict(sonar_fixed, sonar).decisions
    assert campaign.confusions[0, 1] == sum((run.decisions > fault_free).sum() for run in runs) > 0

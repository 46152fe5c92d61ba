"""A new activation or fault site is added in one place, and the golden model and the engine then agree."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from cases import conformance
from engine.test_engine import assert_equal_campaigns
from stuckat import (
    TMR,
    Design,
    Fault,
    FaultList,
    Filter,
    Icarus,
    InputError,
    Layer,
    Network,
    Redundancy,
    by_site,
    load_network,
    predict,
    quantize,
    run_campaign,
    save_campaign,
    save_network,
    study_replication,
)
from stuckat.analysis.campaign.fingerprint import fingerprint
from stuckat.analysis.training.train import train
from stuckat.engine.job import EngineJob
from stuckat.engine.target import Model
from stuckat.faults.kinds import KINDS, FaultKind, word_effects
from stuckat.faults.sources import ExplicitFaultSets
from stuckat.formats.load import load_data
from stuckat.rtl.layout import Layout
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, Activation, Clamp
from stuckat.spec.fixedpoint.stages import Narrowing, Stage
from stuckat.spec.signals import Signal
from stuckat.spec.sites.catalog import SITES
from stuckat.spec.sites.site import Site
from stuckat.testbench import shifts

RNG = np.random.default_rng(0)
X = 3 * RNG.normal(size=(20, 3))
WEIGHTS = [RNG.normal(size=shape) for shape in ((4, 3), (3, 4), (2, 3))]


class Bump(Activation):
    def __call__(self, x):
        return np.exp(-np.square(x / 4))


class StuckInput(Site):
    """A value that a layer reads is zero."""

    name, plural, word_effects = "read", "layers' inputs", ("0",)

    def shape(self, design, k):
        return (design.network.layers[k].fan_in if k else 0,)

    def signal(self, design, k):
        return Signal.INPUTS

    def corrupt(self, design, k, values, index, effects):
        values[:, index[0]] = 0


def declines(network, kind):
    faults = FaultList(Design(network), kind)
    return {EngineJob(faults, network.encode(X)).declines(block) for block in faults.blocks}


@pytest.mark.parametrize("curve", [Clamp(0, 5), Bump()], ids=["clamp", "bump"])
def test_a_new_activation(monkeypatch, tmp_path, curve):
    monkeypatch.setitem(ACTIVATIONS, "toy", curve)
    network = Network([Layer(w, np.ones(len(w)), "toy") for w in WEIGHTS], "argmax")
    save_network(quantize(network, X, bits=12, table_size=4096).network, tmp_path / "fixed.json")
    fixed = load_network(tmp_path / "fixed.json")
    hidden = predict(network, X).copies[0].hidden[:, :4]
    assert (
        hidden.tolist()
        == curve(X @ WEIGHTS[0].T + 1).tolist()
        != np.maximum(X @ WEIGHTS[0].T + 1, 0).tolist()
    )
    in_fixed = fixed.layers[0].output_format.real(predict(fixed, X).copies[0].hidden[:, :4])
    assert in_fixed == pytest.approx(hidden, abs=0.02)
    assert (declines(network, "zero"), declines(fixed, "zero")) == ({False}, {False})
    for each in (network, fixed):
        assert assert_equal_campaigns(each, X).critical > 0
        assert_equal_campaigns(each, X, redundancy=TMR, errors=True)
        point = study_replication(each, X).curve[1]
        assert point.wrong == run_campaign(each, X, redundancy=Redundancy(2), on="golden").wrong


def test_the_rtl_refuses_a_stage_that_it_lacks(monkeypatch):
    class Dithering(Narrowing):
        def __call__(self, acc):
            return super().__call__(acc ^ 1)

    monkeypatch.setattr("stuckat.spec.networks.fixed.fixed_stage", lambda *_: Dithering(4, 16))
    fixed = quantize(Network([Layer(WEIGHTS[0], np.ones(4), "relu")]), X).network
    with pytest.raises(InputError, match="cannot compute layer 0's output stage, Dithering"):
        predict(fixed, X, on="icarus")
    with pytest.raises(InputError, match="Dithering"):
        shifts(fixed)


def test_a_new_site(monkeypatch, tmp_path):
    monkeypatch.setitem(SITES, "read", StuckInput())
    monkeypatch.setitem(KINDS, "toy", FaultKind(word_effects("0"), parts=("read", "bias")))
    network = quantize(Network([Layer(w, np.ones(len(w)), "tanh") for w in WEIGHTS], "argmax"), X).network
    as_input, as_node = (
        predict(network, X, faults=[name]) for name in ("layer1.read[2]=0", "layer0.node[2]=0")
    )
    assert (as_input.accumulators == as_node.accumulators).all()
    assert declines(network, "toy") == {True, False}
    campaign = assert_equal_campaigns(network, X, kind="toy")
    assert campaign.faults == 7 + 9 and by_site(campaign, 1, "read").any()
    save_campaign(campaign, tmp_path / "r.csv")
    assert "layer2.read[1]=0" in (tmp_path / "r.csv").read_text()
    assert study_replication(network, X, kind="toy").curve[0].wrong == campaign.wrong
    with pytest.raises(InputError, match="layer 0 has no layers' inputs"):
        predict(network, X, faults=["layer0.read[0]=0"])
    with pytest.raises(InputError, match="no saboteur"):
        predict(network, X, faults=["layer1.read[0]=0"], on="icarus")
    monkeypatch.setitem(KINDS, "toy", FaultKind(word_effects("0"), parts=("read",)))
    with pytest.raises(InputError, match="has no layers' inputs"):
        run_campaign(replace(network, layers=network.layers[:1]), X, kind="toy")


def test_an_unknown_site_or_activation_is_an_error_everywhere(monkeypatch):
    network, x = conformance("relu-argmax")
    monkeypatch.setitem(KINDS, "toy", FaultKind(word_effects("0"), parts=("flux",)))
    for attempt in (
        lambda: run_campaign(network, x, kind="toy"),
        lambda: run_campaign(network, x, keep=Filter(parts=["flux"])),
        lambda: by_site(run_campaign(network, x), 0, "flux"),
        lambda: Fault.parse("layer0.flux[0]=0"),
        lambda: Layout(Design(network)).address(0, "flux", (0,)),
        lambda: Layer([[1.0]], [0.0], "flux"),
        lambda: train(load_data("xor"), activation="flux"),
    ):
        with pytest.raises(InputError, match=r"unknown (fault site|activation) 'flux'"):
            attempt()


def test_a_set_of_many_faults_takes_the_path_of_one():
    network, x = conformance("relu-argmax")
    design = Design(network)
    many = [fault for fault in FaultList(design, "negate") if fault.unit == 0]
    tally = Model().job(ExplicitFaultSets(design, [many, []]), network.encode(x))(range(2))
    wrong = (predict(network, x, faults=many).decisions != predict(network, x).decisions).sum()
    assert (tally.columns["wrong"].tolist(), tally.columns["active"].tolist()) == ([wrong, 0], [True, False])


def test_a_fingerprint_covers_a_subclass_s_fields():
    @dataclass(frozen=True, kw_only=True)
    class Mine(Icarus):
        option: int = 0

    assert fingerprint(Mine()) == fingerprint(Mine(timeout=5)) != fingerprint(Mine(option=1))


def test_a_new_output_stage(monkeypatch):
    class Magnitude(Stage):
        def __call__(self, acc):
            return np.minimum(np.abs(acc) >> 8, 127)

    monkeypatch.setattr("stuckat.spec.networks.fixed.fixed_stage", lambda *_: Magnitude())
    network = Network([Layer(w, np.ones(len(w))) for w in WEIGHTS], "argmax")
    fixed = quantize(network, X, bits=8).network
    trace = predict(fixed, X).copies[0]
    assert trace.hidden.tolist() == Magnitude()(trace.accumulators[:, :7]).tolist()
    assert declines(fixed, "stuck-bit") == {True}
    plain = assert_equal_campaigns(fixed, X, kind="sign-bit")
    tmr = run_campaign(fixed, X, kind="sign-bit", redundancy=TMR)
    assert (tmr.wrong, tmr.voted) == (0, 3 * plain.wrong) != (0, 0)


def test_a_new_field_of_a_layer_is_never_lost_in_saving(tmp_path):
    @dataclass(frozen=True, eq=False)
    class Shifted(Layer):
        shift: int = 3

    save_network(Network([Shifted(WEIGHTS[0], np.ones(4))]), tmp_path / "net.json")
    with pytest.raises(InputError, match="shift: unknown key"):
        load_network(tmp_path / "net.json")

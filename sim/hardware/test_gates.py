"""The gate simulator can be trusted. `make check-gates` tries every fault, and Sonar."""

from dataclasses import replace

import numpy as np
import pytest

import stuckat
from gate_oracle import differing_ports, differing_verdicts, icarus_ports, some_faults, tiny_subject
from stuckat.analysis.gates.run import prepare_gates, run_gates_of, simulate
from stuckat.hardware.gates import machines, simulation
from stuckat.hardware.gates.faults import CLOCK, OUTPUT, GateFaults, StuckPins, named_faults
from stuckat.hardware.gates.netlist import Kind
from stuckat.hardware.gates.tables import Verdict
from user_designs import lay_out, patterns, small_network


@pytest.fixture(scope="module")
def tiny():
    return tiny_subject()


@pytest.fixture(scope="module")
def witnessed(tiny):
    """Seeded faults, and those of every memory pin and of some clocks, with their ports under Icarus."""
    every = tiny.pins.at(tiny.pins.numbers)
    on_memories = np.array([tiny.netlist.cells[n].kind is Kind.PIN for n in every.cell])
    chosen = [
        some_faults(tiny, 200),
        every.take(on_memories),
        every.take(np.flatnonzero(every.pin == CLOCK)[::15]),
    ]
    faults = GateFaults(*np.concatenate(chosen, axis=1))
    return faults, icarus_ports(tiny, faults)


def test_ports_and_classes_equal_those_under_icarus(tiny, witnessed):
    assert differing_ports(tiny, *witnessed) == differing_verdicts(tiny, *witnessed) == 0
    assert set(simulate(tiny, witnessed[0])[0].verdict) == {Verdict.MASKED, Verdict.SILENT, Verdict.HUNG}


def test_upsets_equal_those_under_icarus(tiny):
    campaign = run_gates_of(tiny, np.arange(3), upsets=120, seed=1)
    ports = icarus_ports(tiny, campaign.tried)
    assert (
        differing_ports(tiny, campaign.tried, ports) == differing_verdicts(tiny, campaign.tried, ports) == 0
    )
    assert 0 < campaign.unflagged.sum() < 120
    low, high = campaign.interval(campaign.unflagged)
    assert low < campaign.share(campaign.unflagged) < high


def test_a_flag_with_the_failure_makes_it_detected():
    subject = tiny_subject(redundancy=stuckat.Redundancy(ecc=True))
    campaign = run_gates_of(subject, np.arange(3))
    flagged = np.flatnonzero(campaign.outcomes.flagged)
    faults = campaign.tried.take(flagged[:: len(flagged) // 30])
    assert campaign.detected > 0
    assert differing_verdicts(subject, faults, icarus_ports(subject, faults)) == 0


def _with_program(subject, **changes):
    compiled = subject.run.compiled
    return replace(
        subject,
        run=replace(subject.run, compiled=replace(compiled, program=compiled.program._replace(**changes))),
    )


def _no_block_is_woken(subject, monkeypatch):
    return _with_program(subject, readers=np.zeros_like(subject.run.compiled.program.readers))


def _a_ram_is_never_spoilt(subject, monkeypatch):
    return _with_program(subject, ram_readers=subject.run.compiled.program.ram_readers[:0])


def _a_write_misses_its_last_column(subject, monkeypatch):
    lists, (*_, data, columns) = (
        subject.run.compiled.program.lists.copy(),
        subject.run.compiled.program.writes[0],
    )
    lists[2 * columns - data - 1] = 0
    return _with_program(subject, lists=lists)


def _a_branch_is_taken_for_its_stem(subject, monkeypatch):
    fixes = machines._fixes
    monkeypatch.setattr(machines, "_fixes", lambda steps, pins, own: fixes(steps, pins * 0 + OUTPUT, own))
    return subject


def _the_wrong_faults_are_collapsed(subject, monkeypatch):
    kinds = subject.pins._kinds
    monkeypatch.setattr(StuckPins, "_kinds", np.where(kinds == Kind.XOR, Kind.OR, kinds))
    return replace(subject)


def _machines_share_their_handshakes(subject, monkeypatch):
    feed = subject.run.feed
    return replace(
        subject,
        run=replace(
            subject.run, feed=feed._replace(in_data=feed.in_data[:0], words=feed.words[:, :0].copy())
        ),
    )


@pytest.mark.parametrize(
    "plant",
    [
        _no_block_is_woken,
        _a_ram_is_never_spoilt,
        _a_write_misses_its_last_column,
        _a_branch_is_taken_for_its_stem,
        _the_wrong_faults_are_collapsed,
        _machines_share_their_handshakes,
    ],
)
def test_a_planted_bug_is_caught(tiny, witnessed, monkeypatch, plant):
    faults, ports = witnessed
    broken = plant(tiny, monkeypatch)
    # Alone in its vector, a fault keeps no block awake for another.
    assert differing_ports(broken, faults, ports) or any(
        differing_ports(broken, faults.take(slice(n, n + 1)), ports[n : n + 1]) for n in range(len(ports))
    )


def test_a_fault_alone_gives_what_it_gives_in_a_crowd(tiny, witnessed):
    faults, ports = witnessed
    assert not any(
        differing_ports(tiny, faults.take(slice(n, n + 1)), ports[n : n + 1]) for n in range(len(ports))
    )


def test_dropping_and_repacking_change_nothing(monkeypatch):
    subject, _ = prepare_gates(small_network(), patterns(12), lanes=2)
    faults, found = some_faults(subject, 3000), []
    for least, jobs in ((0, 1), (10**9, 2)):
        monkeypatch.setattr(simulation, "_WORTH_PACKING", least)
        found.append(simulate(subject, faults, stuckat.Execution(jobs=jobs))[0])
    assert np.array_equal(*found) and found[0].pattern[found[0].verdict == Verdict.SILENT].max() > 5


def test_an_interrupted_run_resumes(tiny, tmp_path):
    faults, done = tiny.pins.at(tiny.pins.numbers), []

    def interrupt(now, total):
        if now:
            raise KeyboardInterrupt

    def run(progress):
        with stuckat.Checkpoint(tmp_path) as checkpoint:
            return simulate(
                tiny, faults, stuckat.Execution(jobs=3, checkpoint=checkpoint, progress=progress)
            )[0]

    with pytest.raises(KeyboardInterrupt):
        run(interrupt)
    assert np.array_equal(run(lambda now, total: done.append(now)), simulate(tiny, faults)[0]) and done[0] > 0


def test_every_fault_has_one_name(tiny):
    faults = tiny.pins.at(tiny.pins.numbers)
    assert np.array_equal(named_faults(tiny.netlist, faults.names(tiny.netlist)), faults)


@pytest.mark.parametrize("name", ["pipeline", "serial"])
def test_a_users_design_equals_itself_under_icarus(tmp_path, caplog, name):
    lay_out(tmp_path)
    subject, _ = prepare_gates(small_network(), patterns(2), dut=tmp_path / f"{name}.toml")
    assert "differs from the model" not in caplog.text
    faults = some_faults(subject, 12)
    assert differing_ports(subject, faults, icarus_ports(subject, faults)) == 0


@pytest.mark.parametrize("decision", ["argmax", "sign", "none"])
@pytest.mark.long
def test_scores_are_judged_as_the_network_decides(tmp_path, decision):
    lay_out(tmp_path, network := small_network(decision))
    limit = 0.25 if decision == "none" else None
    subject, _ = prepare_gates(network, patterns(6), dut=tmp_path / "pipeline.toml", max_error=limit)
    faults, run = some_faults(subject, 500), subject.run
    nets = [net for n in range(3) for net in subject.netlist.outputs["out_beat"][64 * n : 64 * n + 8]]
    bits = simulation.follow(run, subject.rules, subject.pins.simulated(faults), nets, run.beats[-1] + 1)[
        :, run.beats
    ]
    scores, right = (
        np.packbits(bits, axis=2, bitorder="little").view(np.int8).astype(int),
        stuckat.predict(network, patterns(6)).outputs,
    )
    wrong = {
        "argmax": scores.argmax(axis=2) != right.argmax(axis=1),
        "sign": (scores > 0) != (right > 0),
        "none": abs(scores - right) > 4,
    }
    expected = wrong[decision].reshape(500, -1).any(axis=1)
    assert (
        np.array_equal(simulate(subject, faults)[0].verdict, expected * Verdict.SILENT)
        and 0 < expected.sum() < 500
    )

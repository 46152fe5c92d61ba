"""Interrupting, killing and resuming campaigns, and running them on a cluster."""

import json
import os
import signal
import site
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

import stuckat
from cases import conformance
from stuckat import Checkpoint, Execution, InputError, run_campaign, study_replication


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def stop_at_half(done, total):
    if done >= total / 2:
        raise KeyboardInterrupt


def same_columns(one, other):
    return one.columns.keys() == other.columns.keys() and all(
        (v == other.columns[k]).all() for k, v in one.columns.items()
    )


def test_a_campaign_resumes_unless_its_inputs_changed(tmp_path, sonar, sonar_fixed):
    def run(network=sonar_fixed, data=sonar, progress=None, restart=False, **settings):
        with Checkpoint(tmp_path, restart=restart) as checkpoint:
            execution = Execution(jobs=8, checkpoint=checkpoint, progress=progress)
            return run_campaign(network, data, execution=execution, **settings)

    with pytest.raises(KeyboardInterrupt):
        run(progress=stop_at_half)
    edited = replace(sonar_fixed, layers=[replace(n, bias=n.bias ^ 1) for n in sonar_fixed.layers])
    for change in (
        {"network": edited},
        {"data": sonar.take(slice(1, None))},
        {"kind": "zero"},
        {"sample": 999},
    ):
        with pytest.raises(InputError, match="cannot resume"):
            run(**change)
    damaged, *intact = tmp_path.iterdir()
    damaged.write_bytes(damaged.read_bytes()[:100])
    seen = []
    assert same_columns(run(progress=lambda done, total: seen.append(done)), run_campaign(sonar_fixed, sonar))
    assert seen[0] == len(intact) * 47648 // 8 > 0
    assert not list(tmp_path.iterdir())

    with pytest.raises(KeyboardInterrupt):
        run(progress=stop_at_half)
    assert run(edited, restart=True).faults == 47648


def test_a_finished_campaign_leaves_nothing_to_refuse_later(cli):
    stuckat.save_network(stuckat.Network([stuckat.Layer([[1.0, 1.0]], [0.0])], "sign"), "net.json")
    command = ("redundancy", "net.json", "xor", "-o", "out.json")
    assert "no number of groups" in cli(*command).err
    stuckat.save_network(stuckat.Network([stuckat.Layer([[1.0, 1.0]], [0.5])], "sign"), "net.json")
    assert cli(*command).status == 0


def test_a_resumed_curve_is_the_same(tmp_path, sonar, sonar_float):
    with suppress(KeyboardInterrupt), Checkpoint(tmp_path) as checkpoint:
        study_replication(
            sonar_float, sonar, execution=Execution(jobs=4, checkpoint=checkpoint, progress=stop_at_half)
        )
    with Checkpoint(tmp_path) as checkpoint:
        resumed = study_replication(sonar_float, sonar, execution=Execution(jobs=4, checkpoint=checkpoint))
    assert resumed.curve == study_replication(sonar_float, sonar).curve


@pytest.mark.parametrize("signal_", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
@pytest.mark.ci
def test_the_same_command_resumes_and_no_simulator_is_left(cli, case_files, tmp_path, monkeypatch, signal_):
    """A stand-in for vvp lets the fault-free run and one chunk through, and holds the next until it is killed."""
    monkeypatch.setenv("STUCKAT_CACHE", str(tmp_path))
    command = ["faults", *case_files("one-one-one"), "--on", "icarus", "--jobs", "2", "--json"]
    gate = tmp_path / "bin" / "vvp"
    gate.parent.mkdir()
    gate.write_text(
        f'#!/bin/sh\ncd "{tmp_path}"\nmkdir first || mkdir second || {{ sleep 600 & echo $! > held; wait; }}\n'
        f'cd "$OLDPWD"\nPATH="{os.environ["PATH"]}" exec vvp "$@"\n'
    )
    gate.chmod(0o755)
    env = os.environ | {"PATH": f"{gate.parent}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen([sys.executable, "-m", "stuckat", *command], env=env) as process:
        until(lambda: Path("held").exists() and list(Path("checkpoints").glob("[!.]*.chunk")))
        simulator = psutil.Process(int(until(Path("held").read_text)))
        process.send_signal(signal_)
    assert process.returncode == (130 if signal_ == signal.SIGINT else -signal_)

    def gone():
        with suppress(psutil.NoSuchProcess):
            return simulator.status() == psutil.STATUS_ZOMBIE
        return True

    until(gone)
    resumed = cli(*command)
    assert "resuming: 15 of 30 faults" in resumed.err
    assert (resumed.json["wrong"], resumed.json["critical"], resumed.json["mismatches"]) == (29, 5, 0)


@pytest.mark.filterwarnings("ignore")  # a killed worker leaves its sockets open
@pytest.mark.long
def test_a_cluster_that_loses_a_worker_gives_the_same_results(sonar, sonar_fixed):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        victim, survived = psutil.Process(cluster.workers[0].pid), []

        def kill_in_mid_run(done, total):
            if done and not survived:
                victim.kill()
                survived.append(total - done)

        execution = Execution(jobs=16, scheduler=cluster.scheduler_address, progress=kill_in_mid_run)
        settings = {"on": "golden", "sample": 8000}
        assert same_columns(
            run_campaign(sonar_fixed, sonar, execution=execution, **settings),
            run_campaign(sonar_fixed, sonar, sample=8000),
        )
        assert survived[0] > 7000
        execution = Execution(scheduler=cluster.scheduler_address)
        assert same_columns(
            run_campaign(sonar_fixed, sonar, execution=execution), run_campaign(sonar_fixed, sonar)
        )
        on_rtl = stuckat.cosim(*conformance("one-one-one"), exhaustive=True, execution=execution)
        assert (on_rtl.wrong, np.count_nonzero(on_rtl.columns["mismatches"])) == (29, 0)
        there, here = (
            stuckat.run_gates(*conformance("one-one-one"), lanes=1, execution=e) for e in (execution, None)
        )
        assert np.array_equal(there.outcomes, here.outcomes) and here.silent


@pytest.mark.filterwarnings("ignore")
@pytest.mark.ci
def test_only_the_workers_need_stuckat_and_there_must_be_one(cli, case_files):
    """Without `site`, Python has the packages but reads no .pth file, so it lacks the checkout's stuckat."""
    bare = os.environ | {"PYTHONPATH": os.pathsep.join(site.getsitepackages())}
    assert subprocess.run(
        [sys.executable, "-S", "-c", "import stuckat.errors"], env=bare, check=False
    ).returncode
    local = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "at.json",
    )

    @contextmanager
    def dask(*arguments, has_stuckat=False):
        python = [sys.executable] if has_stuckat else [sys.executable, "-S"]
        env = os.environ if has_stuckat else bare
        with subprocess.Popen([*python, "-m", "dask", *arguments, *local], env=env) as process:
            try:
                yield
            finally:
                process.kill()

    with dask("scheduler", "--port", "0"):
        address = json.loads(until(lambda: Path("at.json").exists() and Path("at.json").read_text()))[
            "address"
        ]
        command = ("faults", *case_files("one-one-one"), "--json", "--scheduler", address)
        empty = cli(*command, "--wait", 0.1)
        assert (empty.status, "no workers" in empty.err) == (2, True)
        with dask("worker", "--no-nanny"):
            lacking = cli(*command, "--wait", 100)
        assert (lacking.status, "stuckat on every worker" in lacking.err) == (2, True)
        with dask("worker", "--no-nanny", has_stuckat=True):
            assert cli(*command, "--wait", 100).json["wrong"] == 29

"""A hostile machine: no cache, a damaged one, a full disk, Ctrl-C. And no command loses what it read."""

import errno
import io
import shutil
import signal
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import stuckat
from stuckat import Checkpoint, Execution, Layer, Network, load_network, run_campaign, save_network
from stuckat.analysis.campaign import checkpoint
from stuckat.engine.job import EngineJob
from stuckat.threads import Stopped, new_stop_flag, stoppable_by


@pytest.fixture
def full_disk(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    return lambda method: monkeypatch.setattr(Path, method, full)


@pytest.mark.parametrize("trouble", ["no folder", "full"])
def test_a_campaign_runs_on_without_its_cache(cli, case_files, monkeypatch, full_disk, trouble):
    command = ("faults", *case_files("cascade"), "--json")
    expected = cli(*command).json
    monkeypatch.setenv("STUCKAT_CACHE", "net.json/cache" if trouble == "no folder" else "cache")
    monkeypatch.setattr(checkpoint._Backlog, "add", lambda self, write: write())  # as in a long run
    if trouble == "full":
        full_disk("write_bytes")
    result = cli(*command)
    assert result.json == expected and "goes on without" in result.err


@pytest.mark.parametrize("place", [0, 30, 200, -40, -1])
def test_a_chunk_with_any_bit_wrong_is_run_again(tmp_path, sonar, sonar_fixed, place):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Checkpoint(tmp_path) as chunks:
        run_campaign(sonar_fixed, sonar, execution=Execution(jobs=2, checkpoint=chunks, progress=stop))
    (chunk,) = tmp_path.iterdir()
    seen = []
    content = bytearray(chunk.read_bytes())
    content[place] ^= 1
    chunk.write_bytes(content)
    with Checkpoint(tmp_path) as chunks:
        execution = Execution(jobs=2, checkpoint=chunks, progress=lambda done, total: seen.append(done))
        assert (
            run_campaign(sonar_fixed, sonar, execution=execution).wrong
            == run_campaign(sonar_fixed, sonar).wrong
        )
    assert seen[0] == 0


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_damaged_arrays_are_refused_in_one_line(cli, case_files, suffix):
    net, _ = case_files("sigmoid-sign")
    saved = io.BytesIO()
    if suffix == "npy":
        np.save(saved, np.zeros((3, 5)))
    else:
        np.savez_compressed(saved, x=np.zeros((3, 5)))
    content = saved.getvalue()
    statuses = set()
    for place in range(min(len(content), 200)):
        Path(f"d.{suffix}").write_bytes(
            content[:place] + b"(" + content[place + 1 :] if place % 3 else content[:place]
        )
        result = cli("predict", net, f"d.{suffix}")
        assert result.status == 0 or result.refused("")
        statuses.add(result.status)
    assert 2 in statuses


def test_a_zip_of_other_files_is_refused(cli, case_files):
    with zipfile.ZipFile("d.npz", "w") as archive:
        archive.writestr("x.npy", "1,2,3")
    assert cli("predict", case_files("cascade")[0], "d.npz").refused("not NumPy data")


def test_an_export_to_a_full_disk_leaves_everything_as_it_was(cli, case_files, monkeypatch):
    net, _ = case_files("cascade")
    cli("export", net, "-o", "old")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", full)  # the last file to be written
    for folder in ("old", "new/deeper"):
        assert cli("export", net, "-o", folder).refused(f"{folder}: No space left")
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize(
    "command",
    [
        "quantize float.json xor -o float.json",
        "quantize float.json xor -o link.json",
        "precision float.json xor -o ./float.json",
        "import float.json --decision none -o float.json",
        "redundancy float.json xor --flat -o float.json",
        "predict fixed.json xor -o fixed.json",
        "faults r.csv.json xor -o r.csv",
        "export fixed.json rtl/stimulus.npz --vectors 1 -o rtl",
    ],
)
def test_no_input_is_replaced_by_something_that_holds_less(cli, command):
    cli("train", "xor", "--hidden", 3, "--algorithm", "rprop", "--test", 0, "-o", "float.json")
    cli("quantize", "float.json", "xor", "-o", "fixed.json")
    cli("export", "fixed.json", "xor", "-o", "rtl")
    Path("link.json").symlink_to("float.json")
    shutil.copy("fixed.json", "r.csv.json")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    result = cli(*command.split())
    assert result.status == 2 and "is an input" in result.err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_network_may_gain_in_place(cli, case_files):
    net, data = case_files("relu-argmax")
    assert (
        cli("import", net, "--labels", "a,b,c", "-o", net).status
        == cli("harden", net, data, "--memories-only", "-o", net).status
        == 0
    )
    assert load_network(net).labels == ("a", "b", "c") and load_network(net).redundancy


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("reproduce singh --on icarus", "--on"),
        ("reproduce singh --data-dir .", "--data-dir"),
        ("degrade net.json data.npz --save-trial 2", "--save-trial"),
        ("redundancy net.json data.npz --flat", "--flat"),
        ("cosim net.json data.npz --fault none --layer 0", "--layer"),
        ("export net.json -o rtl --drop 1", "--drop"),
        ("faults net.json data.npz --wait 5", "--wait"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, case_files, command, option):
    case_files("cascade")
    result = cli(*command.split())
    assert result.status == 2 and f"{option} has no effect" in result.err


@pytest.mark.parametrize("port", ["rfc2217://", "socket://", "nothing://x", "spy://", "no such device"])
def test_a_port_that_cannot_be_opened(cli, case_files, port):
    result = cli("predict", *case_files("one-one-one"), "--on", "board", "--port", port)
    assert result.status == 2 and "cannot open the port" in result.err


def test_control_characters_do_not_reach_the_terminal(cli):
    save_network(Network([Layer([[1.0]], [0.0])], "sign", labels=("\x1b[2Ja\x07", "b\x9b\u202e")), "net.json")
    Path("d.csv").write_text("\x1b]0;x\x07,label\n1.5,\x1b[31m\n-1.5,b\x9b\u202e\n", encoding="utf-8")
    results = [
        cli("predict", "net.json", "d.csv", *options)
        for options in ((), ("--drop", "1"), ("--label", "\x1b"))
    ]
    shown = "".join(result.out + result.err for result in results)
    assert "\\x1b[2Ja\\x07" in shown and all(c.isprintable() or c == "\n" for c in shown)


def test_a_stopped_kernel_gives_up_its_chunk():
    """Unstopped, this chunk would take many minutes."""
    rng = np.random.default_rng(0)
    network = Network([Layer(rng.normal(size=(300, 300)) / 17, np.zeros(300), "tanh") for _ in range(6)])
    faults = stuckat.FaultList(stuckat.Design(network))
    job = EngineJob(faults, rng.normal(size=(2000, 300)), errors=True)
    with stoppable_by(flag := new_stop_flag()), pytest.raises(Stopped):
        threading.Timer(0.2, flag.fill, [True]).start()
        job(range(200_000))


def test_ctrl_c_ends_a_command_inside_a_call_that_does_not_return(tmp_path):
    script = f"""
import hashlib, stuckat.cli.main as cli, stuckat.files as files
def run(arguments):
    with files.scratch_folder() as folder:
        print(folder, flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", {2**31 - 1})
cli.run = run
cli.main()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        folder = Path(process.stdout.readline().strip())
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), folder.exists()) == (130, False)


def test_a_short_run_writes_no_chunk(tmp_path, monkeypatch, sonar, sonar_fixed):
    monkeypatch.setattr(checkpoint, "_PATIENCE", 600)
    with Checkpoint(tmp_path / "chunks") as chunks:
        run_campaign(sonar_fixed, sonar, execution=Execution(jobs=2, checkpoint=chunks))
    assert not (tmp_path / "chunks").exists()

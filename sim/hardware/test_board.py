"""The real host code against the real board top, simulated, over a loopback socket."""

import random
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import serial
from serial import rfc2217

from benches import SEED, armable_faults
from cases import CONFORMANCE, conformance
from stuckat import TMR, Board, CheckError, Design, InputError, cosim, predict, run_campaign, simulated_board
from stuckat.faults.names import resolve
from stuckat.hardware.link.frames import END, Link, Request, frame
from stuckat.hardware.link.identity import Identity
from stuckat.hardware.link.session import BoardSession
from stuckat.rtl.beats import packed_beats, unpack_beat
from stuckat.rtl.layout import Layout
from stuckat.spec.golden import run_design
from stuckat.spec.redundancy.scheme import Redundancy

NETWORK, X = conformance("relu-argmax")
RAW = NETWORK.encode(X)
OTHER_WEIGHTS = replace(
    NETWORK, layers=[replace(n, weights=n.weights[::-1], bias=~n.bias) for n in NETWORK.layers]
)


@pytest.fixture
def url():
    with simulated_board(NETWORK, redundancy=TMR, lanes=2) as address:
        yield address


class NoisyPort:
    """A port whose bytes pass through `harm` in both directions."""

    def __init__(self, port, harm):
        self.port, self.harm, self.waiting = port, harm, b""

    def write(self, data):
        return self.port.write(self.harm(data))

    def read(self, size):
        self.waiting = self.waiting or self.harm(self.port.read(size))
        byte, self.waiting = self.waiting[:1], self.waiting[1:]
        return byte


def assert_equals_model(session, faults):
    layout = session.layout
    expected = packed_beats(layout, run_design(layout.design, RAW, faults))
    assert session.run(RAW, faults) == [unpack_beat(layout, word) for word in expected]


@pytest.mark.long
def test_the_board_is_a_target_like_any_other(url):
    board = Board(port=url)
    for run in CONFORMANCE["relu-argmax"]["runs"]:
        if run["redundancy"] == ["--tmr"]:
            assert (
                predict(NETWORK, X, faults=run["faults"], redundancy=TMR, on=board).outputs.tolist()
                == run["outputs"]
            )
    campaign = run_campaign(NETWORK, X, kind="stuck-node", redundancy=TMR, on=board)
    assert (campaign.mismatches, campaign.complete) == (0, True)
    result = cosim(NETWORK, X, sample=30, redundancy=TMR, on=board)
    assert (result.mismatches, result.visible > 10) == (0, True)


@pytest.mark.ci
def test_other_weights_are_loaded_once(url, caplog):
    caplog.set_level("INFO")
    for network in (NETWORK, OTHER_WEIGHTS, OTHER_WEIGHTS, NETWORK):
        assert cosim(network, X, sample=2, redundancy=TMR, on=Board(port=url)).mismatches == 0
    assert caplog.text.count("loading these") == 2


@pytest.mark.ci
def test_a_wrong_bitstream_is_refused(url):
    for network, scheme in (
        (NETWORK, None),
        (replace(NETWORK, rounding="floor"), TMR),
        (conformance("wrap-floor")[0], TMR),
    ):
        with pytest.raises(InputError, match="wrong bitstream"):
            predict(network, np.zeros((1, network.inputs)), redundancy=scheme, on=Board(port=url))


def test_a_released_bitstream_keeps_its_identity():
    """These bytes are in bitstreams of protocol 2."""
    assert (
        Identity.of(Layout(Design(NETWORK, TMR), lanes=2, slots=2)).pack().hex()
        == "0202000200e28301ca7bec449e"
    )


@pytest.mark.ci
def test_a_board_of_protocol_1_is_known_by_its_results(monkeypatch, caplog):
    old = Identity(protocol=1, lanes=2, slots=2, digest=b"any name")
    with monkeypatch.context() as patch, ExitStack() as running:
        patch.setattr(Identity, "of", lambda _: old)
        board = Board(port=running.enter_context(simulated_board(NETWORK, lanes=2)), timeout=0.1)
        patch.undo()
        for network in (OTHER_WEIGHTS, NETWORK):
            assert cosim(network, X, sample=10, on=board).mismatches == 0
        assert "cannot confirm its protection" in caplog.text
        assert cosim(NETWORK, X, sample=10, redundancy=Redundancy(ecc=True), on=board).mismatches > 0
        for other, x in ((replace(NETWORK, rounding="floor"), X), conformance("sigmoid-sign")):
            with pytest.raises(InputError, match="wrong bitstream"):
                predict(other, x, on=board)


@pytest.mark.parametrize("damage", ["flip", "lose", "repeat", "end"])
@pytest.mark.ci
def test_a_bad_wire_never_gives_a_wrong_result(url, damage):
    chance, harmed = random.Random(SEED), []

    def spoil(octet):
        if chance.random() > 0.001:
            return bytes([octet])
        harmed.append(octet)
        return {
            "flip": bytes([octet ^ 1 << chance.randrange(8)]),
            "lose": b"",
            "repeat": bytes([octet] * 2),
            "end": END,
        }[damage]

    design, rng = Design(OTHER_WEIGHTS, TMR), np.random.default_rng(SEED)
    with serial.serial_for_url(url, timeout=0.01) as port:
        session = BoardSession(
            Link(NoisyPort(port, lambda data: b"".join(map(spoil, data)))), design, 10**7, timeout=0.1
        )
        for _ in range(20):
            assert_equals_model(session, armable_faults(rng, session.layout, 2))
    assert len(harmed) > 8


def test_noise_that_disarms_the_faults_unseen_is_noticed(url):
    design, requests = Design(NETWORK, TMR), []

    def noise_before_some_requests(data):
        requests.extend([data] * (len(data) > 1))
        return END + b"noise" + data if len(data) > 1 and len(requests) % 9 == 0 else data

    with serial.serial_for_url(url, timeout=0.01) as port:
        session = BoardSession(Link(NoisyPort(port, noise_before_some_requests)), design, 10**7, timeout=1)
        assert_equals_model(session, resolve(design, ["copy1.layer2.node[0]=1"]))
    assert len(requests) > len(RAW) + 6


def test_a_board_that_loses_its_weights_is_an_error(url):
    with serial.serial_for_url(url, timeout=0.01) as port:
        session = BoardSession(Link(port), Design(NETWORK, TMR), 10**7, timeout=1)
        port.write(frame(bytes([200, Request.SET_TAG, 1, 2, 3, 4])))
        port.timeout = 10
        port.read_until(END)
        with pytest.raises(CheckError, match="lost its weights"):
            session.run(RAW, ())


def test_a_dead_link_is_an_error(cli, case_files):
    command = ("predict", *case_files("relu-argmax"), "--on", "board", "--timeout", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = cli(*command, "--port", f"socket://127.0.0.1:{silent.getsockname()[1]}")
    assert (result.status, result.out, "did not reply" in result.err) == (1, "", True)
    echoed = cli(*command, "--port", "loop://")
    assert (echoed.status != 0, echoed.out) == (True, "")
    assert "cannot open the port" in cli(*command, "--port", "no-such-device").err
    assert "needs --port" in cli(*command).err


@pytest.mark.long
def test_users_can_start_the_simulated_board(cli, case_files):
    net, data = case_files("regression")
    with subprocess.Popen(
        [sys.executable, "-m", "stuckat", "board", net, "--replicate", "3"], stdout=subprocess.PIPE, text=True
    ) as board:
        try:
            on_board = ("--on", "board", "--port", board.stdout.readline().strip())
            result = cli("cosim", net, data, "--replicate", 3, "--sample", 9, *on_board)
        finally:
            board.send_signal(signal.SIGINT)
    assert (result.status, "PASS" in result.out, board.returncode) == (0, True, 0)


@pytest.mark.ci
def test_at_the_icebreakers_own_divider():
    network, x = conformance("wide-extremes")
    with simulated_board(network, lanes=1, clocks_per_bit=104) as address:
        assert cosim(network, x, sample=4, on=Board(port=address)).mismatches == 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pyserial's own
def test_a_board_behind_an_rfc_2217_server(url):
    def serve(listener):
        connection, _ = listener.accept()
        with connection, serial.serial_for_url(url, timeout=0) as port, suppress(OSError):
            manager = rfc2217.PortManager(port, SimpleNamespace(write=connection.sendall))
            while ready := select.select([connection, port], [], [], 30)[0]:
                if port in ready:
                    connection.sendall(b"".join(manager.escape(port.read(4096))))
                if connection in ready:
                    if not (received := connection.recv(4096)):
                        return
                    port.write(b"".join(manager.filter(received)))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (server := threading.Thread(target=serve, args=[listener])).start()
        board = Board(port=f"rfc2217://127.0.0.1:{listener.getsockname()[1]}")
        outputs = predict(NETWORK, X[:2], redundancy=TMR, on=board).outputs
        server.join()
    assert (outputs == predict(NETWORK, X[:2]).outputs).all()

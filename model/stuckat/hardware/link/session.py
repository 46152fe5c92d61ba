"""Talking to a board so that no fault of the link can turn into a wrong result."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError, progress
from stuckat.hardware.link.frames import Link, LinkError, Reply, Request
from stuckat.hardware.link.identity import PROTOCOL, Identity, weights_tag
from stuckat.rtl import commands
from stuckat.rtl.beats import beat_widths, packed_beats, unpack_beat
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import run_design
from stuckat.threads import raise_if_stopped

log = logging.getLogger(__name__)
ATTEMPTS = 8
_PROBES = 8  # patterns
_T = TypeVar("_T")


def _beat_bytes(layout: Layout) -> int:
    return -(-sum(beat_widths(layout)) // 8)


def run_request(layout: Layout, pattern: Array) -> bytes:
    """The body that asks for one encoded pattern to be run."""
    format = layout.network.input_format
    return b"".join(word.to_bytes(-(-format.bits // 8), "little") for word in format.word(pattern).tolist())


def beats_of_reply(layout: Layout, body: bytes) -> list[list[int]]:
    size = _beat_bytes(layout)
    words = (int.from_bytes(body[start : start + size], "little") for start in range(0, len(body), size))
    return [unpack_beat(layout, word) for word in words]


class BoardSession:
    """Checks the bitstream, loads the weights if they differ, and runs patterns under faults.

    After any failed exchange it resets the network and arms the faults again. Every reply must show the
    expected weights and count of commands, which also exposes a board that restarted unseen.
    """

    def __init__(self, link: Link, design: Design, baud: int, timeout: float) -> None:
        self._link, self._baud, self._timeout = link, baud, timeout
        self._armed: Sequence[commands.Command] = ()
        self._commands: int | None = None  # None while the network's state is unknown
        first = self._retrying(lambda: link.exchange(Request.RESET, b"", timeout))
        self._identity = Identity.unpack(first.body)
        self._design = design
        self._tag = first.tag
        if self._identity.protocol not in (1, PROTOCOL):
            raise InputError(
                f"the board speaks protocol {self._identity.protocol}, and this stuckat {PROTOCOL}; synthesise it again"
            )
        # Only the digest tells whether a board with saboteurs has those of all sites.
        lanes, slots = self._identity.lanes, self._identity.slots
        self.layout = Layout(design, lanes, slots)
        if slots and self._identity != Identity.of(self.layout):
            self.layout = Layout(design, lanes, slots, all_sites=True)
        if self._identity.protocol == PROTOCOL and self._identity != Identity.of(self.layout):
            raise InputError(f"the board has the wrong bitstream: it was built for {self._another_design}")
        if self._tag != weights_tag(self.layout):
            self._load()
        if self._identity.protocol == 1:
            self._check_by_results()

    @property
    def _another_design(self) -> str:
        design = self._design
        ours = f"{design.network.shape} network, {design.redundancy}"
        return f"another shape, formats, tables or protection than this {ours}"

    def _check_by_results(self) -> None:
        """In place of a digest: the board must give the model's results on some seeded patterns."""
        network = self.layout.network
        words = np.random.default_rng(0).integers(
            1 << network.input_format.bits, size=(_PROBES, network.inputs)
        )
        x = network.input_format.of_word(words)
        beats = packed_beats(self.layout, run_design(self.layout.design, x))
        try:
            is_right = self.run(x, ()) == [unpack_beat(self.layout, word) for word in beats]
        except CheckError:  # a board ignores a request of the wrong length
            is_right = False
        if not is_right:
            raise InputError(
                f"the board is faulty or has the wrong bitstream, built for {self._another_design}. "
                "Its protocol 1 cannot tell which; synthesise it again"
            )
        log.warning(
            "the board speaks protocol 1, which cannot confirm its protection or --all-sites; "
            "only injected faults show those, until it is synthesised again"
        )

    def _retrying(self, attempt: Callable[[], _T]) -> _T:
        for left in reversed(range(ATTEMPTS)):
            raise_if_stopped()
            try:
                return attempt()
            except LinkError as error:
                self._commands = None
                if not left:
                    raise CheckError(
                        f"the link to the board failed {ATTEMPTS} times running: {error}; "
                        "check the port, the baud rate, and that the bitstream is loaded"
                    ) from None
                progress.debug("trying the board again: %s", error)
        raise AssertionError("unreachable")

    def _exchange(
        self, request: Request, body: bytes = b"", *, reply_bytes: int = 0, new_tag: int | None = None
    ) -> Reply:
        on_the_wire = 20 * (len(body) + reply_bytes) / self._baud  # if every byte needs escaping
        reply = self._link.exchange(request, body, self._timeout + on_the_wire + self.layout.cycles / 1e6)
        self._commands = (
            0 if request == Request.RESET else ((self._commands or 0) + (request == Request.COMMAND)) % 65536
        )
        if reply.commands != self._commands:
            raise LinkError("the network was reset behind our back")
        if request == Request.RESET and reply.body != self._identity.pack():
            raise CheckError("the board's bitstream changed during the run")
        # A request whose reply was lost may have been obeyed, and so have changed the tag already.
        if reply.tag not in (self._tag, new_tag):
            raise CheckError("the board lost its weights during the run; did it restart?")
        self._tag = reply.tag
        return reply

    def _reliably(
        self, request: Request, body: bytes, *, reply_bytes: int = 0, new_tag: int | None = None
    ) -> Reply:
        def attempt() -> Reply:
            if self._commands is None:
                self._exchange(Request.RESET, new_tag=new_tag)
                for command in self._armed:
                    self._exchange(Request.COMMAND, bytes(command))
            return self._exchange(request, body, reply_bytes=reply_bytes, new_tag=new_tag)

        return self._retrying(attempt)

    def _load(self) -> None:
        log.info("the board holds other weights; loading these over the link")
        for command in commands.load(self.layout):
            self._reliably(Request.COMMAND, bytes(command), new_tag=0)
        tag = weights_tag(self.layout)
        self._reliably(Request.SET_TAG, tag.to_bytes(4, "little"), new_tag=tag)

    def run(self, x: Array, faults: Sequence[Fault]) -> list[list[int]]:
        """The output beats of encoded patterns under these faults."""
        commands.check_lanes(self.layout, self._design, faults)
        self._armed, self._commands = commands.arm(self.layout, faults), None
        reply_bytes = _beat_bytes(self.layout) * self.layout.network.outputs
        replies = (
            self._reliably(Request.RUN, run_request(self.layout, row), reply_bytes=reply_bytes) for row in x
        )
        return [beat for reply in replies for beat in beats_of_reply(self.layout, reply.body)]

    def disarm(self) -> None:
        """Leave the board without a fault."""
        self._retrying(lambda: self._exchange(Request.RESET))

"""Talking to a board so that no fault of the link can turn into a wrong result."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError, progress
from stuckat.hardware.link.frames import Link, LinkError, Reply, Request
from stuckat.hardware.link.identity import PROTOCOL, Identity, weights_tag
from stuckat.rtl import commands
from stuckat.rtl.beats import beat_widths, unpack_beat
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.threads import raise_if_stopped

log = logging.getLogger(__name__)
ATTEMPTS = 8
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
        found = Identity.unpack(first.body)
        if found.protocol != PROTOCOL:
            raise InputError(
                f"the board speaks protocol {found.protocol}, and this stuckat {PROTOCOL}; synthesise it again"
            )
        self._design, self._tag = design, first.tag
        self.layout = Layout(design, found.lanes, found.slots)
        if found.slots and found != Identity.of(
            self.layout
        ):  # only the digest tells whether it has all sites
            self.layout = Layout(design, found.lanes, found.slots, all_sites=True)
        self._identity = Identity.of(self.layout)
        if found != self._identity:
            raise InputError(
                "the board has the wrong bitstream: it was built for another shape, formats, tables or "
                f"protection than this {design.network.shape} network, {design.redundancy}"
            )
        if self._tag != weights_tag(self.layout):
            self._load()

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

"""Talking to a board so that no fault of the link can turn into a wrong result."""

import logging
from collections.abc import Callable, Sequence
from math import ceil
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
_ATTEMPTS = 8
_TEST_PATTERNS = 8
_OLD_PROTOCOL = 1
_COUNT_MODULUS = 1 << 16
_BITS_PER_ESCAPED_BYTE = 20
_SLOWEST_CLOCK_HZ = 1e6
_T = TypeVar("_T")


def _beat_bytes(layout: Layout) -> int:
    return ceil(sum(beat_widths(layout)) / 8)


def run_request(layout: Layout, pattern: Array) -> bytes:
    """The body that asks for one encoded pattern to be run."""
    format = layout.network.input_format
    return b"".join(word.to_bytes(ceil(format.bits / 8), "little") for word in format.word(pattern).tolist())


def beats_of_reply(layout: Layout, body: bytes) -> list[list[int]]:
    size = _beat_bytes(layout)
    words = (int.from_bytes(body[start : start + size], "little") for start in range(0, len(body), size))
    return [unpack_beat(layout, word) for word in words]


class BoardSession:
    """Checks the bitstream, loads the weights if they differ, and runs patterns under faults.

    After any failed exchange it resets the network and arms the faults again. Every reply must show the
    expected weights and count of commands, which also exposes a board that restarted unseen.
    """

    def __init__(
        self, link: Link, design: Design, baud: int, timeout: float, loads_weights: bool = True
    ) -> None:
        self._link = link
        self._design = design
        self._baud = baud
        self._timeout = timeout
        self._arming: Sequence[commands.Command] = ()  # the commands that put the current faults in place
        self._command_count: int | None = None  # since the last reset, if that is known
        greeting = self._retrying(lambda: link.exchange(Request.RESET, b"", timeout))
        self._identity = Identity.unpack(greeting.body)
        self._tag = greeting.tag
        self.layout = self._bitstream_layout()
        if self._tag != weights_tag(self.layout):
            if not loads_weights:
                raise CheckError("the bitstream names other weights than the network's")
            self._load_weights()
        if self._identity.protocol == _OLD_PROTOCOL:
            self._check_by_results()

    def _bitstream_layout(self) -> Layout:
        """Refuses a bitstream that is not for this design."""
        identity = self._identity
        if identity.protocol not in (_OLD_PROTOCOL, PROTOCOL):
            raise InputError(
                f"the board speaks protocol {identity.protocol}, and this stuckat {PROTOCOL}; synthesise it again"
            )
        # Only the digest tells whether a board with saboteurs has those of all sites.
        layout = Layout(self._design, identity.lanes, identity.slots)
        if identity.slots and identity != Identity.of(layout):
            layout = Layout(self._design, identity.lanes, identity.slots, all_sites=True)
        if identity.protocol == PROTOCOL and identity != Identity.of(layout):
            raise InputError(f"the board has the wrong bitstream: it was built for {self._another_design}")
        return layout

    @property
    def _another_design(self) -> str:
        wanted = f"{self._design.network.shape} network, {self._design.redundancy}"
        return f"another shape, formats, tables or protection than this {wanted}"

    def _check_by_results(self) -> None:
        """In place of a digest: the board must give the model's results on some seeded patterns."""
        format = self.layout.network.input_format
        shape = (_TEST_PATTERNS, self.layout.network.inputs)
        x = format.of_word(np.random.default_rng(0).integers(1 << format.bits, size=shape))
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
            "if it has either, synthesise it again, since older ones covered fewer memories"
        )

    def _retrying(self, attempt: Callable[[], _T]) -> _T:
        for attempts_left in reversed(range(_ATTEMPTS)):
            raise_if_stopped()
            try:
                return attempt()
            except LinkError as error:
                self._command_count = None
                if not attempts_left:
                    raise CheckError(
                        f"the link to the board failed {_ATTEMPTS} times running: {error}; "
                        "check the port, the baud rate, and that the bitstream is loaded"
                    ) from None
                progress.debug("trying the board again: %s", error)
        raise AssertionError("unreachable")

    def _exchange(
        self, request: Request, body: bytes = b"", *, reply_bytes: int = 0, new_tag: int | None = None
    ) -> Reply:
        seconds = _BITS_PER_ESCAPED_BYTE * (len(body) + reply_bytes) / self._baud
        seconds += self.layout.cycles / _SLOWEST_CLOCK_HZ
        reply = self._link.exchange(request, body, seconds + self._timeout)
        if request == Request.RESET or self._command_count is None:
            self._command_count = 0
        if request == Request.COMMAND:
            self._command_count = (self._command_count + 1) % _COUNT_MODULUS
        if reply.commands != self._command_count:
            raise LinkError("the network was reset behind our back")
        if request == Request.RESET and reply.body != self._identity.pack():
            raise CheckError("the board's bitstream changed during the run")
        # A request whose reply was lost may have been obeyed, and so have changed the tag already.
        if reply.tag not in (self._tag, new_tag):
            raise CheckError("the board lost its weights during the run; did it restart?")
        self._tag = reply.tag
        return reply

    def _request(
        self, request: Request, body: bytes, *, reply_bytes: int = 0, new_tag: int | None = None
    ) -> Reply:
        """An exchange that is tried again if it fails, after a reset and with the faults armed anew."""

        def attempt() -> Reply:
            if self._command_count is None:
                self._exchange(Request.RESET, new_tag=new_tag)
                for command in self._arming:
                    self._exchange(Request.COMMAND, bytes(command))
            return self._exchange(request, body, reply_bytes=reply_bytes, new_tag=new_tag)

        return self._retrying(attempt)

    def _load_weights(self) -> None:
        log.info("the board holds other weights; loading these over the link")
        for command in commands.load(self.layout):
            self._request(Request.COMMAND, bytes(command), new_tag=0)
        tag = weights_tag(self.layout)
        self._request(Request.SET_TAG, tag.to_bytes(4, "little"), new_tag=tag)

    def run(self, x: Array, faults: Sequence[Fault]) -> list[list[int]]:
        """The output beats of encoded patterns under these faults."""
        commands.check_lanes(self.layout, self._design, faults)
        self._arming = commands.arm(self.layout, faults)
        self._command_count = None  # so that the first request resets the board, and arms them
        reply_bytes = _beat_bytes(self.layout) * self.layout.network.outputs
        beats = []
        for pattern in x:
            reply = self._request(Request.RUN, run_request(self.layout, pattern), reply_bytes=reply_bytes)
            beats += beats_of_reply(self.layout, reply.body)
        return beats

    def disarm(self) -> None:
        """Leave the board without a fault."""
        self._retrying(lambda: self._exchange(Request.RESET))

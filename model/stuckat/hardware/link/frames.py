"""The host's end of the link: SLIP frames with a CRC-32. The twin of hdl/board/stuckat_link.v."""

import struct
import time
import zlib
from enum import IntEnum
from typing import NamedTuple, Protocol

END, ESC = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESC = ESC + b"\xdc", ESC + b"\xdd"
_CRC_BYTES = 4
REPLY_HEAD = struct.Struct("<BHI")  # the request's number, and the first two fields of a `Reply`


class Request(IntEnum):
    RESET = 0
    COMMAND = 1
    RUN = 2
    SET_TAG = 3


class Reply(NamedTuple):
    commands: int  # obeyed since the network was last reset, modulo 2**16
    tag: int  # of the weights in memory
    body: bytes


class Port(Protocol):
    """The part of a pyserial port that is used. `read` returns early at the port's timeout."""

    def write(self, data: bytes, /) -> int | None: ...

    def read(self, size: int, /) -> bytes: ...


class LinkError(Exception):
    """An exchange failed, and may succeed if it is tried again."""


def _with_crc(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(_CRC_BYTES, "little")


def slip(payload: bytes) -> bytes:
    return END + payload.replace(ESC, _ESCAPED_ESC).replace(END, _ESCAPED_END) + END


def frame(content: bytes) -> bytes:
    return slip(_with_crc(content))


def unframe(escaped: bytes) -> bytes | None:
    """The content of the bytes between two ENDs, or None if they are damaged."""
    payload = escaped.replace(_ESCAPED_END, END).replace(_ESCAPED_ESC, ESC)
    content = payload[:-_CRC_BYTES]
    return content if content and _with_crc(content) == payload else None


class Link:
    """One request at a time. Requests are numbered, so that a late reply is never taken for a newer one's."""

    def __init__(self, port: Port) -> None:
        self._port = port
        self._number = 0

    def exchange(self, request: Request, body: bytes, timeout: float) -> Reply:
        self._number = (self._number + 1) % 256
        self._port.write(frame(bytes([self._number, request]) + body))
        deadline = time.monotonic() + timeout
        received = bytearray()
        damaged = False
        while time.monotonic() < deadline:
            byte = self._port.read(1)
            # After damage, wait for the line to fall quiet. A request sent sooner would cut off whatever
            # the board is still sending, and that would damage the next reply in turn.
            if damaged and not byte:
                break
            if byte != END:
                received += byte
            elif received:
                content = unframe(bytes(received))
                received.clear()
                if content is None or len(content) < REPLY_HEAD.size:
                    damaged = True
                elif content[0] == self._number:
                    _, commands, tag = REPLY_HEAD.unpack_from(content)
                    return Reply(commands, tag, content[REPLY_HEAD.size :])
        raise LinkError("its reply was damaged" if damaged or received else "it did not reply")

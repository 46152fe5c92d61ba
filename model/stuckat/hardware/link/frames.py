"""The host's end of the link: SLIP frames with a CRC-32. The twin of hdl/board/stuckat_link.v."""

import struct
import time
import zlib
from enum import IntEnum
from typing import NamedTuple, Protocol

END, ESC = b"\xc0", b"\xdb"
REPLY_HEAD = struct.Struct("<BHI")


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


def slip(checked: bytes) -> bytes:
    return END + checked.replace(ESC, ESC + b"\xdd").replace(END, ESC + b"\xdc") + END


def frame(content: bytes) -> bytes:
    return slip(content + zlib.crc32(content).to_bytes(4, "little"))


def unframe(escaped: bytes) -> bytes | None:
    """The content of the bytes between two ENDs, or None if they are damaged."""
    checked = escaped.replace(ESC + b"\xdc", END).replace(ESC + b"\xdd", ESC)
    content = checked[:-4]
    return content if content and zlib.crc32(content).to_bytes(4, "little") == checked[-4:] else None


class Link:
    """One request at a time. Requests are numbered, so that a late reply is never taken for a newer one's."""

    def __init__(self, port: Port) -> None:
        self.port, self._number = port, 0

    def exchange(self, request: Request, body: bytes, timeout: float) -> Reply:
        self._number = (self._number + 1) % 256
        self.port.write(frame(bytes([self._number, request]) + body))
        deadline, received, damaged = time.monotonic() + timeout, bytearray(), False
        while time.monotonic() < deadline:
            byte = self.port.read(1)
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

"""The link's bench: it checks the protocol of docs/reference/fpga.md on the UART pins, and never retries."""

import zlib
from collections.abc import Sequence
from itertools import count, product
from typing import Any, Self

import cocotb
import numpy as np
from cocotb.queue import Queue
from cocotb.triggers import FallingEdge, SimTimeoutError, Timer, with_timeout

from stuckat.faults.names import describe_faults
from stuckat.hardware.link.frames import END, ESC, REPLY_HEAD, Request, frame, slip, unframe
from stuckat.hardware.link.identity import Identity, weights_tag
from stuckat.hardware.link.session import beats_of_reply, run_request
from stuckat.rtl.beats import decode
from stuckat.rtl.commands import Command, Op, Write, arm
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.testbench.benches.bench import MlpBench, bench_result, drill_test
from stuckat.testbench.benches.messages import CLOCKS_PER_BIT
from stuckat.testbench.benches.stimulus import with_words
from stuckat.testbench.cycles import CLOCK_NS, start_clock
from stuckat.testbench.injector import log_faults
from stuckat.testbench.pins import known
from stuckat.testbench.scoreboard import Scoreboard

_BIT_NS = CLOCKS_PER_BIT * CLOCK_NS
_POWER_ON_NS = 3003  # past the board's own reset, and off the clock's edges
_SILENCE_BITS = 30
_NUMBER = 7  # of the requests that are built by hand
_POLYNOMIAL = 0xEDB88320  # of CRC-32, reflected
#: END and ESC, which are escaped, and the two bytes that may follow an ESC.
_SPECIAL = b"\xc0\xdb\xdc\xdd"


class LinkHost(MlpBench):
    # What every reply must report. The board has no reset pin, so these outlast a test.
    command_count = 0
    tag: int | None = None

    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        self.bit_ns = float(_BIT_NS)  # the bit time that the host sends with
        self._received = Queue[int]()

    @classmethod
    async def start(cls, dut: Any) -> Self:
        host = cls(dut)
        dut.rx.value = 1
        start_clock(dut.clk)
        await Timer(_POWER_ON_NS, "ns")
        assert known(dut.tx), "the RTL's tx is not idle"
        cocotb.start_soon(host._receive_bytes())
        if LinkHost.tag is None:
            LinkHost.tag = weights_tag(host.layout)
        await host.reset()
        return host

    async def _receive_bit(self, is_last: bool) -> int:
        """Sample it just within both its ends. After the last, the next start bit must still be ahead."""
        await Timer(1, "ns")
        level = known(self.dut.tx)
        await Timer(_BIT_NS - 2, "ns")
        assert known(self.dut.tx) == level, "the RTL sent a bit of the wrong length"
        if not is_last:
            await Timer(1, "ns")
        return level

    async def _receive_bytes(self) -> None:
        while True:
            await FallingEdge(self.dut.tx)
            start_bit, *data_bits, stop_bit = [await self._receive_bit(is_last=n == 9) for n in range(10)]
            assert (start_bit, stop_bit) == (0, 1), "the RTL sent a byte without its start or stop bit"
            self._received.put_nowait(sum(bit << n for n, bit in enumerate(data_bits)))

    async def drive_rx(self, level: int, bit_times: float = 1) -> None:
        self.dut.rx.value = level
        await Timer(round(1000 * bit_times * self.bit_ns), "ps")

    async def write(self, wire: bytes) -> None:
        for byte in wire:
            for level in (0, *(byte >> n & 1 for n in range(8)), 1):
                await self.drive_rx(level)

    async def read(self) -> bytes:
        """The bytes up to the next END, or until the line falls silent."""
        wire = b""
        timeout_ns = 2 * self.layout.cycles * CLOCK_NS + _SILENCE_BITS * _BIT_NS
        while not wire.endswith(END):
            assert len(wire) < 100 * (self.network.outputs + 1), "the RTL's reply has no end"
            try:
                wire += bytes([await with_timeout(self._received.get(), timeout_ns, "ns")])
            except SimTimeoutError:
                break
        return wire

    async def expect_silence(self) -> None:
        await self.drive_rx(1, _SILENCE_BITS)
        assert self._received.empty(), "the RTL replied, and should not have"

    async def expect_reply(self, number: int) -> bytes:
        """Check the next reply's framing and header, and return its body."""
        wire = await self.read()
        assert wire, "the RTL did not reply"
        content = unframe(wire.removesuffix(END))
        assert content and END + wire == frame(content), f"the RTL's reply is damaged: {wire.hex(' ')}"
        header = REPLY_HEAD.unpack_from(content)
        expected = (number, LinkHost.command_count, LinkHost.tag)
        assert header == expected, (
            f"the reply's number, commands and tag are {header}, and should be {expected}"
        )
        bench_result.counts["link_requests"] += 1
        return content[REPLY_HEAD.size :]

    async def transact(self, request: Request, body: bytes = b"", number: int | None = None) -> bytes:
        number = self.random_below(256) if number is None else number
        await self.write(frame(bytes([number, request]) + body))
        return await self.expect_reply(number)

    async def reset(self, number: int | None = None) -> None:
        LinkHost.command_count = 0
        identity = await self.transact(Request.RESET, number=number)
        expected = Identity.of(self.layout).pack()
        assert identity == expected, f"the RTL's identity is wrong: {identity.hex(' ')}"
        log_faults(None)

    async def command(self, command: Command, number: int | None = None) -> None:
        LinkHost.command_count += 1
        if command.op is Op.WRITE:
            LinkHost.tag = 0
        body = await self.transact(Request.COMMAND, bytes(command), number)
        assert not body, "the reply to a command has a body"

    async def set_tag(self, tag: int, number: int | None = None) -> None:
        LinkHost.tag = tag
        body = await self.transact(Request.SET_TAG, tag.to_bytes(4, "little"), number)
        assert not body, "the reply has a body"

    async def inject(self, faults: Sequence[Fault]) -> None:
        log_faults(describe_faults(faults))
        for command in arm(self.layout, faults):
            await self.command(command)

    async def check(self, faults: Sequence[Fault] = (), has_special_bytes: bool = False) -> None:
        x = self.patterns(1)
        if has_special_bytes:
            format = self.network.input_format
            words = np.resize(list(_SPECIAL), x.shape) * 0x01010101 % (1 << format.bits)
            x = np.clip(format.of_word(words), format.min, format.max)
        body = await self.transact(Request.RUN, run_request(self.layout, x[0]))
        run = decode(self.layout, 1, np.array(beats_of_reply(self.layout, body)), None)
        Scoreboard(self.design).check(x, run, faults)
        bench_result.counts["inferences"] += 1


link_test = drill_test(LinkHost, "link_requests")


def _set_tag_request(number: int, tag: int) -> bytes:
    return bytes([number, Request.SET_TAG]) + tag.to_bytes(4, "little")


@link_test
async def each_request_is_obeyed(host: LinkHost) -> None:
    host.trial = "a reset whose number is a byte with a meaning"
    for number in _SPECIAL:
        await host.reset(number)
    host.trial = "a run"
    await host.check()
    await host.check(has_special_bytes=True)

    faults = host.visible_faults()
    host.trial = f"a run with {describe_faults(faults)}"
    await host.inject(faults)
    await host.check(faults)
    host.trial += ", and then a reset"
    await host.reset()
    await host.check()

    host.trial = "a write"
    k = host.network.last
    layer = host.network.layers[k]
    index = (layer.units - 1, layer.fan_in - 1)
    format = layer.weight_format
    old = int(layer.weights[index])
    new = format.max if old < format.zero else format.min
    await host.command(Write(WEIGHT, k, index, new).command(host.layout))
    host.design = with_words(host.design, WEIGHT, k, index, new)
    await host.check()
    await host.command(Write(WEIGHT, k, index, old).command(host.layout))

    host.trial = "a tag, and a CRC, with bytes that have a meaning"
    await host.set_tag(int.from_bytes(_SPECIAL, "little"))
    for special in _SPECIAL[:2]:
        tag = next(tag for tag in count(1) if zlib.crc32(_set_tag_request(0, tag)) >> 24 == special)
        await host.set_tag(tag, number=0)
    await host.set_tag(weights_tag(host.layout))
    await host.reset()


def _with_wrong_residue(content: bytes, bit: int) -> bytes:
    """A frame that leaves the receiver's CRC register wrong in just that bit."""
    error = 1 << bit
    for _ in range(32):  # back through the shifts of the last four bytes
        error = ((error ^ _POLYNOMIAL) << 1 | 1) if error >> 31 else error << 1
    crc = zlib.crc32(content) ^ error
    return slip(content + crc.to_bytes(4, "little"))


def _damaged_frames(host: LinkHost) -> list[tuple[str, bytes]]:
    """Each with a description of its damage. Most would change the tag if the board obeyed them."""
    content = _set_tag_request(_NUMBER, 0x030201C0)  # its first byte needs an escape
    valid = frame(content)
    write = frame(bytes([_NUMBER, Request.COMMAND]) + bytes(Command(op=Op.WRITE)))
    offsets = range(1, len(valid) - 1)
    return [
        *[("an ESC before its END", valid[:-1] + ESC + END)] * len(_SPECIAL),
        ("a byte too many", valid[:-1] + b"\0" + END),
        ("one byte", bytes([_NUMBER]) + END),
        ("a wrong byte in a write", write[:9] + b"\1" + write[10:]),
        *((f"bit {bit} of its CRC's residue wrong", _with_wrong_residue(content, bit)) for bit in (0, 31)),
        ("no body", frame(bytes([_NUMBER, Request.COMMAND]))),
        *((f"the op {1 << bit}", frame(bytes([_NUMBER, 1 << bit]))) for bit in range(2, 8)),
        *((f"a wrong bit in byte {n}", valid[:n] + bytes([valid[n] ^ 4]) + valid[n + 1 :]) for n in offsets),
        *((f"byte {n} lost", valid[:n] + valid[n + 1 :]) for n in offsets[::3]),
    ]


@link_test
async def a_damaged_frame_resets_and_leaves_no_trace(host: LinkHost) -> None:
    """It gets no reply. The next request begins with a byte that an ESC would change."""
    await host.command(Command())
    for n, (damage, wire) in enumerate(host.within_budget(_damaged_frames(host), least=10)):
        host.trial = f"a frame with {damage}, and the request after it"
        await host.write(wire)
        await host.expect_silence()
        LinkHost.command_count = 0  # the board has reset
        await host.command(Command(), number=_SPECIAL[n % len(_SPECIAL)])
        bench_result.counts["damaged_frames"] += 1

    host.trial = "empty frames, which change nothing"
    await host.write(END + END)
    await host.expect_silence()
    await host.command(Command())

    host.trial = "a run that lost its last bytes, which disarms the faults"
    await host.inject(host.visible_faults())
    body = run_request(host.layout, host.patterns(1)[0])
    await host.write(frame(bytes([_NUMBER, Request.RUN]) + body[: len(body) // 2])[:-5] + END)
    await host.expect_silence()
    LinkHost.command_count = 0  # the board has reset
    await host.check()


@link_test
async def an_end_abandons_a_reply(host: LinkHost) -> None:
    for number, bits in product((_SPECIAL[0], _NUMBER), (0, 45)):
        host.trial = f"an END {bits} bits into a reply, and the request after it"
        await host.write(frame(bytes([number, Request.RESET])))
        await host.drive_rx(1, bits + 1)
        await host.write(END)
        wire = await host.read()
        assert not wire.endswith(END), "the RTL went on with its reply"
        LinkHost.command_count = 0  # the board has reset
        await host.command(Command(), number=_SPECIAL[2])


@link_test
async def the_uart_bears_a_poor_line(host: LinkHost) -> None:
    for error in (-0.02, 0.02):
        host.trial = f"bits that are {error:+.0%} long"
        host.bit_ns = _BIT_NS * (1 + error)
        await host.set_tag(LinkHost.tag or 0, number=0x55)
    host.bit_ns = _BIT_NS

    wire = frame(_set_tag_request(_NUMBER, LinkHost.tag or 0))
    for host.trial, low_time in (("a glitch between two bytes", 0.2), ("a byte without its stop bit", 9.8)):
        await host.write(wire[:3])
        await host.drive_rx(0, low_time)
        await host.drive_rx(1, 12)
        await host.write(wire[3:])
        await host.expect_reply(_NUMBER)

"""The AXI wrapper does what docs/axi.md says, and its frames are the golden model's."""

from dataclasses import replace
from itertools import chain, cycle, product

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from stuckat.faults.names import listed
from stuckat.rtl.commands import Command, Op, write_checks
from stuckat.rtl.digest import design_digest
from stuckat.rtl.saboteurs import Part
from stuckat.spec.golden import FaultTap, run_design
from stuckat.spec.redundancy.codes import CORRECTED, UNCORRECTABLE
from stuckat.spec.sites.catalog import BIAS, WEIGHT
from stuckat.testbench.benches.axi_host import AxiHost, Control, Counts, Register, Status, expect
from stuckat.testbench.benches.bench import drill_test
from stuckat.testbench.benches.stimulus import random_words, with_words

axi_test = drill_test(AxiHost, "axi_frames")
_GREATEST_COUNT = (1 << 32) - 1


def _lengths(host: AxiHost) -> tuple[int, int, int]:
    """Of a short frame, a good one and a long one."""
    inputs = host.network.inputs
    return max(inputs - 1, 1), inputs, inputs + 1


@axi_test
async def identity(host: AxiHost) -> None:
    layout, network = host.layout, host.network
    host.trial = "the registers after a reset"
    expect(
        "the magic and digest",
        await host.try_read(Register.MAGIC, 12),
        (True, b"stuk" + design_digest(layout)),
    )
    sizes = layout.copies << 24 | layout.slots << 12 | layout.lanes
    words = [await host.read(address) for address in range(Register.INPUTS, Register.END, 4)]
    expect("the rest", words, [network.inputs, network.outputs, sizes, Status.IDLE, *[0] * 16])
    for port, bits in (("s_axis_tdata", network.input_format.bits), ("m_axis_tdata", layout.out_bits)):
        expect(f"the width of {port}", len(host.dut[port]), bits + -bits % 8)


@axi_test
async def framing(host: AxiHost) -> None:
    """Good, short and long frames in every order: first back to back, and then with gaps and stalls."""
    inputs = host.network.inputs
    pairs = chain.from_iterable(product(_lengths(host), repeat=2))
    lengths = host.some([1, 3 * inputs + 1, inputs, *pairs, 2 * inputs, inputs], least=3)
    for host.trial in ("frames of every length", "frames of every length, with gaps and stalls"):
        await host.check([host.frame(beats) for beats in lengths])
        host.jitter_streams()
    await host.wait(2 * host.layout.cycles)
    assert host.sink.empty(), "the RTL gave a frame that no input asked for"
    await host.expect_status(Status.IDLE)
    await host.expect_counts(Counts(2 * len(lengths), 2 * sum(beats != inputs for beats in lengths)))


@axi_test
async def a_gap_ends_no_frame(host: AxiHost) -> None:
    """Every beat is followed by a gap, in which `tlast` is high."""
    host.trial = "a long frame and a good one, with a gap after each beat"
    frames = [host.frame(host.network.inputs + 3), host.frame()]
    host.source.set_pause_generator(cycle((False, True, True)))
    host.send(*frames)
    for frame in frames:
        await host.expect_frame(frame)
    await host.expect_status(Status.IDLE)


@axi_test
async def a_count_stops_at_its_greatest(host: AxiHost) -> None:
    host.trial = "two long frames, with the counts one below their greatest"
    for name in ("inferences", "bad_frames"):
        host.injector.flip(host.wrapper_signal(f"registers.{name}"), _GREATEST_COUNT - 1)
    await host.check([host.frame(host.network.inputs + 1)] * 2)
    await host.expect_counts(Counts(_GREATEST_COUNT, _GREATEST_COUNT))


@axi_test
async def each_frame_keeps_its_own_flags(host: AxiHost) -> None:
    """The next frame enters while a last beat waits: wholly before it leaves, and about the cycle in which it does."""
    short, good, long = _lengths(host)
    orders = [(long, good), (good, long), (short, long), (long, short), (good, short), (short, good)]
    trials = [
        *product(orders, [2 * host.layout.cycles]),
        *product(orders[:2], range(max(good - 4, 0), good + 3)),
    ]
    for lengths, delay in host.some(trials, least=2):
        host.trial = f"frames of {lengths} beats, with the first one's last output left for {delay} cycles"
        first, second = map(host.frame, lengths)
        host.send(first)
        await host.stall_last_beat()
        host.send(second)
        await host.wait(delay)
        host.sink.pause = False
        await host.expect_frame(first)
        await host.expect_frame(second)


@axi_test
async def words_are_read_and_written(host: AxiHost) -> None:
    host.jitter_bus()
    healthy, undoing = host.design, []
    for site, k in host.some(host.stores(), least=2):
        format, shape = site.format(host.network.layers[k]), site.shape(host.design, k)
        last, first = tuple(size - 1 for size in shape), (0,) * len(shape)
        for index, raw in ((last, format.min), (first, int(random_words(format, (), host.rng)))):
            host.trial = f"a write of {raw} to {site.form.format(k, *index)}"
            copy, old = host.below(host.layout.copies), host.stored(site, k, index)
            await host.expect_word(site, k, index, old, copy)
            await host.give(host.writing(site, k, index, raw))
            await host.expect_word(site, k, index, raw, copy)
            host.design = with_words(host.design, site, k, index, raw)
            undoing.append(host.writing(site, k, index, old))
    await host.check([host.frame(), host.frame()])
    await host.expect_counts(Counts(inferences=2))
    await host.give(*reversed(undoing))
    expect("the reply after a write", await host.read(Register.REPLY), 0)
    host.design = healthy

    host.trial = "a write to one copy"
    format, old = host.network.layers[0].weight_format, host.stored(WEIGHT, 0, (0, 0))
    new, last_copy = format.max if old == format.min else format.min, host.layout.copies - 1
    await host.give(host.writing(WEIGHT, 0, (0, 0), new, last_copy))
    for copy in range(host.layout.copies):
        await host.expect_word(WEIGHT, 0, (0, 0), new if copy == last_copy else old, copy)
    await host.give(host.writing(WEIGHT, 0, (0, 0), old))
    if host.design.redundancy.ecc_row:
        await host.give(write_checks(host.layout, 0, (0, 0)))
    await host.check([host.frame()])


@axi_test
async def faults_are_armed_and_disarmed(host: AxiHost) -> None:
    """Where there are saboteurs. Under self-check the port `alarm` holds until a reset."""
    layout = host.layout
    fault_sets = [host.telling_faults()]
    for site, k in host.stores():
        index = tuple(size - 1 for size in site.shape(host.design, k))
        bits = host.rng.permutation(site.bits(host.design, k))[: layout.slots].tolist()
        fault_sets.append(host.bad_bits(site, k, index, bits, layout.copies - 1))
    for n, faults in enumerate(host.some(fault_sets, least=2) if layout.slots else ()):
        host.trial = listed(faults)
        frame = host.frame()
        await host.inject(faults)
        await host.check([frame], faults)
        host.trial += ", disarmed" if n % 2 == 0 else ", and then a reset"
        await (host.give(Command()) if n % 2 == 0 else host.reset())
        await host.check([frame])
        host.expect_alarm([frame], faults if n % 2 == 0 else ())
        await host.reset()


@axi_test
async def errors_are_counted_and_placed(host: AxiHost) -> None:
    """A read command passes the decoder, and is not counted."""
    copy = host.layout.copies - 1
    for (site, k), count in host.some(list(product(host.stores()[::-1], (1, 2)))[:8], least=2):
        shape = site.shape(host.design, k)
        index = tuple(size - 1 if count == 1 else host.below(size) for size in shape)
        data_bits = site.format(host.network.layers[k]).bits
        faults = host.bad_bits(site, k, index, range(data_bits)[-count:], copy)
        host.trial = f"the counts under {listed(faults)}"
        host.flip_stored(faults)
        frames = [host.frame(), host.frame()]
        await host.check(frames, faults)
        host.expect_alarm(frames, faults)

        damage = FaultTap(host.design, faults)
        read = damage(k, site.signal(host.design, k), site.stored(host.design, k))[index]
        await host.expect_word(site, k, index, int(read), copy)
        outvoted = int(np.count_nonzero(run_design(host.design, np.array(frames), faults).disagree))
        is_corrected, has_failed = bool(damage.flags & CORRECTED), bool(damage.flags & UNCORRECTABLE)
        row, _ = host.layout.address(k, site.name, index)
        place = has_failed << 31 | (site is BIAS) << 30 | copy << 24 | row if damage.flags else 0
        await host.expect_counts(
            Counts(2, 0, outvoted, 2 * is_corrected, 2 * has_failed, place, copy if outvoted else 0)
        )
        raised = {Status.CORRECTED: is_corrected, Status.UNCORRECTABLE: has_failed, Status.OUTVOTED: outvoted}
        await host.expect_status(Status(sum(bit for bit, is_set in raised.items() if is_set)) | Status.IDLE)

        await host.control(Control.CLEAR)
        await host.expect_counts(Counts())
        await host.expect_status(Status.IDLE)
        host.flip_stored(faults)
        await host.reset()


@axi_test
async def commands_fall_between_inferences(host: AxiHost) -> None:
    """A write, a read and a poll run at random times in traffic that never ends."""
    host.trial = "a write among frames"
    host.jitter_bus()

    async def poll() -> None:
        while host.can_jitter:
            await host.wait(1 + host.below(40))
            expect("the number of inputs", await host.read(Register.INPUTS), host.network.inputs)

    async def meddle(command: Command) -> int:
        await host.wait(1 + host.below(2 * host.layout.cycles))
        await host.give(command)
        inferences_by_then = await host.read(Register.INFERENCES)
        await host.expect_word(WEIGHT, 0, (0, 0), int(WEIGHT.stored(change.design, 0)[0, 0]))
        return inferences_by_then

    cocotb.start_soon(poll())
    for n in host.some(range(4)):
        if n == 2:
            host.jitter_streams()
        change = host.change()
        old, new = host.expected(change.frame), host.expected(change.frame, design=change.design)
        await host.control(Control.CLEAR)
        meddler, frames = cocotb.start_soon(meddle(change.write)), []
        host.send(change.frame, change.frame)
        while not meddler.done():
            host.send(change.frame)
            frames.append(await host.receive())
        frames += [await host.receive(), await host.receive()]
        before = frames.count(old)
        expect("the run of frames", frames, [old] * before + [new] * (len(frames) - before))
        assert old == new or 0 < before <= meddler.result() < len(frames), "the write acted at another time"
        await host.give(change.undo)


@axi_test
async def a_blocked_stream_delays_a_command_and_not_the_bus(host: AxiHost) -> None:
    """A half-sent frame holds it up, and so does a stalled output. With one output, a second pattern gets in."""
    blocks = [(host.sink, 1 + (host.network.outputs == 1)), *[(host.source, 1)] * (host.network.inputs > 1)]
    for blocked, frames_inside in blocks:
        host.trial = f"a write while the {'output' if blocked is host.sink else 'input'} is blocked"
        change = host.change()
        host.sink.pause = blocked is host.sink
        host.send(*[change.frame] * 3)
        await RisingEdge(host.dut.s_axis_tvalid)
        blocked.pause = True
        await host.wait(3 * host.layout.cycles)
        await host.offer(change.write)
        await host.wait(host.layout.cycles)
        await host.expect_status(Status.PENDING)
        await host.offer(change.undo, is_taken=False)
        await host.expect_status(Status.PENDING | Status.REFUSED)
        blocked.pause = False
        for n in range(3):
            await host.expect_frame(change.frame, design=host.design if n < frames_inside else change.design)
        await host.give(change.undo)
        await host.expect_status(Status.IDLE)


@axi_test
async def a_command_that_lost_a_word_is_refused(host: AxiHost) -> None:
    host.trial = "a command whose first word came while another was pending"
    change = host.change()
    host.sink.pause = True
    host.send(change.frame)
    await host.wait(2 * host.layout.cycles)
    await host.offer(Command())
    assert not await host.try_write(Register.COMMAND, bytes(change.write)[:4]), "the RTL took that word"
    host.sink.pause = False
    await host.expect_frame(change.frame)
    await host.settle()
    assert not await host.try_write(Register.COMMAND + 4, bytes(change.write)[4:]), "the RTL took the rest"
    await host.check([change.frame])


@axi_test
async def hold_keeps_frames_back(host: AxiHost) -> None:
    host.trial = "a write, a byte at a time, while frames are held back"
    change = host.change()
    await host.control(Control.HOLD)
    host.send(change.frame)
    for n, byte in enumerate(bytes(change.write)):
        assert await host.try_write(Register.COMMAND + n, bytes([byte])), f"the RTL refused byte {n}"
    await host.wait(2 * host.layout.cycles)
    written = bytes(change.write)
    expect("the command", await host.try_read(Register.COMMAND, len(written)), (True, written))
    assert host.sink.empty(), "the RTL did not hold the frame back"
    expect("the control register", await host.read(Register.CONTROL), Control.HOLD)
    await host.expect_status(Status.IDLE)
    await host.control(0)
    await host.expect_frame(change.frame, design=change.design)
    await host.give(change.undo)


@axi_test
async def a_reset_abandons_all_but_the_memories(host: AxiHost) -> None:
    """In turn while a frame is padded, dropped and stalled, and with a write pending."""
    change, inputs = host.change(), host.network.inputs
    for beats, cycles in host.some(
        [(3 * inputs, 3 * host.layout.cycles), (1, 3), (9 * inputs + 40, inputs + 4)]
    ):
        host.trial = f"a reset {cycles} cycles into a frame of {beats} beats"
        host.sink.pause = True
        host.send(host.frame(beats), host.frame(1))
        await host.wait(cycles)
        if cycles > host.layout.cycles:
            await host.offer(change.write)
            await host.control(Control.HOLD)
        host.source.clear()
        await host.reset()
        host.sink.pause = False
        await host.check([change.frame])
        await host.expect_counts(Counts(inferences=1))
        await host.expect_status(Status.IDLE)


def _unsound_commands(host: AxiHost) -> list[Command]:
    layout, last = host.layout, host.network.last
    rows, units = layout.geometry.first_row, host.network.first_unit
    write = host.writing(WEIGHT, 0, (0, 0), ~host.stored(WEIGHT, 0, (0, 0)))
    nowhere = [
        replace(write, row=rows[-1], layer=last),
        replace(write, row=1 << 23),
        replace(write, lane=layout.lanes),
        replace(write, lane=1 << 15),
        replace(write, copy=layout.copies),
        replace(write, part=Part.BIASES, lane=1),
        replace(write, part=Part.BIASES, row=units[-1], layer=last),
        replace(write, part=Part.OUTPUT_STAGE + 1),
        replace(write, part=Part.RAW_WEIGHTS),
        replace(write, part=Part.CHECKS, row=rows[-1] if layout.design.redundancy.ecc_row else 0),
    ]
    return [
        *(replace(command, op=op) for op in (Op.WRITE, Op.READ, Op.ARM) for command in nowhere),
        replace(write, layer=1),
        replace(write, layer=1 << 15),
        replace(write, row=rows[1]),
        replace(write, part=Part.NODES),
        replace(write, op=Op.READ, part=Part.CHECKS),
        replace(write, op=Op.ARM, part=Part.NODES, row=units[-1]),
        replace(write, op=Op.ARM_NEGATE, part=Part.NODES),
        *[replace(write, op=Op.ARM, slot=layout.slots)] * (layout.slots < 256),
        *[replace(write, op=Op.ARM, part=Part.INPUTS)] * (not layout.all_sites),
    ]


@axi_test
async def what_does_not_exist_is_refused(host: AxiHost) -> None:
    host.trial = "an address or a command that does not exist"
    for address in (Register.END, 0x80, 0x80 + Register.CONTROL, 0xC0, 0xFC):
        expect(f"the answer from {address:#x}", await host.try_read(address), (False, bytes(4)))
    read_only = (Register.MAGIC, Register.STATUS, Register.INFERENCES, Register.REPLY)
    for address in (*read_only, Register.END, 0x80 + Register.CONTROL, 0xD8, 0xFC):
        assert not await host.try_write(address, b"\xff" * 4), f"the RTL took a write to {address:#x}"
    await host.expect_status(Status.IDLE)

    for command in _unsound_commands(host):
        await host.offer(command, is_taken=False)
        await host.expect_status(Status.IDLE | Status.REFUSED)
    unknown_op = bytes(Command())[:-2] + bytes([(max(Op) + 1) << 4, 0])
    assert not await host.try_write(Register.COMMAND, unknown_op), "the RTL took a command with an unknown op"
    await host.expect_word(WEIGHT, 0, (0, 0), host.stored(WEIGHT, 0, (0, 0)))
    await host.expect_status(Status.IDLE)
    await host.check([host.frame()])

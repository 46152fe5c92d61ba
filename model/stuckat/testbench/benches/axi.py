"""The AXI wrapper's bench: it checks what docs/reference/axi.md says, and every frame against the golden model."""

import math
from dataclasses import replace
from itertools import chain, cycle, product

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from stuckat.faults.names import describe_faults
from stuckat.rtl.commands import Command, Op, write_checks
from stuckat.rtl.digest import design_digest
from stuckat.rtl.saboteurs import Part
from stuckat.spec.fault_tap import FaultTap
from stuckat.spec.golden import run_design
from stuckat.spec.redundancy.codes import CORRECTED, UNCORRECTABLE
from stuckat.spec.sites.catalog import BIAS, CONSTANTS, WEIGHT
from stuckat.testbench.benches.axi_host import (
    MOST_PATTERNS,
    AxiHost,
    Control,
    Counts,
    Register,
    Status,
    WordChange,
    expect,
)
from stuckat.testbench.benches.bench import drill_test
from stuckat.testbench.benches.stimulus import random_words, with_words

axi_test = drill_test(AxiHost, "axi_frames")
_MAX_COUNT = (1 << 32) - 1
_DISARM = Command(op=Op.DISARM)


def _frame_lengths(host: AxiHost) -> tuple[int, int, int]:
    """The beats in a short frame, an exact one and a long one, which has one beat of a second pattern."""
    inputs = host.network.inputs
    return max(inputs - 1, 1), inputs, inputs + 1


@axi_test
async def identity(host: AxiHost) -> None:
    layout, network = host.layout, host.network
    host.trial = "the registers after a reset"
    magic_and_digest = b"stuk" + design_digest(layout)
    expect("the magic and digest", await host.try_read(Register.MAGIC, 12), (True, magic_and_digest))
    sizes = layout.copies << 24 | layout.slots << 12 | layout.lanes
    words = [await host.read(address) for address in range(Register.INPUTS, Register.END, 4)]
    expect("the rest", words, [network.inputs, network.outputs, sizes, Status.IDLE, *[0] * 16])
    for port, bits in (("s_axis_tdata", network.input_format.bits), ("m_axis_tdata", layout.out_bits)):
        expect(
            f"the width of {port}", len(host.dut[port]), min(width for width in (8, 16, 32) if width >= bits)
        )


@axi_test
async def framing(host: AxiHost) -> None:
    """Frames of one, several and broken patterns, in every order: first back to back, and then with gaps and stalls."""
    inputs = host.network.inputs
    pairs = chain.from_iterable(product(_frame_lengths(host), repeat=2))
    lengths = host.within_budget(
        [1, (MOST_PATTERNS - 1) * inputs + 1, 2 * inputs, *pairs, 3 * inputs, inputs], least=3
    )
    for host.trial in ("frames of every length", "frames of every length, with gaps and stalls"):
        await host.check([host.frame(beats) for beats in lengths])
        host.jitter_streams()
    await host.wait(2 * host.layout.cycles)
    assert host.sink.empty(), "the RTL gave a frame that no input asked for"
    await host.expect_status(Status.IDLE)
    patterns = sum(math.ceil(beats / inputs) for beats in lengths)
    bad_frames = sum(1 for beats in lengths if beats % inputs)
    await host.expect_counts(Counts(inferences=2 * patterns, bad_frames=2 * bad_frames))


@axi_test
async def a_gap_ends_no_frame(host: AxiHost) -> None:
    """Every beat is followed by a gap, in which `tlast` is high."""
    host.trial = "a frame of several patterns and a frame of one, with a gap after each beat"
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
        host.injector.flip(host.top_signal(f"registers.{name}"), _MAX_COUNT - 1)
    await host.check([host.frame(host.network.inputs + 1)] * 2)
    bad_frames = (
        _MAX_COUNT if host.network.inputs > 1 else _MAX_COUNT - 1
    )  # one beat is always a whole pattern
    await host.expect_counts(Counts(inferences=_MAX_COUNT, bad_frames=bad_frames))


@axi_test
async def each_frame_keeps_its_own_flags(host: AxiHost) -> None:
    """The next frame enters while a last beat is stalled. It ends well before that beat leaves, or just about then."""
    short, exact, long = _frame_lengths(host)
    pairs = [(exact, long), (short, exact), (long, exact), (short, long), (long, short), (exact, short)]
    trials = list(product(pairs, [2 * host.layout.cycles]))
    trials += product(pairs[:2], range(max(exact - 4, 0), exact + 3))
    for lengths, delay in host.within_budget(trials, least=2):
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
    original = host.design
    undo_commands = []
    for site, k in host.within_budget(host.register_sites(), least=2):
        format = site.format(host.network.layers[k])
        last = tuple(size - 1 for size in site.shape(host.design, k))
        first = (0,) * len(last)
        for index, raw in ((last, format.min), (first, int(random_words(format, (), host.rng)))):
            host.trial = f"a write of {raw} to {site.form.format(k, *index)}"
            copy = host.random_below(host.layout.copies)
            old = host.stored(site, k, index)
            await host.expect_word(site, k, index, old, copy)
            await host.execute(host.write_command(site, k, index, raw))
            await host.expect_word(site, k, index, raw, copy)
            host.design = with_words(host.design, site, k, index, raw)
            undo_commands.append(host.write_command(site, k, index, old))
    await host.check([host.frame(), host.frame()])
    await host.expect_counts(Counts(inferences=2))
    await host.execute(*reversed(undo_commands))
    expect("the reply after a write", await host.read(Register.REPLY), 0)
    host.design = original

    host.trial = "a write to one copy"
    format = host.network.layers[0].weight_format
    old = host.stored(WEIGHT, 0, (0, 0))
    new = format.max if old == format.min else format.min
    last_copy = host.layout.copies - 1
    await host.execute(host.write_command(WEIGHT, 0, (0, 0), new, last_copy))
    for copy in range(host.layout.copies):
        await host.expect_word(WEIGHT, 0, (0, 0), new if copy == last_copy else old, copy)
    await host.execute(host.write_command(WEIGHT, 0, (0, 0), old))
    if host.design.redundancy.ecc_row:
        await host.execute(write_checks(host.layout, 0, (0, 0)))
    await host.check([host.frame()])


@axi_test
async def faults_are_armed_and_disarmed(host: AxiHost) -> None:
    """A command and a reset disarm them in turn. Under self-check, only the reset clears `alarm`."""
    layout = host.layout
    if not layout.slots:
        return
    fault_sets = [host.visible_faults()]
    for site, k in host.register_sites():
        index = tuple(size - 1 for size in site.shape(host.design, k))
        bits = host.rng.permutation(site.bits(host.design, k))[: layout.slots].tolist()
        fault_sets.append(host.bit_flips(site, k, index, bits, layout.copies - 1))
    for n, faults in enumerate(host.within_budget(fault_sets, least=2)):
        host.trial = describe_faults(faults)
        frame = host.frame()
        await host.inject(faults)
        await host.check([frame], faults)
        by_command = n % 2 == 0
        host.trial += ", disarmed" if by_command else ", and then a reset"
        await (host.execute(_DISARM) if by_command else host.reset())
        await host.check([frame])
        host.expect_alarm([frame], faults if by_command else ())
        await host.reset()


@axi_test
async def errors_are_counted_and_placed(host: AxiHost) -> None:
    """One or two bits of a word are flipped. A read command also goes through the decoder, but is not counted."""
    copy = host.layout.copies - 1
    for (site, k), count in host.within_budget(
        list(product(host.register_sites()[::-1], (1, 2)))[:8], least=2
    ):
        shape = site.shape(host.design, k)
        index = tuple(size - 1 if count == 1 else host.random_below(size) for size in shape)
        data_bits = site.format(host.network.layers[k]).bits
        faults = host.bit_flips(site, k, index, range(data_bits)[-count:], copy)
        host.trial = f"the counts under {describe_faults(faults)}"
        host.flip_stored(faults)
        frames = [host.frame(), host.frame()]
        await host.check(frames, faults)
        host.expect_alarm(frames, faults)

        tap = FaultTap(host.design, faults)
        decoded = tap(k, site.signal(host.design, k), site.stored(host.design, k))
        await host.expect_word(site, k, index, int(decoded[index]), copy)
        outvoted = int(np.count_nonzero(run_design(host.design, np.array(frames), faults).disagree))
        corrected = len(frames) if tap.flags & CORRECTED else 0
        failed = len(frames) if tap.flags & UNCORRECTABLE else 0
        row, _ = host.layout.address(k, site.name, index)
        last_error = int(failed > 0) << 31 | int(site is BIAS) << 30 | copy << 24 | row if tap.flags else 0
        last_outvoted = copy if outvoted else 0
        await host.expect_counts(
            Counts(len(frames), 0, outvoted, corrected, failed, last_error, last_outvoted)
        )
        errors = {Status.CORRECTED: corrected, Status.UNCORRECTABLE: failed, Status.OUTVOTED: outvoted}
        await host.expect_status(Status.IDLE | sum(bit for bit, total in errors.items() if total))

        await host.write_control(Control.CLEAR)
        await host.expect_counts(Counts())
        await host.expect_status(Status.IDLE)
        host.flip_stored(faults)
        await host.reset()


@axi_test
async def the_status_tells_of_a_bad_constant(host: AxiHost) -> None:
    """One or two bits of a word in a ROM are flipped, in every copy. It is in no count."""
    for (site, k), count in product(host.guarded(CONSTANTS)[:1], (1, 2)):
        frame = host.frame()
        faults = host.bad_word(site, k, frame[None], count)
        host.trial = f"the status under {describe_faults(faults)}"
        host.flip_stored(faults)
        await host.check([frame], faults)
        host.flip_stored(faults)
        await host.check([frame])
        await host.expect_counts(Counts(inferences=2))
        await host.expect_status(Status.IDLE | (Status.CORRECTED if count == 1 else Status.UNCORRECTABLE))
        await host.write_control(Control.CLEAR)
        await host.expect_status(Status.IDLE)
        await host.reset()


@axi_test
async def commands_fall_between_inferences(host: AxiHost) -> None:
    """A write, a read and a poll come at random times, while frames keep flowing."""
    host.trial = "a write among frames"
    host.jitter_bus()

    async def poll() -> None:
        while host.can_jitter:
            await host.wait(1 + host.random_below(40))
            expect("the number of inputs", await host.read(Register.INPUTS), host.network.inputs)

    async def write_at_random_time(change: WordChange) -> int:
        """Returns the inference count just after the write."""
        await host.wait(1 + host.random_below(2 * host.layout.cycles))
        await host.execute(change.write)
        inferences = await host.read(Register.INFERENCES)
        await host.expect_word(WEIGHT, 0, (0, 0), int(WEIGHT.stored(change.design, 0)[0, 0]))
        return inferences

    cocotb.start_soon(poll())
    for n in host.within_budget(range(4)):
        if n == 2:
            host.jitter_streams()
        change = host.find_visible_change()
        old, new = host.predict(change.frame), host.predict(change.frame, design=change.design)
        await host.write_control(Control.CLEAR)
        writer = cocotb.start_soon(write_at_random_time(change))
        frames = []
        host.send(change.frame, change.frame)
        while not writer.done():
            host.send(change.frame)
            frames.append(await host.receive())
        frames += [await host.receive(), await host.receive()]
        before = frames.count(old)
        expect("the run of frames", frames, [old] * before + [new] * (len(frames) - before))
        assert old == new or 0 < before <= writer.result() < len(frames), "the write acted at another time"
        await host.execute(change.undo)


@axi_test
async def a_blocked_stream_delays_a_command_and_not_the_bus(host: AxiHost) -> None:
    """A stalled output delays it, and so does a half-sent frame. With one output, a second pattern gets in first."""
    frames_ahead = {host.sink: 2 if host.network.outputs == 1 else 1}
    if host.network.inputs > 1:
        frames_ahead[host.source] = 1
    for blocked, old_frames in frames_ahead.items():
        host.trial = f"a write while the {'output' if blocked is host.sink else 'input'} is blocked"
        change = host.find_visible_change()
        host.sink.pause = blocked is host.sink
        host.send(*[change.frame] * 3)
        await RisingEdge(host.dut.s_axis_tvalid)
        blocked.pause = True
        await host.wait(3 * host.layout.cycles)
        await host.submit(change.write)
        await host.wait(host.layout.cycles)
        await host.expect_status(Status.PENDING)
        await host.submit(change.undo, is_accepted=False)
        await host.expect_status(Status.PENDING | Status.REFUSED)
        blocked.pause = False
        for n in range(3):
            await host.expect_frame(change.frame, design=host.design if n < old_frames else change.design)
        await host.execute(change.undo)
        await host.expect_status(Status.IDLE)


@axi_test
async def a_command_acts_within_a_frame(host: AxiHost) -> None:
    """It waits for the patterns that have begun, and not for the end of their frame."""
    host.trial = "a write within a frame of several patterns"
    change = host.find_visible_change()
    host.sink.pause = True
    host.send(np.tile(change.frame, MOST_PATTERNS))
    await host.wait(3 * host.layout.cycles)
    await host.submit(change.write)
    host.sink.pause = False
    begun = 2 if host.network.outputs == 1 else 1
    old, new = host.predict(change.frame), host.predict(change.frame, design=change.design)
    expect("the output frame", await host.receive(), old * begun + new * (MOST_PATTERNS - begun))
    await host.execute(change.undo)


@axi_test
async def a_command_that_lost_a_word_is_refused(host: AxiHost) -> None:
    host.trial = "a command whose first word came while another was pending"
    change = host.find_visible_change()
    host.sink.pause = True
    host.send(change.frame)
    await host.wait(2 * host.layout.cycles)
    await host.submit(_DISARM)
    assert not await host.try_write(Register.COMMAND, bytes(change.write)[:4]), "the RTL took that word"
    host.sink.pause = False
    await host.expect_frame(change.frame)
    await host.wait_while_pending()
    assert not await host.try_write(Register.COMMAND + 4, bytes(change.write)[4:]), "the RTL took the rest"
    await host.check([change.frame])


@axi_test
async def hold_keeps_frames_back(host: AxiHost) -> None:
    host.trial = "a write, a byte at a time, while frames are held back"
    change = host.find_visible_change()
    await host.write_control(Control.HOLD)
    host.send(change.frame)
    written = bytes(change.write)
    for n, byte in enumerate(written):
        assert await host.try_write(Register.COMMAND + n, bytes([byte])), f"the RTL refused byte {n}"
    await host.wait(2 * host.layout.cycles)
    expect("the command", await host.try_read(Register.COMMAND, len(written)), (True, written))
    assert host.sink.empty(), "the RTL did not hold the frame back"
    expect("the control register", await host.read(Register.CONTROL), Control.HOLD)
    await host.expect_status(Status.IDLE)
    await host.write_control(0)
    await host.expect_frame(change.frame, design=change.design)
    await host.execute(change.undo)


@axi_test
async def a_reset_abandons_all_but_the_memories(host: AxiHost) -> None:
    """It comes while the output is stalled and a write is pending, while a pattern is padded, and in mid-frame."""
    change = host.find_visible_change()
    inputs = host.network.inputs
    trials = [(3 * inputs, 3 * host.layout.cycles), (1, 3), (9 * inputs + 40, inputs + 4)]
    for beats, cycles in host.within_budget(trials):
        host.trial = f"a reset {cycles} cycles into a frame of {beats} beats"
        host.sink.pause = True
        host.send(host.frame(beats), host.frame(1))
        await host.wait(cycles)
        if cycles > host.layout.cycles:
            await host.submit(change.write)
            await host.write_control(Control.HOLD)
        host.source.clear()
        await host.reset()
        host.sink.pause = False
        await host.check([change.frame])
        await host.expect_counts(Counts(inferences=1))
        await host.expect_status(Status.IDLE)


def _invalid_commands(host: AxiHost) -> list[Command]:
    layout = host.layout
    rows = layout.geometry.first_row[-1]
    units = host.network.first_unit[-1]
    write = host.write_command(WEIGHT, 0, (0, 0), ~host.stored(WEIGHT, 0, (0, 0)))
    bad_addresses = [
        replace(write, row=rows, layer=host.network.last),
        replace(write, row=1 << 23),
        replace(write, lane=layout.lanes),
        replace(write, lane=1 << 15),
        replace(write, copy=layout.copies),
        replace(write, part=Part.BIASES, lane=1),
        replace(write, part=Part.BIASES, row=units, layer=host.network.last),
        replace(write, part=Part.RAW_BIASES),
        replace(write, part=Part.RAW_WEIGHTS),
        replace(write, part=Part.CHECKS, row=rows if layout.design.redundancy.ecc_row else 0),
    ]
    commands = [
        *(replace(command, op=op) for op in (Op.WRITE, Op.READ, Op.ARM) for command in bad_addresses),
        replace(write, layer=1),
        replace(write, layer=1 << 15),
        replace(write, row=layout.geometry.first_row[1]),
        replace(write, part=Part.NODES),
        replace(write, op=Op.READ, part=Part.CHECKS),
        replace(write, op=Op.ARM, part=Part.NODES, row=units),
        replace(write, op=Op.ARM_NEGATE, part=Part.NODES),
    ]
    if layout.slots < 256:  # the field has 8 bits
        commands.append(replace(write, op=Op.ARM, slot=layout.slots))
    if not layout.all_sites:
        commands.append(replace(write, op=Op.ARM, part=Part.VALUES))
    return commands


@axi_test
async def what_does_not_exist_is_refused(host: AxiHost) -> None:
    host.trial = "an address or a command that does not exist"
    for address in (Register.END, 0x80, 0x80 + Register.CONTROL, 0xC0, 0xFC):
        expect(f"the answer from {address:#x}", await host.try_read(address), (False, bytes(4)))
    read_only = (Register.MAGIC, Register.STATUS, Register.INFERENCES, Register.REPLY)
    for address in (*read_only, Register.END, 0x80 + Register.CONTROL, 0xD8, 0xFC):
        assert not await host.try_write(address, b"\xff" * 4), f"the RTL took a write to {address:#x}"
    await host.expect_status(Status.IDLE)

    for command in _invalid_commands(host):
        await host.submit(command, is_accepted=False)
        await host.expect_status(Status.IDLE | Status.REFUSED)
    unknown_op = bytes(_DISARM)[:-2] + bytes([(max(Op) + 1) << 4, 0])
    assert not await host.try_write(Register.COMMAND, unknown_op), "the RTL took a command with an unknown op"
    await host.expect_word(WEIGHT, 0, (0, 0), host.stored(WEIGHT, 0, (0, 0)))
    await host.expect_status(Status.IDLE)
    await host.check([host.frame()])

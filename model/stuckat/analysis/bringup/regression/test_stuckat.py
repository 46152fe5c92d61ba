"""cocotb tests of stuckat_top against the golden model. `make` runs them. Add your own: no export overwrites this."""

import random
from typing import Any

import cocotb

import stuckat
from stuckat.testbench import Driver, Monitor, Run, Scoreboard, load_export

LAYOUT = load_export(".")
NETWORK = LAYOUT.network
LAYERS = range(len(NETWORK.layers))
#: The first of the export's vectors: fewer, the longer an inference takes.
PATTERNS = NETWORK.encode(stuckat.load_data("stimulus.npz").x[: 2 + 4000 // LAYOUT.cycles])


async def run_under(dut: Any, fault_sets: list[list[str]]) -> list[Run]:
    """Send the patterns under each set of faults, with gaps and stalls, and compare every value with the model's."""
    driver = Driver(dut, LAYOUT, idle=0.1, seed=random.getrandbits(32))
    monitor = Monitor(dut, LAYOUT, stall=0.3, seed=random.getrandbits(32))
    await driver.start()
    runs = []
    with Scoreboard(LAYOUT.design) as scoreboard:
        for faults in fault_sets:
            await driver.injector.inject(faults)
            cocotb.start_soon(driver.send(PATTERNS))
            runs.append(await monitor.receive(len(PATTERNS)))
            scoreboard.check(PATTERNS, runs[-1], faults)
    return runs


def stuck_bit(k: int, part: str, *, is_sign: bool = False, copy: int = 0) -> str:
    """The name of a fault in a random weight or bias of layer k. The bit is stuck at the value that it lacks."""
    layer = NETWORK.layers[k]
    raw = layer.weights if part == "weight" else layer.bias
    format = layer.weight_format if part == "weight" else layer.bias_format
    index = tuple(map(random.randrange, raw.shape))
    bit = format.bits - 1 if is_sign else random.randrange(format.bits)
    value = 1 - (int(format.word(raw)[index]) >> bit & 1)
    return f"copy{copy}.layer{k}.{part}[{','.join(map(str, index))}].bit{bit}={value}"


@cocotb.test()
async def no_fault(dut: Any) -> None:
    await run_under(dut, [[]])


if LAYOUT.slots:  # it has saboteurs
    BIASED = [k for k in LAYERS if NETWORK.layers[k].has_bias]

    @cocotb.test()
    async def stuck_weights(dut: Any) -> None:
        await run_under(dut, [[stuck_bit(k, "weight")] for k in LAYERS for _ in range(4)])

    if BIASED:

        @cocotb.test()
        async def stuck_biases(dut: Any) -> None:
            await run_under(dut, [[stuck_bit(k, "bias")] for k in BIASED for _ in range(4)])

    @cocotb.test()
    async def stuck_sign_bits(dut: Any) -> None:
        words = [(k, "weight") for k in LAYERS] + [(k, "bias") for k in BIASED]
        await run_under(dut, [[stuck_bit(k, part, is_sign=True)] for k, part in words for _ in range(2)])


if LAYOUT.slots and LAYOUT.copies > 1 and not LAYOUT.design.redundancy.vote:

    @cocotb.test()
    async def replication(dut: Any) -> None:
        """A stuck sign bit in each copy in turn, and then one in all of them."""
        faults = [stuck_bit(NETWORK.last, "weight", is_sign=True, copy=c) for c in range(LAYOUT.copies)]
        await run_under(dut, [*([fault] for fault in faults), faults])


if LAYOUT.slots and LAYOUT.copies > 1 and LAYOUT.design.redundancy.vote:

    @cocotb.test()
    async def tmr_voter(dut: Any) -> None:
        """Each copy in turn has a stuck sign bit and a stuck output. It is outvoted, and no result changes."""
        fault_sets = [
            [stuck_bit(0, "weight", is_sign=True, copy=c), f"copy{c}.layer{NETWORK.last}.node[0]=top"]
            for c in range(LAYOUT.copies)
        ]
        fault_free, *faulty = await run_under(dut, [[], *fault_sets])
        for copy, run in enumerate(faulty):
            assert (run.outputs == fault_free.outputs).all(), f"copy {copy} changed an output"
            assert not (run.disagree & ~(1 << copy)).any(), f"another copy than {copy} was outvoted"

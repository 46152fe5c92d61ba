"""The codes on the memories are made to act. Every result and flag is compared with the model's."""

from collections.abc import Sequence

from stuckat.faults.names import listed
from stuckat.rtl.commands import Write, write_checks
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import BIAS, CHECK, REGISTERS, WEIGHT
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index
from stuckat.testbench.benches.bench import TopBench, drill_test, findings, in_copies, orders
from stuckat.testbench.benches.stimulus import random_words, with_words

#: The bad bits in an earlier word and in a later one. Each word's flag must survive the other's.
_PAIRS = ((2, 1), (1, 2), (1, 0), (2, 0), (0, 1), (0, 2), (1, 1), (2, 2), (3, 1), (1, 3), (3, 2), (2, 3))


def guarded_bits(bench: TopBench, site: RegisterSite, k: int) -> range:
    """Of a stored word: those that a code covers."""
    stored, data = site.bits(bench.design, k), site.format(bench.network.layers[k]).bits
    if bench.design.redundancy.triplicate:
        return range(data - (stored - data) // 2, stored)
    return range(stored)


def guarded_layers(bench: TopBench, site: RegisterSite) -> list[int]:
    return [k for k in range(len(bench.network.layers)) if guarded_bits(bench, site, k)]


def spoil_word(bench: TopBench, site: RegisterSite, k: int, index: Index, count: int) -> list[Fault]:
    """So many bad bits, or all that it has."""
    return bench.bad_bits(
        site, k, index, bench.rng.permutation(guarded_bits(bench, site, k))[:count].tolist()
    )


def _random_word(bench: TopBench, site: RegisterSite, k: int, count: int) -> list[Fault]:
    return spoil_word(bench, site, k, tuple(map(bench.below, site.shape(bench.design, k))), count)


async def _check(bench: TopBench, faults: Sequence[Fault]) -> None:
    async with bench.spoilt(faults):
        await bench.check(bench.patterns(1), faults)
    findings.counts["spoilt_words"] += 1


@drill_test(TopBench, "spoilt_words")
async def flags_from_several_lanes_add_up(bench: TopBench) -> None:
    copies = range(bench.layout.copies)
    for k in bench.some(guarded_layers(bench, WEIGHT)):
        layer = bench.network.layers[k]
        lanes = min(bench.layout.lanes, layer.units)
        for first, last in bench.some(_PAIRS, least=2) if lanes > 1 else ():
            column = bench.below(layer.fan_in)
            earlier, later = sorted(bench.rng.choice(lanes, 2, replace=False).tolist())
            faults = spoil_word(bench, WEIGHT, k, (earlier, column), first)
            faults += spoil_word(bench, WEIGHT, k, (later, column), last)
            await _check(bench, in_copies(faults, copies))
            findings.counts["lane_pairs"] += first > 0 and last > 0
        for lane in bench.some(range(lanes - 1, -1, -1)):
            for count in (1, 2):
                faults = spoil_word(bench, WEIGHT, k, (lane, bench.below(layer.fan_in)), count)
                await _check(bench, in_copies(faults, copies))


@drill_test(TopBench, "spoilt_words")
async def flags_from_several_words_add_up(bench: TopBench) -> None:
    """The first weight and the last weight or bias that an inference reads."""
    for site in REGISTERS:
        for first, last in bench.some(_PAIRS[:6]) if guarded_layers(bench, site) else ():
            k = guarded_layers(bench, site)[-1]
            last_index = tuple(size - 1 for size in site.shape(bench.design, k))
            faults = spoil_word(bench, WEIGHT, guarded_layers(bench, WEIGHT)[0], (0, 0), first)
            faults += [fault for fault in spoil_word(bench, site, k, last_index, last) if fault not in faults]
            await _check(bench, in_copies(faults, range(bench.layout.copies)))


@drill_test(TopBench, "spoilt_words")
async def flags_of_the_copies_are_combined(bench: TopBench) -> None:
    """Each copy alone, and all but that one."""
    copies = range(bench.layout.copies)
    site = BIAS if guarded_layers(bench, BIAS) else WEIGHT
    for copy in bench.some(copies) if len(copies) > 1 else ():
        for chosen in ([copy], [other for other in copies if other != copy]):
            for count in (1, 2):
                await _check(
                    bench, in_copies(_random_word(bench, site, guarded_layers(bench, site)[0], count), chosen)
                )


@drill_test(TopBench)
async def a_word_is_read_in_the_cycle_after_its_write(bench: TopBench) -> None:
    """The first that an inference reads. Its check bits must be there by then too."""
    healthy, format = bench.design, bench.network.layers[0].weight_format
    x = bench.patterns(1)
    x[0, 0] = bench.network.input_format.max
    for raw in (format.min, format.max, int(WEIGHT.stored(healthy, 0)[0, 0])):
        bench.trial = f"a write of {raw} to {WEIGHT.form.format(0, 0, 0)}, and an inference at once"
        await bench.rewrite(with_words(healthy, WEIGHT, 0, (0, 0), raw))
        await bench.check(x)


async def _write_to_a_bad_row(bench: TopBench, k: int, bad: list[Fault], index: Index) -> None:
    """A bad bit in the word that is written is gone. One elsewhere in its row stays as it was."""
    layout, healthy = bench.layout, bench.design
    faults = in_copies(bad, range(layout.copies))
    bench.trial = f"a write to {WEIGHT.form.format(k, *index)}, whose row holds {listed(bad)}"
    bench.flip_stored(faults)
    raw = int(random_words(bench.network.layers[k].weight_format, (), bench.rng))
    await bench.driver.configure([Write(WEIGHT, k, index, raw).command(layout)])
    bench.design = with_words(healthy, WEIGHT, k, index, raw)
    remaining = [fault for fault in faults if fault.site is CHECK or fault.index != index]
    await bench.check(bench.patterns(1), remaining)
    findings.counts["bad_row_writes"] += 1

    bench.trial += ", and then a write of its words and its check bits"
    words = {index, *(fault.index for fault in bad if fault.site is WEIGHT)}
    writes = [Write(WEIGHT, k, place, int(WEIGHT.stored(healthy, k)[place])) for place in sorted(words)]
    checks = write_checks(layout, k, (index[0] // layout.lanes, index[1]))
    mending = [write.command(layout) for write in writes]
    await bench.driver.configure([*mending, checks, mending[0]])  # the last must see the new check bits
    bench.design = healthy
    await bench.driver.reset()
    await bench.check(bench.patterns(1))


if orders().subject[0].design.redundancy.ecc_row:

    @drill_test(TopBench, "bad_row_writes")
    async def a_write_keeps_a_bad_row_right(bench: TopBench) -> None:
        lanes = bench.layout.lanes
        for k in bench.some([*range(len(bench.network.layers))] * 2):
            layer = bench.network.layers[k]
            unit, column = bench.below(layer.units), bench.below(layer.fan_in)
            row_check = (unit // lanes, column)
            trials = [
                spoil_word(bench, WEIGHT, k, (unit, column), 1),
                bench.bad_bits(CHECK, k, row_check, [bench.below(CHECK.bits(bench.design, k))]),
            ]
            neighbours = [n for n in range(layer.units) if n // lanes == unit // lanes and n != unit]
            for count in (1, 2) if neighbours else ():
                neighbour = neighbours[bench.below(len(neighbours))]
                trials.append(spoil_word(bench, WEIGHT, k, (neighbour, column), count))
            for bad in trials:
                await _write_to_a_bad_row(bench, k, bad, (unit, column))

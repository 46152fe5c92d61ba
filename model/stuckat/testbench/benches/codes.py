"""The drill of the codes on the memories. Every result and flag is compared with the model's."""

from collections.abc import Sequence
from itertools import product

from stuckat.faults.names import describe_faults
from stuckat.rtl.commands import Write, write_checks
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import BIAS, CHECK, REGISTERS, WEIGHT
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index
from stuckat.testbench.benches.bench import TopBench, bench_config, bench_result, drill_test, in_copies
from stuckat.testbench.benches.stimulus import random_words, with_words

#: How many bits are bad in an earlier word and in a later one. Each word's flag must survive the other's.
_BAD_BIT_COUNTS = (
    (2, 1),
    (1, 2),
    (1, 0),
    (2, 0),
    (0, 1),
    (0, 2),
    (1, 1),
    (2, 2),
    (3, 1),
    (1, 3),
    (3, 2),
    (2, 3),
)


def _guarded_bits(bench: TopBench, site: RegisterSite, k: int) -> range:
    """The bits of a stored word that a code covers."""
    stored_bits = site.bits(bench.design, k)
    if not bench.design.redundancy.triplicate:
        return range(stored_bits)
    data_bits = site.format(bench.network.layers[k]).bits
    triplicated_bits = (stored_bits - data_bits) // 2
    return range(data_bits - triplicated_bits, stored_bits)


def _guarded_layers(bench: TopBench, site: RegisterSite) -> list[int]:
    return [k for k in range(len(bench.network.layers)) if _guarded_bits(bench, site, k)]


def _faults_in_word(bench: TopBench, site: RegisterSite, k: int, index: Index, count: int) -> list[Fault]:
    """So many flipped bits among those that the code covers, or all of them."""
    bits = bench.rng.permutation(_guarded_bits(bench, site, k))[:count].tolist()
    return bench.bit_flips(site, k, index, bits)


async def _check(bench: TopBench, faults: Sequence[Fault], copies: Sequence[int] = ()) -> None:
    """One inference, with these faults in those copies, or in all."""
    faults = in_copies(faults, copies or range(bench.layout.copies))
    async with bench.bits_flipped(faults):
        await bench.check(bench.patterns(1), faults)
    bench_result.counts["spoilt_words"] += 1


@drill_test(TopBench, "spoilt_words")
async def flags_from_several_lanes_add_up(bench: TopBench) -> None:
    for k in bench.within_budget(_guarded_layers(bench, WEIGHT)):
        layer = bench.network.layers[k]
        lanes = min(bench.layout.lanes, layer.units)
        if lanes > 1:
            for earlier_count, later_count in bench.within_budget(_BAD_BIT_COUNTS, least=2):
                column = bench.random_below(layer.fan_in)
                earlier, later = sorted(bench.rng.choice(lanes, 2, replace=False).tolist())
                faults = _faults_in_word(bench, WEIGHT, k, (earlier, column), earlier_count)
                faults += _faults_in_word(bench, WEIGHT, k, (later, column), later_count)
                await _check(bench, faults)
                bench_result.counts["lane_pairs"] += int(earlier_count > 0 and later_count > 0)
        for lane, count in product(bench.within_budget(range(lanes)[::-1]), (1, 2)):
            await _check(
                bench, _faults_in_word(bench, WEIGHT, k, (lane, bench.random_below(layer.fan_in)), count)
            )


@drill_test(TopBench, "spoilt_words")
async def flags_from_several_words_add_up(bench: TopBench) -> None:
    """The first weight and the last weight or bias that an inference reads."""
    for site in REGISTERS:
        layers = _guarded_layers(bench, site)
        if not layers:
            continue
        last_index = tuple(size - 1 for size in site.shape(bench.design, layers[-1]))
        for earlier_count, later_count in bench.within_budget(_BAD_BIT_COUNTS[:6]):
            earlier = _faults_in_word(bench, WEIGHT, _guarded_layers(bench, WEIGHT)[0], (0, 0), earlier_count)
            later = _faults_in_word(bench, site, layers[-1], last_index, later_count)
            await _check(bench, earlier + [fault for fault in later if fault not in earlier])


@drill_test(TopBench, "spoilt_words")
async def flags_of_the_copies_are_combined(bench: TopBench) -> None:
    """Each copy alone, and all but that one."""
    copies = range(bench.layout.copies)
    if len(copies) == 1:
        return
    site = BIAS if _guarded_layers(bench, BIAS) else WEIGHT
    k = _guarded_layers(bench, site)[0]
    for copy in bench.within_budget(copies):
        others = [other for other in copies if other != copy]
        for faulty_copies, count in product(([copy], others), (1, 2)):
            index = tuple(map(bench.random_below, site.shape(bench.design, k)))
            await _check(bench, _faults_in_word(bench, site, k, index, count), faulty_copies)


@drill_test(TopBench)
async def a_word_is_read_in_the_cycle_after_its_write(bench: TopBench) -> None:
    """It is the first word that an inference reads. Its check bits must be there by then too."""
    fault_free = bench.design
    format = bench.network.layers[0].weight_format
    x = bench.patterns(1)
    x[0, 0] = bench.network.input_format.max
    for raw in (format.min, format.max, int(WEIGHT.stored(fault_free, 0)[0, 0])):
        bench.trial = f"a write of {raw} to {WEIGHT.form.format(0, 0, 0)}, and an inference at once"
        await bench.rewrite(with_words(fault_free, WEIGHT, 0, (0, 0), raw))
        await bench.check(x)


async def _write_to_a_bad_row(bench: TopBench, k: int, bad: list[Fault], index: Index) -> None:
    """A bad bit in the word that is written is gone. One elsewhere in its row stays as it was."""
    layout = bench.layout
    fault_free = bench.design
    faults = in_copies(bad, range(layout.copies))
    bench.trial = f"a write to {WEIGHT.form.format(k, *index)}, whose row holds {describe_faults(bad)}"
    bench.flip_stored(faults)
    raw = int(random_words(bench.network.layers[k].weight_format, (), bench.rng))
    await bench.driver.configure([Write(WEIGHT, k, index, raw).command(layout)])
    bench.design = with_words(fault_free, WEIGHT, k, index, raw)
    remaining = [fault for fault in faults if fault.site is CHECK or fault.index != index]
    await bench.check(bench.patterns(1), remaining)
    bench_result.counts["bad_row_writes"] += 1

    bench.trial += ", and then a write of its words and its check bits"
    words = {index, *(fault.index for fault in bad if fault.site is WEIGHT)}
    writes = [Write(WEIGHT, k, place, int(WEIGHT.stored(fault_free, k)[place])) for place in sorted(words)]
    checks = write_checks(layout, k, (index[0] // layout.lanes, index[1]))
    restoring = [write.command(layout) for write in writes]
    await bench.driver.configure([*restoring, checks, restoring[0]])  # the last must see the new check bits
    bench.design = fault_free
    await bench.driver.reset()
    await bench.check(bench.patterns(1))


if bench_config().design_args[0].design.redundancy.ecc_row:

    @drill_test(TopBench, "bad_row_writes")
    async def a_write_keeps_a_bad_row_right(bench: TopBench) -> None:
        lanes = bench.layout.lanes
        for k in bench.within_budget([*range(len(bench.network.layers))] * 2):
            layer = bench.network.layers[k]
            unit = bench.random_below(layer.units)
            column = bench.random_below(layer.fan_in)
            row_check = (unit // lanes, column)
            trials = [
                _faults_in_word(bench, WEIGHT, k, (unit, column), 1),
                bench.bit_flips(CHECK, k, row_check, [bench.random_below(CHECK.bits(bench.design, k))]),
            ]
            neighbours = [n for n in range(layer.units) if n // lanes == unit // lanes and n != unit]
            if neighbours:
                for count in (1, 2):
                    neighbour = neighbours[bench.random_below(len(neighbours))]
                    trials.append(_faults_in_word(bench, WEIGHT, k, (neighbour, column), count))
            for bad in trials:
                await _write_to_a_bad_row(bench, k, bad, (unit, column))

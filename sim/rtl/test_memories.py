"""Our list of memories against Yosys's, and each scheme's cover of them on the RTL."""

import json
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from benches import SEED, checked
from cases import EVERY_STAGE, deployed_network, random_network
from mutation.networks import CASES
from stuckat import PLAIN, TMR, Design, FaultList, Icarus, InputError, Redundancy, Verilator, run_campaign
from stuckat.faults.names import resolve
from stuckat.hardware.tools.process import run_tool
from stuckat.rtl.memories import hardware_memories, stored_bit, used_bits
from stuckat.spec.golden import run_design
from stuckat.testbench import Layout, write_design

GUARDS = (Redundancy(ecc=True), Redundancy(ecc_row=True), TMR)
SCHEMES = (
    *GUARDS,
    PLAIN,
    Redundancy(self_check=True, ecc=True),
    Redundancy(5, vote=True, triplicate=(2,)),
    Redundancy(2),
    Redundancy(self_check=True),
)


def layouts():
    networks = [*(deployed_network(seed)[0] for seed in (*EVERY_STAGE, *range(6))), random_network(1)[0]]
    for n, network in enumerate(networks):
        with suppress(InputError):
            yield Layout(Design(network, SCHEMES[n % len(SCHEMES)]), lanes=n % 3 + 1, slots=0)
    for scheme in SCHEMES:  # self-check refuses most of those
        yield Layout(Design(CASES["checked"][0], scheme), lanes=2, slots=0)


LAYOUTS = list(layouts())


def memories_by_yosys(layout, folder):
    script = (
        "hierarchy -top stuckat_top; proc -noopt; setattr -unset keep_hierarchy; flatten; "
        "memory_collect; write_json flat.json"
    )
    run_tool(["yosys", "-q", "-p", script, *write_design(layout, folder)], folder, timeout=600)
    cells = json.loads((folder / "flat.json").read_text())["modules"]["stuckat_top"]["cells"]
    memories = [cell["parameters"] for cell in cells.values() if cell["type"].startswith("$mem")]
    return {
        re.sub(r"^mlp\.|genblk\d+\.", "", memory["MEMID"].replace("\\", "")): (
            int(memory["SIZE"], 2),
            int(memory["WIDTH"], 2),
        )
        for memory in memories
    }


def test_the_layouts_have_every_kind_of_memory():
    stems = {memory.stem for layout in LAYOUTS for memory in hardware_memories(layout)}
    assert len(stems) == 18 and {layout.design.redundancy for layout in LAYOUTS} == set(SCHEMES)


@pytest.mark.parametrize("n", range(len(LAYOUTS)))
@pytest.mark.first(2)
def test_yosys_finds_the_memories_that_we_list_and_each_has_its_faults(folder, n):
    layout = LAYOUTS[n]
    memories = hardware_memories(layout)
    ours = {memory.path: (memory.rows, memory.lanes * memory.word_bits) for memory in memories}
    assert ours == memories_by_yosys(layout, folder)

    # Every fault names a cell that exists, and the cells are as many as the stored bits. A checker's copies have none.
    faults = FaultList(layout.design, "memory-bit")
    cells = {stored_bit(layout, memories, fault) for fault in faults.faults_at(np.arange(0, len(faults), 2))}
    assert all(cell.row < cell.memory.rows and cell.position < ours[cell.memory.path][1] for cell in cells)
    faulted = {cell.memory for cell in cells}
    for memory in faulted:
        named = {(cell.row, cell.position) for cell in cells if cell.memory == memory}
        assert named == set(map(tuple, np.argwhere(used_bits(layout, memory)).tolist()))
    has_biases = any(layer.has_bias for layer in layout.network.layers)
    for memory in set(memories) - faulted:
        assert memory.is_a_checker_s_copy or (memory.stem == "biases" and not has_biases)
    assert layout.design.redundancy.self_check or len(cells) == layout.design.stored_bits


@pytest.mark.parametrize("n", range(len(EVERY_STAGE)))
@pytest.mark.first(2)
def test_bad_bits_in_each_memory_are_the_model_s(n):
    """One, which changes no output; and two in one word of every copy, which may."""
    network, x = deployed_network(EVERY_STAGE[n])
    design = Design(network, GUARDS[n % len(GUARDS)], lanes=2)
    faults, rng = FaultList(design, "memory-bit"), np.random.default_rng(SEED)
    singles, doubles = [], []
    for block in faults.blocks:
        singles += [[faults[block.start + int(index)]] for index in rng.integers(block.size, size=3)]
        place, effects = int(rng.integers(block.places)), rng.permutation(block.per_place)[:4].tolist()
        doubles.append(
            [block.fault(copy, place, effect) for copy in range(block.copies) for effect in effects]
        )
    tally = checked(design, Icarus(), network.encode(x[:3]), singles + doubles)
    assert tally.mismatch is None and tally.columns["visible"].any()
    assert not tally.columns["wrong"][: len(singles)].any()


@pytest.mark.long
def test_a_bias_may_make_a_checked_sum_wrap():
    """As an int8 import's can. The sums of products are still exact, so only a fault raises the alarm."""
    network = CASES["checked"][0]
    layer = replace(network.layers[0], bias=np.array([1023, -1024, 1000]))
    network = replace(network, layers=[layer, network.layers[1]])
    raw = np.random.default_rng(SEED).integers(16, size=(12, network.inputs))
    sums = network.sums(0, raw, layer.weights, layer.bias)
    assert (network.wrapped(0, sums) != sums).any()

    design = Design(network, Redundancy(self_check=True), lanes=2)
    assert not run_design(design, raw, resolve(design, ["layer0.bias[0].bit0=1"])).flags.any()  # inactive
    options = {"kind": "memory-bit", "redundancy": design.redundancy, "lanes": 2, "sample": 150}
    x = network.input_format.real(raw)
    fast, rtl = (run_campaign(network, x, on=on, **options) for on in ("model", "icarus"))
    assert rtl.mismatches == 0 and fast.critical > 0
    assert fast.columns["missed"].tolist() == rtl.columns["missed"].tolist()


@pytest.mark.parametrize("n", range(len(GUARDS)))
@pytest.mark.long
def test_every_stuck_bit_of_every_memory_on_the_rtl(n):
    network, x = deployed_network(EVERY_STAGE[n])
    options = {"kind": "memory-bit", "redundancy": GUARDS[n], "lanes": 2, "errors": True}
    campaign = run_campaign(network, x[:3], on=Verilator(), **options)
    assert (campaign.mismatches, campaign.critical, campaign.columns["max_error"].max()) == (0, 0, 0)
    assert campaign.columns["visible"].any()

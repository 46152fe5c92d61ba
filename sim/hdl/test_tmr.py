"""Under TMR, upsets of flip-flops. Yosys lists them, and a generated bench plays a script of upsets on them.

A trial plays a scene with upsets. Cycle by cycle, it is compared with the same scene without them, whose beats and
trace are the golden model's. `pytest -s` prints the counts.
"""

import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

from benches import SEED, drill_bench, mutant
from stuckat import Design, FixedLayer, FixedNetwork, Format, Redundancy
from stuckat.faults.names import resolve
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.hardware.tools.process import run_tool
from stuckat.rtl import commands
from stuckat.rtl.beats import BEAT_SIGNALS, decode, packed_beats
from stuckat.rtl.sources import top_ports
from stuckat.spec.golden import run_design
from stuckat.testbench import Layout, Scoreboard, write_design

# A copy's data words, of which one bit each is tried. Every bit of any other register counts as control.
DATA = {
    *(
        "rd_data",
        "stages",
        "checked",
        "operand",
        "product",
        "acc",
        "aligned",
        "picked_bias",
        "picked_products",
    ),
    *("floored", "computed", "clears", "flips", "result", "trace_acc"),
}

COPIES = range(3)
ZERO, ONE, FLIP, UNKNOWN = range(4)
HANDSHAKES = ("s_axis_tvalid", "s_axis_tready", "m_axis_tvalid", "m_axis_tready", "trace_valid")

BENCH = """
module bench;
{ports}
    stuckat_top top ({connections});

    reg [{input_bits}-1:0] inputs [0:{input_count}-1];
    reg gap, sent;
    integer script, log, next, stop, upsets, register, position, how, read;

    function upset(input old);
        upset = how == 0 ? 1'b0 : how == 1 ? 1'b1 : how == 2 ? !old : 1'bx;
    endfunction

    initial begin
        $readmemh("inputs.hex", inputs);
        script = $fopen("script.txt", "r");
        log = $fopen("cycles.txt", "w");
        clk = 0;
        while ($fscanf(script, "%b %b %h %b %b %d", rst, cfg_valid, cfg_command, gap, m_axis_tready, upsets) == 6) begin
            if (rst) begin
                read = $fscanf(script, "%d %d", next, stop);
                s_axis_tvalid = 0;
            end
            if (!s_axis_tvalid) begin
                s_axis_tvalid = !gap && next < stop;
                s_axis_tdata = s_axis_tvalid ? inputs[next] : ~inputs[next];
            end
            repeat (upsets) begin
                read = $fscanf(script, "%d %d %d", register, position, how);
                case (register)
{cases}
                    default: $finish;
                endcase
            end
            #1 if (!rst && !cfg_valid) begin
                $fwrite(log, "%b", {{{handshakes}}});
                if (m_axis_tvalid) $fwrite(log, " {beat_format}", {beat});
                if (trace_valid) $fwrite(log, " %h", trace_data);
                $fwrite(log, "\\n");
            end
            sent = s_axis_tvalid && s_axis_tready;
            clk = 1;
            #1 clk = 0;
            if (sent) begin
                next = next + 1;
                s_axis_tvalid = 0;
            end
        end
        $fclose(log);
    end
endmodule
"""


def tiny_layout():
    """Three units on two lanes, so that each layer takes two passes."""
    word = Format(4, 2)
    formats = {"weight_format": word, "bias_format": word, "output_format": word}
    layers = [
        FixedLayer(np.array([[3, -2], [-3, 1], [2, 3]]), np.array([2, 3, 1]), "relu", **formats),
        FixedLayer(
            np.array([[3, -2, 1], [-1, 3, -2], [-2, -1, 3]]), np.array([-1, 1, 2]), "linear", **formats
        ),
    ]
    network = FixedNetwork(layers, "argmax", input_format=word)
    return Layout(Design(network, Redundancy(3, vote=True, ecc=True)), lanes=2, slots=2)


LAYOUT = tiny_layout()
NETWORK = LAYOUT.network
RAW = np.random.default_rng(SEED).integers(-8, 8, (32, NETWORK.inputs))


class Bit(NamedTuple):
    register: str
    position: int

    @property
    def copy(self):
        match = re.match(r"g_(?:copy|hidden)\[(\d)\]\.", self.register)
        return int(match[1]) if match else None

    @property
    def path(self):
        match = re.match(r"g_output\[(\d)\]\.", self.register)
        return int(match[1]) if match else None

    @property
    def name(self):
        """The delays of addresses are control, though they share their register's name with those of data."""
        return (
            "address"
            if re.search(r"(source|lane|read|layer)_delay", self.register)
            else self.register.rpartition(".")[2]
        )


def flip_flops(folder):
    """Every flip-flop outside the memories' arrays that an output depends on, by its name under stuckat_mlp."""
    script = (
        "hierarchy -top stuckat_top; proc -noopt; setattr -set is_register 1 t:$*dff* %co:+[Q] w:* %i; "
        "setattr -unset keep_hierarchy; flatten; opt_clean; write_json flat.json"
    )
    run_tool(["yosys", "-p", script, *write_design(LAYOUT, folder)], folder, timeout=600)
    top = json.loads((folder / "flat.json").read_text())["modules"]["stuckat_top"]
    stored = {net for cell in top["cells"].values() for net in cell["connections"].get("Q", ())}
    # Yosys gives each `else if` of a generate block a scope, and Icarus does not.
    named = {
        net: Bit(re.sub(r"^mlp\.|genblk\d+\.", "", name), wire.get("offset", 0) + n)
        for name, wire in top["netnames"].items()
        if "is_register" in wire["attributes"]
        for n, net in enumerate(wire["bits"])
    }
    return sorted(named[net] for net in stored)


@dataclass
class Scene:
    """Some patterns, and for each cycle whether the input has a gap and whether the output is ready."""

    first: int
    patterns: int
    pace: list
    faults: tuple = ()
    cycles: list = field(default_factory=list)  # as seen without upsets
    starts: list = field(default_factory=list)  # the cycle of each pattern's first input
    ends: list = field(default_factory=list)  # the cycle in which its last output is first shown


class Trial(NamedTuple):
    scene: Scene
    upsets: list  # of (cycle, bit, how)

    def __str__(self):
        cycle, bit, how = self.upsets[0]
        what = ("held at 0", "held at 1", "flipped", "unknown")[how]
        return f"{bit.register}[{bit.position}] {what} in cycle {cycle}, first of {len(self.upsets)} upsets"


class Cycle(NamedTuple):
    handshakes: str
    beat: dict
    trace: list  # per copy

    @classmethod
    def parse(cls, line):
        handshakes, *words = line.split()
        beat = dict(zip(BEAT_SIGNALS, words, strict=False)) if handshakes[2] == "1" else {}
        trace = [words[-1][64 - 32 * c : 96 - 32 * c] for c in COPIES] if handshakes[4] == "1" else []
        return cls(handshakes, beat, trace)


class Rig:
    """The compiled bench."""

    def __init__(self, folder, bits, hdl=None):
        self.folder, self.numbers = folder, {r: n for n, r in enumerate(sorted({b.register for b in bits}))}
        vectors = {bit.register for bit in bits if bit.position}
        places = [f"top.mlp.{name}{'[position]' * (name in vectors)}" for name in self.numbers]
        ports, input_bits = top_ports(LAYOUT), NETWORK.input_format.bits
        text = BENCH.format(
            ports="\n".join(f"{'reg' if way == 'input' else 'wire'} [{n - 1}:0] {p};" for way, n, p in ports),
            connections=", ".join(f".{name}({name})" for _, _, name in ports),
            input_bits=input_bits,
            input_count=RAW.size,
            cases="\n".join(f"{n}: {place} = upset({place});" for n, place in enumerate(places)),
            handshakes=", ".join(HANDSHAKES),
            beat_format=" ".join(["%b"] * len(BEAT_SIGNALS)),
            beat=", ".join(BEAT_SIGNALS),
        )
        (folder / "bench.v").write_text(text)
        (folder / "inputs.hex").write_text("".join(f"{n % (1 << input_bits):x}\n" for n in RAW.flat))
        compile_icarus(
            Build([*write_design(LAYOUT, folder, hdl), folder / "bench.v"], folder), "bench", {}, False
        )

    def play(self, trials):
        """The cycles of each trial. Each begins with a reset."""
        lines = []
        for scene, upsets in trials:
            span = (scene.first * NETWORK.inputs, (scene.first + scene.patterns) * NETWORK.inputs)
            lines += ["1 0 0 1 0 0 {} {}".format(*span)] * (1 if lines else 2)
            if scene.faults:
                arming = commands.arm(LAYOUT, resolve(LAYOUT.design, scene.faults))
                lines += [f"0 1 {int(command):x} 1 0 0" for command in arming]
            due = defaultdict(list)
            for cycle, bit, how in upsets:
                due[cycle].append(f"{self.numbers[bit.register]} {bit.position} {how}")
            for cycle, (gap, ready) in enumerate(scene.pace):
                lines.append(f"0 0 0 {gap:d} {ready:d} {len(due[cycle])} {' '.join(due[cycle])}")
        (self.folder / "script.txt").write_text("\n".join(lines) + "\n")
        run_tool(["vvp", "-n", "sim.vvp"], self.folder, timeout=1200)
        seen = (self.folder / "cycles.txt").read_text().splitlines()
        assert len(seen) == sum(len(scene.pace) for scene, _ in trials)
        cycles = map(Cycle.parse, seen)
        return [[next(cycles) for _ in scene.pace] for scene, _ in trials]

    def scene(self, rng, *, gap=0.0, stall=0.0, idle=False, patterns=2, faults=()):
        """A scene that has been played without upsets, and has agreed with the golden model."""
        pace = [(rng.random() < gap, rng.random() >= stall) for _ in range(6 * patterns * LAYOUT.cycles)]
        if idle:  # before the first pattern, and from its last input until after its last output
            offered = range(3, 3 + NETWORK.inputs)
            for cycle in range(LAYOUT.cycles + 8):
                pace[cycle] = (cycle not in offered, True)
        scene = Scene(rng.randrange(len(RAW) - patterns), patterns, pace, faults)
        (cycles,) = self.play([Trial(scene, [])])
        inputs = [n for n, cycle in enumerate(cycles) if cycle.handshakes[:2] == "11"]
        outputs = [n for n, cycle in enumerate(cycles) if cycle.handshakes[2:4] == "11"]
        beats = [[int(word, 2) for word in cycles[n].beat.values()] for n in outputs]
        trace = b"".join(bytes.fromhex(word)[::-1] for cycle in cycles for word in cycle.trace)
        raw = RAW[scene.first : scene.first + patterns]
        run = decode(LAYOUT, patterns, np.array(beats), np.frombuffer(trace, "<i8"))
        Scoreboard(LAYOUT.design).check(raw, run, faults)
        model = run_design(LAYOUT.design, raw, resolve(LAYOUT.design, faults))
        packed = [int("".join(reversed(cycles[n].beat.values())), 2) for n in outputs]
        assert packed == list(packed_beats(LAYOUT, model))
        is_last = [cycle.beat.get("m_axis_tlast") == "1" for cycle in cycles]
        scene.starts = inputs[:: NETWORK.inputs]
        scene.ends = [n for n in range(1, len(cycles)) if is_last[n] and not is_last[n - 1]]
        scene.pace, scene.cycles = pace[: outputs[-1] + 3], cycles[: outputs[-1] + 3]
        return scene

    def scenes(self, rng, **options):
        """Back to back, with idle spells, and with gaps and stalls."""
        paces = ({}, {"idle": True, "stall": 0.3}, {"gap": 0.5, "stall": 0.6}, {"stall": 0.9})
        return [self.scene(rng, **pace, **options) for pace in paces]

    def masks(self, trials):
        """No output may change, but for the disagreement and the trace of a copy in the inference in which it is hit.

        Gives the number of trials in which a copy was outvoted.
        """
        outvoted = 0
        for trial, cycles in zip(trials, self.play(trials), strict=True):
            scene, hit = trial.scene, defaultdict(set)
            for cycle, bit, _ in trial.upsets:
                hit[sum(cycle >= start for start in scene.starts) - 1].add(
                    bit.path if bit.copy is None else bit.copy
                )
            beats, traced, named = 0, 0, False
            for n, (seen, due) in enumerate(zip(cycles, scene.cycles, strict=True)):
                assert seen.handshakes == due.handshakes, f"a handshake changed in cycle {n}: {trial}"
                for name, word in seen.beat.items():
                    if word == due.beat[name]:
                        continue
                    assert name == "m_axis_disagree", f"{name} changed in cycle {n}: {trial}"
                    allowed = [f"{1 << c:03b}" for c in hit[beats // NETWORK.outputs] - {None}]
                    assert word in allowed, f"{name} is {word} in cycle {n}: {trial}"
                    named = True
                for copy, word in enumerate(seen.trace):
                    if copy not in hit[traced // NETWORK.first_unit[-1]]:
                        assert word == due.trace[copy], f"copy {copy} is out of step in cycle {n}: {trial}"
                beats += seen.handshakes[2:4] == "11"
                traced += bool(seen.trace)
            outvoted += named
        return outvoted


@pytest.fixture(scope="module")
def bits(tmp_path_factory):
    return flip_flops(tmp_path_factory.mktemp("flip_flops"))


@pytest.fixture
def rig(folder, bits):
    return Rig(folder, bits)


@pytest.fixture
def rng(request):
    return random.Random(f"{SEED} {request.node.name}")


def control_of(bits, copy):
    return [bit for bit in bits if bit.copy == copy and bit.name not in DATA]


def targets_in(bits, copy, rng):
    """Every control bit, and a bit of each data word."""
    words = defaultdict(list)
    for bit in bits:
        if bit.copy == copy and bit.name in DATA:
            words[bit.register].append(bit)
    return control_of(bits, copy) + [rng.choice(word) for word in words.values()]


def named(bits, copy, *names):
    """The bits of these registers of a core's result stage, or of its sequencer."""
    owners = {name: "pipeline" if name.startswith("sequencer.") else "result_stage" for name in names}
    registers = {f"g_copy[{copy}].core.{owner}.{name}" for name, owner in owners.items()}
    assert registers <= {bit.register for bit in bits}
    return [bit for bit in bits if bit.register in registers]


def throughout(scene, bits, how, until=None):
    """The same upset after every clock edge. With ZERO or ONE, the flip-flop is stuck."""
    return Trial(scene, [(cycle, bit, how) for cycle in range(until or len(scene.pace)) for bit in bits])


def flipped_once(scenes, bits, rng):
    """A trial for each bit, which is flipped at any time before the second inference."""
    chosen = rng.choices(scenes, k=len(bits))
    return [Trial(s, [(rng.randrange(s.starts[1]), bit, FLIP)]) for s, bit in zip(chosen, bits, strict=True)]


def test_the_drill_upsets_each_copy_and_control():
    run = drill_bench("votes", LAYOUT.design)
    assert (run.problem, run.result.missing, run.result.counts["control_upsets"]) == (None, [], 12)


def test_the_list_of_flip_flops(bits):
    own = [{(bit.register.partition(".")[2], bit.position) for bit in bits if bit.copy == c} for c in COPIES]
    assert own[0] == own[1] == own[2] and len(control_of(bits, 0)) > 150
    assert {bit.name for bit in bits if bit.copy == 0} > DATA
    paths = [
        {(bit.register.partition(".")[2], bit.position) for bit in bits if bit.path == p} for p in COPIES
    ]
    assert paths[0] == paths[1] == paths[2] and 3 * (len(own[0]) + len(paths[0])) == len(
        bits
    )  # none is single
    print(
        f"{len(bits)} flip-flops; a copy has {len(own[0])}, of which {len(control_of(bits, 0))} are control"
    )


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.first(1)
def test_a_flip_is_outvoted_and_gone_by_the_next_inference(rig, bits, rng, copy):
    trials = flipped_once(rig.scenes(rng), targets_in(bits, copy, rng), rng)
    outvoted = rig.masks(trials)
    print(f"{len(trials)} flips, {outvoted} outvoted")
    assert outvoted >= 15


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.first(1)
def test_a_stuck_flip_flop_is_outvoted(rig, bits, rng, copy):
    scenes = rig.scenes(rng)
    targets = product(targets_in(bits, copy, rng), (ZERO, ONE))
    trials = [throughout(rng.choice(scenes), [bit], how) for bit, how in targets]
    outvoted = rig.masks(trials)
    print(f"{len(trials)} stuck-ats, {outvoted} outvoted")
    assert outvoted > len(trials) // 4


def check_flips_in_turn(rig, bits, rng):
    """Each inference has a flip in another copy's sequencer, with no reset between them."""
    trials = []
    for scene in rig.scenes(rng, patterns=4) * 6:
        upsets, copy = [], rng.choice(COPIES)
        for start, end in zip(scene.starts, [*scene.starts[1:], len(scene.pace)], strict=True):
            copy = rng.choice([other for other in COPIES if other != copy])
            bit = rng.choice([bit for bit in bits if bit.copy == copy and ".sequencer." in bit.register])
            upsets.append((rng.randrange(start, end), bit, FLIP))
        trials.append(Trial(scene, upsets))
    assert rig.masks(trials) > len(trials) // 2
    return 4 * len(trials)


def check_flips_while_idle(rig, bits, rng):
    """Even all three copies may be hit while no input comes."""
    scene = rig.scene(rng, idle=True)
    idle = range(scene.ends[0], scene.starts[1])
    assert len(idle) >= 3
    sequencers = [[bit for bit in bits if bit.copy == c and ".sequencer." in bit.register] for c in COPIES]
    upsets = [(idle[c - 3], bit, FLIP) for c in COPIES for bit in sequencers[c]]
    assert rig.masks([Trial(scene, upsets)]) == 0
    return len(upsets)


def check_handshakes(rig, bits, rng):
    scene = rig.scene(rng, gap=0.5, stall=0.6)
    names = ("sequencer.in_ready", "result_valid", "result_last", "trace_valid")
    trials = [
        throughout(scene, [bit], how) for c in COPIES for bit in named(bits, c, *names) for how in (ZERO, ONE)
    ]
    assert rig.masks(trials) >= len(COPIES)
    return len(trials)


def check_flags(rig, bits, rng):
    """With no fault, and with one that every copy corrects or cannot correct, a copy's flags are stuck."""
    trials = []
    for bad_bits, flags in enumerate(("00", "01", "10")):
        faults = tuple(f"copy{c}.layer0.weight[0,0].bit{n}=flip" for c in COPIES for n in range(bad_bits))
        scene = rig.scene(rng, faults=faults)
        assert [scene.cycles[end].beat["m_axis_flags"] for end in scene.ends] == [flags, flags]
        trials += [throughout(scene, named(bits, c, "flags"), how) for c in COPIES for how in (ZERO, ONE)]
    assert rig.masks(trials) == 0
    return len(trials)


def check_unknowns(rig, bits, rng):
    """A copy's outputs are X for an inference, and then all its flip-flops are for good."""
    outputs = (
        "sequencer.in_ready",
        "result",
        "result_valid",
        "result_last",
        "flags",
        "trace_valid",
        "trace_acc",
    )
    scenes, trials = rig.scenes(rng), []
    for copy in COPIES:
        trials += [
            throughout(scene, named(bits, copy, *outputs), UNKNOWN, scene.starts[1]) for scene in scenes
        ]
        trials.append(throughout(scenes[copy], [bit for bit in bits if bit.copy == copy], UNKNOWN))
    assert rig.masks(trials) == len(trials)
    return len(trials)


def check_shared_control(rig, bits, rng):
    """Each bit is flipped in every cycle: in one register alone, and in the three in turn."""
    control = [bit for bit in bits if ".control." in bit.register]
    triples = [[bit for bit in control if bit.position == n] for n in range(len(control) // 3)]
    assert len(control) >= 24 and all(len(triple) == 3 for triple in triples)
    scenes, trials = rig.scenes(rng), []
    for scene in scenes[:3]:
        trials += [throughout(scene, [bit], FLIP) for bit in control]
    for triple in triples:
        trials.append(Trial(scenes[3], [(n, triple[n % 3], FLIP) for n in range(len(scenes[3].pace))]))
    assert rig.masks(trials) == 0
    return sum(len(trial.upsets) for trial in trials)


CHECKS = (
    check_flips_in_turn,
    check_flips_while_idle,
    check_handshakes,
    check_flags,
    check_unknowns,
    check_shared_control,
)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__.removeprefix("check_"))
@pytest.mark.first(2)
def test_no_output_changes(rig, bits, rng, check):
    count = check(rig, bits, rng)
    print(f"{check.__name__}: {count}")
    assert count >= 15


@pytest.mark.long
def test_a_flip_in_an_output_path_is_outvoted(rig, bits, rng):
    """Flipped once, and in every cycle. Only `m_axis_disagree` may change, and only to name that path."""
    scenes, trials = rig.scenes(rng, patterns=3), []
    in_paths = [bit for bit in bits if bit.path is not None and ".control." not in bit.register]
    for bit in in_paths:
        once, always = rng.sample(scenes, 2)
        trials.append(Trial(once, [(rng.randrange(once.ends[0] - 12, once.ends[0] + 2), bit, FLIP)]))
        trials.append(throughout(always, [bit], FLIP, always.ends[1]))
    named = 0
    for trial, cycles in zip(trials, rig.play(trials), strict=True):
        names_its_path = {"m_axis_disagree": f"{1 << trial.upsets[0][1].path:03b}"}
        for seen, due in zip(cycles, trial.scene.cycles, strict=True):
            assert (seen.handshakes, seen.trace) == (due.handshakes, due.trace), str(trial)
            assert seen.beat in (due.beat, due.beat | names_its_path), str(trial)
        named += cycles != trial.scene.cycles
    print(f"{len(in_paths)} flip-flops of the output paths, {len(trials)} trials, {named} outvoted")
    assert len(in_paths) > 100 and named > 20


BUGS = {
    "no handshake vote": (
        check_handshakes,
        ("output_path", ".votes(copy_in_ready)", ".votes({COPIES{copy_in_ready[0]}})"),
        "a handshake changed",
    ),
    "a copy fakes a flag": (
        check_flags,
        ("output_path", "VOTE != 0 ? voted_flags : ", ""),
        "m_axis_flags changed",
    ),
    "a copy hides a flag": (
        check_flags,
        ("output_path", "? voted_flags :", "? voted_flags & copy_flags[1:0] :"),
        "m_axis_flags changed",
    ),
    "X passes the voter": (
        check_unknowns,
        ("combine", "|is_common ? common : chosen(values, is_median)", "chosen(values, is_median)"),
        "m_axis_acc changed",
    ),
    "no vote in the control": (
        check_shared_control,
        ("control", ".votes(states)", ".votes({PATHS{states[STATE_BITS-1:0]}})"),
        "changed",
    ),
    "no restart while idle": (
        check_flips_while_idle,
        ("control", " || (PATHS > 1 && !active && !in_valid)", ""),
        "changed",
    ),
}


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.first(2)
def test_the_bug_is_caught(folder, bits, rng, bug):
    check, (module, old, new), symptom = BUGS[bug]
    rig = Rig(folder, bits, mutant(folder, f"stuckat_{module}.v", old, new))
    with pytest.raises(AssertionError, match=f"{symptom} in cycle"):
        check(rig, bits, rng)


def test_a_copy_that_stays_out_of_step_is_caught(folder, bits, rng):
    lazy = "if (rst || (restart && units_done == UNITS)) units_done <= 0;"
    rig = Rig(folder, bits, mutant(folder, "stuckat_result_stage.v", "if (restart) units_done <= 0;", lazy))
    # The count of units must be back at 0 as the next inference starts, or the node fault hits another unit.
    scenes = rig.scenes(rng, faults=tuple(f"copy{copy}.layer0.node[1]=1" for copy in COPIES))
    with pytest.raises(AssertionError, match=r"copy 1 is out of step|m_axis_disagree is 010"):
        rig.masks(flipped_once(scenes, named(bits, 1, "units_done") * 4, rng))

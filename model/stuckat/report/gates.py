"""The reports on a netlist's faults."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.gates.replay import GateReplay
from stuckat.analysis.gates.run import GateCampaign
from stuckat.analysis.gates.subject import Subject
from stuckat.arrays import Array
from stuckat.hardware.gates.netlist import Kind
from stuckat.hardware.gates.tables import Verdict
from stuckat.report.content import COLOURS, Plot, Report, Table, count, percent
from stuckat.report.replay import Source
from stuckat.report.scope import network_scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLASSES = tuple(verdict.name.lower() for verdict in Verdict)
_SHOWN = 15
_LEFT_OUT = (
    "This is a generic netlist, and not the placed FPGA. Inputs come back to back and outputs never stall. "
    "Not faulted: memory cells, which the faults command tries; "
    "the memories' clocks; the clock tree, the ports and timing."
)


def _scope(subject: Subject) -> tuple[list[str], dict[str, Any]]:
    design, netlist, (lines, data) = subject.design, subject.netlist, network_scope(subject.design)
    built = (
        f"{subject.dut.keys.top} of {subject.dut.path}"
        if subject.dut
        else f"{count(design.lanes, 'lane')}, with no saboteurs and no configuration port"
    )
    flops, pins = netlist.count(Kind.FLOP), netlist.count(Kind.PIN)
    lines.append(
        f"Netlist: {built}; {netlist.gates:,} gates, of which {flops:,} are flip-flops; {count(pins, 'memory pin')}."
    )
    if not design.decisions_per_pattern:
        lines.append("Any change in an output counts as a wrong result; --max-error E allows some.")
    return [*lines, _LEFT_OUT], data | {
        "gates": netlist.gates,
        "flip_flops": flops,
        "cycles": subject.cycles,
        "lanes": None if subject.dut else design.lanes,
    }


def _by(campaign: GateCampaign, key: str) -> list[dict[str, Any]]:
    """The most harm first."""
    found: list[dict[str, Any]] = []
    for name, own in campaign.groups(key).items():
        counts = np.bincount(campaign.outcomes.verdict[own], minlength=len(CLASSES)).tolist()
        found.append({key: name, "faults": len(own), **dict(zip(CLASSES, counts, strict=True))})
        if key == "register":
            found[-1] |= {
                "harmful": float(campaign.unflagged[own].mean()),
                "interval": campaign.bounds(campaign.unflagged[own]),
            }
    return sorted(found, key=lambda row: (-row.get("harmful", row["silent"] + row["hung"]), -row["detected"]))


def _span(interval: tuple[float, float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def _tables(key: str, rows: list[dict[str, Any]]) -> list[Table]:
    header, blank = [key, "faults", *CLASSES], "(top)" if key == "module" else "(none kept)"
    cells = [[row[key] or blank, *(row[name] for name in header[1:])] for row in rows]
    if key == "register":
        header += ["silent or hung", "interval"]
        cells = [
            [*own, percent(row["harmful"]), _span(row["interval"])]
            for own, row in zip(cells, rows, strict=True)
        ]
    rest = Table(f"By {key}: the rest", header, cells[_SHOWN:], page_only=True)
    return [
        Table(
            f"By {key}" + f": the worst {_SHOWN} of {len(rows):,}" * bool(rest.rows), header, cells[:_SHOWN]
        ),
        rest,
    ]


def _plot(key: str, rows: list[dict[str, Any]]) -> Plot:
    shown = rows[:_SHOWN][::-1]

    def draw(figure: "Figure") -> None:
        ax, left = figure.subplots(), np.zeros(len(shown))
        for name, colour in (("silent", COLOURS[1]), ("hung", COLOURS[3]), ("detected", COLOURS[0])):
            widths = [row[name] for row in shown]
            bars, left = (
                ax.barh(range(len(shown)), widths, left=left, color=colour, label=name),
                left + widths,
            )
        ax.bar_label(
            bars,
            [f"{harm:,.0f} of {row['faults']:,}" for harm, row in zip(left, shown, strict=True)],
            fontsize=8,
            padding=3,
        )
        names = [row[key] if len(row[key]) < 50 else f"...{row[key][-46:]}" for row in shown]
        ax.set_yticks(range(len(shown)), [name or "(top)" for name in names], fontsize=8, parse_math=False)
        ax.set(xlabel="faults that do harm", xlim=(0, 1.35 * max(left.max(), 1)))
        figure.legend(loc="outside lower center", ncols=3)

    return Plot("harm", f"The {key}s with the most harm.", draw, (8.0, 1.4 + 0.25 * len(shown)))


def _examples(campaign: GateCampaign, source: Source, options: list[object]) -> Table:
    """The earliest harmful fault of each module. Replaying from the first row repeats it exactly."""
    found, netlist = campaign.outcomes, campaign.subject.netlist
    harmful = (own[campaign.unflagged[own]] for own in campaign.groups("module").values())
    picks = np.array([own[found.cycle[own].argmin()] for own in harmful if len(own)], np.int64)
    picks = picks[np.argsort(found.cycle[picks], kind="stable")]
    rows, commands = [], []
    for n, name in zip(picks.tolist(), campaign.tried.take(picks).names(netlist), strict=True):
        cell = netlist.cells[campaign.tried.cell[n]]
        rows.append(
            (
                name,
                cell.module or "(top)",
                cell.line,
                CLASSES[found.verdict[n]],
                int(campaign.rows[found.pattern[n]]),
            )
        )
        commands.append(source.gate(campaign.subject.design, name, options))
    return Table(
        "A harmful fault of each module",
        ("fault", "module", "line", "class", "pattern"),
        rows,
        page_only=True,
        commands=commands,
    )


def _stated(campaign: GateCampaign, which: Array) -> str:
    interval = campaign.interval(which)
    within = f" ({_span(interval)}, with {percent(campaign.confidence, 0)} confidence)" if interval else ""
    return percent(campaign.share(which)) + within


def gates_report(campaign: GateCampaign, source: Source, options: list[object]) -> Report:
    """`options` are those that chose the netlist and the patterns."""
    subject, keys = campaign.subject, ("register", "module") if campaign.is_upsets else ("module", "line")
    scope, about = _scope(subject)
    groups, examples = {key: _by(campaign, key) for key in keys}, _examples(campaign, source, options)
    counts = {name: campaign.count(verdict) for name, verdict in zip(CLASSES, Verdict, strict=True)}
    tried = count(campaign.faults, "upset" if campaign.is_upsets else "stuck-at fault")
    tried += f", drawn from {campaign.all_faults:,}," * bool(campaign.sample)
    verdict = (
        f"Of {tried} on {count(len(campaign.rows), 'pattern')}: "
        + ", ".join(f"{counts[name]:,} {name}" for name in CLASSES[::-1])
        + "."
    )
    coverage = campaign.diagnostic_coverage
    notes = [
        f"Silent or hung: {_stated(campaign, campaign.unflagged)} of all. "
        "A masked one may still fail on other patterns.",
        f"Diagnostic coverage, the detected share of those that do harm: {percent(coverage, 2)}. "
        "It claims no safety level.",
    ]
    if subject.dut:
        notes.append("No port of the design counts as a flag, so no fault is detected.")
    if not campaign.is_upsets:
        notes.append(
            "As test vectors, these patterns expose "
            f"{_stated(campaign, campaign.outcomes.exposed)} of the faults at some port."
        )
    notes += [f"Replay one with a waveform: {command}" for command in examples.commands[:1]]
    data = (
        about
        | counts
        | {name: getattr(campaign, name) for name in ("faults", "all_faults", "machines", "exposed", "seed")}
    )
    data |= {"patterns": len(campaign.rows), "diagnostic_coverage": coverage, "upsets": campaign.is_upsets}
    data |= {
        "unflagged": campaign.share(campaign.unflagged),
        "interval": campaign.interval(campaign.unflagged),
    }
    tables = [table for key in keys for table in _tables(key, groups[key])]
    return Report(
        f"Gate faults of {subject.design.network.shape}",
        verdict,
        data | {f"by_{key}": rows for key, rows in groups.items()},
        notes=notes,
        scope=scope,
        tables=[*tables, examples],
        plots=[_plot(keys[0], groups[keys[0]])],
    )


def gate_replay_report(replay: GateReplay, rows: Array) -> Report:
    netlist, found = replay.subject.netlist, replay.outcomes
    header, listed = ("fault", "module", "line", "outcome", "pattern", "cycle"), []
    for n, name in enumerate(replay.faults.names(netlist)):
        cell, when = netlist.cells[replay.faults.cell[n]], (int(rows[found.pattern[n]]), int(found.cycle[n]))
        listed.append(
            (
                name,
                cell.module,
                cell.line,
                CLASSES[found.verdict[n]],
                *(when if found.verdict[n] else (None, None)),
            )
        )
    verdict = (
        f"{'FAIL' if replay.mismatches else 'PASS'}: {count(replay.mismatches, 'mismatch', 'mismatches')} "
        f"between the gate simulator and Icarus, "
        f"on every output in {replay.cycles:,} cycles of {count(len(listed), 'fault')}."
    )
    scope, about = _scope(replay.subject)
    data = {
        "replayed": [dict(zip(header, row, strict=True)) for row in listed],
        "mismatches": replay.mismatches,
    }
    return Report(
        "Gate faults under Icarus",
        verdict,
        about | data | {"first_mismatch": replay.first_mismatch},
        not replay.mismatches,
        notes=[f"First mismatch: {replay.first_mismatch}."] if replay.mismatches else [],
        scope=scope,
        tables=[Table("Faults", header, listed)],
    )

"""The reports on a netlist's faults."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.gates.flags import Escapes
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.analysis.gates.replay import GateReplay
from stuckat.analysis.gates.run import GateCampaign
from stuckat.arrays import Array
from stuckat.hardware.gates.faults import VERDICT_NAMES, Verdict
from stuckat.hardware.gates.netlist import CellKind
from stuckat.report.content import (
    COLOURS,
    Plot,
    Report,
    ReportTable,
    attributes,
    count,
    count_mismatches,
    percent,
    percent_range,
    share_text,
)
from stuckat.report.replay import ReplayCommands
from stuckat.report.scope import Scope, network_scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The totals of one module, line or register, as JSON has them.
GroupTotals = dict[str, Any]

_GROUPS_SHOWN = 15
_LONGEST_LABEL = 49
_GENERIC = "This is a generic netlist, and not the placed FPGA."
_BACK_TO_BACK = "Inputs come back to back and outputs never stall."
_REPLAYED = "The driver's fault-free run is replayed, and a fault that changes a handshake or a status counts as hung."
_NOT_FAULTED = "the memories' clocks; the clock tree, the ports and timing."


def _scope_without_network(subject: PreparedNetlist) -> Scope:
    network = subject.design.fixed
    words = count(network.inputs, "word")
    if subject.dut and not subject.dut.keys.driver:
        words += f" of {network.input_format.bits} bits"
    line = f"No network: a pattern is {words}, and any change in its results is wrong. No model checks them."
    return Scope([], [line], dict.fromkeys(("network_sha256", "decision", "formats")))


def subject_scope(subject: PreparedNetlist) -> Scope:
    """What counts as wrong."""
    design = subject.design
    lines, leaves_out, data = (
        network_scope(design) if subject.has_network else _scope_without_network(subject)
    )
    if subject.from_model:
        leaves_out.append(
            "The design is not that network, even with no fault. It was judged against its own results."
        )
    if subject.has_network and not design.decisions_per_pattern:
        leaves_out.append("Any change in an output counts as a wrong result; --max-error E allows some.")
    return Scope(
        lines, leaves_out, data | {"cycles": subject.cycles, "lanes": None if subject.dut else design.lanes}
    )


def traffic_text(subject: PreparedNetlist) -> str:
    return _REPLAYED if subject.dut and subject.dut.keys.driver else _BACK_TO_BACK


def _scope(subject: PreparedNetlist) -> Scope:
    netlist = subject.netlist
    flops = netlist.count(CellKind.FLOP)
    built_from = f"{count(subject.design.lanes, 'lane')}, with no saboteurs and no configuration port"
    own_cells = ""
    if subject.dut:
        built_from = subject.dut.title
        bits = sum(netlist.memories[n].contents.size for n in netlist.first_reads)
        own_cells = f", and {count(bits, 'bit')} in arrays and case tables" if bits else ""
    lines, leaves_out, data = subject_scope(subject)
    lines.append(
        f"Netlist: {built_from}; {netlist.gates:,} gates, of which {flops:,} are flip-flops; "
        f"{count(netlist.count(CellKind.PIN), 'memory pin')}{own_cells}."
    )
    data |= {"gates": netlist.gates, "flip_flops": flops}
    cells = "memory cells, which the faults command tries; "
    if subject.registers:
        cells = (
            "the words under [registers], which the faults command tries; "
            if subject.registers.judged
            else ""
        )
    leaves_out += [_GENERIC, traffic_text(subject), f"Not faulted: {cells}{_NOT_FAULTED}"]
    return Scope(lines, leaves_out, data)


def _totals_by(campaign: GateCampaign, key: str) -> list[GroupTotals]:
    """The most harmful group first: registers by their share of silent or hung faults, others by the number."""
    groups = []
    for name, faults in campaign.groups(key).items():
        counts = np.bincount(campaign.outcomes.verdict[faults], minlength=len(Verdict)).tolist()
        group: GroupTotals = {
            key: name,
            "faults": len(faults),
            **dict(zip(VERDICT_NAMES, counts, strict=True)),
        }
        if key == "register":
            unflagged = campaign.unflagged[faults]
            group |= {"harmful": float(unflagged.mean()), "interval": campaign.bounds(unflagged)}
        groups.append(group)

    def harm(group: GroupTotals) -> tuple[float, int]:
        return group.get("harmful", group["silent"] + group["hung"]), group["detected"]

    return sorted(groups, key=harm, reverse=True)


def _tables(key: str, groups: list[GroupTotals]) -> list[ReportTable]:
    """The worst groups, and for a page the rest."""
    unnamed = "(top)" if key == "module" else "(none kept)"
    rows = []
    for group in groups:
        row = {key: group[key] or unnamed, **{name: group[name] for name in ("faults", *VERDICT_NAMES)}}
        if key == "register":
            row |= {"silent or hung": percent(group["harmful"]), "interval": percent_range(group["interval"])}
        rows.append(row)
    title = f"By {key}"
    rest = ReportTable(f"{title}: the rest", rows[_GROUPS_SHOWN:], page_only=True)
    if rest.rows:
        title += f": the worst {_GROUPS_SHOWN} of {len(rows):,}"
    return [ReportTable(title, rows[:_GROUPS_SHOWN]), rest]


def axis_label(name: str) -> str:
    if len(name) > _LONGEST_LABEL:
        return f"...{name[3 - _LONGEST_LABEL :]}"
    return name or "(top)"


def _plot(key: str, groups: list[GroupTotals]) -> Plot:
    shown = groups[:_GROUPS_SHOWN][::-1]

    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        places = range(len(shown))
        totals = np.zeros(len(shown))
        for name, colour in (("silent", COLOURS[1]), ("hung", COLOURS[3]), ("detected", COLOURS[0])):
            widths = [group[name] for group in shown]
            bars = ax.barh(places, widths, left=totals, color=colour, label=name)
            totals = totals + widths
        labels = [f"{total:,.0f} of {group['faults']:,}" for total, group in zip(totals, shown, strict=True)]
        ax.bar_label(bars, labels, fontsize=8, padding=3)
        ax.set_yticks(places, [axis_label(group[key]) for group in shown], fontsize=8, parse_math=False)
        ax.set(xlabel="faults that do harm", xlim=(0, 1.35 * max(totals.max(), 1)))
        figure.legend(loc="outside lower center", ncols=3)

    return Plot("harm", f"The {key}s with the most harm.", draw, (8.0, 1.4 + 0.25 * len(shown)))


def _examples(campaign: GateCampaign, replay: ReplayCommands | None, options: Sequence[str]) -> ReportTable:
    """The earliest harmful fault of each module. Replaying from the first pattern repeats it exactly."""
    outcomes = campaign.outcomes
    netlist = campaign.subject.netlist
    earliest = []
    for faults in campaign.groups("module").values():
        harmful = faults[campaign.unflagged[faults]]
        if len(harmful):
            earliest.append(harmful[outcomes.cycle[harmful].argmin()])
    earliest.sort(key=lambda n: outcomes.cycle[n])
    names = campaign.replayable.take(np.array(earliest, np.int64)).names(netlist)
    rows = []
    for n, name in zip(earliest, names, strict=True):
        cell = netlist.cells[campaign.tried.cell[n]]
        place = {"fault": name, "module": cell.module or "(top)", "line": cell.line}
        pattern = int(campaign.rows[outcomes.pattern[n]])
        rows.append({**place, "class": VERDICT_NAMES[outcomes.verdict[n]], "pattern": pattern})
    commands = [replay.gates(campaign.subject.design, name, options) for name in names] if replay else []
    return ReportTable("A harmful fault of each module", rows, page_only=True, commands=commands)


def replay_notes(examples: ReportTable) -> list[str]:
    return [f"Replay one with a waveform: {command}" for command in examples.commands[:1]]


def _share_text(campaign: GateCampaign, selected: Array) -> str:
    """The share of the faults that are `selected`, with its interval if they were sampled."""
    text = percent(campaign.share(selected))
    if interval := campaign.interval(selected):
        text += f" ({percent_range(interval)}, with {percent(campaign.confidence, 0)} confidence)"
    return text


def _protection_details(campaign: GateCampaign, escapes: Escapes | None) -> Iterator[str]:
    """A design without a flag has no diagnostics, so their coverage would say nothing of it."""
    bench = campaign.subject.bench
    if bench.corrections:
        corrected = _share_text(campaign, campaign.corrected)
        yield f"Corrected: {corrected} of all are masked, with a word corrected or a copy outvoted."
    if bench.has_flags:
        coverage = percent(campaign.diagnostic_coverage, 2)
        yield f"Diagnostic coverage, the detected share of those that do harm: {coverage}. It claims no safety level."
    if escapes and escapes.wrong:
        yield f"About {share_text(escapes.rate)} of their wrong decisions escape: their own inference has no flag."


def _details(campaign: GateCampaign, escapes: Escapes | None) -> list[str]:
    details = list(_protection_details(campaign, escapes))
    if not campaign.is_upsets:
        exposed = _share_text(campaign, campaign.outcomes.exposed)
        details.append(f"As test vectors, these patterns expose {exposed} of the faults at some port.")
    return details


def gates_report(
    campaign: GateCampaign,
    escapes: Escapes | None,
    replay: ReplayCommands | None,
    options: Sequence[str] = (),
) -> Report:
    """`options` are those that chose the netlist and the patterns."""
    counts = {verdict.name.lower(): campaign.count(verdict) for verdict in Verdict}
    tried = count(campaign.faults, "upset" if campaign.is_upsets else "stuck-at fault")
    if campaign.sample:
        tried += f", drawn from {campaign.all_faults:,},"
    counts_text = ", ".join(f"{counts[name]:,} {name}" for name in reversed(counts))
    verdict = f"Silent or hung: {_share_text(campaign, campaign.unflagged)}. "
    verdict += f"Of {tried} on {count(len(campaign.rows), 'pattern')}: {counts_text}."

    examples = _examples(campaign, replay, options)
    scope, leaves_out, scope_data = _scope(campaign.subject)
    leaves_out.append("A masked fault may still fail on other patterns.")
    if campaign.subject.dut and not campaign.subject.bench.has_flags:
        leaves_out.append("The design names no output.alarm, so no fault is detected.")
    data = {
        **scope_data,
        **counts,
        **attributes(campaign, "faults", "all_faults", "machines", "exposed", "seed"),
        "patterns": len(campaign.rows),
        "diagnostic_coverage": campaign.diagnostic_coverage,
        "corrected": int(campaign.corrected.sum()),
        "escape_rate": escapes.rate if escapes and escapes.wrong else None,
        "upsets": campaign.is_upsets,
        "unflagged": campaign.share(campaign.unflagged),
        "interval": campaign.interval(campaign.unflagged),
    }
    plotted_key, other_key = ("register", "module") if campaign.is_upsets else ("module", "line")
    tables = []
    for key in (plotted_key, other_key):
        data[f"by_{key}"] = _totals_by(campaign, key)
        tables += _tables(key, data[f"by_{key}"])
    plot = _plot(plotted_key, data[f"by_{plotted_key}"])
    title = f"Gate faults of {campaign.subject.name}"
    return Report(
        title,
        verdict,
        data,
        notes=replay_notes(examples),
        details=_details(campaign, escapes),
        scope=scope,
        leaves_out=leaves_out,
        tables=[*tables, examples],
        plots=[plot],
    )


def gate_replay_report(
    result: GateReplay,
    data_rows: Array,
    places: list[dict[str, Any]] | None = None,
    its_scope: Scope | None = None,
) -> Report:
    """`places` has the first columns of each fault's row. The defaults are for a generic netlist."""
    netlist = result.subject.netlist
    outcomes = result.outcomes
    if places is None:
        cells = [netlist.cells[n] for n in result.faults.cell]
        named = zip(result.faults.names(netlist), cells, strict=True)
        places = [{"fault": name, "module": cell.module, "line": cell.line} for name, cell in named]
    rows = []
    for n, place in enumerate(places):
        is_masked = outcomes.verdict[n] == Verdict.MASKED
        row = place | {
            "outcome": VERDICT_NAMES[outcomes.verdict[n]],
            "pattern": None if is_masked else int(data_rows[outcomes.pattern[n]]),
            "cycle": None if is_masked else int(outcomes.cycle[n]),
        }
        rows.append(row)
    verdict = (
        f"{'FAIL' if result.mismatches else 'PASS'}: {count_mismatches(result.mismatches)} between the gate "
        f"simulator and Icarus, on every output in {result.cycles:,} cycles of {count(len(rows), 'fault')}."
    )
    scope, leaves_out, data = its_scope or _scope(result.subject)
    data |= {"replayed": rows, "mismatches": result.mismatches, "first_mismatch": result.first_mismatch}
    return Report(
        "Gate faults under Icarus",
        verdict,
        data,
        passed=not result.mismatches,
        notes=[f"First mismatch: {result.first_mismatch}."] if result.mismatches else [],
        scope=scope,
        leaves_out=leaves_out,
        tables=[ReportTable("Faults", rows)],
    )

"""The reports on a placed design's configuration bits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stuckat.analysis.bitstream.replay import BitReplay, replay_name
from stuckat.analysis.bitstream.run import CERTAIN, CLASS_NAMES, POSSIBLE, BitClass, BitstreamCampaign, placed
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.arrays import Array
from stuckat.hardware.bitstream.effects import Certainty
from stuckat.report.bitstream_plots import floor_plan, harm_bars
from stuckat.report.content import Report, ReportTable, attributes, count, percent
from stuckat.report.gates import gate_replay_report, replay_notes, subject_scope, traffic_text
from stuckat.report.replay import ReplayCommands
from stuckat.report.scope import Scope

_NETS_SHOWN = 12
_LEFT_OUT = (
    "Left out of the count: the contents of the block RAMs, which are memory cells; and the few bits outside "
    "the tiles. Timing is not simulated, and nothing was checked on silicon."
)


def placement_text(subject: PreparedNetlist) -> str:
    """Exactly what was placed."""
    placement = placed(subject).placement
    cost, ports, board = placement.cost, placement.ports, placement.board
    what = f"stuckat_top with {count(subject.design.lanes, 'lane')}, no saboteurs, no configuration port and no link"
    if subject.dut:
        what = f"{subject.dut.title}, alone"
    pins = f"{len(ports.pads):,} bits of its ports are on pins"
    if stubs := len(ports.sites) - len(ports.pads):
        pins += f", and {stubs:,} on LUTs for want of pins"
    return (
        f"Placed on the {board.device} ({board.package}): {what}; {cost.logic_cells:,} logic cells, "
        f"{count(cost.block_rams or 0, 'block RAM')} and {count(cost.dsps or 0, 'DSP')}. {pins}."
    )


def _scope(subject: PreparedNetlist) -> Scope:
    placement = placed(subject).placement
    lines, leaves_out, data = subject_scope(subject)
    data |= attributes(placement.cost, "luts", "flip_flops", "logic_cells", "block_rams", "dsps")
    data |= {"device": placement.board.device, "pins": len(placement.ports.pads)}
    leaves_out += ["One flip at a time, which stays.", traffic_text(subject), _LEFT_OUT]
    return Scope([*lines, placement_text(subject)], leaves_out, data)


def _totals_by(campaign: BitstreamCampaign, key: str, labels: Array) -> list[dict[str, Any]]:
    """The group with the most possible failures comes first. `labels` has one for each flip."""
    names, groups, sizes = np.unique(labels.astype(str), return_inverse=True, return_counts=True)
    found = np.zeros((len(names), len(BitClass)))
    np.add.at(found, (groups[campaign.tried], campaign.classes), campaign.sample.weights)
    found[:, BitClass.MASKED] = 0
    harmful = np.maximum(found.sum(axis=1), 1)
    counts = np.rint(found * np.minimum(sizes / harmful, 1)[:, None]).astype(
        np.int64
    )  # a sample may overshoot
    counts[:, BitClass.MASKED] = np.maximum(sizes - counts.sum(axis=1), 0)
    order = np.lexsort((-counts[:, BitClass.DETECTED], -counts[:, POSSIBLE].sum(axis=1)))
    return [
        {key: str(names[n]), "bits": int(sizes[n]), **dict(zip(CLASS_NAMES, counts[n].tolist(), strict=True))}
        for n in order
    ]


def _table(title: str, groups: list[dict[str, Any]], page_only: bool = False) -> ReportTable:
    rows = [{name.replace("_", " "): value for name, value in group.items()} for group in groups]
    return ReportTable(title, rows, page_only=page_only)


def _examples(
    campaign: BitstreamCampaign, replay: ReplayCommands | None, options: Sequence[str]
) -> ReportTable:
    """Of each kind, the certain failure that comes earliest; or else the earliest under a guess."""
    flips, gates = campaign.flips, campaign.gates
    failing = np.flatnonzero(np.isin(campaign.classes, (*CERTAIN, BitClass.UNDETERMINED)))
    is_guessed = campaign.classes[failing] == BitClass.UNDETERMINED
    failing = failing[np.lexsort((gates.outcomes.cycle[campaign.worst[failing]], is_guessed))]
    _, firsts = np.unique(flips.kinds[campaign.tried[failing]].astype(str), return_index=True)
    rows = []
    for n in failing[np.sort(firsts)]:
        flip, run = campaign.tried[n], campaign.worst[n]
        (bit,) = campaign.netlist.placement.configuration.bit_names(flips.bits[[flip]])
        guess = flips.rewirings[flip].tolist().index(gates.tried.pin[run])
        name = replay_name(
            bit, guess if flips.certainty[flip] == Certainty.GUESSED else None, gates.replayable.cycle[run]
        )
        place = {
            "bit": name,
            "kind": flips.kinds[flip],
            "effect": flips.effects[flip],
            "net": flips.nets[flip],
        }
        pattern = int(gates.rows[gates.outcomes.pattern[run]])
        rows.append({**place, "class": CLASS_NAMES[campaign.classes[n]], "pattern": pattern})
    commands = (
        [replay.gates(gates.subject.design, str(row["bit"]), options, "bitstream") for row in rows]
        if replay
        else []
    )
    return ReportTable("A harmful bit of each kind", rows, page_only=True, commands=commands)


def _verdict(campaign: BitstreamCampaign) -> str:
    (low, high), counts = campaign.failures, campaign.counts
    sampled = ""
    if campaign.is_sampled:
        drawn = len(campaign.sample.strata[-1].drawn)
        sampled = f", from a sample of {drawn:,} with {percent(campaign.gates.confidence, 0)} confidence"
    return (
        f"Between {low:,} and {high:,} configuration bits fail unflagged when they flip, of the {campaign.touching:,} "
        f"that touch the design and the chip's {campaign.bits:,}. On {count(len(campaign.gates.rows), 'pattern')}, "
        f"{counts['silent'] + counts['hung']:,} are silent or hung, {counts['undetermined']:,} undetermined and "
        f"{counts['not_modelled']:,} not modelled; {counts['detected']:,} are detected{sampled}."
    )


def bitstream_report(
    campaign: BitstreamCampaign, replay: ReplayCommands | None, options: Sequence[str] = ()
) -> Report:
    """`options` are those that chose the placement and the patterns."""
    flips, subject = campaign.flips, campaign.gates.subject
    by_kind = _totals_by(campaign, "kind", flips.kinds)
    by_effect = _totals_by(campaign, "effect", flips.kinds + ": " + flips.effects)
    by_net = _totals_by(campaign, "net", flips.nets)
    examples = _examples(campaign, replay, options)
    idle = int(np.count_nonzero(~flips.is_simulated & (flips.certainty != Certainty.NOT_MODELLED)))
    details = [
        f"The other {campaign.counts['masked']:,} are masked, but may fail on other patterns. "
        f"{idle:,} of those were not run, since they change no signal.",
        "An undetermined flip has no digital answer, as where a wire floats, and fails under some guess at its value.",
    ]
    scope, leaves_out, data = _scope(subject)
    data |= {
        **attributes(campaign, "bits", "touching", "failures"),
        **campaign.counts,
        "tried": len(campaign.tried),
        "patterns": len(campaign.gates.rows),
        **attributes(campaign.gates, "machines", "seed"),
        "by_kind": by_kind,
        "by_effect": by_effect,
        "by_net": by_net,
    }
    rough = "; rough estimates, in which a 0 may only mean that none was drawn" if campaign.is_sampled else ""
    worst = f": the worst {_NETS_SHOWN} of {len(by_net):,}" if len(by_net) > _NETS_SHOWN else ""
    tables = [
        _table(f"By kind of bit{rough}", by_kind),
        _table(f"By net{worst}{rough}", by_net[:_NETS_SHOWN]),
        _table("By net: the rest", by_net[_NETS_SHOWN:], page_only=True),
        _table(f"By what the flip does{rough}", by_effect, page_only=True),
        examples,
    ]
    return Report(
        f"Configuration bits of {subject.name}",
        _verdict(campaign),
        data,
        notes=replay_notes(examples),
        details=details,
        scope=scope,
        leaves_out=leaves_out,
        tables=tables,
        plots=[
            floor_plan(campaign),
            harm_bars("kind", by_kind, campaign.is_sampled),
            harm_bars("net", by_net[:_NETS_SHOWN], campaign.is_sampled),
        ],
    )


def bit_replay_report(result: BitReplay, data_rows: Array) -> Report:
    subject = result.gates.subject
    flips = placed(subject).flips
    places = [
        {"fault": name, "kind": flips.kinds[flip], "effect": flips.effects[flip], "net": flips.nets[flip]}
        for name, flip in zip(result.names, result.flips, strict=True)
    ]
    report = gate_replay_report(result.gates, data_rows, places, _scope(subject))
    return replace(report, title="Configuration bits under Icarus")

"""The report on what protection to buy."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.studies.harden import Hardening, Option
from stuckat.analysis.studies.logic import Goal, Logic
from stuckat.report.content import (
    COLOURS,
    MARKERS,
    Plot,
    Report,
    Table,
    count,
    percent,
    without_empty_columns,
)
from stuckat.report.scope import LOGIC, fault_scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNPROTECTED = {
    "none": "everything",
    "replication": "the combiner, the last table and the decision; patterns nearer the boundary than those tried",
    "selective": "the lower bits, on patterns that were not tried; whole words; the datapath, tables and voters",
    "ECC": "two bad bits in a word, which it flags; whole words; the datapath, tables and decoders",
    "row ECC": "two bad bits in a row, which it flags; whole words; the datapath, tables and decoders",
    "self-check": "logic faults, which it only flags; a sum that is wrong by a multiple of 31; the clock and inputs",
    "TMR": "the voters, the output registers and the last activation; the clock and inputs; two bad copies",
}


def _label(option: Option) -> str:
    return f"selective: {option.redundancy}" if option.name == "selective" else str(option.redundancy)


def _chip_plot(study: Hardening) -> Plot:
    shown = [(option, option.logic) for option in study.options if option.logic][::-1]

    def draw(figure: "Figure") -> None:
        harm, cost = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        places = np.arange(len(shown))
        series = {
            "critical memory bits": [option.critical for option, _ in shown],
            "logic faults, flagged": [logic.detected for _, logic in shown],
            "logic faults, silent or hung": [logic.unflagged for _, logic in shown],
        }
        costs = {
            "gates": [logic.gates / shown[-1][1].gates for _, logic in shown],
            "stored bits": [option.stored_bits / shown[-1][0].stored_bits for option, _ in shown],
        }
        for ax, bars, colours, form in (
            (harm, series, (COLOURS[4], COLOURS[0], COLOURS[1]), "{:,.0f}"),
            (cost, costs, ("#555555", "#BBBBBB"), "{:.2f}"),
        ):
            for n, ((name, widths), colour) in enumerate(zip(bars.items(), colours, strict=True)):
                height = 0.8 / len(bars)
                ax.bar_label(
                    ax.barh(places + 0.4 - height * (n + 0.5), widths, height, color=colour, label=name),
                    fmt=form,
                    fontsize=8,
                    padding=2,
                )
            ax.margins(x=0.18)
        harm.set_yticks(places, [_label(o) + "\n(recommended)" * (o is study.recommended) for o, _ in shown])
        is_sampled = any(logic.tried < logic.faults for _, logic in shown)
        harm.set(xlabel="single faults that do harm" + " (logic: from a sample)" * is_sampled)
        harm.locator_params(axis="x", nbins=5)
        cost.set(xlabel="times the plain design")
        figure.legend(loc="outside lower center", ncols=3)

    return Plot("cost", "The harm that remains, and the cost.", draw, (8.5, 4.4))


def _plot(study: Hardening) -> Plot:
    costs: dict[str, Any] = {
        "stored bits, relative to no protection": lambda o: o.stored_bits / study.options[0].stored_bits
    }
    if any(option.synthesis and option.synthesis.luts for option in study.options):
        costs["LUTs, without saboteurs"] = lambda o: o.synthesis.luts

    def left(option: Option) -> float:
        return 100 * (1 - option.at_rate.agreement) if option.at_rate else option.critical

    def draw(figure: "Figure") -> None:
        axes = figure.subplots(1, len(costs), squeeze=False, sharey=True)[0]
        for ax, (label, cost) in zip(axes, costs.items(), strict=True):
            for option, colour, marker in zip(study.options, COLOURS, MARKERS, strict=False):
                chosen = option is study.recommended
                if cost(option) is not None:
                    name = f"{_label(option)} (recommended)" if chosen else _label(option)
                    ax.plot(
                        cost(option),
                        left(option),
                        marker,
                        color=colour,
                        markersize=12 if chosen else 7,
                        label=name,
                    )
            ax.set(xlabel=label)
            least = 0.01 if study.rate is not None else 1
            ax.set_yscale("symlog", linthresh=least, linscale=0.5)
            ax.set_ylim(-0.5 * least, 3 * max(least, *map(left, study.options)))
            ax.grid(axis="y", alpha=0.25)
        axes[0].set_xscale("log")
        at_rate = study.rate is not None and f"decisions changed at a rate of {study.rate:g} (%)"
        axes[0].set_ylabel(at_rate or f"critical {study.kind} faults left")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)

    return Plot("cost", "Cost against the failures that remain.", draw, (4 + 2.5 * len(costs), 4.2))


def _option_data(option: Option) -> dict[str, Any]:
    figures = {
        name: value
        for name, value in asdict(option).items()
        if name not in ("redundancy", "synthesis", "at_rate")
    }
    if option.at_rate:
        figures |= {"agreement": option.at_rate.agreement, "interval": option.at_rate.interval}
    built = asdict(option.synthesis) if option.synthesis else {}
    return figures | {"options": option.redundancy.options, "unprotected": UNPROTECTED[option.name]} | built


def _memory_goal(study: Hardening) -> str:
    sites = dict.fromkeys(block.site.plural for block in study.fault_list.blocks)
    where = "weight and bias memories" if "weights" in sites else " and ".join(sites)
    goal = f"no critical single {study.kind} fault in the {where}"
    if study.rate is not None:
        goal = (
            f"{percent(study.target, 2)} agreement, with 95% confidence, at a rate of {study.rate:g} {study.kind} "
            f"faults for each bit of the {where}, over {study.trials:,} chips"
        )
    elif study.target < 1:
        goal = f"a tolerance of {percent(study.target, 4)} of single {study.kind} faults in the {where}"
    return f"{goal}, on these {count(study.patterns, 'pattern')}"


def _verdict(study: Hardening) -> str:
    best, plain, chip, goal = study.recommended, study.options[0], study.chip, _memory_goal(study)
    if chip:
        left = "unflagged" if chip.goal is Goal.DETECT else "unmasked"
        goal += f"; with at most {percent(1 - chip.target)} as many logic faults {left} as the plain design"
    if not best:
        return f"No scheme{' that fits the board' if plain.synthesis else ''} reaches {goal}."
    gates = f"{best.logic.gates / chip.plain.gates:.2f} times the gates and " if chip and best.logic else ""
    cost = f"{gates}{best.stored_bits / plain.stored_bits:.2f} times the stored bits"
    return f"Use {_label(best)}, at {cost}: the cheapest way to {goal}."


def _logic_notes(study: Hardening) -> Iterator[str]:
    if not study.chip:
        yield f"This verdict is about the memories alone, {study.narrowed}. No logic fault was tried."
        return
    if (best := study.recommended) and best.logic and best.logic.detected > best.logic.unflagged:
        yield "It detects logic faults and does not mask them: a flagged result is wrong, or missing. See --goal mask."
    ran, patterns = [(_label(o), o.logic) for o in study.options if o.logic], study.chip.plain.patterns
    if sampled := [
        f"{logic.tried:,} of {logic.faults:,} for {name}" for name, logic in ran if logic.tried < logic.faults
    ]:
        yield (
            f"Logic faults were sampled ({'; '.join(sampled)}), so their counts are estimates, "
            "and the choice has 95% confidence."
        )
    if patterns < study.patterns:
        yield f"The gates ran on {patterns:,} of the {study.patterns:,} patterns; the gates command runs all."
    if not any(option.name == "self-check" for option in study.options):
        yield "Self-check cannot guard this network's arithmetic."
    yield "A scheme with no count of gates was not simulated, and is not recommended: it guards no logic."


def _estimate(logic: Logic, number: int) -> str:
    if logic.tried == logic.faults:
        return f"{number:,}"
    return f"about {number:,}" if number else "none in the sample"


def _logic_table(study: Hardening) -> Table:
    rows = [
        (
            _label(o),
            o.critical,
            o.logic.faults,
            _estimate(o.logic, o.logic.unflagged),
            _estimate(o.logic, o.logic.detected),
            o.logic.gates,
            f"{o.logic.gates / study.chip.plain.gates:.2f}",
            o.stored_bits,
        )
        for o in study.options
        if o.logic and study.chip
    ]
    header = (
        "scheme",
        "critical memory bits",
        "logic faults",
        "silent or hung",
        "detected",
        "gates",
        "times",
        "stored bits",
    )
    return Table("The whole chip", header, rows)


def harden_report(study: Hardening) -> Report:
    best, plain = study.recommended, study.options[0].stored_bits
    notes = [f"It leaves unprotected: {UNPROTECTED[best.name]}."] if best else []
    notes += _logic_notes(study)
    if study.minimum_groups:
        notes.append(
            f"Replication would leave no critical memory fault with {count(study.minimum_groups, 'group')}."
        )
    if any(option.redundancy.ecc_row for option in study.options):
        notes.append(f"Row ECC is for {study.fault_list.design.lanes} lanes; with fewer it stores more.")
    notes += [
        f"{_label(o)} does not work on the board: {o.synthesis.problem}."
        for o in study.options
        if o.synthesis and o.synthesis.problem
    ]
    lines, about = fault_scope(
        study.fault_list, *["The choice is by many faults at once"] * (study.rate is not None)
    )
    if study.chip:
        about["not_faulted"] = [place for place in about["not_faulted"] if place not in LOGIC]
        lines[-1] = (
            f"One fault at a time, in a generic netlist of {count(study.fault_list.design.lanes, 'lane')}. "
            f"Not faulted: {', '.join(about['not_faulted'])}."
        )
    header = (
        "scheme",
        "faults",
        "critical",
        "of the active",
        "tolerance",
        "agreement at the rate",
        "stored bits",
        "times",
        "LUTs",
        "block RAMs",
        "Fmax (MHz)",
    )
    rows = [
        (
            *(
                _label(o),
                o.faults,
                o.critical,
                percent(o.critical / max(o.active, 1), 2),
                percent(o.tolerance, 4),
                percent(o.at_rate.agreement, 2) if o.at_rate else None,
            ),
            *(o.stored_bits, f"{o.stored_bits / plain:.2f}"),
            *(getattr(o.synthesis, name, None) for name in ("luts", "block_rams", "fmax_mhz")),
        )
        for o in study.options
    ]
    limits = list({option.name: UNPROTECTED[option.name] for option in study.options}.items())
    data = {
        "schemes": list(map(_option_data, study.options)),
        "scope": "chip" if study.chip else "memories",
        "goal": study.chip and study.chip.goal,
        "logic_target": study.chip and study.chip.target,
        "recommended": _option_data(best) if best else None,
        **{
            name: getattr(study, name)
            for name in ("kind", "patterns", "target", "minimum_groups", "rate", "trials")
        },
    }
    tables = [
        _logic_table(study),
        without_empty_columns("The memories", header, rows),
        Table("What each leaves unprotected", ("scheme", "unprotected"), limits),
    ]
    return Report(
        f"Hardening {study.network.shape}",
        _verdict(study),
        data | about,
        best is not None,
        notes=notes,
        scope=lines,
        tables=tables,
        plots=[_chip_plot(study) if study.chip else _plot(study)],
    )

"""The report on what protection to buy."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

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
from stuckat.report.scope import fault_scope
from stuckat.studies.harden import Hardening, Option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNPROTECTED = {
    "none": "everything",
    "replication": "the combiner, the last table and the decision; patterns nearer the boundary than those tried",
    "selective": "the lower bits, on patterns that were not tried; whole words; the datapath, tables and voters",
    "ECC": "two bad bits in a word, which it flags; whole words; the datapath, tables and decoders",
    "row ECC": "two bad bits in a row, which it flags; whole words; the datapath, tables and decoders",
    "TMR": "the voter, the output registers, the last table and the decision; the clock and inputs; two bad copies",
}


def _label(option: Option) -> str:
    return f"selective: {option.redundancy}" if option.name == "selective" else str(option.redundancy)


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


def harden_report(study: Hardening) -> Report:
    best, plain = study.recommended, study.options[0].stored_bits
    sites = dict.fromkeys(block.site.plural for block in study.fault_list.blocks)
    where = "weight and bias memories" if "weights" in sites else " and ".join(sites)
    scope = f"single {study.kind} faults in the {where}"
    goal = f"a tolerance of {percent(study.target, 4)}" if study.target < 1 else "complete tolerance"
    if study.rate is not None:
        goal = f"{percent(study.target, 2)} agreement, with 95% confidence, at a rate"
        scope = f"{study.rate:g} {study.kind} faults for each bit of the {where}, over {study.trials:,} chips"
    scope += f", on these {count(study.patterns, 'pattern')}"
    verdict = (
        f"No scheme{' that fits the board' if study.options[0].synthesis else ''} reaches {goal} of {scope}."
    )
    notes = []
    if best:
        verdict = (
            f"Use {_label(best)}, at {best.stored_bits / plain:.2f} times the stored bits: "
            f"the cheapest way to {goal} of {scope}."
        )
        notes.append(f"It leaves unprotected: {UNPROTECTED[best.name]}.")
    if study.minimum_groups:
        notes.append(
            f"Complete tolerance of single faults by replication would take {count(study.minimum_groups, 'group')}."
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
        "recommended": _option_data(best) if best else None,
        **{
            name: getattr(study, name)
            for name in ("kind", "patterns", "target", "minimum_groups", "rate", "trials")
        },
    }
    tables = [
        without_empty_columns("Schemes", header, rows),
        Table("What each leaves unprotected", ("scheme", "unprotected"), limits),
    ]
    return Report(
        f"Hardening {study.network.shape}",
        verdict,
        data | about,
        best is not None,
        notes=notes,
        scope=lines,
        tables=tables,
        plots=[_plot(study)],
    )

"""The report on a whole design."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stuckat.analysis.account.account import Account
from stuckat.analysis.account.assess import Assessment
from stuckat.analysis.account.parts import LOGIC, MEMORY, Part
from stuckat.analysis.account.rates import Rate, Rates
from stuckat.analysis.account.rows import RowEvidence
from stuckat.analysis.campaign.sampling import Estimate
from stuckat.hardware.gates.faults import VERDICT_NAMES
from stuckat.report.assess_data import assessment_data, class_sums
from stuckat.report.assess_plots import harm_plot, scrub_plot
from stuckat.report.bitstream import placement_text
from stuckat.report.bitstream_plots import floor_plan
from stuckat.report.content import (
    Report,
    ReportTable,
    count,
    estimate_text,
    fit_text,
    percent,
    rate_text,
    share_text,
)
from stuckat.report.cosim import cosim_report
from stuckat.report.replay import ReplayCommands
from stuckat.report.scope import network_scope
from stuckat.spec.criteria import Reconstruction

_MODEL = {
    "Upsets": "Every memory bit and flip-flop is inverted independently, at the rate given. The design is always busy.",
    "Staying": "An upset in a memory or in the configuration stays until the scrub. "
    "It is a failure if some row goes wrong with no flag.",
    "Passing": "An upset in a flip-flop comes in a random cycle. It is a failure if a row then goes wrong or hangs, "
    "with no flag. One in a stored value can spoil only the row under way.",
    "Piling": "Upsets that are no failure alone fail together, between two scrubs, with a chance P. "
    "That counts as a rate of -ln(1 - P) / hours.",
    "Left out": "Upsets of several neighbouring bits by one particle, glitches in gates, and permanent faults; "
    "piles that include a flip-flop, a stored value, the checker's memories or an array of a user's own.",
}
_TERMS = {
    "masked": "It changes no decision on these rows. On others it may, so it is not shown to be a safe fault.",
    "corrected": "Masked, since the protection overcame it: a stored bit that is critical without the protection, "
    "or a fault on which the netlist says that it corrected a word or outvoted a copy.",
    "detected": "It does harm, and a flag comes in time. IEC 61508 would call that failure dangerous detected.",
    "silent, hung": "A decision is wrong, or none comes, with no flag: dangerous undetected in IEC 61508, and a "
    "single-point or residual fault in ISO 26262. These are counts of faults, and claim no SIL or ASIL.",
}


def _outside(assessment: Assessment) -> list[str]:
    account = assessment.account
    outside = []
    if not account.logic:
        outside += ["all the logic", "memory bits that hold no word"]
        if account.design.redundancy.self_check:
            outside.append("the checker's copies")
    if account.configuration:
        outside.append("stuck clocks and pins, and piles of configuration upsets")
    else:
        outside += ["the clock", "the reset and the other pins"]
    outside += ["timing", "faults that only a stall or a gap would show"]
    if assessment.dut:
        outside.append("whatever surrounds the top module")
        if assessment.dut.keys.driver:
            outside.append("how the driver would answer a changed handshake or status, which counts as hung")
    else:
        outside.append("the AXI wrapper, the link and the port for writes")
    return outside if account.configuration else [*outside, "an FPGA's configuration bits"]


def _rough_text(faults: int, is_sampled: bool) -> str:
    return f"{'about ' if is_sampled else ''}{faults:,}" if faults else "none"


def _verdict(account: Account) -> str:
    total, sums = account.total, class_sums(account)
    share = total.unflagged_share
    unflagged = total.unflagged
    where = "" if account.logic else " in the memories"
    amount = estimate_text(Estimate(sums["silent"] + sums["hung"], unflagged.low, unflagged.high))
    if share.interval:
        lead = f"About {share_text(share.value)}" if share.value else f"At most {share_text(share.high)}"
    else:
        lead = share_text(share.value)
    verdict = f"{lead} of the {total.faults:,} stuck-at faults{where} are silent or hung: {amount}."
    if account.configuration:
        bits = account.configuration.part.unflagged
        verdict = (
            f"Between {unflagged.low:,.0f} and {unflagged.high:,.0f} of the {total.faults:,} stuck-at faults and "
            f"configuration flips are silent or hung; of the flips alone, {bits.low:,.0f} to {bits.high:,.0f}."
        )
    scheme = account.design.redundancy
    if scheme.is_coded or scheme.copies > 1 or account.has_flags:
        is_sampled = total.tried < total.faults
        corrected, detected = (_rough_text(sums[name], is_sampled) for name in ("corrected", "detected"))
        verdict = f"{verdict.removesuffix('.')}; the protection corrects {corrected} and detects {detected}."
    if rates := account.rates:
        verdict += (
            f" At {rates.upsets.rate:.3g} upsets for each bit and hour, with a scrub every {rates.upsets.scrub:g} h, "
            f"its rate of unflagged failures is {fit_text(rates.total.silent, ' FIT')}."
        )
    return verdict


def _new_rows_text(evidence: RowEvidence, confidence: float) -> str:
    bounds = []
    if evidence.unseen_bound < 1:
        bounds.append(f"all those bits between them spoil at most {percent(evidence.unseen_bound)}")
    if evidence.harmless_bound < evidence.unseen_bound:
        bounds.append(f"a bit that was harmless here spoils at most {percent(evidence.harmless_bound)}")
    if not bounds:
        return "The rows are too few to say anything of new ones."
    return (
        f"Of as many new rows, {' and '.join(bounds)}, with {percent(confidence, 0)} confidence, "
        "if the network was trained on none of these."
    )


def _row_notes(assessment: Assessment) -> Iterator[str]:
    memories = assessment.account.memories
    rows = count(len(memories.x), "row")
    if assessment.rows and memories.is_complete:
        yield f"No stuck bit of a memory's words is critical: on {rows} as measured, and on any other by construction."
    elif constants := assessment.rows.get("constants"):
        note = f"Stuck bits of the weights and the other constants spoil {constants.carrying:,} of the {rows}"
        if every := assessment.rows.get("all"):
            note += f" ({every.carrying:,} with those of the stored values)"
        yield f"{note}; those rows carry the verdict. {_new_rows_text(constants, memories.confidence)}"


def _details(assessment: Assessment) -> Iterator[str]:
    account = assessment.account
    yield from _row_notes(assessment)
    if account.has_flags and assessment.escape_rate is not None:
        share = f"{'About ' if account.logic else ''}{share_text(assessment.escape_rate)}"
        yield f"{share} of the wrong decisions that these faults cause escape: their own inference has no flag."
    if account.configuration:
        yield (
            "A configuration flip that is undetermined or not modelled counts as silent, but not in the lower end of "
            "a range. Bits that touch nothing are not counted."
        )


def _notes(assessment: Assessment) -> Iterator[str]:
    rates = assessment.account.rates
    if rates and rates.hours < rates.upsets.scrub:
        yield (
            f"Upsets pile up long before the scrub, so their rate is that of the first {rates.hours:.3g} hours, "
            "and grows after them. Scrub more often."
        )
    if assessment.synthesis and assessment.synthesis.problem:
        yield f"It does not work on the board: {assessment.synthesis.problem}."


def _cosim_note(assessment: Assessment) -> str:
    cosim = assessment.cosim
    faults = f"with no fault and with each of {cosim.faults:,}" if cosim.faults else "with no fault"
    rows = count(len(cosim.rows), "row")
    return f"A short co-simulation on {cosim.target.name.title()} found no mismatch on {rows}, {faults}."


def _scope(assessment: Assessment) -> Iterator[str]:
    account = assessment.account
    patterns = len(account.memories.x)
    method = f"It covers {count(patterns, 'row')}"
    if account.logic:
        source = (
            assessment.dut.keys.top
            if assessment.dut
            else f"our RTL with {count(account.design.lanes, 'lane')}"
        )
        method += f". The logic is a generic netlist of {source}"
        if isinstance(account.design.criterion, Reconstruction):
            method += "; any change in its outputs counts as wrong"
        if assessment.dut and not account.has_flags:
            method += "; none of its ports counts as a flag"
    if account.total.tried < account.total.faults:
        method += f". Intervals have {percent(account.total.confidence, 0)} confidence"
    yield f"{method}. No safety level is claimed."
    if account.configuration:
        yield placement_text(account.configuration.campaign.gates.subject)


def _leaves_out(assessment: Assessment) -> Iterator[str]:
    account = assessment.account
    patterns = len(account.memories.x)
    method = f"One fault at a time, on {count(patterns, 'row')}"
    if account.logic and len(account.logic.campaign.rows) < patterns:
        method += (
            f"; the logic ran on {len(account.logic.campaign.rows):,} of them, and more would show more harm"
        )
    yield f"{method}."
    yield f"Outside the account: {'; '.join(_outside(assessment))}."
    if assessment.dut and assessment.cosim.faults:
        yield "The figures for its weights and biases are the model's; `faults --dut` checks each on the design."
    if account.configuration:
        yield "Nothing was checked on silicon."


def _parts_table(account: Account) -> ReportTable:
    sums = class_sums(account)

    def row(part: Part, counts: dict[str, int]) -> dict[str, object]:
        interval = part.unflagged.interval
        return {
            "part": part.name,
            "bits": None if part.kind == LOGIC else part.sites,
            "gates": part.sites if part.kind == LOGIC else None,
            "faults": part.faults,
            "tried": part.tried,
            "masked": counts["masked"],
            "(corrected)": counts["corrected"] if sums["corrected"] else None,
            "detected": counts["detected"] if account.has_flags else None,
            "silent": counts["silent"],
            "hung": counts["hung"],
            "silent or hung lie within": interval and f"{interval[0]:,.0f} to {interval[1]:,.0f}",
        }

    rows = [
        row(part, {name: getattr(part, name) for name in (*VERDICT_NAMES, "corrected")})
        for part in account.parts
    ]
    gates = sum(part.sites for part in account.parts if part.kind == LOGIC)
    sites = {"bits": account.total.sites - gates, "gates": gates or None}
    rows.append(row(account.total, sums) | sites)
    title = (
        "Stuck-at faults and configuration flips, by part"
        if account.configuration
        else "Stuck-at faults, by part"
    )
    return ReportTable(title, rows, before_plots=True).without_empty_columns()


def _rates_table(rates: Rates) -> ReportTable:
    def row(name: str, rate: Rate) -> dict[str, object]:
        causes = {
            "upsets that stay": rate.staying,
            "upsets that pass": rate.passing,
            "upsets that pile up": rate.piling,
        }
        return {
            "part": name,
            **{cause: rate_text(fit.value) if fit.high else None for cause, fit in causes.items()},
            "unflagged": fit_text(rate.silent),
            "flagged": rate_text(rate.detected) if rate.detected else None,
        }

    rows = [row(name, rate) for name, rate in [*rates.parts.items(), ("all", rates.total)]]
    return ReportTable(
        "Failures in 10^9 hours (FIT), by part", rows, before_plots=True
    ).without_empty_columns()


def _cost_table(assessment: Assessment) -> ReportTable:
    account, synthesis = assessment.account, assessment.synthesis
    plain = account.memories.plain
    row: dict[str, object] = {
        "memory bits": sum(part.sites for part in account.parts if part.kind == MEMORY),
        "stored bits, times the plain design's": f"{account.design.stored_bits / plain.design.stored_bits:.2f}"
        if plain
        else None,
        "gates": account.logic.campaign.gates if account.logic else None,
        "of those, flip-flops": account.total.flip_flops or None,
        "cycles for an inference": assessment.cycles,
    }
    if synthesis:
        row |= {
            "LUTs, with the link": synthesis.luts,
            "block RAMs": synthesis.block_rams,
            "DSPs": synthesis.dsps,
        }
        row["Fmax (MHz)"] = synthesis.fmax_mhz
    return ReportTable("Cost", [row], page_only=not synthesis).without_empty_columns()


def _listing(title: str, columns: Sequence[str], entries: dict[str, str]) -> ReportTable:
    return ReportTable(
        title, [dict(zip(columns, entry, strict=True)) for entry in entries.items()], page_only=True
    )


def assess_report(assessment: Assessment, replay: ReplayCommands) -> Report:
    """A design that fails its co-simulation is not the model, so its account does not stand."""
    account = assessment.account
    design, rates = account.design, account.rates
    cosim = cosim_report(assessment.cosim, replay)
    verdict = _verdict(account)
    notes = list(_notes(assessment))
    details = list(_details(assessment))
    if cosim.passed:
        details.append(_cosim_note(assessment))
    else:
        verdict = f"{cosim.verdict} The design is not the model, so the figures for its memories do not hold."
        notes[:0] = cosim.notes[:2]
    network_lines, not_checked, network_data = network_scope(design)
    tables = [*([_rates_table(rates)] if rates else []), _parts_table(account), _cost_table(assessment)]
    if rates:
        tables.append(_listing("The model of the failure rate", ("cause", "assumption"), _MODEL))
    tables += [
        _listing("The terms", ("a fault is", "if"), _TERMS),
        _listing("Versions", ("tool", "version"), assessment.versions),
    ]
    plots = [harm_plot(account.parts), *([scrub_plot(rates)] if rates and rates.curve else [])]
    if account.configuration:
        plots.append(replace(floor_plan(account.configuration.campaign), leads=False))
    return Report(
        f"Assessment of {design.network.shape}, {assessment.dut.keys.top if assessment.dut else design.redundancy}",
        verdict,
        assessment_data(assessment) | network_data | {"outside": _outside(assessment)},
        passed=None if cosim.passed else False,
        notes=notes,
        details=details,
        scope=[*network_lines, *_scope(assessment)],
        leaves_out=[*not_checked, *_leaves_out(assessment)],
        tables=tables,
        plots=plots,
        cases=[case for case in cosim.cases if case.name != "drill"],
    )

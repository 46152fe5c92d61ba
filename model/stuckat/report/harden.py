"""The report on what protection to buy."""

from dataclasses import asdict
from typing import Any

from stuckat.analysis.account.memories import EVERY_BIT
from stuckat.analysis.campaign.sampling import Estimate
from stuckat.analysis.studies.goals import Goal, SchemeResult
from stuckat.analysis.studies.harden import Hardening
from stuckat.report.assess_data import account_data
from stuckat.report.content import Report, ReportTable, attributes, count, fit_text, percent
from stuckat.report.harden_plots import chip_plot, memory_plot, scheme_label
from stuckat.report.scope import LOGIC_PARTS, fault_scope

_SELF_CHECK_NOTE = "Self-check flags logic faults, and does not mask them. To mask them, give --goal mask."
UNPROTECTED = {
    "none": "everything",
    "replication": "the combiner, the last stage and the decision; patterns nearer the boundary than those tried",
    "selective": "the lower bits; whole words; the other memories; the logic",
    "ECC": "two bad bits in a word, which it flags; whole words; the datapath and the decoders",
    "row ECC": "two bad bits in a row, which it flags; whole words; the datapath and the decoders",
    "self-check": "logic faults, which it only flags; sums that are wrong by multiples of 31; the clock and inputs",
    "TMR": "the last voter; the clock and inputs; two bad copies",
}


def _logic_data(study: Hardening, option: SchemeResult) -> dict[str, Any] | None:
    if not (option.logic and option.account.logic):
        return None
    left = study.goals.left(option.logic)
    return {
        "gates": option.logic.sites,
        **attributes(option.logic, "faults", "tried", "detected"),
        "patterns": len(option.account.logic.campaign.rows),
        "unflagged": round(option.logic.unflagged.value),
        "left": (left.low, left.high),
    }


def _option_data(study: Hardening, option: SchemeResult) -> dict[str, Any]:
    data = attributes(
        option, "name", "faults", "active", "critical", "wrong", "tolerance", "complete", "stored_bits"
    )
    data |= {"options": option.redundancy.options, "unprotected": UNPROTECTED[option.name]}
    data["held_out_patterns"] = None if option.held_out is None else len(option.held_out)
    data["logic"] = _logic_data(study, option)
    data["account"] = account_data(option.account) if study.fault_list.kind == EVERY_BIT else None
    if option.fit:
        data |= {"silent_fit": option.fit.value, "silent_fit_interval": option.fit.interval}
    if option.at_rate:
        data |= attributes(option.at_rate, "agreement", "interval")
    return data | (asdict(option.synthesis) if option.synthesis else {})


def _goal_text(study: Hardening) -> str:
    """What a scheme must do, after `scheme that`."""
    goals, kind = study.goals, study.fault_list.kind
    if goals.fit_target is not None:
        where = " in the memories" if study.narrowed else ""
        return f"has at most {goals.fit_target:g} FIT of unflagged failures{where}"
    if goals.rate is not None:
        return (
            f"reaches {percent(goals.target, 2)} agreement, with 95% confidence, at a bit error rate of {goals.rate:g} "
            f"in the weights and biases, over {goals.trials:,} chips"
        )
    sites = " and ".join(dict.fromkeys(block.site.plural for block in study.fault_list.blocks))
    fault = "stuck bit in the memories" if kind == EVERY_BIT else f"{kind} fault in the {sites}"
    goal = f"masks every single {fault}, on any input"
    if goals.target < 1:
        goal = f"keeps {percent(goals.target, 4)} of the decisions right under a single {fault}"
    if not study.narrowed:
        missed = "unflagged" if goals.goal is Goal.DETECT else "unmasked"
        share = percent(1 - goals.logic_target)
        goal += f", and leaves at most {share} as many {missed} logic faults as the plain design"
    if study.options[0].configuration:
        goal += f", and {percent(1 - goals.configuration_target)} as many configuration bits"
    return goal


def _verdict(study: Hardening) -> str:
    best, plain = study.recommended, study.options[0]
    if not best:
        return (
            f"No scheme was found that {'fits the board and ' if plain.synthesis else ''}{_goal_text(study)}."
        )
    cost = f"{best.stored_bits / plain.stored_bits:.2f} times the stored bits"
    if best.logic and plain.logic:
        cost = f"{best.logic.sites / plain.logic.sites:.2f} times the gates and {cost}"
    lanes = f" on {count(study.fault_list.design.lanes, 'lane')}" if best.redundancy.ecc_row else ""
    return f"Use {scheme_label(best)}{lanes}, at {cost}. It is the cheapest scheme that {_goal_text(study)}."


def _count_text(found: Estimate) -> str:
    if not found.interval:
        return f"{found.value:,.0f}"
    return f"about {found.value:,.0f}" if found.value else f"under {found.high:,.0f}"


def _table(study: Hardening) -> ReportTable:
    plain = study.options[0]
    shows_tolerance = study.goals.target < 1 and study.goals.rate is None
    rows = []
    for option in study.options:
        logic, synthesis = option.logic, option.synthesis
        fit = option.fit and fit_text(option.fit)
        if fit and plain.configuration and logic and not option.configuration:
            fit += ", without the configuration"
        bits = option.configuration and option.configuration.unflagged
        row = {
            "scheme": scheme_label(option),
            "stored bits": f"{option.stored_bits / plain.stored_bits:.2f}",
            "gates": f"{logic.sites / plain.logic.sites:.2f}" if logic and plain.logic else None,
            "critical memory faults": option.critical,
            "masked on any input": "yes" if option.complete else "no",
            "decisions right": percent(option.tolerance, 4) if shows_tolerance else None,
            "agreement at the rate": percent(option.at_rate.agreement, 2) if option.at_rate else None,
            "logic: silent or hung": _count_text(logic.unflagged) if logic else None,
            "detected": logic.detected if logic else None,
            "configuration: silent or hung": bits and f"{bits.low:,.0f} to {bits.high:,.0f}",
            "unflagged FIT": f"{fit}, memories alone" if fit and plain.logic and not logic else fit,
            "LUTs": synthesis.luts if synthesis else None,
            "Fmax (MHz)": synthesis.fmax_mhz if synthesis else None,
            "fits": ("no" if synthesis.problem else "yes") if synthesis else None,
        }
        rows.append(row)
    gates = f" and {plain.logic.sites:,} gates" if plain.logic else ""
    title = f"The schemes. Costs are times the plain design's {plain.stored_bits:,} stored bits{gates}"
    return ReportTable(title, rows, before_plots=True).without_empty_columns()


def _limits_table(study: Hardening) -> ReportTable:
    rows = [
        {
            "scheme": scheme_label(option),
            "leaves unprotected": UNPROTECTED[option.name],
            "on the board": option.synthesis.problem if option.synthesis else None,
        }
        for option in study.options
    ]
    return ReportTable("What each leaves", rows).without_empty_columns()


def _scope(study: Hardening, not_faulted: list[str]) -> str:
    scope = f"It covers {count(study.patterns, 'pattern')}"
    if logic := study.options[0].account.logic:
        lanes = count(study.fault_list.design.lanes, "lane")
        scope += f", and a generic netlist of {lanes} on {len(logic.campaign.rows):,} of them"
        if study.options[0].configuration:
            scope += (
                ", as well as each placed design's configuration, where a flip in doubt counts as a failure"
            )
    else:
        scope += f" and the memories alone, {study.narrowed}"
    if any(option.held_out is not None for option in study.options):
        scope += "; the bits to triplicate were chosen on half of the patterns, and judged on the rest too"
    return f"{scope}. Not faulted: {', '.join(not_faulted)}."


def harden_report(study: Hardening) -> Report:
    goals = study.goals
    scope, leaves_out, scope_data = fault_scope(study.fault_list)
    not_checked = leaves_out[:-1]  # `_scope` says what is not faulted, with the logic in view
    if not study.narrowed:
        in_netlist = (*LOGIC_PARTS, "data lines", "address lines", "lanes")
        scope_data["not_faulted"] = [part for part in scope_data["not_faulted"] if part not in in_netlist]
        scope_data["not_faulted"] += ["the clock", "the pins", "any wrapper"]
        if not study.options[0].configuration:
            scope_data["not_faulted"].append("an FPGA's configuration bits")
    judges_logic = not study.narrowed and goals.fit_target is None
    data = {
        "schemes": [_option_data(study, option) for option in study.options],
        "scope": "memories" if study.narrowed else "chip",
        "goal": goals.goal if judges_logic else None,
        "logic_target": goals.logic_target if judges_logic else None,
        "configuration_target": goals.configuration_target
        if judges_logic and study.options[0].configuration
        else None,
        "recommended": _option_data(study, study.recommended) if study.recommended else None,
        "kind": study.fault_list.kind,
        "lanes": study.fault_list.design.lanes,
        **attributes(study, "patterns", "minimum_groups"),
        **attributes(goals, "target", "rate", "trials", "fit_target"),
    }
    return Report(
        f"Hardening {study.network.shape}",
        _verdict(study),
        data | scope_data,
        passed=study.recommended is not None,
        notes=[_SELF_CHECK_NOTE] if study.recommended and study.recommended.redundancy.self_check else [],
        scope=scope,
        leaves_out=[*not_checked, _scope(study, scope_data["not_faulted"])],
        tables=[_table(study), _limits_table(study)],
        plots=[memory_plot(study) if study.narrowed else chip_plot(study)],
    )

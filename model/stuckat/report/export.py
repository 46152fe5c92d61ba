"""The reports on an export and on a bitstream."""

from dataclasses import asdict, replace
from pathlib import Path

from stuckat.analysis.bitstream.verify import Verification
from stuckat.analysis.bringup.export import Exported
from stuckat.hardware.fpga.synthesis import Synthesis
from stuckat.report.content import Report, ReportTable, count, percent

_COSTS = {
    "logic_cells": "logic cells",
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "dsps": "DSPs",
    "cycles": "cycles for an inference",
}


def _saboteur_note(slots: int) -> str:
    if not slots:
        return "The saboteurs are left out, so no fault can be injected. --slots N puts them in."
    return (
        f"The saboteurs are in, with {count(slots, 'slot')} each: the configuration port can inject faults. "
        "--slots 0 leaves them out."
    )


def export_report(exported: Exported, folder: Path) -> Report:
    slots = exported.layout.slots
    data: dict[str, object] = {
        "patterns": exported.patterns,
        "cycles": exported.layout.cycles,
        "files": exported.files,
        "kept": list(exported.kept),
        "slots": slots,
        "coverage": None,
        "faults": exported.faults,
    }
    notes = []
    if coverage := exported.coverage:
        share = coverage.exposed / coverage.active
        data |= {"coverage": share, "exposed": coverage.exposed, "active": coverage.active}
        notes.append(
            f"They expose {coverage.exposed:,} of one copy's {coverage.active:,} active stuck bits "
            f"({percent(share, 2)})."
        )
    notes.append(
        f"In that folder, `make` runs its cocotb regression, {'with' if slots else 'without'} faults."
    )
    if exported.kept:
        notes.append(f"Left as found: {', '.join(exported.kept)}. Delete one to get stuckat's own again.")
    notes.append(_saboteur_note(slots))
    details = ["To check it without Python: iverilog -g2005 -o tb.vvp stuckat_tb.v -f files.f && vvp tb.vvp"]
    if exported.faults:
        listed = count(exported.faults, "stuck bit")
        details.append(f"faults.csv lists {listed} for a bench of your own; see README.md.")
    return Report(
        "Export",
        f"Wrote {folder}, with {count(exported.patterns, 'vector')}.",
        data,
        notes=notes,
        details=details,
    )


def synthesis_report(synthesis: Synthesis, bitstream: Path) -> Report:
    costs = {name: value for name, value in asdict(synthesis).items() if name not in ("problem", "slots")}
    table = ReportTable("", [{"resource": words, "used": costs[name]} for name, words in _COSTS.items()])
    verdict = f"Wrote {bitstream}: it fits, and meets timing up to {synthesis.fmax_mhz} MHz."
    data = costs | {"slots": synthesis.slots, "bitstream": str(bitstream)}
    notes = [_saboteur_note(synthesis.slots)]
    return Report("Synthesis", verdict, data, passed=True, notes=notes, tables=[table])


def with_verification(report: Report, verification: Verification, bitstream: Path) -> Report:
    data = report.data | {"verified": verification.verified, "verification": asdict(verification)}
    if not verification.verified:
        verdict = (
            f"FAIL: the bitstream is not the design, so {bitstream} was not written: {verification.problem}."
        )
        return replace(report, verdict=verdict, data=data | {"bitstream": None}, passed=False, notes=[])
    faults = f", and under {count(verification.faults, 'injected fault')}" if verification.faults else ""
    finding = (
        "PASS: the design that was recovered from it answers over its UART as the model does, on "
        f"{count(verification.patterns, 'seeded pattern')}{faults}. In the model, those patterns expose "
        f"{percent(verification.exposed)} of the stuck bits that change a weight or a bias."
    )
    scope = (
        "Not checked: timing, the silicon, logic that those patterns do not reach, and a wrong bit that the design's "
        "own protection hides without a flag."
    )
    return replace(report, data=data, notes=[finding, *report.notes], leaves_out=[scope])

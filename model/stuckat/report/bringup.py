"""The reports on an export and on a bitstream."""

from dataclasses import asdict
from pathlib import Path

from stuckat.analysis.bringup.export import Exported
from stuckat.hardware.fpga.synthesis import Synthesis
from stuckat.report.content import Report, Table, count, percent


def _saboteurs(slots: int) -> str:
    if not slots:
        return "The saboteurs are left out, so no fault can be injected. --slots N puts them in."
    return (
        f"The saboteurs are in, with {count(slots, 'slot')} each: the configuration port can inject faults. "
        "--slots 0 leaves them out."
    )


def export_report(result: Exported, folder: Path) -> Report:
    data: dict[str, object] = {
        "patterns": result.patterns,
        "cycles": result.layout.cycles,
        "files": result.files,
        "kept": list(result.kept),
        "slots": result.layout.slots,
        "coverage": None,
        "faults": result.faults,
    }
    notes = [
        f"In that folder, `make` runs its cocotb regression, {'with' if result.layout.slots else 'without'} faults.",
        "To check it without Python: iverilog -g2005 -o tb.vvp stuckat_tb.v -f files.f && vvp tb.vvp",
    ]
    if result.kept:
        notes.insert(1, f"Left as found: {', '.join(result.kept)}. Delete one to get stuckat's own again.")
    notes.append(_saboteurs(result.layout.slots))
    if result.faults:
        notes.append(
            f"faults.csv lists {count(result.faults, 'stuck bit')} for a bench of your own; see README.md."
        )
    if found := result.coverage:
        data |= {"coverage": found.exposed / found.active, **asdict(found)}
        share = percent(found.exposed / found.active, 2)
        notes.insert(
            0, f"They expose {found.exposed:,} of one copy's {found.active:,} active stuck bits ({share})."
        )
    return Report("Export", f"Wrote {folder}, with {count(result.patterns, 'vector')}.", data, notes=notes)


def synthesis_report(result: Synthesis, bitstream: Path) -> Report:
    figures = {name: value for name, value in asdict(result).items() if name not in ("problem", "slots")}
    table = Table(
        "", ("resource", "used"), [(name.replace("_", " "), value) for name, value in figures.items()]
    )
    verdict = f"Wrote {bitstream}: it fits, and meets timing up to {result.fmax_mhz} MHz."
    data = figures | {"slots": result.slots, "bitstream": str(bitstream)}
    return Report("Synthesis", verdict, data, True, notes=[_saboteurs(result.slots)], tables=[table])

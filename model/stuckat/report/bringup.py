"""Reports on exporting, synthesising, comparing and diagnosing."""

from dataclasses import asdict
from pathlib import Path

from stuckat.bringup.diagnosis import Comparison, Diagnosis
from stuckat.bringup.export import Exported
from stuckat.fpga.synthesis import Synthesis
from stuckat.readers.capture import Holds
from stuckat.report.content import Report, Table, count, percent

_SHOWN = 20


def export_report(result: Exported, folder: Path) -> Report:
    data: dict[str, object] = {
        "patterns": result.patterns,
        "cycles": result.layout.cycles,
        "files": result.files,
        "slots": result.layout.slots,
        "coverage": None,
        "faults": result.faults,
    }
    notes = ["To check it, in that folder: iverilog -g2005 -o tb.vvp stuckat_tb.v -f files.f && vvp tb.vvp"]
    if result.layout.slots:
        notes.append(
            f"The saboteurs are in, with {count(result.layout.slots, 'slot')} each: the configuration port can "
            "inject faults. --slots 0 leaves them out."
        )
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
    figures = {name: value for name, value in asdict(result).items() if name != "problem"}
    table = Table(
        "", ("resource", "used"), [(name.replace("_", " "), value) for name, value in figures.items()]
    )
    verdict = f"Wrote {bitstream}: it fits, and meets timing up to {result.fmax_mhz} MHz."
    return Report("Synthesis", verdict, figures | {"bitstream": str(bitstream)}, True, tables=[table])


def comparison_report(result: Comparison) -> Report:
    places, first = result.differences, None
    noun = result.holds.removesuffix("s")
    verdict = f"PASS: all {count(result.model.size, noun)} of {count(len(result.model), 'pattern')} agree."
    if len(places):
        pattern, output = places[0].tolist()
        first = {"pattern": pattern, "output": output}
        first |= {name: int(getattr(result, name)[pattern, output]) for name in ("model", "capture")}
        verdict = (
            f"FAIL: {len(places):,} of {count(result.model.size, noun)} differ. The first is pattern {pattern}, "
            f"{noun} {output}: the model gives {first['model']} and the capture has {first['capture']}."
        )
    data = {
        "patterns": len(result.model),
        "mismatches": len(places),
        "first_difference": first,
        "holds": result.holds,
    }
    notes = (
        []
        if result.holds is Holds.OUTPUTS
        else [f"The capture holds {result.holds} alone; no output was compared."]
    )
    if first:
        notes.append("stuckat diagnose looks for the cause.")
    return Report(
        "Comparison",
        verdict,
        data,
        first is None,
        notes=notes,
    )


def diagnosis_report(result: Diagnosis) -> Report:
    names, explained = [str(fault) for fault in result.candidates], bool(result.candidates or result.mistakes)
    data = {
        "matches": result.matches,
        "holds": result.holds,
        "candidates": names,
        "mistakes": result.mistakes,
        "groups": [list(map(str, group)) for group in result.groups],
        "separating_inputs": [] if result.inputs is None else result.inputs.tolist(),
    }
    notes = [f"  {line}" for line in (*result.mistakes, *names[:_SHOWN])]
    if len(names) > _SHOWN:
        notes.append(f"  and {len(names) - _SHOWN:,} more; --json lists them")
    if result.inputs is not None:
        notes.append(
            f"This capture cannot tell the {len(names):,} faults apart. "
            f"{count(len(result.inputs), 'more pattern')} would "
            f"split them into {len(result.groups):,} groups; "
            "--suggest FILE.npz saves the patterns."
        )
    elif len(names) > 1:
        notes.append(
            f"This capture cannot tell the {len(names):,} faults apart, and no other input that was tried can."
        )
    if result.matches:
        verdict = f"The capture equals the model's {result.holds}: there is nothing to explain."
    elif explained:
        verdict = (
            f"Explained exactly by {count(len(names), 'fault')} and {count(len(result.mistakes), 'mistake')}:"
        )
    else:
        verdict = "Nothing explains the capture: no single fault and none of the usual mistakes."
        notes.append(
            "Check DATA and the input scaling. There may also be several faults, or one outside the memories."
        )
    return Report("Diagnosis", verdict, data, result.matches or explained, notes=notes)

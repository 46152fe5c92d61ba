"""Checking that the Verilog which GHDL made does what the VHDL does in GHDL's own simulator."""

import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stuckat.errors import CheckError, InputError
from stuckat.files import scratch_folder
from stuckat.hardware.dut.elaboration import Elaboration
from stuckat.hardware.dut.keys import DutKeys
from stuckat.hardware.dut.ports import named_ports
from stuckat.hardware.dut.stimulus import CYCLES, random_stimulus
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.cocotb import read_results, require_passed, run_cocotb, run_cocotb_on_ghdl
from stuckat.hardware.tools.ghdl import compile_ghdl
from stuckat.hardware.tools.icarus import compile_icarus

log = logging.getLogger(__name__)
#: For each cycle, the bits of each output.
Trace = list[dict[str, str]]
_BENCH = "stuckat.testbench.benches.trace"
_TIMEOUT = 600
#: A register with no initial value is X in Verilog, where VHDL has a default or takes an `else`.
_SETTLING_CYCLES = CYCLES // 4


def _outputs(found: Elaboration) -> list[str]:
    return [name for name, port in found.ports.items() if port.kind == "output"]


def _write_job(keys: DutKeys, found: Elaboration, folder: Path) -> None:
    clock = named_ports(keys, found).get("clock")
    stimulus = random_stimulus(keys, found)
    job = {
        "widths": {name: port.bits for name, port in found.ports.items()},
        "outputs": _outputs(found),
        "clock": clock.name if clock else None,
        "stimulus": [{name: hex(level) for name, level in levels.items()} for levels in stimulus],
    }
    (folder / "stuckat_job.json").write_text(json.dumps(job))


def _read_trace(found: Elaboration, folder: Path) -> Trace:
    file = folder / "stuckat_trace.out"
    lines = file.read_text().splitlines() if file.exists() else []
    outputs = _outputs(found)
    return [dict(zip(outputs, line.split(), strict=True)) for line in lines]


def _copy_images(images: Mapping[Path, bytes], home: Path, folder: Path) -> Path:
    """Returns the copy of `home`, where whatever the VHDL writes is thrown away."""
    root = os.path.commonpath([home, *images])
    for place, content in images.items():
        copy = folder / place.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    copied_home = folder / home.relative_to(root)
    copied_home.mkdir(parents=True, exist_ok=True)
    return copied_home


def _why_stopped(folder: Path) -> str:
    """GHDL's own error, or else the bench's."""
    printed = (folder / "ghdl.log").read_text(errors="replace")
    reason = re.search(r"(?::error:|:\d+:\d+:(?![@ ]*(?:\d|warning|note))|AssertionError:) *(.+)", printed)
    return reason[1] if reason else "it gave no reason"


def _vhdl_trace(keys: DutKeys, found: Elaboration, sources: Sequence[Path], folder: Path) -> Trace:
    _write_job(keys, found, folder)
    with suppress(CheckError):  # the length of the trace says how far it got
        command = compile_ghdl(sources, found.top, keys.parameters, folder)
        run_cocotb_on_ghdl(command, folder, found.top, _BENCH, timeout=_TIMEOUT)
    return _read_trace(found, folder)


def _verilog_trace(keys: DutKeys, found: Elaboration) -> Trace:
    with scratch_folder() as folder:
        _write_job(keys, found, folder)
        source = folder / "from_vhdl.v"
        source.write_text(found.from_vhdl, "latin-1")
        try:
            compile_icarus(Build([source], folder, is_foreign=True), found.top, {}, waves=False)
        except InputError as error:
            raise InputError(
                f"this GHDL mistranslates the design: {error.__cause__}; use a newer one"
            ) from None
        printed = run_cocotb(folder, found.top, _BENCH, timeout=_TIMEOUT)
        require_passed(read_results(folder, printed))
        return _read_trace(found, folder)


def _differing_bit(vhdl: str, verilog: str, cycle: int) -> int | None:
    excused = "X" if cycle < _SETTLING_CYCLES else ""
    for bit, (wanted, got) in enumerate(zip(reversed(vhdl), reversed(verilog), strict=True)):
        if wanted in "01" and got not in (wanted, excused):
            return bit
    return None


def _compare(vhdl: Trace, verilog: Trace) -> None:
    for cycle, (wanted, got) in enumerate(zip(vhdl, verilog, strict=False)):
        for name in wanted:
            if (bit := _differing_bit(wanted[name], got[name], cycle)) is not None:
                raise InputError(
                    f"this GHDL mistranslates the design: in cycle {cycle} of random inputs, bit {bit} of the "
                    f"port {name} is {wanted[name][~bit]} in the VHDL and {got[name][~bit]} in the Verilog; the "
                    "usual cause is a `resize` that narrows a signed value, so use a newer GHDL, or write that as "
                    "the sign bit and a slice"
                )


def _warn_if_idle(keys: DutKeys, found: Elaboration, vhdl: Trace) -> None:
    named = named_ports(keys, found)
    results = [named[key].name for key in ("output.data", "output.decision") if key in named]
    for name in dict.fromkeys(results or _outputs(found)):
        levels = {outputs[name] for outputs in vhdl if re.search("[01]", outputs[name])}
        if len(levels) > 1:
            return
    log.warning("random inputs never changed the design's result, so GHDL's translation is all but unchecked")


def check_translation(
    keys: DutKeys, found: Elaboration, sources: Sequence[Path], images: Mapping[Path, bytes], home: Path
) -> None:
    """`images` has the content of each file that the VHDL may read, by the place where it looks."""
    with scratch_folder() as scratch:
        folder = _copy_images(images, home, scratch)
        vhdl = _vhdl_trace(keys, found, sources, folder)
        reason = _why_stopped(folder)
    if not vhdl:
        raise InputError(f"GHDL cannot simulate the VHDL, so its translation cannot be checked: {reason}")
    _compare(vhdl, _verilog_trace(keys, found))
    if len(vhdl) < CYCLES:
        stop = f"only {len(vhdl)} of {CYCLES} cycles, since random inputs stopped the VHDL"
        log.warning("GHDL's translation was checked for %s: %s", stop, reason)
    else:
        _warn_if_idle(keys, found, vhdl)

"""Having Yosys reduce Verilog to gates."""

import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from stuckat.cache import cache_path, package_digest, read_cached, write_cached
from stuckat.files import scratch_folder
from stuckat.hardware.gates.netlist import CONSTANT_NETS, Netlist, Nets
from stuckat.hardware.gates.yosys_json import Multiplier, read_netlist
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.process import installation
from stuckat.hardware.tools.yosys import TopModule, run_yosys

#: Selects the wires that some vendor's attribute tells synthesis to keep.
_MARKED_WIRES = "a:keep " + " ".join(
    f"a:{name} %u"
    for name in ("KEEP", "dont_touch", "DONT_TOUCH", "syn_preserve", "syn_keep", "preserve", "dont_merge")
)
_PLAIN_FLOPS = "-nodffe -nosdff"
_SPREAD_CONSTANTS = ("opt_expr -fine -mux_bool -undriven", f"opt_dff {_PLAIN_FLOPS}", "opt_clean")
_MAP_ALL_BUT_MULTIPLIERS = ("chtype -map $mul hidden_mul", "techmap", "chtype -map hidden_mul $mul")


def _mapping(keeps_multipliers: bool) -> list[str]:
    """ABC would save under 1% of the gates, and lose their lines.

    Nothing is merged once the hierarchy is flat, so copies stay apart; but constants spread, and unused logic goes.
    """
    return [
        "setattr -set stuckat_register 1 t:$*ff* t:$*latch* %u %co:+[Q] w:* %i",
        f"setattr -set keep 1 {_MARKED_WIRES} %ci:+[Q] t:$*ff* %i",  # or else equal flip-flops are merged
        "setattr -unset src t:* t:$* %d t:$paramod* %u",
        *("opt_clean", "memory_collect", f"opt {_PLAIN_FLOPS}", "wreduce", "async2sync t:$*ff*", "dffunmap"),
        *(_MAP_ALL_BUT_MULTIPLIERS if keeps_multipliers else ["techmap"]),
        f"opt -fast -full {_PLAIN_FLOPS}",
        *("setattr -unset keep_hierarchy", "setattr -mod -unset keep_hierarchy", "flatten"),
        "delete t:$scopeinfo",  # newer versions of Yosys leave one where each instance was
        *_SPREAD_CONSTANTS * 2,
        *(_MAP_ALL_BUT_MULTIPLIERS if keeps_multipliers else []),  # one by a power of two has become a shift
        "write_json stuckat_netlist.json",
    ]


def _mapped(top: TopModule, steps: Sequence[str]) -> tuple[bytes, str]:
    """The JSON, and Yosys's warnings."""
    warnings = run_yosys(top, steps)
    return (top.build.home / "stuckat_netlist.json").read_bytes(), warnings


def _mapped_once(top: TopModule, steps: Sequence[str]) -> bytes:
    """For our own Verilog, which reads no file but those in its home."""
    build = top.build
    files = {*build.sources, *build.headers, *filter(Path.is_file, build.home.iterdir())}
    contents = sorted((path.name, path.read_bytes()) for path in files)
    ports = (top.name, top.tied_low, top.ignored)
    path = cache_path("netlists", (installation("yosys"), package_digest(), ports, steps, contents))
    if kept := read_cached(path):
        return zlib.decompress(kept)
    text, _ = _mapped(top, steps)
    write_cached(path, zlib.compress(text, level=1))
    return text


def _factor(bits: Nets, is_signed: bool) -> str:
    """As Verilog."""
    names = [f"1'b{bit}" if bit in CONSTANT_NETS else f"factors[{bit}]" for bit in reversed(bits)]
    return f"{'$signed' if is_signed else ''}({{{', '.join(names)}}})"


@cache
def _multiplier_gates(multiplier: Multiplier) -> Netlist:
    a, b, is_signed, product_bits = multiplier
    first_input = len(CONSTANT_NETS)
    verilog = f"""
        module multiplier (
            input wire clk,
            input wire [{max(first_input, *a, *b)}:{first_input}] factors,
            output wire [{product_bits - 1}:0] product
        );
            assign product = {_factor(a, is_signed)} * {_factor(b, is_signed)};
        endmodule
    """
    with scratch_folder() as folder:
        source = folder / "multiplier.v"
        source.write_text(verilog)
        top = TopModule(Build([source], folder), "multiplier")
        return read_netlist(_mapped_once(top, _mapping(keeps_multipliers=False)), top, _multiplier_gates)


def reduce_to_gates(top: TopModule, first_steps: Sequence[str] = ()) -> tuple[Netlist, str]:
    """The netlist, and Yosys's warnings about a user's design.

    Most gates of our own designs are in equal multipliers, so one is reduced by itself and copied. A user's go
    with the rest, since they may have constant weights and share their gates.
    """
    if top.build.is_foreign:
        text, warnings = _mapped(top, [*first_steps, *_mapping(keeps_multipliers=False)])
    else:
        text, warnings = _mapped_once(top, [*first_steps, *_mapping(keeps_multipliers=True)]), ""
    return read_netlist(text, top, _multiplier_gates), warnings

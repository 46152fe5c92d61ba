"""The regression can fail: each one-line bug, planted in a copy of the RTL, is caught."""

from typing import NamedTuple

import pytest

from benches import mutant
from cases import CODED, conformance
from hdl.test_mlp import extremes, run_mlp
from stuckat import PLAIN, TMR, CheckError, Redundancy


class Bug(NamedTuple):
    module: str
    line: str
    buggy_line: str
    network: str = "relu-argmax"
    scheme: Redundancy = PLAIN


BUGS = {
    "unsigned weight": Bug(
        "mac_array", "wire signed [WEIGHT_BITS-1:0] weight", "wire [WEIGHT_BITS-1:0] weight"
    ),
    "sum not restarted": Bug("mac_array", "if (clear) acc <= 0", "if (clear) acc <= acc[0] === 1'b1"),
    "bias not sign-extended": Bug("bias_adder", "$signed(word)", "word"),
    "narrow word not sign-extended": Bug("code", "ENCODING == SIGNED && word[BITS-1]", "1'b0"),
    "table index off by one": Bug(
        "activation", "narrow} + MIDDLE;", "narrow} + MIDDLE - (narrow == 1);", "sigmoid-sign"
    ),
    "table index wraps": Bug("activation", "IS_TABLE ? 0 : WRAP", "IS_TABLE ? 1 : WRAP", "one-one-one"),
    "relu passes negatives": Bug("requantize", "RELU != 0 &&", "1'b0 &&"),
    "rounding floors": Bug("requantize", "floored + (round_up ? ONE : ZERO)", "floored", "regression"),
    "saturation to the wrong end": Bug(
        "requantize", "? ~MOST_POSITIVE : MOST_POSITIVE", "? MOST_POSITIVE : ~MOST_POSITIVE"
    ),
    "saboteur masks swapped": Bug("saboteur", "(word & ~zeroed) ^ flip", "(word & ~flip) ^ zeroed"),
    "saboteur never disarms": Bug("saboteur", "if (disarm ||", "if ((disarm && armed[slot] !== 1'b1) ||"),
    "fault reaches every copy": Bug("command", "to_copy == copy", "1'b1", scheme=TMR),
    "voter ignores a copy": Bug("majority", "i < COPIES; i", "i < COPIES - 1; i", scheme=TMR),
    "voter flags nothing": Bug("combine", "|is_common ? ~is_common : ~is_median", "0", scheme=TMR),
    "mean is not floored": Bug(
        "divide", "digits ^ invert;", "(digits ^ invert) - invert;", "one-one-one", Redundancy(3)
    ),
    "argmax takes the last of equals": Bug("decide", "acc > best", "acc >= best", "ties"),
    "output ignores a stall": Bug("control", "sent = out_valid && out_ready", "sent = out_valid"),
    "input ignores a gap": Bug("sequencer", "(!in_ready || in_valid)", "(!in_ready || in_valid || !first)"),
    "reset forgets the output": Bug(
        "control", "& {STATE_BITS{!rst}}", "& {{6{!rst}}, !rst || out_valid === 1'b1, !rst}"
    ),
    "write goes to every lane": Bug("memory", "if (wr_lane == lane[15:0])", "if (1'b1)"),
    "ECC corrects nothing": Bug("code", "word ^ culprit(syndrome)", "word", scheme=CODED[0]),
    "flags of the last lane only": Bug("code", "word = all[", "found = 0; word = all[", scheme=CODED[0]),
    "ECC writes no parity": Bug("code", "{^{hamming, plain},", "{1'b0,", scheme=CODED[0]),
    "flags are never cleared": Bug(
        "result_stage", "restart ? 5'd0", "restart ? {3'd0, rst ? 2'd0 : flags}", scheme=CODED[0]
    ),
    "X on an output": Bug("decide", "decision <= index;", "decision <= index | 1'bx;"),
    "Z on an output": Bug("combine", "assign disagree = {COPIES{1'b0}}", "assign disagree = {COPIES{1'bz}}"),
}


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.long
def test_the_bug_is_caught(folder, bug):
    module, old, new, name, scheme = BUGS[bug]
    hdl = mutant(folder, f"stuckat_{module}.v", old, new)
    # It must compile, and then fail in a test.
    with pytest.raises(CheckError, match=r"cocotb test .* did not pass"):
        run_mlp(folder, *(extremes() if name == "ties" else conformance(name)), scheme, 2, hdl)

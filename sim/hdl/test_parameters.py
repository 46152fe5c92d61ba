"""Parameters that would give wrong sums do not elaborate."""

import pytest

from cases import SCHEMES, random_network
from mutation.networks import CASES
from stuckat import CheckError, Design
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.rtl.sources import HDL
from stuckat.testbench import Layout, write_design


@pytest.mark.parametrize("n", range(40))
@pytest.mark.ci
def test_an_accumulator_one_bit_too_narrow_is_refused(folder, n):
    layout = Layout(Design(random_network(n)[0], SCHEMES[n % len(SCHEMES)]), lanes=1, slots=0)
    *_, top = sources = write_design(layout, folder)
    compile_icarus(Build(sources, folder), "stuckat_top", {}, waves=False)
    top.write_text(
        top.read_text().replace(f".ACC_BITS({layout.acc_bits})", f".ACC_BITS({layout.acc_bits - 1})")
    )
    with pytest.raises(CheckError, match="ACC_BITS_is_too_narrow"):
        compile_icarus(Build(sources, folder), "stuckat_top", {}, waves=False)


def test_a_checker_of_products_that_wrap_is_refused(folder):
    *_, top = sources = write_design(Layout(Design(CASES["wrapping"][0]), lanes=1, slots=0), folder)
    top.write_text(top.read_text().replace(".SLOTS(0)", ".SLOTS(0), .SELF_CHECK(1)"))
    with pytest.raises(CheckError, match="ACC_BITS_is_too_narrow"):
        compile_icarus(Build(sources, folder), "stuckat_top", {}, waves=False)


@pytest.mark.parametrize(
    "parameters",
    [
        {"STORED_BITS": 23},
        {"CODE": 17, "STORED_BITS": 50},
        {"BITS": 58, "STORED_BITS": 66},
        {"STAGED": 0},
    ],
)
def test_a_word_that_does_not_suit_its_code_is_refused(folder, parameters):
    with pytest.raises(CheckError, match="STORED_BITS_does_not_suit"):
        compile_icarus(Build([HDL / "stuckat_code.v"], folder), "stuckat_code", parameters, waves=False)

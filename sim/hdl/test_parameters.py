"""Parameters that would give wrong sums do not elaborate."""

import pytest

from cases import SCHEMES, random_network
from stuckat import CheckError, Design
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.testbench import Layout, write_design


@pytest.mark.parametrize("n", range(40))
def test_an_accumulator_one_bit_too_narrow_is_refused(folder, n):
    layout = Layout(Design(random_network(n)[0], SCHEMES[n % len(SCHEMES)]), lanes=1, slots=0)
    *_, top = sources = write_design(layout, folder)
    compile_icarus(Build(sources, folder), "stuckat_top", {}, waves=False)
    top.write_text(
        top.read_text().replace(f".ACC_BITS({layout.acc_bits})", f".ACC_BITS({layout.acc_bits - 1})")
    )
    with pytest.raises(CheckError, match="ACC_BITS_is_too_narrow"):
        compile_icarus(Build(sources, folder), "stuckat_top", {}, waves=False)

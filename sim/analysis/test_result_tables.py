"""The results of simulations give their tables in Python."""

import pytest

import stuckat
from cases import conformance


def test_a_cosim_has_a_row_for_each_fault():
    result = stuckat.cosim(*conformance("one-one-one"), sample=3, drill=False)
    frame = result.to_frame()
    assert frame.fault.tolist() == [str(result.fault_list[int(index)]) for index in result.indices]
    assert frame.wrong.sum() == result.wrong and str(result).startswith("PASS")


@pytest.mark.ci
def test_an_assessment_has_a_row_for_each_part_and_its_gates_one_for_each_fault():
    result = stuckat.assess(*conformance("relu-argmax"), lanes=1)
    assert result.to_frame().faults.sum() == result.account.total.faults
    assert list(result.figures()) == ["harm"] and "silent or hung" in result._repr_html_()

    gates = result.account.logic.campaign
    assert (gates.to_frame().outcome == "silent").sum() == gates.to_dict()["silent"] > 0

"""A tool has hung when it has had its time, and not because the machine is busy."""

import sys

import pytest

from stuckat import CheckError
from stuckat.hardware.tools.process import run_tool

#: Its child wakes it after 3 s. To the tool, that is a machine with no processor to spare.
STARVED = "(sleep 3; kill -CONT $$) & kill -STOP $$; echo done"


def test_time_without_a_processor_does_not_count(tmp_path):
    assert run_tool(["sh", "-c", STARVED], tmp_path, timeout=1) == "done\n"


@pytest.mark.parametrize(
    "code", ["while True: pass", "import time; time.sleep(600)"], ids=["spins", "sleeps"]
)
@pytest.mark.ci
def test_a_tool_that_never_ends_has_hung(tmp_path, code):
    with pytest.raises(CheckError, match="hung: it was stopped after 1 s"):
        run_tool([sys.executable, "-c", code], tmp_path, timeout=1)

import re
import shutil

import pytest

from benches import BUILD, SEED, WAVES
from stuckat.rtl.sources import HDL
from stuckat.testbench import module_files, run_bench


def pytest_report_header():
    return f"SEED={SEED}; logs, results.xml and, with WAVES=1, waves.vcd are under {BUILD}"


@pytest.fixture
def folder(request):
    """The test's own folder, which stays for a look after the run."""
    path = BUILD / request.path.parent.name / request.path.stem / re.sub(r"\W+", "_", request.node.name)
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


@pytest.fixture
def bench(request, folder):
    """Runs the cocotb tests in the calling file on one module, and gives the names of those that passed."""

    def run(top, **parameters):
        return run_bench(
            [*module_files(), *HDL.glob("board/*.v")],
            top,
            f"{request.path.parent.name}.{request.path.stem}",
            folder,
            parameters=parameters,
            seed=SEED,
            waves=WAVES,
            timeout=120,
        )

    return run

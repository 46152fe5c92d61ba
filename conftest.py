"""Fixtures for both tests/ and sim/."""

import json
import math
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import stuckat
from cases import conformance
from stuckat.cli import progress
from stuckat.cli.main import run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The workers share it, and so their builds and netlists."""
    own_folder = tmp_path_factory.getbasetemp()
    run_folder = own_folder.parent if "PYTEST_XDIST_WORKER" in os.environ else own_folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STUCKAT_CACHE", str(run_folder / "a cache"))
        yield


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, cause):
        """Exit status 2 and one line that names the cause."""
        return (self.status, self.out, self.err.count("\n")) == (2, "", 1) and cause in self.err


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(progress, "QUIET_SECONDS", math.inf)  # what it prints must not depend on the clock

    def invoke(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return CommandResult(status, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="session")
def sonar():
    return stuckat.load_data("sonar")


@pytest.fixture(scope="session")
def sonar_float(sonar):
    return stuckat.train(sonar, 24, algorithm="backprop", scale="none", test=0).network


@pytest.fixture(scope="session")
def sonar_fixed(sonar, sonar_float):
    return stuckat.quantize(sonar_float, sonar).network


@pytest.fixture
def case_files(cli):
    """Writes a conformance case into the command's folder, and gives its NET and DATA arguments."""

    def write(name):
        network, x = conformance(name)
        stuckat.save_network(network, "net.json")
        np.savez("data.npz", x=x)
        return "net.json", "data.npz"

    return write


def pytest_addoption(parser):
    parser.addoption(
        "--bitstream", action="store_true", help="Run only the tests that need the chip database."
    )
    parser.addoption("--long", action="store_true", help="Run only the tests that are marked as long.")
    parser.addoption(
        "--outside", metavar="FOLDER", help="Run only the tests of the third-party files in this folder."
    )
    parser.addoption(
        "--designs", metavar="FOLDER", help="Run only the tests of the public designs in this folder."
    )


def _mark_as_long(items):
    cases_so_far = Counter()
    for item in items:
        if item.get_closest_marker("ci"):
            item.add_marker("long")
        for mark in item.iter_markers("first"):
            cases_so_far[item.function] += 1
            if cases_so_far[item.function] > mark.args[0]:
                item.add_marker("long")


def pytest_collection_modifyitems(config, items):
    """The tests of each mark, and those of each folder, are runs of their own, so that no run skips anything."""
    _mark_as_long(items)
    folders = {"outside", "designs"}
    wanted_folders = {name for name in folders if config.getoption(name) is not None}
    marks = {"long", "bitstream"}
    wanted_marks = {name for name in marks if config.getoption(name)}

    def is_wanted(item):
        its_marks = marks.intersection(mark.name for mark in item.iter_markers())
        return folders.intersection(item.fixturenames) == wanted_folders and its_marks == wanted_marks

    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def outside(pytestconfig):
    """Third-party models and tables, which are not part of the project."""
    folder = Path(pytestconfig.getoption("outside")).resolve()
    assert (folder / "models").is_dir(), (
        f"{folder} lacks the third-party files; docs/reference/code.md lists them"
    )
    return folder


@pytest.fixture(scope="session")
def designs(pytestconfig):
    """Checkouts of other people's designs, which are not part of the project."""
    return Path(pytestconfig.getoption("designs")).resolve()

"""What the Verilog's comments name, and what the lists of bugs quote from it, is really there."""

import pkgutil
import re

import pytest

import planted_bugs
from mutation.__main__ import EQUIVALENT, ROOT, WHOLE_DESIGN, regression_files
from mutation.generate import all_mutants
from stuckat.rtl.sources import HDL

FILES = sorted(HDL.rglob("*.v"))
COMMENTS = "\n".join(re.findall(r"//.*", "".join(path.read_text() for path in FILES)))


@pytest.mark.parametrize("name", sorted(set(re.findall(r"\bstuckat(?:\.\w+)+", COMMENTS))))
def test_a_python_name_in_a_comment_resolves(name):
    pkgutil.resolve_name(name)


def test_every_python_twin_has_its_full_name():
    assert [twin for twin in re.findall(r"Python twin:.*", COMMENTS) if "stuckat." not in twin] == []


def test_every_module_in_a_comment_exists():
    assert set(re.findall(r"\bstuckat_\w+", COMMENTS)) <= {path.stem for path in FILES}


def test_every_planted_bug_has_one_place():
    for group in (value for name, value in vars(planted_bugs).items() if name.isupper()):
        for name, (module, old, _) in group.items():
            assert (HDL / planted_bugs.file_of(module)).read_text().count(old) == 1, name


def test_every_equivalent_mutant_is_generated():
    assert EQUIVALENT - set(map(str, all_mutants())) == set()


def test_the_mutation_run_finds_its_benches():
    names = [path.stem.removeprefix("test_") for path in regression_files(ROOT, "delay")]
    assert names == ["delay", *WHOLE_DESIGN]

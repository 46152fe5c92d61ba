"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import stuckat

ROOT = Path(stuckat.__file__).parent
#: Each may import only from those before it. The first line has single files, and the second the groups.
ORDER = """version errors choices arrays files cache threads steps result
spec faults engine formats rtl hardware testbench analysis report cli"""


def imports():
    """Each module of the package with each that it imports, both as the parts of their names."""
    for path in ROOT.glob("*/**/*.py"):
        importer = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("stuckat."):
                yield importer, tuple(node.module.split(".")[1:])


def test_a_group_imports_only_from_those_before_it():
    place = ORDER.split().index
    backward = [
        (importer, imported) for importer, imported in imports() if place(imported[0]) > place(importer[0])
    ]
    assert backward == []


def test_the_files_and_folders_of_a_group_do_not_import_in_a_circle():
    graph = TopologicalSorter()
    for importer, imported in imports():
        if importer[:2] != imported[:2]:
            graph.add(importer[:2], imported[:2])
    order = list(graph.static_order())  # it raises on a circle, and names it
    assert order.index(("spec", "golden")) < order.index(("cli", "commands"))

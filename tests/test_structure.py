"""Imports run one way."""

import ast
from pathlib import Path

import stuckat

#: Each package may import only from those before it.
ORDER = """version errors choices arrays files cache stopping native fixedpoint networks redundancy design faults golden
engine scoring quantizing readers training tools rtl gates dut link fpga testbench targets campaign bringup studies
report cli"""


def test_imports_run_one_way():
    root, order = Path(stuckat.__file__).parent, ORDER.split()
    backward = []
    for path in root.glob("*/**/*.py"):
        own = path.relative_to(root).parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("stuckat."):
                backward += [(path.name, node.module)] * (
                    order.index(node.module.split(".")[1]) > order.index(own)
                )
    assert backward == []

"""Reading back what a top sets in its stuckat_mlp. Users edit an export's tops, so their Verilog is the record."""

from functools import lru_cache
from pathlib import Path
from typing import Any


@lru_cache(maxsize=8)
def _parameters_in(verilog: str) -> dict[str, str]:
    from pyslang import parsing, syntax

    parameters = {}

    def text_of(expression: Any) -> str:
        nodes: list[Any] = []
        expression.visit(nodes.append)
        return "".join(node.rawText for node in nodes if isinstance(node, parsing.Token))

    def visit(node: Any) -> None:
        if isinstance(node, syntax.HierarchyInstantiationSyntax) and node.type.valueText == "stuckat_mlp":
            for setting in node.parameters.parameters if node.parameters else ():
                if isinstance(setting, syntax.NamedParamAssignmentSyntax) and setting.expr:
                    parameters[setting.name.valueText] = text_of(setting.expr)

    tree = syntax.SyntaxTree.fromText(verilog)
    tree.root.visit(visit)
    return parameters


def top_parameters(top: Path) -> dict[str, str]:
    """Each parameter's value as it is written, without spaces or comments."""
    return _parameters_in(top.read_text(errors="replace"))

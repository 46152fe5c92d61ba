"""The AXI wrapper's top. hdl/axi has its modules, and docs/axi.md its registers."""

from stuckat.rtl.layout import Layout
from stuckat.rtl.parameters import design_digest, mlp_parameters
from stuckat.rtl.sources import render, top_ports


def _whole_bytes(bits: int) -> int:
    return -(-bits // 8) * 8


def axi_sizes(layout: Layout) -> dict[str, int]:
    """The widths of its streams."""
    return {
        "in": _whole_bytes(layout.network.input_format.bits),
        "out": _whole_bytes(layout.out_bits),
        "user": 8 + _whole_bytes(layout.decision_bits),
    }


def axi_top(layout: Layout) -> str:
    return render(
        "stuckat_axi_top.v",
        layout=layout,
        parameters=mlp_parameters(layout) | {"INSPECT": 1},
        ports=top_ports(layout),
        sizes=axi_sizes(layout),
        digest=design_digest(layout)[::-1].hex(),
    )

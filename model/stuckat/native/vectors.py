"""Vectors for kernels, which LLVM maps to whatever the processor has. `lowering` gives each function its meaning.

They have + - * >> & | ^ < > and !=, with each other and with numbers. A count of `lanes` is a constant.
"""

from typing import Any

Vector = Any


class _Intrinsic:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def _numba_type_(self) -> Any:
        from stuckat.native import lowering  # it imports Numba

        return lowering.typed(self._name)


def _named(names: str) -> Any:
    return map(_Intrinsic, names.split())


columns, load, store, store_where, repeated = _named("columns load store store_where repeated")
item, with_item, where, count = _named("item with_item where count")
add_pair_products, lowest_bit = _named("add_pair_products lowest_bit")

"""The arithmetic of self-checking: every sum of products is computed again modulo 31."""

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.networks.fixed import require_fixed
from stuckat.networks.network import Network

RESIDUE_BITS = 5


def residue(numbers: Array) -> Array:
    """The twin of hdl/stuckat_residue.v."""
    return numbers % ((1 << RESIDUE_BITS) - 1)


def require_exact_sums(network: Network) -> None:
    """A residue cannot follow bits that are dropped."""
    fixed = require_fixed(network, "self-check")
    for k in range(len(fixed.layers)):
        if fixed.product_shift(k) or fixed.wraps(k):
            cause = "rounds each product" if fixed.product_shift(k) else "has a sum that can wrap"
            raise InputError(f"self-check needs exact sums, and layer {k} {cause}; use --tmr")

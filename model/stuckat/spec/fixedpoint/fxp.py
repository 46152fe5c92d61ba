"""Exchanging values with fxpmath. Its arithmetic is never used: it is slow, and wrong from 55 bits."""

import numpy as np
from fxpmath import Fxp
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.formats import Encoding, Format


def to_fxp(raw: ArrayLike, format: Format) -> Fxp:
    """Raw integers as an `Fxp` of the same format."""
    word = {
        "signed": format.encoding is not Encoding.UNSIGNED,
        "n_word": format.bits + (format.encoding is Encoding.BIPOLAR),
        "n_frac": format.frac,
    }
    if format.zero or format.scale != 1:  # fxpmath forgets the scale of raw values
        return Fxp(
            format.real(raw), scale=format.scale, bias=-format.zero * format.step, rounding="around", **word
        )
    return Fxp(np.asarray(raw, np.int64), raw=True, **word)


def reals(values: ArrayLike | Fxp, what: str) -> Array:
    """Numbers, or an `Fxp` of any format, as finite float64. `what` names them in an error."""
    try:
        numbers = np.asarray(values.get_val() if isinstance(values, Fxp) else values)
    except ValueError:
        raise InputError(f"{what}: the rows differ in length") from None
    if numbers.dtype.kind not in "biuf":
        raise InputError(f"{what}: expected real numbers, got {numbers.dtype}")
    result = numbers.astype(np.float64, copy=False)
    if not np.isfinite(result).all():
        place = tuple(np.argwhere(~np.isfinite(result))[0].tolist())
        kind = "NaN" if np.isnan(result[place]) else "infinite"
        raise InputError(f"{what}{list(place)} is {kind}")
    return result

"""A campaign's results as rows of a table. docs/campaigns.md describes the columns."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stuckat.analysis.campaign.results import OUTCOMES, Campaign
from stuckat.arrays import Array
from stuckat.faults.lists import FaultBlock
from stuckat.faults.sources import Indices, as_array
from stuckat.formats.results import BATCH, Piece, Rows, numbers, texts
from stuckat.spec.fault import name_pieces


def _located(block: FaultBlock, indices: Indices) -> tuple[Array, Array, Array, Array]:
    """The copy and the place of each site that has one of these faults; and each fault's site and effect."""
    own = as_array(indices) - block.start
    sites = own // block.per_place
    which = block.locate(as_array(indices))[2] if block.by_sign else own - sites * block.per_place
    if isinstance(indices, range):
        distinct, codes = np.arange(sites[0], sites[-1] + 1), sites - sites[0]
    else:
        distinct, codes = np.unique(sites, return_inverse=True)
    copy, place = np.divmod(distinct, block.places)
    return copy, place, codes.astype(np.int32), which.astype(np.int32)


def _names(block: FaultBlock, indices: Indices) -> Rows:
    copy, place, site, which = _located(block, indices)
    index, count = np.unravel_index(place, block.shape), len(place)
    copy_text, *index_text = (numbers(each).cast(pa.string()) for each in (copy, *index))
    words = name_pieces(copy_text if block.copies > 1 else None, block.layer, block.site, index_text, "")
    stem = pc.binary_join_element_wise(
        *(texts([word])[0] if isinstance(word, str) else word for word in words)
    )
    bits = [effect.bit for effect in block.effects]
    return {
        "fault": [Piece(stem, site), Piece(texts(list(map(str, block.effects))), which)],
        "copy": [Piece(numbers(copy.astype(np.int16)), site)],
        "layer": [Piece(numbers(np.full(count, block.layer, np.int16), not block.site.is_in_a_layer), site)],
        "part": [Piece(texts([block.part]), np.zeros_like(site))],
        "unit": [Piece(numbers(index[0].astype(np.int32)), site)],
        "input": [Piece(numbers(index[-1].astype(np.int32), len(index) == 1), site)],
        "bit": [
            Piece(pa.concat_arrays([numbers(np.array([b or 0], np.int8), b is None) for b in bits]), which)
        ],
    }


def rows_of(campaign: Campaign) -> Iterator[Rows]:
    results = {name: column for name, column in campaign.columns.items() if name != "active"}
    if campaign.weights is not None:
        results["weight"] = campaign.weights
    for block, span in campaign.fault_list.split(campaign.indices):
        for start in range(span.start, span.stop, BATCH):
            rows = slice(start, min(start + BATCH, span.stop))
            yield _names(block, campaign.indices[rows]) | {
                "outcome": [Piece(texts(OUTCOMES), campaign.outcomes(rows))],
                **{name: [Piece(numbers(column[rows]))] for name, column in results.items()},
            }

"""A campaign's results as rows of a table. docs/reference/campaigns.md describes the columns."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stuckat.analysis.campaign.results import OUTCOMES, Campaign
from stuckat.arrays import Array
from stuckat.faults.lists import FaultBlock
from stuckat.faults.sources import as_array
from stuckat.formats.results_file import BATCH_ROWS
from stuckat.spec.fault import name_pieces


def _fault_columns(block: FaultBlock, indices: Array) -> dict[str, pa.Array]:
    """Each fault's name and where it is. The faults on one place share all but their effect, so that is done once."""
    copies, places, effects = block.locate(indices)
    is_new_place = np.diff(copies * block.places + places, prepend=-1) != 0
    place_of_fault = pa.array(np.cumsum(is_new_place) - 1)
    copy = pa.array(copies[is_new_place], pa.int16())
    index = [pa.array(axis, pa.int32()) for axis in np.unravel_index(places[is_new_place], block.shape)]

    copy_text = copy.cast(pa.string()) if block.copies > 1 else None
    index_texts = [axis.cast(pa.string()) for axis in index]
    pieces = name_pieces(copy_text, block.layer, block.site, index_texts, effect="")
    place_names = pc.binary_join_element_wise(*pieces, "").take(place_of_fault)
    effect_names = pa.array(map(str, block.effects)).take(effects)
    rows = len(indices)
    return {
        "fault": pc.binary_join_element_wise(place_names, effect_names, ""),
        "copy": copy.take(place_of_fault),
        "layer": pa.repeat(pa.scalar(block.layer if block.site.is_in_a_layer else None, pa.int16()), rows),
        "part": pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [block.part]),
        "unit": index[0].take(place_of_fault),
        "input": index[1].take(place_of_fault) if len(index) > 1 else pa.nulls(rows, pa.int32()),
        "bit": pa.array([effect.bit for effect in block.effects], pa.int8()).take(effects),
    }


def record_batches(campaign: Campaign) -> Iterator[pa.RecordBatch]:
    results = {name: column for name, column in campaign.columns.items() if name != "active"}
    if campaign.weights is not None:
        results["weight"] = campaign.weights
    for block, span in campaign.fault_list.split(campaign.indices):
        for start in range(span.start, span.stop, BATCH_ROWS):
            rows = slice(start, min(start + BATCH_ROWS, span.stop))
            columns = _fault_columns(block, as_array(campaign.indices[rows]))
            columns["outcome"] = pa.DictionaryArray.from_arrays(campaign.outcomes(rows), OUTCOMES)
            columns |= {name: column[rows] for name, column in results.items()}
            yield pa.record_batch(columns)

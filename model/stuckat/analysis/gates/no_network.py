"""A user's design on gates, with no network: whatever its ports give without a fault is right."""

from dataclasses import replace

import numpy as np

from stuckat.analysis.gates.prepare import PreparedNetlist, Reducer, prepare_netlist
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.stand_in import StandIn, field_bits, raw_patterns, stand_in, without_network
from stuckat.hardware.dut.takes import DriverWiring
from stuckat.hardware.simulation.driver_run import DriverJob, run_job
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.hls import refuse_hls_type


def _for_driver(dut: Dut, format: Format, x: Array) -> tuple[Dut, StandIn]:
    """One pattern shows what the driver takes."""
    probe = stand_in(x.shape[1], format, outputs=1, output_bits=1, decides=False)
    result, _ = run_job(
        DriverJob(DriverWiring(without_network(dut, None), probe), Design(probe), x[:1], [()])
    )
    widths = [take.pin.width for take in result.takes if not take.is_decision] or [1]
    bits = field_bits(widths[0])
    decides = any(take.is_decision for take in result.takes)
    return without_network(dut, bits), stand_in(x.shape[1], format, sum(widths) // bits, bits, decides)


def _for_streams(dut: Dut, format: Format, x: Array, beats: int) -> tuple[Dut, StandIn]:
    width = dut.width("output.data") or 1
    bits = field_bits(width)
    decides = dut.keys.output.decision is not None
    return without_network(dut, bits), stand_in(x.shape[1], format, beats * width // bits, bits, decides)


def prepare_without_network(
    dut: Dut,
    x: Array,
    input_format: Format | str | None = None,
    beats: int | None = None,
    reduce: Reducer | None = None,
) -> PreparedNetlist:
    """`x` holds raw integers, or reals for an `input_format`. A pattern's results take so many `beats`."""
    if input_format is None:
        format, raw = raw_patterns(dut, x)
    else:
        refuse_hls_type(str(input_format))
        format = Format.parse(str(input_format))
        if saturated := format.count_saturated(x):
            raise InputError(f"{saturated:,} values of the data do not fit {format}")
        raw = format.raw(x)
        format = replace(format, scale=1.0, zero=0)
    if beats is not None and (beats < 1 or not dut.keys.output.data):
        raise InputError("--beats counts the beats of output.data, from 1")
    dut, network = (
        _for_driver(dut, format, raw) if dut.keys.driver else _for_streams(dut, format, raw, beats or 1)
    )
    return prepare_netlist(Design(network), np.asarray(raw), dut, reduce)

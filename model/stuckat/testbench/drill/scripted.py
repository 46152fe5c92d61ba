"""The drill's exercises as a script for the Verilog player. testbench/benches/exercises.py is its twin."""

from collections.abc import Sequence

from stuckat.hardware.simulation.device import Device
from stuckat.hardware.simulation.script import Script
from stuckat.hardware.simulation.simulator import Simulator
from stuckat.spec.design import Design
from stuckat.testbench.benches.orders import CLOSING_CYCLES, Exercise, Observation


def _add(script: Script, device: Device, about: str, exercise: Exercise) -> tuple[int | None, int]:
    """The places of its cut, if it has one, and of its stream."""
    words = device.words(exercise.x)
    if exercise.resets_first:
        device.start(script)
    script.configure(device.rewrite(exercise.writes))
    if exercise.faults:
        script.mark_faulty()
    script.configure(device.arm(exercise.faults))
    cut = script.cut(about, words, exercise.cut, exercise.traffic) if exercise.cut else None
    if exercise.rest:
        script.quiet(about, exercise.rest)
    return cut, script.stream(about, words, len(exercise.x), exercise.traffic)


def play_scripted(
    design: Design, simulator: Simulator, device: Device, exercises: Sequence[Exercise]
) -> list[Observation]:
    script = Script(device.streams)
    device.start(script)
    places = [
        _add(script, device, f"in exercise {n} of the drill: {exercise.about}", exercise)
        for n, exercise in enumerate(exercises)
    ]
    script.quiet("at the end of the drill", CLOSING_CYCLES)
    played = simulator.play(design, device, script)

    observations = []
    for exercise, (cut, stream) in zip(exercises, places, strict=True):
        run = device.observed(len(exercise.x), exercise.lasting_faults, played[stream])
        summary = played[stream].summary
        was_cut_short = cut is not None and played[cut].summary.beats < device.streams.beats_per_pattern
        observations.append(
            Observation(run, exercise.mismatch(run), summary.gaps, summary.stalls, was_cut_short)
        )
    return observations

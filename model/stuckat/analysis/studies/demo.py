"""The whole flow on Sonar: train, quantise, and co-simulate with and without redundancy."""

from dataclasses import dataclass, field
from functools import partial

from stuckat.analysis.bringup.export import export
from stuckat.analysis.bringup.regression.files import TEST_MODULE
from stuckat.analysis.campaign.cosim import Cosim, cosim
from stuckat.analysis.campaign.predict import predict
from stuckat.analysis.campaign.schedule import Execution, cores_of
from stuckat.analysis.quantizing.quantize import Quantized, quantize
from stuckat.analysis.targets import as_rtl_target
from stuckat.analysis.training.train import Trained, train
from stuckat.faults.targets import Target
from stuckat.files import scratch_folder
from stuckat.formats.builtin import sonar
from stuckat.hardware.simulation.simulator import Simulator
from stuckat.hardware.tools.assertions import with_errors_only
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.cocotb import CocotbTest
from stuckat.result import Result
from stuckat.rtl.sources import write_design
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import PLAIN, TMR, Redundancy
from stuckat.steps import step
from stuckat.testbench.launch import run_tests
from stuckat.threads import on_threads

#: Each configuration, with the tests of an export's regression that it runs.
SCHEMES = {PLAIN: "stuck_", Redundancy(2): "replication", TMR: "tmr_voter"}
_SECONDS = 140.0  # nominal, on one core
_TIMEOUT = 600


@dataclass(frozen=True)
class Demo(Result):
    """Accuracies, co-simulations and cocotb's `tests` are on the held-out patterns."""

    trained: Trained
    quantized: Quantized
    float_accuracy: float | None
    fixed_accuracy: float | None
    cosims: dict[Redundancy, Cosim]
    tests: dict[Redundancy, list[CocotbTest]] = field(default_factory=dict)


def _run_regression(
    network: Network, data: Dataset, target: Target, seed: int, scheme: Redundancy
) -> list[CocotbTest]:
    """Under Icarus, whatever the target is, and on the target's Verilog."""
    hdl = target.hdl if isinstance(target, Simulator) else None
    lanes = target.design(network, scheme).lanes
    with scratch_folder() as folder:
        layout = export(network, folder, data, redundancy=scheme, lanes=lanes, hdl=hdl, faults=0).layout
        build = with_errors_only(Build(write_design(layout, folder, folder), folder))
        return run_tests(
            build, "stuckat_top", TEST_MODULE, test_filter=SCHEMES[scheme], seed=seed, timeout=_TIMEOUT
        )


def demo(
    *, sample: int = 32, on: str | Target = "icarus", seed: int = 0, execution: Execution | None = None
) -> Demo:
    """Run `sample` stuck bits in each configuration, spread over weights, biases and their sign bits.

    Then run the cocotb tests of those three, of replication and of the TMR voter.
    """
    data = sonar()
    target = as_rtl_target(on)
    trained = train(data, 24, seed=seed)
    held_out = trained.test or data
    quantized = quantize(trained.network, data)
    network = quantized.network
    jobs = cores_of(execution)
    cosims = {}
    with step("running the demo", _SECONDS / min(jobs, len(SCHEMES))):
        for scheme in SCHEMES:
            with step(f"co-simulating the design ({scheme})"):
                cosims[scheme] = cosim(
                    network,
                    held_out,
                    sample=sample,
                    redundancy=scheme,
                    on=target,
                    seed=seed,
                    execution=execution,
                )
        with step("running the cocotb tests"):
            regression = partial(_run_regression, network, held_out, target, seed)
            as_finished = dict(on_threads(regression, {scheme: scheme for scheme in SCHEMES}, jobs))
    tests = {scheme: as_finished[scheme] for scheme in SCHEMES}
    accuracy = predict(network, held_out).accuracy
    return Demo(trained, quantized, trained.accuracy, accuracy, cosims, tests)

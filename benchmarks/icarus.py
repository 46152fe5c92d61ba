"""Inferences a second under Icarus: bulk runs, which cocotb arms, beside the public cocotb pieces."""

import tempfile
import time
from pathlib import Path

import cocotb

import stuckat
from stuckat.testbench import Driver, Layout, Monitor, Scoreboard, run_bench, write_design

LANES = 8
RUNS_PER_CORE = 24
FAULT = "layer0.weight[3,7].bit15=1"


@cocotb.test()
async def through_the_pieces(dut):
    design = stuckat.Design(stuckat.load_network("network.json"))
    layout = Layout(design, LANES)
    raw = design.network.encode(stuckat.load_data("sonar").x)
    driver, monitor = Driver(dut, layout), Monitor(dut, layout)
    await driver.start()
    await driver.inject([FAULT])
    start = time.perf_counter()
    cocotb.start_soon(driver.send(raw))
    Scoreboard(design).check(raw, await monitor.receive(len(raw)), [FAULT])
    Path("rate").write_text(str(len(raw) / (time.perf_counter() - start)))


def main():
    data = stuckat.load_data("sonar")
    network = stuckat.quantize(stuckat.train(data, 24).network, data).network
    print(f"Sonar {network.shape}, 16 bits, {LANES} lanes, saboteur in; inferences a second")
    with tempfile.TemporaryDirectory() as name:
        stuckat.save_network(network, Path(name, "network.json"))
        run_bench(write_design(Layout(stuckat.Design(network), LANES), name), "stuckat_top", "icarus", name)
        rate = float(Path(name, "rate").read_text())
        print(f"  {rate:7.0f}  the public pieces, one core, start-up left out")
    for jobs, scheme in ((1, stuckat.PLAIN), (2, stuckat.PLAIN), (2, stuckat.Redundancy(ecc=True))):
        start = time.perf_counter()
        result = stuckat.cosim(
            network,
            data,
            sample=RUNS_PER_CORE * jobs - 1,
            redundancy=scheme,
            drill=False,
            on=stuckat.Icarus(lanes=LANES),
            execution=stuckat.Execution(jobs=jobs),
        )
        rate = (result.inferences + len(data)) / (time.perf_counter() - start)
        assert result.mismatches == 0
        print(
            f"  {rate:7.0f}  cosim, {scheme}, on {jobs} core(s), with compiling, start-up and the comparison"
        )


if __name__ == "__main__":
    main()

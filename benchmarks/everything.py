"""Every command and public function, at a usual size, and with ten times the rows or the weights.

Those that run HDL tools are timed once, and each size starts with no builds or netlists. The others are timed on
their second run, since the first may have to compile. It needs the chip database.
"""

import argparse
import inspect
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import stuckat
from stuckat.cli import main as cli

INPUTS, CLASSES = 30, 3
SIZES = {"30-16-3, 200 rows": (16, 200), "2,000 rows": (16, 2000), "30-160-3": (160, 200)}
BLOBS = Path(__file__).parents[1] / "examples" / "blobs"
BLOB_FORMATS = {"input": "s8/4", "weight": "s8/5", "layer0.output": "s8/3", "layer1.output": "s8/2"}
STUCKAT = Path(sys.executable).with_name("stuckat")
FAULT = "layer1.weight[0,1].bit7=flip"
FLIPS = 2000
TIMED_ONCE = re.compile(
    "cosim|board|describe|extract|fit_|gates|assess|harden|synth|bitstream|demo|reproduce"
)


def write_onnx(network, path):
    first, second = network.layers
    arrays = {"w0": first.weights.T, "b0": first.bias, "w1": second.weights.T, "b1": second.bias}
    nodes = [
        helper.make_node("Gemm", ["x", "w0", "b0"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "w1", "b1"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, width])
        for name, width in (("x", INPUTS), ("y", CLASSES))
    )
    constants = [numpy_helper.from_array(np.float32(array), name) for name, array in arrays.items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "mlp", [x], [y], constants)), path)


@contextmanager
def folder_with_inputs(hidden, rows, seed):
    """Noisy clusters, a network of them at 8 bits, and what the commands need beside those."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["STUCKAT_CACHE"] = str(Path(folder, "cache"))
        rng = np.random.default_rng(seed)
        y = np.arange(rows) % CLASSES
        x = rng.uniform(-1, 1, (CLASSES, INPUTS))[y] + rng.normal(0, 1, (rows, INPUTS))
        header = ",".join([*(f"x{n}" for n in range(INPUTS)), "label"])
        np.savetxt("data.csv", np.c_[x, y], "%.4g", ",", header=header, comments="")
        data = stuckat.load_data("data.csv")
        original = stuckat.train(data, hidden, activation="relu", scale="none", epochs=100).network
        network = stuckat.quantize(original, data, bits=8).network
        stuckat.save_network(original, "float.json")
        stuckat.save_network(network, "net.json")
        write_onnx(original, "float.onnx")
        stuckat.save_capture(stuckat.predict(network, data, faults=[FAULT]).outputs, "capture.csv")
        shutil.copytree(BLOBS, "blobs")
        np.save("blobs.npy", x[:, :4])
        yield


def commands(hidden):
    """Each one's arguments."""
    both = "net.json data.csv"
    formats = " ".join(f"--format {name}={format}" for name, format in BLOB_FORMATS.items())
    return {
        "train": f"data.csv --hidden {hidden} -o trained.json",
        "import": "float.onnx -o imported.json",
        "quantize": "float.json data.csv -o quantised.json",
        "precision": "float.json data.csv",
        "predict": f"{both} -o predicted.csv",
        "faults": both,
        "degrade": both,
        "redundancy": both,
        "cosim": both,
        "export": f"{both} -o exported",
        "compare": f"{both} capture.csv",
        "diagnose": f"{both} capture.csv",
        "board": "net.json",
        "describe": "blobs/rtl/blobs.sv blobs/rtl/dense.sv --network blobs/network.json -o drafted.toml",
        "extract": f"blobs/blobs.toml blobs.npy --sizes 4,5,3 --activation relu {formats} -o extracted.json",
        "gates": f"{both} --lanes 4",
        "assess": f"{both} --lanes 4",
        "harden": f"{both} --lanes 4",
        "synth": "net.json --lanes 1 -o net.bin",
        "bitstream": f"{both} --lanes 1 --sample {FLIPS}",
        "demo": "",
        "reproduce": "singh --quick",
    }


def time_command(name, arguments):
    """`board` is timed until it prints its URL. `compare` and `diagnose` are given a faulty capture."""
    start = time.perf_counter()
    command = [STUCKAT, name, *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        if name == "board":
            assert "socket://" in process.stdout.readline()
            seconds = time.perf_counter() - start
            process.send_signal(signal.SIGINT)
            return seconds
        _, errors = process.communicate()
    assert process.returncode in ((0, 1) if name in ("compare", "diagnose") else (0,)), errors
    return time.perf_counter() - start


def functions(hidden):
    """A call of each. Later ones read what earlier ones have made."""
    data, original = stuckat.load_data("data.csv"), stuckat.load_network("float.json")
    network, blobs = stuckat.load_network("net.json"), stuckat.load_network("blobs/network.json")
    both = network, data
    trained, made = stuckat.train(data, hidden, epochs=100), {}
    campaign, outputs = stuckat.run_campaign(*both), stuckat.predict(*both).outputs
    capture = stuckat.load_capture("capture.csv", network)
    faults = [row.fault for row in stuckat.worst_faults(campaign, 10 * hidden)]
    return {
        "load_data": lambda: stuckat.load_data("data.csv"),
        "train": lambda: stuckat.train(data, hidden),
        "trained_tolerance": lambda: stuckat.trained_tolerance(trained),
        "save_network": lambda: stuckat.save_network(network, "saved.json"),
        "load_network": lambda: stuckat.load_network("float.onnx"),
        "with_interface": lambda: stuckat.with_interface(original, labels="abc"),
        "settle_decision": lambda: stuckat.settle_decision(original, data),
        "flatten": lambda: stuckat.flatten(original, 3),
        "quantize": lambda: stuckat.quantize(original, data),
        "compare_with_float": lambda: stuckat.compare_with_float(network, original, data),
        "study_precision": lambda: stuckat.study_precision(original, data),
        "to_fxp": lambda: stuckat.to_fxp(outputs, network.layers[-1].output_format),
        "predict": lambda: stuckat.predict(*both),
        "run_campaign": lambda: stuckat.run_campaign(*both),
        "breakdown": lambda: stuckat.breakdown(campaign, "layer"),
        "by_site": lambda: stuckat.by_site(campaign, 0),
        "worst_faults": lambda: stuckat.worst_faults(campaign),
        "save_campaign": lambda: stuckat.save_campaign(campaign, "campaign.csv"),
        "save_faults": lambda: stuckat.save_faults(faults, "faults.txt"),
        "load_faults": lambda: stuckat.load_faults("faults.txt"),
        "run_noise": lambda: stuckat.run_noise(*both, kind="weight-noise"),
        "degrade": lambda: stuckat.degrade(*both),
        "study_replication": lambda: stuckat.study_replication(*both),
        "cosim": lambda: stuckat.cosim(*both),
        "export": lambda: stuckat.export(network, "exported", data),
        "save_capture": lambda: stuckat.save_capture(outputs, "saved.csv"),
        "load_capture": lambda: stuckat.load_capture("capture.csv", network),
        "compare": lambda: stuckat.compare(*both, capture),
        "diagnose": lambda: stuckat.diagnose(*both, capture),
        "simulated_board": lambda: enter(stuckat.simulated_board(network)),
        "describe": lambda: stuckat.describe(
            sorted(Path("blobs/rtl").glob("*.sv")), "drafted.toml", top="blobs", network=blobs
        ),
        "load_dut": lambda: stuckat.load_dut("blobs/blobs.toml"),
        "extract": lambda: stuckat.extract("blobs/blobs.toml", [4, 5, 3], BLOB_FORMATS, activations=["relu"]),
        "fit_arithmetic": lambda: stuckat.fit_arithmetic(blobs, "blobs/blobs.toml", np.load("blobs.npy")),
        "run_gates": lambda: made.update(gates=stuckat.run_gates(*both, lanes=4)),
        "save_gates": lambda: stuckat.save_gates(made["gates"], "gates.csv"),
        "assess": lambda: stuckat.assess(*both, lanes=4),
        "harden": lambda: stuckat.harden(*both, lanes=4),
        "synthesize": lambda: stuckat.synthesize(network, "net.bin", lanes=1),
        "verify_bitstream": lambda: stuckat.verify_bitstream(network, "net.bin"),
        "recovered_board": lambda: enter(stuckat.recovered_board("net.bin")),
        "run_bitstream": lambda: made.update(flips=stuckat.run_bitstream(*both, lanes=1, sample=FLIPS)),
        "save_bitstream": lambda: stuckat.save_bitstream(made["flips"], "flips.csv"),
        "demo": lambda: stuckat.demo(),
        "reproduce_singh": lambda: stuckat.reproduce_singh(quick=True),
        "reproduce_phatak_koren": lambda: stuckat.reproduce_phatak_koren(quick=True),
    }


def enter(board):
    with board:
        pass


def time_function(name, call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def print_table(title, jobs_for, time_job, public_names, options):
    """Those that take no network or data have one size only."""
    rows = {}
    for size, (hidden, count) in SIZES.items():
        with folder_with_inputs(hidden, count, options.seed):
            jobs = jobs_for(hidden)
            assert set(jobs) == set(public_names), set(jobs) ^ set(public_names)
            for name in options.only or jobs:
                if name in jobs and not (name in rows and name.startswith(("demo", "reproduce"))):
                    times = [time_job(name, jobs[name]) for _ in range(1 if TIMED_ONCE.search(name) else 2)]
                    rows.setdefault(name, []).append(f"{times[-1]:.2f}")
                    print(f"{name}, {size}: {rows[name][-1]} s", file=sys.stderr, flush=True)
    print(f"| {title} | {' | '.join(SIZES)} |")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="some commands or functions; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--of", choices=["commands", "functions"], help="by default both")
    options = parser.parse_args()
    with folder_with_inputs(2, 10, options.seed):  # compile the gate simulator
        stuckat.assess(stuckat.load_network("net.json"), stuckat.load_data("data.csv"), lanes=1, sample=10)
    if options.of != "functions":
        print_table("Command", commands, time_command, cli.stuckat.list_commands(None), options)
    if options.of != "commands":
        public = [name for name in stuckat.__all__ if inspect.isfunction(getattr(stuckat, name))]
        print_table("Function", functions, time_function, public, options)


if __name__ == "__main__":
    main()

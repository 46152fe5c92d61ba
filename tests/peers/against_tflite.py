"""The TFLite reader against both runtimes, on seeded files. test_tflite.py holds the CRCs that it prints."""

import sys
import tempfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_micro import runtime as micro

import stuckat
from tflite_files import MAKERS

SEEDS, RECORDED = 100, 8


def on_micro(content, x):
    interpreter = micro.Interpreter.from_bytes(content, arena_size=1 << 16)
    for row in x:
        interpreter.set_input(row[None], 0)
        interpreter.invoke()
        yield interpreter.get_output(0)[0].copy()


def on_litert(content, x, kernels=OpResolverType.BUILTIN_REF):
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    interpreter.resize_tensor_input(0, x.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def compare(make, runtime, run, path):
    differ = total = crc = 0
    for seed in range(SEEDS):
        model, x = make(seed)
        theirs = np.array(list(run(model.content(), x.astype(np.int8))))
        network = stuckat.load_network(model.save(path), runtime=runtime, decision="none")
        differ += (stuckat.predict(network, network.input_format.real(x)).outputs != theirs).sum()
        total += theirs.size
        crc = zlib.crc32(theirs.tobytes(), crc) if seed < RECORDED else crc
    return differ, total, crc


def main():
    runs = [("tflite-micro", "", on_micro), ("litert", "", on_litert)]
    runs.append(("litert", " with XNNPACK, for information", partial(on_litert, kernels=OpResolverType.AUTO)))
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for runtime, aside, run in runs:
            for name, make in MAKERS.items():
                if (name, runtime) != ("GELU", "tflite-micro"):
                    differ, total, crc = compare(make, runtime, run, Path(folder, "model.tflite"))
                    print(f"{runtime}{aside}, {name}: {differ} of {total} differ; CRC {crc}", flush=True)
                    # A multiplier of 31 bits cannot follow float64 on sums that were chosen to show the last bit.
                    allowed = total // 1000 if (name, runtime) == ("near ties", "litert") else 0
                    failed |= bool(differ > allowed and not aside)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

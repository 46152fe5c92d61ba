"""The network that the designs in duts/ compute, and folders that hold one of them with all that it reads."""

import shutil
from pathlib import Path

import numpy as np

import stuckat
from stuckat.analysis.bringup.portable_files import layer_files

DUTS = Path(__file__).parent / "duts"
WORD = stuckat.Format(8, 4)


def small_network(decision="argmax"):
    """4-5-3. Its weights are small, and some are zero, so that a stuck sign bit gives the most negative word."""
    rng = np.random.default_rng(2)
    layers = []
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), WORD)
    for units, inputs, activation in ((5, 4, "relu"), (3, 5, "linear")):
        weights = rng.integers(-20, 21, (units, inputs))
        weights[1, 2] = 0
        layers.append(stuckat.FixedLayer(weights, rng.integers(-20, 21, units), activation, **formats))
    return stuckat.FixedNetwork(layers, decision=decision, input_format=WORD)


def patterns(count):
    return np.random.default_rng(1).integers(-48, 48, (count, 4)) / 16


def _hex(words):
    return [f"{word & 0xFF:02x}" for word in np.ravel(words).tolist()]


def lay_out(folder, network=None, count=8):
    """Write every design, the network in each form that they read, `net.json` and `data.npz`."""
    network = network or small_network()
    folder = Path(folder)
    shutil.copytree(DUTS, folder, dirs_exist_ok=True)
    for file in layer_files(network):
        (folder / file.name).write_text(file.text)
    constants = [
        f"localparam [{8 * words.size - 1}:0] {name}{k} = {8 * words.size}'h{''.join(_hex(words)[::-1])};\n"
        for k, layer in enumerate(network.layers)
        for name, words in (("W", layer.weights), ("B", layer.bias))
    ]
    (folder / "constants.vh").write_text("".join(constants))
    rows = [_hex(np.column_stack([layer.bias, layer.weights])) for layer in network.layers]
    (folder / "all words.mem").write_text("".join(f"{word}\n" for row in rows for word in row))
    stuckat.save_network(network, folder / "net.json")
    np.savez(folder / "data.npz", x=patterns(count))


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))

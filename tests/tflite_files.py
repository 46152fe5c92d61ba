"""Small `.tflite` files of our own."""

from functools import partial

import flatbuffers
import numpy as np
import tflite

ACTIVATIONS = ("RELU", "RELU6", "LOGISTIC", "TANH", "LEAKY_RELU", "HARD_SWISH", "ELU", "GELU")
_OPTIONS = {"FULLY_CONNECTED": "FullyConnectedOptions", "LEAKY_RELU": "LeakyReluOptions"}
_OPTIONS |= {"SOFTMAX": "SoftmaxOptions", "GELU": "GeluOptions"}


class Model:
    """A chain of operators, each of which reads the one before."""

    def __init__(self, shape, dtype="float32", scale=(), zero=0):
        self.tensors, self.operators = [], []
        self.last = self.tensor(shape, dtype, scale, zero)

    def tensor(self, shape, dtype, scale=(), zero=0, data=b""):
        self.tensors.append((shape, dtype, np.array(scale, np.float32, ndmin=1), zero, data))
        return len(self.tensors) - 1

    def constant(self, values, dtype, scale=()):
        return self.tensor(np.shape(values), dtype, scale, data=np.asarray(values, dtype).tobytes())

    def aside(self, name, inputs, output, **options):
        self.operators.append((name, inputs, output, options))
        return output

    def then(self, name, dtype="float32", scale=(), zero=0, *, reads=(), shape=None, **options):
        output = self.tensor(shape or self.tensors[self.last][0], dtype, scale, zero)
        self.last = self.aside(name, [self.last, *reads], output, **options)
        return self

    def dense(self, weights, bias, *output, fused="NONE"):
        shape, code = (1, self.tensors[weights][0][0]), getattr(tflite.ActivationFunctionType, fused)
        return self.then(
            "FULLY_CONNECTED", *output, reads=(weights, bias), shape=shape, FusedActivationFunction=code
        )

    def content(self):
        builder = flatbuffers.Builder()

        def table(kind, **fields):
            getattr(tflite, f"{kind}Start")(builder)
            for name, value in fields.items():
                getattr(tflite, f"{kind}Add{name}")(builder, value)
            return getattr(tflite, f"{kind}End")(builder)

        def numbers(values, dtype=np.int32):
            return builder.CreateNumpyVector(np.asarray(values, dtype))

        def tables(offsets):
            builder.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()

        buffers, tensors, operators, codes = [table("Buffer")], [], [], []
        for shape, dtype, scale, zero, data in self.tensors:
            fields = {"Shape": numbers(shape), "Type": getattr(tflite.TensorType, dtype.upper())}
            if data:
                builder.Prep(16, len(data))
                buffers.append(table("Buffer", Data=builder.CreateByteVector(data)))
                fields["Buffer"] = len(buffers) - 1
            if scale.size:
                scales, zeros = numbers(scale, np.float32), numbers([zero] * scale.size, np.int64)
                fields["Quantization"] = table("QuantizationParameters", Scale=scales, ZeroPoint=zeros)
            tensors.append(table("Tensor", **fields))
        for name, inputs, output, options in self.operators:
            fields = {"OpcodeIndex": len(codes), "Inputs": numbers(inputs), "Outputs": numbers([output])}
            if kind := _OPTIONS.get(name):
                fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, kind)
                fields["BuiltinOptions"] = table(kind, **options)
            operators.append(table("Operator", **fields))
            code = getattr(tflite.BuiltinOperator, name)
            codes.append(
                table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=min(code, 127), Version=1)
            )
        ends = {"Inputs": numbers([0]), "Outputs": numbers([self.last])}
        graph = table("SubGraph", Tensors=tables(tensors), Operators=tables(operators), **ends)
        parts = {"OperatorCodes": tables(codes), "Subgraphs": tables([graph]), "Buffers": tables(buffers)}
        builder.Finish(table("Model", Version=3, **parts), b"TFL3")
        return bytes(builder.Output())

    def save(self, path):
        path.write_bytes(self.content())
        return path


def int8_mlp(seed):
    """A model and raw inputs. Every fourth has multipliers above 1, and every other one scales per unit."""
    rng, small = np.random.default_rng(seed), seed % 4 == 3
    width, step = int(rng.integers(1, 24)), rng.uniform(0.005, 0.1)
    model = Model((1, width), "int8", step, 0 if small else int(rng.integers(-128, 128)))
    x = rng.integers(*((-3, 4) if small else (-128, 128)), (200, width))
    for _ in range(1 if small else rng.integers(1, 4)):
        units, output = int(rng.integers(2, 24)), rng.choice([rng.uniform(0.005, 0.1), 2 / 255, 1 / 32])
        multiplier = rng.uniform(1, 4) if small else rng.uniform(0.002, 0.01) / width**0.5
        scales = multiplier * output / step * rng.uniform(0.7, 1.4, units if seed // 4 % 2 else 1)
        most = 3 if small else 127
        weights = model.constant(rng.integers(-most, most + 1, (units, width)), "int8", scales)
        bias = model.constant(rng.integers(-(most**2), most**2, units), "int32", scales * step)
        fused = rng.choice(["NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"])
        zero = int(rng.integers(-128, 60))
        model.dense(weights, bias if rng.random() < 0.8 else -1, "int8", output, zero, fused=fused)
        width, step = units, output
    return model, x


def int8_activation(name, seed):
    """A model whose dense layer passes its input on to an activation, and all 256 raw inputs."""
    rng = np.random.default_rng(seed)
    step, zero = rng.uniform(0.005, 0.12), int(rng.integers(-100, 100))
    model = Model((1, 1), "int8", step, zero)
    model.dense(model.constant([[1]], "int8", 1.0), model.constant([0], "int32", step), "int8", step, zero)
    own = step * rng.uniform(0.4, 1.5), int(rng.integers(-128, 0))
    output = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}.get(name, own)
    options = {"LEAKY_RELU": {"Alpha": rng.uniform(0.01, 0.4)}, "GELU": {"Approximate": seed % 2}}
    return model.then(name, "int8", *output, **options.get(name, {})), np.arange(-128, 128)[:, None]


def int8_ties(seed):
    """A multiplier of 1/2, 1/4, 1/6 and so on, which puts many sums exactly on a tie."""
    model = Model((1, 1), "int8", 0.5, 0)
    weights, bias = model.constant([[1], [-3]], "int8", 1.0), model.constant([0, 1], "int32", 0.5)
    return model.dense(weights, bias, "int8", seed % 20 + 1, seed - 50), np.arange(-128, 128)[:, None]


def int8_near_ties(seed):
    """Sums of up to 2**30 that lie about ties, where the last bits of the multiplier show."""
    rng = np.random.default_rng(seed)
    step, output = np.float32(rng.uniform(0.005, 0.1, 2)).tolist()
    scales = np.float32(rng.uniform(1e-7, 2e-7, 16 if seed % 2 else 1) * output / step)
    bias = np.rint((rng.integers(-100, 100, 16) + 0.5) * output / step / scales.astype(float))
    model = Model((1, 1), "int8", step, 0)
    weights = model.constant(np.ones((16, 1)), "int8", scales)
    model.dense(weights, model.constant(bias, "int32", scales * step), "int8", output, 0)
    return model, np.arange(-128, 128)[:, None]


MAKERS = {"FULLY_CONNECTED": int8_mlp, "ties": int8_ties, "near ties": int8_near_ties}
MAKERS |= {name: partial(int8_activation, name) for name in ACTIVATIONS}

"""The runtimes of a `.tflite` file, which round differently."""

from stuckat.choices import Mode


class Runtime(Mode):
    MICRO = "tflite-micro"
    LITERT = "litert"

"""Reading `.tflite` files, with no TensorFlow."""

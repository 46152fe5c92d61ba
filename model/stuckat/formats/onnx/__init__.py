"""Reading an MLP from an ONNX graph."""

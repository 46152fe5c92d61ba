"""Reading an MLP from an ONNX graph.

graph.py walks the nodes, and each operator turns one `TracedTensor` into the next. In a quantised graph, a product
and the element-wise operations after it become a `LayerDraft`, and stage_choice.py gives that an output stage.
"""

"""FPGA bring-up: exporting a design with test vectors, and explaining what a board or a simulator gave.

`diagnosis` leads. It settles how the capture's file is read (`reading`), and then tries the usual mistakes
(`mistake_search`), every single fault (`fault_search`) and some pairs (`pair_search`).
"""

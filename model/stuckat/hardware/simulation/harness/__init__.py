"""The Verilog player, and what feeds it: stuckat_bench.v and bulk_test.py in Icarus, harness.cpp in Verilator."""

# cocotb's classic flow. It does not read blobs.toml, so the sources and parameters are named again here.
SIM                  ?= icarus
TOPLEVEL_LANG        := verilog
COCOTB_TOPLEVEL      := blobs
COCOTB_TEST_MODULES  := test_blobs
VERILOG_SOURCES      := rtl/blobs.sv rtl/dense.sv
VERILOG_INCLUDE_DIRS := rtl
COMPILE_ARGS         += -Pblobs.SHIFT=6
SIM_BUILD            := build/make
COCOTB_RESULTS_FILE  := build/make/results.xml

# Without this, an edit to the header or to a parameter would run the old build.
CUSTOM_COMPILE_DEPS  := rtl/blobs.svh Makefile

# By default pytest rewrites every imported module, which takes seconds.
export COCOTB_REWRITE_ASSERTION_FILES := test_blobs.py

include $(shell cocotb-config --makefiles)/Makefile.sim

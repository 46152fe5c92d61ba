VENV   ?= .venv
BIN    := $(VENV)/bin
PIP    := $(BIN)/python -m pip --disable-pip-version-check install --quiet -c requirements.txt
# The tests take every core, so idle BLAS threads would only spin beside them.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto
TESTS  ?=
CURRENT := $(VENV)/current-tools
BENCH  := $(if $(DATA),--data "$(DATA)")

# Every bench starts Python afresh, which is slow without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-long test-bitstream test-current test-outside test-designs check-bitstream check-da4ml check-gates check-hls4ml check-pytorch check-tflite lint mutants sonar-rtl sonar-assess sonar-bitstream sonar-ecc sonar-ecc-row bench clean demo-tools test-tools chip-database

help:  ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "  %-13s %s\n", $$1, $$2}'

demo: demo-tools $(VENV)/base.done  ## Train and quantise a Sonar network, and run its RTL under cocotb with faults
	$(BIN)/stuckat demo

test: test-tools $(VENV)/test.done  ## Run the tests; takes SEED=n, WAVES=1 and TESTS="pytest arguments"
	$(PYTEST) --junitxml=build/junit.xml $(TESTS)

test-long: test-tools $(VENV)/test.done  ## Run the slowest tests: placing, netlists, whole lists and the papers; takes the same
	$(PYTEST) --long --junitxml=build/junit-long.xml $(TESTS)

test-bitstream: test-tools chip-database $(VENV)/test.done  ## Run the tests that need IceStorm's chip database; takes the same
	$(PYTEST) --bitstream --junitxml=build/junit-bitstream.xml $(TESTS)

test-current: test-tools $(VENV)/test.done $(CURRENT).done  ## Run the tests on conda-forge's Icarus, Verilator and Yosys; takes the same
	PATH="$$(cd $(CURRENT)/bin && pwd):$$PATH" $(PYTEST) --junitxml=build/junit-current.xml $(TESTS)

test-outside: test-tools $(VENV)/test.done  ## Test on third-party models and tables; needs DATA=folder
	@test -d "$(DATA)" || { echo "give DATA=folder; docs/reference/code.md lists the files that it must hold" >&2; exit 2; }
	$(PYTEST) --outside="$(DATA)" $(TESTS)

test-designs: test-tools $(VENV)/test.done $(CURRENT).done  ## Run six public designs, unedited, on conda-forge's tools; needs DATA=folder
	@test -d "$(DATA)" || { echo "give DATA=folder; docs/reference/code.md lists the checkouts that it must hold" >&2; exit 2; }
	PATH="$$(cd $(CURRENT)/bin && pwd):$$PATH" $(PYTEST) --designs="$(DATA)" $(TESTS)

check-bitstream: test-tools chip-database $(VENV)/base.done  ## Compare 200 configuration flips of each of two designs with icebox_vlog and Icarus
	$(BIN)/python sim/check_bitstream.py

check-da4ml: test-tools $(VENV)/base.done  ## Co-simulate the Verilog that da4ml generates, with --dut
	$(PIP) -e ".[da4ml]"
	$(BIN)/python tests/peers/against_da4ml.py

check-gates: test-tools $(VENV)/base.done  ## Compare the gate simulator with Icarus: every fault of a small design, and 200 of Sonar
	$(BIN)/python sim/check_gates.py

check-hls4ml: test-tools $(VENV)/base.done  ## Compare quantize --hls4ml with hls4ml's own C++ simulation
	$(PIP) -e ".[hls4ml]"
	$(BIN)/python tests/peers/against_hls4ml.py

check-pytorch: test-tools $(VENV)/base.done  ## Run examples/from_pytorch.py
	$(PIP) -e ".[pytorch]"
	@mkdir -p build/from-pytorch
	python="$$(cd $(BIN) && pwd)/python" && cd build/from-pytorch && "$$python" ../../examples/from_pytorch.py

check-tflite: $(VENV)/base.done  ## Compare the TFLite reader with tflite-micro and LiteRT
	$(PIP) -e ".[runtimes]"
	PYTHONPATH=tests $(BIN)/python tests/peers/against_tflite.py

lint: test-tools $(VENV)/test.done  ## Run ruff, mypy and Verilator's lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST) -q sim/hdl/test_lint.py

mutants: test-tools $(VENV)/test.done  ## Score cosim and the regression on 200 mutants of hdl/; takes SEED=n
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=sim:tests $(BIN)/python -m mutation

sonar-rtl: test-tools $(VENV)/base.done  ## Run every stuck bit of the Sonar network on the RTL, under Verilator
	@mkdir -p build
	$(BIN)/stuckat train sonar --hidden 24 -o build/sonar-float.json
	$(BIN)/stuckat quantize build/sonar-float.json sonar -o build/sonar.json
	$(BIN)/stuckat cosim build/sonar.json sonar --exhaustive --on verilator --lanes 24 --restart

sonar-assess: test-tools $(VENV)/base.done  ## Assess every fault of the Sonar design under four schemes, for the README's table
	@mkdir -p build
	$(BIN)/stuckat train sonar -o build/sonar-float.json
	$(BIN)/stuckat quantize build/sonar-float.json sonar -o build/sonar.json
	for scheme in "" --ecc-row "--self-check --ecc-row" --tmr; do \
		$(BIN)/stuckat assess build/sonar.json sonar --exhaustive $$scheme || exit 1; \
	done

sonar-bitstream: test-tools chip-database $(VENV)/base.done  ## Flip every configuration bit of a small Sonar design under four schemes, beside its gates
	@mkdir -p build
	$(BIN)/stuckat train sonar --hidden 4 -o build/sonar-4-float.json
	$(BIN)/stuckat quantize build/sonar-4-float.json sonar --bits 8 -o build/sonar-4.json
	for scheme in "" --ecc "--self-check --ecc" --tmr; do \
		for command in gates bitstream; do \
			$(BIN)/stuckat $$command build/sonar-4.json sonar --lanes 2 $$scheme || exit 1; \
		done; \
	done

sonar-ecc: sonar-rtl  ## The same, and then every stuck bit of the network with ECC
	$(BIN)/stuckat faults build/sonar.json sonar --ecc --on verilator --lanes 24 --restart

sonar-ecc-row: test-tools $(VENV)/base.done  ## Run every stuck bit of an 8-bit Sonar network with row ECC on the RTL, on 13 patterns
	@mkdir -p build
	$(BIN)/stuckat train sonar --hidden 24 -o build/sonar-float.json
	$(BIN)/stuckat quantize build/sonar-float.json sonar --bits 8 -o build/sonar-8.json
	$(BIN)/python -c "import numpy, stuckat; numpy.savez('build/sonar-13.npz', x=stuckat.load_data('sonar').x[::16])"
	$(BIN)/stuckat faults build/sonar-8.json build/sonar-13.npz --ecc-row --on verilator --restart

bench: test-tools chip-database $(VENV)/base.done  ## Measure speed and memory beside the peers; takes DATA=folder
	$(PIP) -e ".[bench]"
	@missed=""; \
	for name in engine commands kinds degrade; do $(BIN)/python benchmarks/$$name.py $(BENCH) || missed="$$missed $$name"; done; \
	for name in icarus user_rtl driver diagnose tables fault_aware gates everything; do \
		$(BIN)/python benchmarks/$$name.py || missed="$$missed $$name"; \
	done; \
	test -z "$$missed" || { echo "These failed, or missed their aim:$$missed" >&2; exit 1; }

clean:  ## Remove what the other targets wrote, except the environment
	rm -rf build stuckat-demo

demo-tools:
	@sh .ci/install-tools iverilog

test-tools:
	@sh .ci/install-tools iverilog verilator g++ ccache yosys nextpnr-ice40 icepack ghdl git

chip-database: | $(VENV)/base.done
	@$(BIN)/python -c "from stuckat.hardware.bitstream.database import database_path; database_path('5k')" 2>/dev/null \
		|| sh .ci/install-tools fpga-icestorm-chipdb

$(VENV)/base.done: pyproject.toml requirements.txt | demo-tools
	@echo "Installing stuckat and its Python packages into $(VENV)"
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || "$$(sh .ci/install-tools --python)" -m venv $(VENV)
	$(PIP) -e .
	@touch $@

$(VENV)/test.done: $(VENV)/base.done
	$(PIP) -e ".[test]"
	@touch $@

# Delete this file to get newer versions.
$(CURRENT).done: | $(VENV)/base.done
	@command -v micromamba >/dev/null || { echo "test-current needs micromamba on the PATH; install it, and run make again" >&2; exit 2; }
	@echo "Installing conda-forge's Icarus, Verilator and Yosys into $(CURRENT)"
	rm -rf $(CURRENT)
	micromamba create --yes --quiet --prefix "$$(cd $(VENV) && pwd)/$(notdir $(CURRENT))" --override-channels --channel conda-forge iverilog verilator yosys
	@touch $@

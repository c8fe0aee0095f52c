# By default everything runs in .venv, which is made on first use and gets the default LLVM.
# To use an environment that has its own MLIR: make test PYTHON=/path/to/python
PYTHON ?= .venv/bin/python
BASE_PYTHON ?= python3
SETUP := $(if $(filter .venv/bin/python,$(PYTHON)),.venv/installed)

.PHONY: demo test test-all notebook lint bench gpu gpu-stand-in conformance planted-faults rediscovery false-passes false-blame changes catalogue own-compilers

demo: $(SETUP)
	$(PYTHON) examples/demo.py

test: $(SETUP)
	$(PYTHON) -m pytest -n auto --mlir-param=gpu=emulated -m 'not slow' tests lit_tests/bufferize

test-all: $(SETUP)
	$(PYTHON) -m pytest -n auto --mlir-param=gpu=emulated

notebook: $(SETUP)
	$(PYTHON) -m pip install --quiet --editable '.[notebook]'
	$(PYTHON) -m jupyterlab docs $(FLAGS)

lint: $(SETUP)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(dir $(PYTHON))lint-imports

bench: $(SETUP)
	$(PYTHON) benchmarks/core.py
	$(PYTHON) benchmarks/gpu_speed.py emulated
	$(PYTHON) benchmarks/race_speed.py
	$(PYTHON) benchmarks/hunt_speed.py $(if $(SUITE),"$(SUITE)")
	$(if $(SUITE),$(PYTHON) benchmarks/reduce_speed.py "$(SUITE)")
	$(if $(SUITE),$(PYTHON) benchmarks/lit_speed.py "$(SUITE)")
	$(if $(SUITE),$(PYTHON) benchmarks/sanitize_speed.py "$(SUITE)")
	$(if $(SUITE),$(PYTHON) benchmarks/validate_speed.py "$(SUITE)")
	$(if $(SUITE),$(PYTHON) benchmarks/review_speed.py "$(SUITE)")
	$(if $(PEEPHOLES),$(PYTHON) benchmarks/proof_speed.py "$(PEEPHOLES)")
	$(if $(MODELS),$(PYTHON) benchmarks/interpreter_speed.py "$(MODELS)")

# On a machine with an NVIDIA GPU: the device tests, then a benchmark beside the CPU pipeline.
gpu: $(SETUP)
	$(PYTHON) -m pip install --quiet --editable '.[cuda]'
	$(PYTHON) benchmarks/gpu_speed.py cuda --probe
	$(PYTHON) -m pytest -m gpu -rs
	$(PYTHON) -m testbench lit lit_tests/gpu -Dgpu=cuda -v
	$(PYTHON) benchmarks/gpu_speed.py cuda

# The same tests without a GPU, on a stand-in for the driver and cuSPARSE. It needs a C compiler.
STAND_IN := $(CURDIR)/build/stand-in
gpu-stand-in: $(SETUP)
	PYTHONPATH=tests $(PYTHON) -m stand_in.build "$(STAND_IN)"
	LD_LIBRARY_PATH="$(STAND_IN)" $(PYTHON) -m testbench doctor | grep "^GPU.*stand-in"
	LD_LIBRARY_PATH="$(STAND_IN)" $(PYTHON) -m pytest -n auto -m gpu -rs
	LD_LIBRARY_PATH="$(STAND_IN)" $(PYTHON) -m testbench lit lit_tests/gpu -Dgpu=cuda -v
	@echo "These ran on a stand-in for NVIDIA's driver, and not on a device."

# SUITE is a folder with upstream's tests under ir/ and run/. Two more are optional: MODELS has networks with
# their data, and PAIRS has pairs of equal and of different functions.
# The interpreter is held against PROGRAMS generated programs, of which 10000 take a few minutes.
# The explanations of copies are held against COPIES more.
PROGRAMS ?= 2000
COPIES ?= 200
conformance: $(SETUP) build/tosa/installed
	$(PYTHON) benchmarks/conformance.py "$(or $(SUITE),$(error give SUITE=DIR))"
	$(PYTHON) benchmarks/reader_conformance.py "$(SUITE)"
	$(PYTHON) benchmarks/interpreter_conformance.py "$(SUITE)" $(if $(MODELS),"$(MODELS)")
	$(PYTHON) benchmarks/interpreter_agreement.py $(PROGRAMS)
	$(PYTHON) benchmarks/tosa_conformance.py build/tosa/bin
	$(PYTHON) benchmarks/copies_conformance.py $(COPIES) $(if $(MODELS),"$(MODELS)")
	$(PYTHON) benchmarks/validate_conformance.py "$(SUITE)" $(if $(PAIRS),"$(PAIRS)")

# TOSA's reference model pins an older NumPy, so it has an environment of its own.
build/tosa/installed:
	$(BASE_PYTHON) -m venv build/tosa
	build/tosa/bin/python -m pip install --quiet tosa-tools==2026.11.0
	touch $@

# Hunts for ten faults that are planted in Python passes, with the corpus in SUITE. It takes about ten minutes.
planted-faults: $(SETUP)
	$(PYTHON) benchmarks/planted_faults.py "$(or $(SUITE),$(error give SUITE=DIR))"

# Hunts for 35 faults that people have reported, with the corpus in SUITE. It takes about an hour, and resumes.
rediscovery: $(SETUP)
	$(PYTHON) benchmarks/rediscovery "$(or $(SUITE),$(error give SUITE=DIR))" build/rediscovery

# Damages the results of the passes in SUITE's ir/ and loops/, and counts what validate misses. It takes about 20 minutes.
false-passes: $(SETUP)
	$(PYTHON) benchmarks/false_passes "$(or $(SUITE),$(error give SUITE=DIR))"

# Generated programs through pipelines that should be sound. Each finding is saved in a temporary folder, to be read.
false-blame: $(SETUP)
	$(PYTHON) benchmarks/sound_pipelines.py "$$(mktemp -d)"

catalogue: $(SETUP)
	$(PYTHON) tests/hunting/catalogue.py

# Three compilers that are not ours: the toy one of docs/own-compiler.md, torch-mlir-opt and iree-opt.
# The toy one needs a C++ compiler, and Debian's libmlir-22-dev and llvm-22-dev or another LLVM 22 in LLVM.
LLVM ?= /usr/lib/llvm-22
OWN := build/own-compilers
own-compilers: $(SETUP) $(OWN)/installed $(OWN)/bin/toy-opt
	OWN_COMPILERS="$(CURDIR)/$(OWN)/bin" $(PYTHON) -m pytest -n auto tests/running/test_real_compilers.py

# Reviews 19 changes to a C++ compiler, each careless and sound. It needs what the toy one does, and about 10 minutes.
changes: $(SETUP) $(OWN)/bin/changed-opt
	$(PYTHON) benchmarks/changes $(OWN)/bin/changed-opt

$(OWN)/installed: Makefile
	$(BASE_PYTHON) -m venv $(OWN)
	$(OWN)/bin/python -m pip install --quiet torch-mlir==20261001 iree-base-compiler==3.14.0
	touch $@

vpath %-opt.cpp examples/toy benchmarks/changes
$(OWN)/bin/%-opt: %-opt.cpp
	mkdir -p $(OWN)/bin
	$(CXX) -std=c++17 -fno-rtti -isystem $(LLVM)/include $< -o $@ -L$(LLVM)/lib -Wl,-rpath,$(LLVM)/lib -lMLIR -lLLVM

.venv/installed: pyproject.toml
	$(BASE_PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable '.[llvm,test,lint]'
	.venv/bin/python -m compileall -q testbench
	touch $@

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Leaves out the parts of llama.cpp that Python never loads, which halves the first build.
LEAN_LLAMA := -DLLAVA_BUILD=OFF "-DCMAKE_PROJECT_llama.cpp_INCLUDE=$(abspath $(VENV))/lean-llama.cmake"
KERNEL := $(shell find localgen/kernel -name '*.cpp' -o -name '*.hpp')
BUILD_INPUTS := $(KERNEL) CMakeLists.txt pyproject.toml

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/python -m localgen extract --text "Ada Lovelace ordered two lamps on March 3rd, 2021." \
		--schema "customer, quantity int, ordered date, email?"

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(KERNEL)
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml _localgen_kernel

$(VENV)/llama:
	$(PYTHON) -m venv $(VENV)
	cp scripts/lean-llama.cmake $(VENV)/
	CMAKE_ARGS='$(LEAN_LLAMA) $(CMAKE_ARGS)' $(BIN)/python -m pip install $(shell grep -o '"llama-cpp-python[^"]*"' pyproject.toml)
	touch $@

$(VENV)/installed: $(VENV)/llama $(BUILD_INPUTS)
	$(BIN)/python -m pip install -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/llama $(BUILD_INPUTS)
	$(BIN)/python -m pip install -e '.[dev,serve,cluster,parquet]'
	touch $@ $(VENV)/installed

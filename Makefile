PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Leaves out the parts of llama.cpp that Python never loads, which halves the first build.
LEAN_LLAMA := -DLLAVA_BUILD=OFF "-DCMAKE_PROJECT_llama.cpp_INCLUDE=$(abspath $(VENV))/lean-llama.cmake"
KERNEL := $(wildcard localgen/kernel/*.cpp localgen/kernel/*.hpp) CMakeLists.txt pyproject.toml

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/python -m localgen run "Ada Lovelace, 36, lives in London." --schema person --no-stdin

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.:tui $(BIN)/lint-imports

$(VENV)/llama:
	$(PYTHON) -m venv $(VENV)
	cp scripts/lean-llama.cmake $(VENV)/
	CMAKE_ARGS='$(LEAN_LLAMA) $(CMAKE_ARGS)' $(BIN)/python -m pip install $(shell grep -o '"llama-cpp-python[^"]*"' pyproject.toml)
	touch $@

$(VENV)/installed: $(VENV)/llama $(KERNEL)
	$(BIN)/python -m pip install .
	touch $@

$(VENV)/installed-dev: $(VENV)/llama $(KERNEL)
	$(BIN)/python -m pip install '.[dev,serve,cluster]'
	touch $@ $(VENV)/installed

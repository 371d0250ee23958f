VENV ?= .venv
MODEL ?= granite-4.0-350m
BIN := $(VENV)/bin

KERNEL := $(shell find localgen/kernel -name '*.cpp' -o -name '*.hpp')
BUILD_INPUTS := $(KERNEL) $(wildcard localgen/runtime/products/codegen/*.py) CMakeLists.txt pyproject.toml

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/python -m localgen extract --model $(MODEL) \
		--text "Ada Lovelace ordered two lamps on March 3rd, 2021." \
		--schema "customer, quantity int, ordered date, email?"

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(KERNEL)
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml _localgen_kernel

# A link. When the Python behind it is gone, the environment is made again.
$(BIN)/python: ;

$(VENV)/llama: $(BIN)/python scripts/make_venv.sh
	@sh scripts/make_venv.sh $(VENV)
	@touch $@

$(VENV)/installed: $(VENV)/llama $(BUILD_INPUTS)
	$(BIN)/python -m pip install -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/llama $(BUILD_INPUTS)
	$(BIN)/python -m pip install -e '.[dev,serve,cluster,ocr,parquet]'
	touch $@ $(VENV)/installed

PYTHON ?= python3
# Optional parts, with commas between: make install EXTRAS=clip,ray
EXTRAS ?=
VENV ?= .venv
# Arguments for pytest: make test TESTS=tests/sql
TESTS ?=
# To run them one by one: make test WORKERS=0
WORKERS ?= logical
SIDE_BY_SIDE := --numprocesses $(WORKERS) --maxprocesses 8 --dist loadgroup
BIN := $(VENV)/bin
OLD_DUCKDB := .cache/duckdb-1.4
comma := ,
STAMP := $(VENV)/installed-$(subst $(comma),-,$(EXTRAS))
# Python compiles the few modules that are used when they first are, unless it may not keep them.
LAZY := $(if $(PYTHONDONTWRITEBYTECODE),,--no-compile)
QUICK_BUILD := -DCMAKE_PROJECT_llama.cpp_INCLUDE=\"$$PWD/llama-build.cmake\"

.PHONY: install demo test lint docs

install: $(STAMP)

demo: install
	$(BIN)/doxa demo
	@echo "To have the doxa command in this terminal, first: source $(BIN)/activate"

test: lint $(OLD_DUCKDB)
	DOXA_OLD_DUCKDB="$(abspath $(OLD_DUCKDB))" $(BIN)/pytest $(SIDE_BY_SIDE) $(TESTS)

lint: $(STAMP)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(STAMP)-dev
	$(BIN)/python -m docs.generate

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Doxa needs Python 3.11 or later. Try: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(STAMP): pyproject.toml | $(BIN)/pip
	@$(BIN)/python -c 'import llama_cpp' 2>/dev/null || printf '\n%s\n%s\n%s\n\n' \
		"Installing Doxa into $(VENV). The long step is 'Building wheel for llama-cpp-python', which" \
		"compiles llama.cpp, the engine for local models, for this computer's processor. It takes" \
		"about 3 minutes on two cores, with little output. pip keeps the result for next time."
	CMAKE_ARGS="$(QUICK_BUILD) $$CMAKE_ARGS" \
		$(BIN)/pip install $(LAZY) --editable ".$(if $(EXTRAS),[$(EXTRAS)])"
	@echo "Doxa is installed. To use it in this terminal: source $(BIN)/activate"
	@touch $@

$(STAMP)-dev: $(STAMP)
	$(BIN)/pip install --quiet $(LAZY) --editable ".[dev]"
	@touch $@

# The tests read every view with the oldest DuckDB that Doxa promises to work with.
$(OLD_DUCKDB): | $(BIN)/pip
	$(BIN)/pip install --quiet --no-warn-conflicts --target $@ 'duckdb==1.4.*'

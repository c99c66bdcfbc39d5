# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint benchmarks

demo: .venv/core
	$(BIN)/wayfix demo

test: .venv/dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist loadfile $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/peers
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(PIP) --editable '.[dev]'
	touch $@ .venv/core

.venv/peers: .venv/dev benchmarks/peers.txt benchmarks/peers-no-deps.txt
	$(PIP) --requirement benchmarks/peers.txt
	$(PIP) --no-deps --requirement benchmarks/peers-no-deps.txt
	touch $@

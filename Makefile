PYTHON ?= python3
# Extra arguments for pip, such as PIP_ARGS=torch==2.13.0.
PIP_ARGS ?=
BIN := .venv/bin

.PHONY: install train test lint bench fidelity

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]' $(PIP_ARGS)
	touch $@

train: install
	$(BIN)/python -m cd3t.train experiment=demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/environments.py

fidelity: install
	$(BIN)/python benchmarks/fidelity.py

PYTHON ?= python3
# Extra arguments for pip, such as PIP_ARGS=--quiet.
PIP_ARGS ?=
# Which runs to time, such as BENCH_ARGS="--methods qmix --set device=cuda".
BENCH_ARGS ?=
BIN := .venv/bin

.PHONY: install train test test-gpu test-slurm stress lint bench fidelity results

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]' $(PIP_ARGS)
	touch $@

train: install
	$(BIN)/python -m cd3t.train experiment=demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-gpu: install
	$(BIN)/python -m cd3t.train device=cuda experiment=smoke engine=builtin wandb.mode=disabled
	$(BIN)/pytest -m gpu

test-slurm: install
	$(BIN)/pytest -m slurm

stress: install
	$(BIN)/pytest -m stress --capture no

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python benchmarks/training.py $(BENCH_ARGS)
	$(BIN)/python benchmarks/environments.py

fidelity: install
	$(BIN)/python benchmarks/fidelity.py

results: install
	$(BIN)/python -m cd3t.report runs=results/runs out=outputs/results
	$(BIN)/python results/draw.py

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

# Each run gets a folder of its own, so that earlier results are kept.
demo: .venv/installed
	$(BIN)/sacrsa sweep scripts/demo.toml --out results/demo-$$(date +%Y%m%d-%H%M%S)

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual and the API reference, as a site under site/. A broken link fails it.
docs: .venv/installed
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

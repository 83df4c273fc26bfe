PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A folder of real communities, as NAME/posts.parquet. Without it, the benchmarks simulate theirs.
DATA ?=
BENCHMARKS ?= tokenising joint personal reading recommender vectors changes width service cluster

.PHONY: demo test lint bench scale lock clean

demo: $(VENV)/.core
	$(BIN)/chimein demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(PYTEST_OPTIONS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name $(if $(DATA),--data $(DATA)); done

scale: $(VENV)/.core
	$(BIN)/python -m benchmarks.scale

lock: $(VENV)/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements-dev.txt

clean:
	find src -name __pycache__ -prune -exec rm -r {} +

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@

$(VENV)/.bench: $(VENV)/.dev benchmarks/requirements.txt
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --requirement benchmarks/requirements.txt
	touch $@

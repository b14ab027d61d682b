PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
IN_PARALLEL := --numprocesses 2 --dist loadgroup

.PHONY: demo test test-lowest lint lock

demo: .venv/installed
	$(BIN)/snakemake --cores 8 results/sub1/metrics.json results/sub1/report.html

test: .venv/installed
	$(BIN)/pytest $(IN_PARALLEL)

# The same tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra spaces --resolution lowest-direct -o $(LOWEST)/lowest.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/lowest.txt --editable ".[dev]"
	$(LOWEST)/bin/pytest $(IN_PARALLEL)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# Keeps the locked versions that pyproject.toml still allows. Delete the file to renew them all.
lock:
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev,slurm]"
	touch $@

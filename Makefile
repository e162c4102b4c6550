PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test wheel-check

demo: $(VENV)/installed
	$(BIN)/python experiments/mscrnn_3_4_msfcn.py --data demo --weights none --epochs 5 \
		--set learning_rate=1e-4 --set batch_size=16 --out out/demo

test: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile

# Builds a wheel from the sdist, and runs an experiment from it outside the checkout.
wheel-check: $(VENV)/installed-dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --outdir "$$scratch" . > "$$scratch/build.log" 2>&1 || { cat "$$scratch/build.log"; exit 1; }; \
	$(BIN)/pip install --quiet --no-deps --target "$$scratch/site" "$$scratch"/*.whl; \
	cd "$$scratch"; export PYTHONPATH="$$scratch/site" SER_REPRO_CACHE="$$scratch/cache"; \
	$(abspath $(BIN))/python -c "from ser_repro.runs.experiment import scripts; assert all('_experiments' in p.parts for p in scripts().values())"; \
	site/bin/ser-repro run mscrnn_3_4_msfcn --data demo --weights none --epochs 1 --folds 1

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/installed-dev: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/installed

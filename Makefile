PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
COLAB := $(VENV)/colab
COLAB_PYTHON := 3.13
# The variables reach setuptools in pip's build environment too; old versions of pip read the first, new ones the second.
PINNED := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt
DEPENDENCIES := constraints.txt requirements.txt pyproject.toml

.PHONY: demo test wheel-check colab-check lock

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
	$(BIN)/python -m build --no-isolation --outdir "$$scratch" . > "$$scratch/build.log" 2>&1 || { cat "$$scratch/build.log"; exit 1; }; \
	$(BIN)/pip install --quiet --no-deps --target "$$scratch/site" "$$scratch"/*.whl; \
	cd "$$scratch"; export PYTHONPATH="$$scratch/site" SER_REPRO_CACHE="$$scratch/cache"; \
	$(abspath $(BIN))/python -c "from ser_repro.runs.experiment import scripts; assert all('_experiments' in p.parts for p in scripts().values())"; \
	site/bin/ser-repro run mscrnn_3_4_msfcn --data demo --arms msfcn --weights none --epochs 1 --folds 1

# Trains, reports and predicts with Colab's Python, TensorFlow, Keras and NumPy.
colab-check: $(COLAB)/installed
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	SER_REPRO_CACHE="$$scratch" $(BIN)/python .ci/colab_check.py $(COLAB)/bin/python

# Writes constraints.txt. `make lock UPGRADE=--upgrade` moves it to the newest versions.
lock: | $(BIN)/python
	$(BIN)/pip install --quiet uv
	UV=$(abspath $(BIN))/uv .ci/lock $(UPGRADE)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(DEPENDENCIES) | $(BIN)/python
	$(PINNED) $(BIN)/pip install --editable .
	touch $@

$(VENV)/installed-dev: $(DEPENDENCIES) | $(BIN)/python
	$(PINNED) $(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/installed

# Starting from a copy of constraints.txt, uv keeps each tested version that fits Colab's three.
# Without PYENV_VERSION, pyenv offers only the Python of .python-version.
$(COLAB)/installed: .ci/colab.txt $(VENV)/installed-dev
	PYENV_VERSION=$(COLAB_PYTHON) python$(COLAB_PYTHON) -m venv --clear --without-pip $(COLAB)
	cp constraints.txt $(COLAB)/versions.txt
	$(BIN)/uv pip compile --quiet --python $(COLAB) pyproject.toml --constraint .ci/colab.txt -o $(COLAB)/versions.txt
	$(BIN)/uv pip install --quiet --python $(COLAB) --constraint $(COLAB)/versions.txt --editable .
	touch $@

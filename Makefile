PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALLED = $(VENV)/.installed

.PHONY: ablations test test-slow test-lowest test-gpu lint docs

ablations: $(INSTALLED)
	$(BIN)/python -m benchmark run ablations $(ARGS)

test: lint $(VENV)/.basicsr
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

test-slow: $(VENV)/.basicsr
	$(BIN)/python -m pytest -n 2 --dist loadfile -m slow $(ARGS)

test-lowest:
	PYTHON=$(PYTHON) scripts/lowest-versions

test-gpu: $(INSTALLED)
	$(BIN)/python scripts/speed/gpu.py $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	rm -rf site && mkdir -p site/source
	tar -c README.md CHANGELOG.md docs leaderboards/entries leaderboards/boards/*.md benchmark/datasets/corpus/*.* \
		| tar -x -C site/source
	$(BIN)/mkdocs build

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "zoombench needs Python 3.11 or later: set PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -e '.[dev]'
	touch $@

# The tests need basicsr, and NIQE its parameters. It is source-only, and building it apart would download another torch.
$(VENV)/.basicsr: $(INSTALLED)
	$(BIN)/python -m pip install -e '.[basicsr]' setuptools wheel cython
	$(BIN)/python -m pip install --no-deps --no-build-isolation basicsr
	touch $@

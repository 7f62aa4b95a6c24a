# Each target builds the virtual environment that it needs. PYTHON chooses the interpreter:
# 3.11 gets PyMC 5, and 3.12 or later gets PyMC 6.
PYTHON ?= python3
VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
RUN := .venv-$(VERSION)
DEV := .venv-dev-$(VERSION)

.PHONY: demo dev test lint install-check benchmarks

demo: $(RUN)/installed
	$(RUN)/bin/bayesnet-select demo

dev: $(DEV)/installed

# ARGS="--other-draws 1" runs the tests on other random draws, as another processor would.
test: $(DEV)/installed
	$(DEV)/bin/python -m pytest -n auto --maxprocesses 4 --dist loadfile -ra $(ARGS)

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy

install-check: $(DEV)/installed
	PYTHON=$(DEV)/bin/python bash .ci/install-check

benchmarks: $(DEV)/installed
	$(DEV)/bin/python -m pip install --quiet --editable '.[benchmarks]'
	$(DEV)/bin/python -m benchmarks $(ARGS)

$(RUN)/installed: pyproject.toml
	$(PYTHON) -m venv $(RUN)
	$(RUN)/bin/python -m pip install --quiet --editable .
	touch $@

$(DEV)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/python -m pip install --quiet --editable '.[dev]'
	touch $@

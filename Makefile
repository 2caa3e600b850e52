PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint .ci/constraints.txt

.PHONY: demo test lint benchmarks

demo: .venv/core.installed
	@$(BIN)/ess impact --from examples/revision-pair/before --to examples/revision-pair/after

test: .venv/tests.installed
	$(BIN)/pytest --quiet --numprocesses auto

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict ess
	$(BIN)/lint-imports

benchmarks: .venv/benchmarks.installed
	$(BIN)/python -m benchmarks

$(BIN)/python:
	@$(PYTHON) -m venv .venv

.venv/core.installed: TARGET := .
.venv/tests.installed: TARGET := .[testing,regen,revise] fastapi jsonschema python-multipart uvicorn
.venv/benchmarks.installed: TARGET := .[testing,regen,revise,benchmarks] jsonschema
.venv/dev.installed: TARGET := .[testing,regen,revise,postgres,dev]
.venv/%.installed: pyproject.toml .ci/constraints.txt | $(BIN)/python
	@echo "Installing into .venv" >&2
	@set -f; $(INSTALL) --editable $(TARGET)
	@$(BIN)/python -m compileall -q ess
	@touch $@

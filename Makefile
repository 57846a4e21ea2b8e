PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test test-live lint bench schemas

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable ".[webhook]"
	$(BIN)/python -m compileall -q src
	touch $@

demo: $(READY)
	cd examples/shop && ../../$(BIN)/podsize plan k8s
	$(BIN)/python examples/generate_usage.py .venv/generated-usage.csv
	cd examples/shop && ../../$(BIN)/podsize recommend k8s --usage ../../.venv/generated-usage.csv

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses auto

test-live: $(READY)
	scripts/install-tools
	$(BIN)/pytest --quiet tests/live

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	scripts/install-tools
	PATH="$$PWD/.tools/bin:$$PATH" $(BIN)/python benchmarks/speed.py
	PATH="$$PWD/.tools/bin:$$PATH" $(BIN)/python benchmarks/gitops.py
	PATH="$$PWD/.tools/bin:$$PATH" $(BIN)/python benchmarks/overlay.py
	PATH="$$PWD/.tools/bin:$$PATH" $(BIN)/python benchmarks/limits.py

schemas: $(READY)
	for name in policy plan recommend diff; do $(BIN)/podsize schema $$name > schemas/$$name.json; done

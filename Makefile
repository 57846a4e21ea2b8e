PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
PYTEST := $(BIN)/pytest --quiet --numprocesses auto

.PHONY: demo test test-python test-live lint bench schemas

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable ".[webhook]"
	$(BIN)/python -m compileall -q src
	touch $@

demo: $(READY)
	cd examples/shop && ../../$(BIN)/podsize plan k8s
	$(BIN)/python examples/generate_usage.py .venv/generated-usage.csv
	cd examples/shop && ../../$(BIN)/podsize recommend k8s --usage ../../.venv/generated-usage.csv

test: test-python
	@if command -v helm >/dev/null && command -v kustomize >/dev/null; then \
		SKIP_MISSING_PROGRAMS=1 $(PYTEST) tests/live/sources tests/live/test_docs_with_helm.py; \
	else \
		echo "Put helm and kustomize on PATH to run their tests too."; \
	fi

test-python: $(READY)
	$(PYTEST)

# Each file has its own servers, so its tests stay in one process.
test-live: $(READY)
	scripts/install-tools
	$(PYTEST) --dist loadfile tests/live

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	scripts/install-tools
	for name in gitops fleet growth speed overlay limits; do \
		PATH="$$PWD/.tools/bin:$$PATH" $(BIN)/python benchmarks/$$name.py || exit; \
	done

schemas: $(READY)
	$(BIN)/pytest --quiet tests/test_contract.py::test_no_published_key_is_removed
	for name in policy plan recommend diff verify nodes; do $(BIN)/podsize schema $$name > schemas/$$name.json; done
	$(BIN)/python scripts/json_reference.py > docs/reference/json.md

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: against-ccusage bench docs run dashboards manifests test lint test-fast test-local test-deploy test-live test-heavy-use \
	test-new-servers tools

run: .venv/.runtime
	@$(BIN)/panewatch up --install $(ARGS)

test: lint test-local test-deploy test-live

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A part of test-local. It runs with an empty PATH, which proves that it needs no tool but Python.
FAST_TESTS := tests/core tests/text tests/claude tests/storage/test_database.py tests/storage/test_records.py \
	tests/clients --ignore tests/clients/test_toml_client.py

test-fast: .venv/.dev
	PATH=/nonexistent $(BIN)/pytest -n 2 $(FAST_TESTS) $(ARGS)

test-local: .venv/.dev tools
	$(BIN)/pytest -n 2 $(ARGS)

test-deploy: .venv/.dev tools
	@scripts/install-deploy-tools.sh
	$(BIN)/pytest -n 2 --dist loadfile $(or $(ARGS),tests/deploy tests/packaging)

test-live: .venv/.dev tools
	tests/rig/isolate.sh python -m pytest -p no:cacheprovider $(or $(ARGS),tests/live)

# Not a part of `test`. ARGS takes names of scenarios or groups, and `--save FOLDER`; JOBS plays several at once.
test-heavy-use: .venv/.dev tools
	@$(BIN)/python -m tests.heavy_use --jobs $(or $(JOBS),1) $(ARGS)

SERVER_TESTS := tests/alerts tests/dashboards tests/install tests/deploy tests/metrics tests/notifications \
	tests/cli/test_doctor*.py tests/faults/test_awkward_text.py

# Not a part of `test`, because Debian unstable moves. It needs Debian.
test-new-servers: .venv/.dev tools
	@scripts/install-deploy-tools.sh
	@scripts/unpack-new-servers.sh
	scripts/with-new-servers.sh $(BIN)/pytest -n 2 --dist loadfile $(or $(ARGS),$(SERVER_TESTS))

dashboards: .venv/.dev
	$(BIN)/python -m dashboards

manifests: .venv/.dev
	$(BIN)/python scripts/generate-manifests.py

bench: .venv/.dev tools
	@$(BIN)/python -m tests.bench $(ARGS)

# ARGS takes folders of transcripts.
against-ccusage: .venv/.dev tools
	@$(BIN)/python -m tests.against_ccusage $(ARGS)

docs: .venv/.dev
	$(BIN)/python scripts/metrics_page.py >docs/reference/metrics.md

tools:
	@scripts/install-tools.sh

.venv/pyvenv.cfg:
	@scripts/create-venv.sh

.venv/.runtime: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(PIP) --editable .
	@touch $@

.venv/.dev: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/.runtime

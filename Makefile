BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# The tests start Python thousands of times, and without cached bytecode each start compiles panewatch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: against-ccusage bench docs run dashboards manifests test lint test-fast test-local test-deploy test-live test-heavy-use \
	test-new-servers tools deploy-tools bytecode

run: .venv/.runtime
	@$(BIN)/panewatch up --install $(ARGS)

# Most tests spend most of their time waiting, so more of them run at once than there are cores.
WORKERS := 4
LIVE_JOBS := 3
SIDE_BY_SIDE := $(BIN)/python scripts/side_by_side.py

# Each file of live tests runs in namespaces of its own. The slowest start first, so that none is left to run alone.
LIVE := tests/rig/isolate.sh python -m pytest -p no:cacheprovider
SLOWEST_LIVE_FILES := $(addprefix tests/live/test_,answering_claude.py heavy_use.py answering_others.py inbox.py)
LIVE_FILES := $(SLOWEST_LIVE_FILES) $(filter-out $(SLOWEST_LIVE_FILES),$(sort $(shell find tests/live -name 'test_*.py')))
LIVE_COMMANDS := $(foreach file,$(LIVE_FILES),'$(LIVE) $(file)')

LOCAL := $(BIN)/pytest -n $(WORKERS) --dist worksteal
DEPLOY := $(BIN)/pytest -n 2 --dist loadfile
DEPLOY_TESTS := tests/deploy tests/packaging

# This is lint, then test-local, test-deploy and test-live side by side.
# .venv comes first because it may need apt, as `tools` may, and two runs of apt cannot overlap.
test: .venv/pyvenv.cfg
	@$(MAKE) --no-print-directory -j 3 lint bytecode deploy-tools
	@$(SIDE_BY_SIDE) --jobs $$(($(LIVE_JOBS) + 1)) '$(LOCAL)' '$(DEPLOY) $(DEPLOY_TESTS)' $(LIVE_COMMANDS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A part of test-local. It runs with an empty PATH, which proves that it needs no tool but Python.
# What it leaves out of tests/clients needs tmux or Node.
FAST_TESTS := tests/core tests/text tests/claude tests/storage/test_database.py tests/storage/test_records.py \
	tests/clients --ignore tests/clients/test_toml_client.py \
	--deselect tests/clients/test_pi.py::test_another_program_of_that_name_is_no_agent \
	--deselect tests/clients/test_opencode.py::test_report_has_the_true_totals_as_ccusage_does_and_changes_nothing

test-fast: .venv/.dev
	PATH=/nonexistent $(BIN)/pytest -n 2 $(FAST_TESTS) $(ARGS)

test-local: .venv/.dev tools
	$(LOCAL) $(ARGS)

test-deploy: .venv/.dev deploy-tools
	$(DEPLOY) $(or $(ARGS),$(DEPLOY_TESTS))

test-live: bytecode tools
	@$(if $(ARGS),$(LIVE) $(ARGS),$(SIDE_BY_SIDE) --jobs $(LIVE_JOBS) $(LIVE_COMMANDS))

# Not a part of `test`. ARGS takes names of scenarios or groups, and `--save FOLDER`; JOBS plays several at once.
test-heavy-use: bytecode tools
	@$(BIN)/python -m tests.heavy_use --jobs $(or $(JOBS),1) $(ARGS)

SERVER_TESTS := tests/alerts tests/dashboards tests/install tests/deploy tests/metrics tests/notifications \
	tests/cli/test_doctor*.py tests/faults/test_awkward_text.py

# Not a part of `test`, because Debian unstable moves. It needs Debian.
test-new-servers: .venv/.dev deploy-tools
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

deploy-tools: tools
	@scripts/install-deploy-tools.sh

# Live tests cannot write in the checkout, so their bytecode is compiled for them.
bytecode: .venv/.dev
	@$(BIN)/python -m compileall -q exporter tests/heavy_use tests/live tests/rig tests/support

.venv/pyvenv.cfg:
	@scripts/create-venv.sh

.venv/.runtime: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(PIP) --editable .
	@touch $@

.venv/.dev: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/.runtime

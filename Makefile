PYTHON ?= python3
BIN := .venv/bin
BENCH_CHAT_VENV ?= .venv/bench-chat
BENCH_LOOP_VENV ?= .venv/bench-loop
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadscope
INSTALLED := .venv/installed
WORKS := $(shell test -f $(INSTALLED) && $(BIN)/pip --version 2>/dev/null)

.PHONY: demo run test test-slow test-postgres chaos check bench format constraints broken

run: $(INSTALLED)
	$(BIN)/agentchat serve $(ARGS)

demo: $(INSTALLED)
	$(BIN)/agentchat serve --demo $(ARGS)

# The tests start agentchat many times, and each start would compile it again.
test test-slow test-postgres chaos: export PYTHONDONTWRITEBYTECODE =
# One more worker than there are cores, since tests often wait for a process or a timer.
test: export PYTEST_XDIST_AUTO_NUM_WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
test: $(INSTALLED)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(INSTALLED)
	$(PYTEST) -m slow $(ARGS)

# Both of the above on a throw-away PostgreSQL. Tests that start agentchat get scaled mode.
test-postgres: $(INSTALLED)
	$(BIN)/python -m tests.support.services $(PYTEST) --reuse-db -m "not sqlite and not no_database" $(ARGS)

KILLS ?= 200
SEED ?= 1
chaos: $(INSTALLED)
	CHAOS_KILLS=$(KILLS) CHAOS_SEED=$(SEED) $(BIN)/pytest tests/chaos/test_kills.py -s -k "$(MODE)"

# The checks load the settings, which must not touch anyone's real data folder.
check: export AGENTCHAT_DATA_DIR = $(CURDIR)/.venv/data
check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/djlint templates apps/demo --lint
	$(BIN)/agentchat makemigrations --check --dry-run

# An environment outside .venv is taken as it is.
bench: $(INSTALLED) $(patsubst %,%/installed,$(filter .venv/%,$(BENCH_CHAT_VENV) $(BENCH_LOOP_VENV)))
	@$(BIN)/python -m benchmarks --chat-venv $(BENCH_CHAT_VENV) --loop-venv $(BENCH_LOOP_VENV) $(ARGS)

.venv/bench-%/installed: benchmarks/requirements-%.txt | $(INSTALLED)
	@echo "Installing the peers into $(@D)."
	@$(PYTHON) -m venv --clear $(@D)
	@$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

constraints: $(INSTALLED)
	$(BIN)/pip freeze --exclude-editable > constraints.txt

# The stamp is written last, so a .venv without it is half made, and is made again. So is one that
# no longer runs, because its Python has gone or the checkout has moved.
$(INSTALLED): pyproject.toml constraints.txt $(if $(WORKS),,broken)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "agentchat needs Python 3.11 or newer. Try: make PYTHON=python3.12"; exit 1; }
	@echo "Installing agentchat into .venv. The first time, this takes a minute or two."
	@$(if $(WORKS),,$(PYTHON) -m venv --clear .venv)
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

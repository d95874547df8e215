PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The libraries that the agent hooks do not fit beside mitmproxy's pins.
AGENT_VENV = .venv-agent
AGENT_BIN = $(CURDIR)/$(AGENT_VENV)/bin
TESTS ?= tests agent/tests
AGENT_TESTS = $(patsubst agent/%,%,$(filter agent/%,$(TESTS)))
NEO_TESTS = $(filter-out agent/%,$(TESTS))
# xdist would run the files with the fewest tests last. They are the slowest, so the other workers would stand idle.
PARALLEL = -n 3 --dist loadfile --no-loadscope-reorder
LOWEST ?= .venv-lowest
BENCHMARKS ?= proxy masking learning storage comparing mutations apps gate scale visits.memory sandbox.overhead load grid soak

.PHONY: demo venvs test test-lowest lint bench

demo: $(VENV)/.core
	$(BIN)/neo demo

venvs:
	@$(MAKE) --silent --jobs 2 $(VENV)/.dev $(AGENT_VENV)/.dev

# The tests start Neo hundreds of times. Where PYTHONDONTWRITEBYTECODE is set, each start would compile it anew.
test: venvs
	$(BIN)/python -m compileall -q neo addons comparators reports benchmarks agent/neo_agent
	$(if $(NEO_TESTS),$(BIN)/pytest $(PARALLEL) $(NEO_TESTS))
	$(if $(AGENT_TESTS),cd agent && $(AGENT_BIN)/pytest $(PARALLEL) $(AGENT_TESTS))

# Tests in a venv of its own, in which each lower bound of pyproject.toml is the version installed.
test-lowest:
	mkdir -p $(LOWEST)
	sed -n '/^dependencies/,/^all =/p' pyproject.toml | grep -oE '[A-Za-z0-9_.-]+>=[0-9.]+' | sed 's/>=/==/' \
		>$(LOWEST)/constraints.txt
	$(MAKE) test VENV=$(LOWEST) PIP_FLAGS='--constraint $(LOWEST)/constraints.txt'

lint: venvs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd agent && $(AGENT_BIN)/mypy
	$(BIN)/lint-imports

bench: venvs
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name; done

$(BIN)/python $(AGENT_VENV)/bin/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Neo needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv $(@:/bin/python=)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[grid]'
	touch $@

# The tests need some 200 packages, which uv installs several times faster than pip. A cold mirror can be slow.
export UV_HTTP_TIMEOUT ?= 180
$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/python -m uv pip install --quiet --compile-bytecode $(PIP_FLAGS) --editable '.[all,dev]'
	touch $@ $(VENV)/.core

$(AGENT_VENV)/.dev: agent/pyproject.toml | $(AGENT_VENV)/bin/python
	$(AGENT_BIN)/python -m pip install --quiet uv
	$(AGENT_BIN)/python -m uv pip install --quiet --compile-bytecode --editable './agent[dev]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
C_SOURCES = $(shell find kernels agent tests benchmarks -name '*.[ch]')
LIBRARIES = $(notdir $(patsubst %/kernel.toml,%,$(wildcard agent/montfleet_agent/libraries/adapters/*/kernel.toml)))

.PHONY: up install test test-lengthy test-deploy gate gate-libraries libraries peers examples lint format pins check-pins

up: install  ## Run the database, the server and a local agent. Options go in ARGS.
	@exec $(BIN)/montfleet up $(ARGS)

install: .venv/server.installed  ## Install into .venv.

PYTEST = $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder --ignore tests/deploy --ignore tests/slow
test: .venv/dev.installed  ## Run the tests.
	@$(BIN)/python -m compileall -q core agent server cli  # Or, under PYTHONDONTWRITEBYTECODE, each command does.
	$(PYTEST) -m 'not lengthy' $(ARGS)

test-lengthy: .venv/dev.installed  ## Run the longest tests: fuzzing, restarts, long histories, most browser journeys and outside libraries.
	$(PYTEST) -m lengthy $(ARGS)

test-deploy: .venv/dev.installed .venv/deploy.installed  ## Try Compose, Ansible and the package. Slow, and needs root.
	cd ansible && PATH="$(CURDIR)/$(BIN):$$PATH" ansible-lint --offline --profile production
	$(BIN)/pytest tests/deploy $(ARGS)

# The builds that no proof reaches. docs/proofs.md says why.
UNPROVED += --except divsteps
UNPROVED += --except 'h-mul w32/branching secp256k1-fp qemu-armv7'
UNPROVED += --except 's-mul w32/branching secp256k1-fp qemu-armv7'

gate: .venv/dev.installed  ## Gate and prove every kernel on every target, with warnings as errors.
	$(BIN)/montfleet check --werror --field bn254-fr --field bls12-381-fq --field secp256k1-fp \
		--device host --device node --device qemu-aarch64 --device qemu-armv7 --require-proofs $(UNPROVED)
	$(BIN)/montfleet check --werror --kernel one-word --kernel mersenne-31 --kernel goldilocks \
		--kernel goldilocks-montgomery --device host --device node --device qemu-aarch64 --require-proofs
	$(BIN)/montfleet check --werror --field bn254-fr --field bls12-381-fq \
		--kernel wide-jumps --device chromium-wide --require-proofs

libraries: .venv/server.installed  ## Install every outside library. docs/libraries.md says what that needs.
	$(BIN)/montfleet libraries install $(LIBRARIES)

gate-libraries: libraries  ## Put them through the gate.
	$(BIN)/montfleet libraries check --field bn254-fr --field bls12-381-fq --device host --device node --device qemu-aarch64
	$(BIN)/montfleet libraries check --field secp256k1-fp --field p256-fp --device host --device qemu-aarch64
	$(BIN)/montfleet libraries check plonky3 fiat-crypto --device host --device node --device qemu-aarch64

peers: .venv/dev.installed  ## Time our fastest kernels against the fastest libraries. Try ARGS=--json.
	@$(BIN)/montfleet libraries install >&2
	@$(BIN)/python -m benchmarks.peers $(ARGS)

examples: .venv/dev.installed  ## Judge real projects in place. Names go in ARGS.
	$(BIN)/python -m examples $(ARGS)
	$(if $(ARGS),,$(BIN)/pytest tests/slow)

lint: .venv/dev.installed  ## Check style, types and import rules.
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	@$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)

format: .venv/dev.installed  ## Rewrite the sources in the house style.
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	@$(BIN)/clang-format -i $(C_SOURCES)

PIN = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
pins: | .venv/dev.installed  ## Pin the dependencies again, after a change to pyproject.toml.
	$(PIN) --extra server --extra dev -o requirements/dev.txt
	$(PIN) --extra server --constraint requirements/dev.txt -o requirements/server.txt
	$(PIN) --constraint requirements/dev.txt -o requirements/agent.txt
	$(PIN) --extra aarch64 --constraint requirements/dev.txt -o requirements/agent-64-bit.txt
	$(PIN) --extra server --extra deploy --constraint requirements/dev.txt -o requirements/deploy.txt

PYTHONS = 3.11 3.12 3.13 3.14 3.15
PIN_CHECKS = $(foreach python,$(PYTHONS),$(foreach processor,x86_64 aarch64,pins-on/$(python)/$(processor)))
check-pins: .venv/dev.installed  ## Check that every pin has a wheel, for each Python and processor that a server may have.
	@$(MAKE) --no-print-directory --jobs $(PIN_CHECKS)

pins-on/%:
	@$(BIN)/uv pip compile requirements/dev.txt requirements/deploy.txt --quiet --only-binary :all: \
		--python-version $(*D) --python-platform $(*F)-manylinux_2_36 >/dev/null

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "montfleet needs Python 3.11 or later")'
	@$(PYTHON) -m venv .venv

.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/pip
	@echo "Installing $< into .venv" >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --requirement $< --editable .
	@$(BIN)/python -m compileall -qq -j0 -x '/tests?/' .venv/lib || true  # As pip would, but on every core.
	@touch $@ .venv/server.installed  # Each set of requirements includes the server's.

PYTHON ?= python3
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.14
# The public corpora, as NAME.tar.xz, and the scripts that fetch and start Rspamd. See docs/development.md.
ARCHIVES ?= ../shared/corpora
UNPACK_PEER ?= ../shared/peers/unpack-rspamd
START_PEER ?= ../shared/peers/start

BIN := .venv/bin
CORPORA := $(addprefix build/corpora/,spamassassin enron1 enron3 enron5 phishing mime erofs junk wanted subscribed templates suites)

.PHONY: run test test-slow test-all test-versions lint lock docs corpora rspamd bench

run: $(BIN)/spamd
	$(BIN)/spamd --config config/local.toml serve

test: .venv/dev
	$(BIN)/pytest -n auto

test-slow: .venv/dev corpora
	$(BIN)/pytest -n auto -m "servers or corpora or install"

test-all: test test-slow

test-versions: .venv/dev
	.ci/other-versions lowest $(OLDEST_PYTHON)
	.ci/other-versions newest $(NEWEST_PYTHON)

lock: .venv/dev
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --extra postgresql --generate-hashes \
		--no-annotate --custom-compile-command 'make lock' pyproject.toml --output-file requirements.lock

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/python docs/generate.py

corpora: $(CORPORA)

rspamd: build/rspamd

# In a network namespace that has loopback only, so that no peer can look anything up. Needs root.
bench: .venv/dev corpora rspamd
	unshare -n sh -c 'ip link set lo up && $(BIN)/python -m bench.speed --start-peer $(START_PEER) && $(BIN)/python -m bench.growth'

$(BIN)/spamd: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -c 'from spamd import model; from spamd.mail import html; model.KERNELS.load(); html.KERNELS.load()'
	touch $@

.venv/dev: $(BIN)/spamd
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

build/corpora/%:
	mkdir -p build/corpora
	tar -xf $(ARCHIVES)/$*.tar.xz -C build/corpora

# Under another name until it is whole, so that a broken download is tried again. Needs root.
build/rspamd:
	$(UNPACK_PEER) $@.part
	mv $@.part $@

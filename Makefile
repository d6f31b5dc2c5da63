PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin
DEMO := $(BIN)/spamfilter --db build/demo/demo.db --config config.toml
BENCHMARKS ?= speed inbox mail_accuracy padding text_accuracy few_labels scale bursts faults \
	mime_fixtures delivery users senders sorting spelling_accuracy spelling_documents table_accuracy networks \
	account_setup account_labels account_year text_labels

.PHONY: demo test bench

demo: .venv/installed
	@rm -rf build/demo
	$(DEMO) train --spam corpora/Junk.mbox --ham corpora/Inbox.mbox
	$(DEMO) classify corpora/New.mbox

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile

# docs/figures.md says what DATA holds.
bench: .venv/installed-test build/peers/installed
	$(if $(DATA),,$(error name the directory of corpora: make bench DATA=DIRECTORY))
	$(BIN)/python -m compileall -q spamfilter
	for name in $(BENCHMARKS); do \
		bin=$(BIN); [ $$name != networks ] || bin=build/peers/bin; \
		$$bin/python tests/benchmarks/$$name.py $(DATA) || exit; \
	done

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q spamfilter
	@touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@

# The peers for networks and the fuzzer are large, and the tests need none of them.
build/peers/installed: pyproject.toml
	$(PYTHON) -m venv build/peers
	build/peers/bin/pip install --quiet --editable '.[bench]'
	@touch $@

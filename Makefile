PYTHON ?= python3
VENV ?= .venv
TOOLS ?= .tools
export PATH := $(abspath $(VENV))/bin:$(PATH):$(abspath $(TOOLS))/bin
export DVC_NO_ANALYTICS := 1

.PHONY: run bench docs test test-cluster up down services lint install pins

run: install
	"$(VENV)/bin/dvc" repro

# ONLY=inference, serving, commands, rows, cache, workers or growth runs one part.
bench: install
	"$(VENV)/bin/python" -m benchmarks.speed $(ONLY)

# A module stays on one worker, so its shared workspace is built once. conftest.py sets the order.
test: lint
	"$(VENV)/bin/pytest" --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "not slow"

# ONLY=core runs the subset that CI runs.
test-cluster: install
	"$(VENV)/bin/pytest" --numprocesses 2 -m slow
	"$(VENV)/bin/pytest" tests/cluster --durations=0 $(if $(ONLY),-m $(ONLY))

# The site is in site/. A broken link fails the build.
docs: install
	"$(VENV)/bin/python" docs/generate.py
	"$(VENV)/bin/zensical" build --clean --strict

up: install
	"$(VENV)/bin/yofo" up

down: install
	"$(VENV)/bin/yofo" down

# What test-cluster needs beside Python packages.
services:
	infra/install-services.sh "$(TOOLS)"

lint: install
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports" --no-cache

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet --constraint constraints.txt --editable ".[bench,dev,stores]"
	touch "$@"

# Pins what is installed. Build tags such as +cpu are left out, so that any build of torch fits.
pins:
	"$(VENV)/bin/pip" list --format freeze --exclude yofo --exclude pip | sed 's/+.*//' > constraints.txt

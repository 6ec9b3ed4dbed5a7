PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: run test lint install pins

run: install
	"$(VENV)/bin/dvc" repro

test: lint
	"$(VENV)/bin/pytest"

lint: install
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet --constraint constraints.txt --editable ".[dev]"
	touch "$@"

# Pins what is installed. Build tags such as +cpu are left out, so that any build of torch fits.
pins:
	"$(VENV)/bin/pip" list --format freeze --exclude yofo --exclude pip | sed 's/+.*//' > constraints.txt

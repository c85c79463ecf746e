PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint format stack stack-stop constraints

install: $(INSTALLED)

# uv links packages from one cache, so a second environment doesn't download torch again.
$(INSTALLED): pyproject.toml constraints.txt
	@test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; } >&2
	@$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: install
	@$(BIN)/hearsay demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

stack: install
	@PYTHONPATH=deploy $(BIN)/python -m stack start

stack-stop: install
	@PYTHONPATH=deploy $(BIN)/python -m stack stop

constraints:
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--no-annotate --custom-compile-command 'make constraints' --quiet -o constraints.txt

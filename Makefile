PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PHEME ?= PHEME_veracity.tar.bz2

.PHONY: install demo test bench chaos lint format stack stack-stop up down constraints

install: $(INSTALLED)

# uv links packages from one cache, so a second environment doesn't download torch again.
$(INSTALLED): pyproject.toml constraints.txt
	@test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; } >&2
	@$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.[dev]'
	@# Apart, for the test of `grafana push`: this extra would replace urllib3 for every other test.
	@$(BIN)/uv pip install --python $(BIN)/python --quiet --constraint constraints.txt \
		--target .venv/grafana-extra grafana-client
	@touch $@

demo: install
	@$(BIN)/hearsay demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# With GPU=1, it times the model alone on a GPU.
bench: install
	$(BIN)/python benchmarks/$(if $(GPU),gpu,bench).py "$(PHEME)" $(ARGS)

# The last command shows that the first could fail.
chaos: install
	PYTHONPATH=deploy:tests/support $(BIN)/python -m chaos $(or $(SEEDS),1 2 3)
	PYTHONPATH=deploy:tests/support $(BIN)/python -m chaos --runner embedded $(or $(SEEDS),1 2 3 4 5)
	PYTHONPATH=deploy:tests/support $(BIN)/python -m chaos 0 --fault "kill aggregator" --sabotage

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint deploy/Dockerfile

format: install
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

stack: install
	@PYTHONPATH=deploy $(BIN)/python -m stack start

stack-stop: install
	@PYTHONPATH=deploy $(BIN)/python -m stack stop

# With GPU=1, the model runs on a GPU. With WATCH=bluesky or WATCH=x, a live feed runs too.
up:
	@$(PYTHON) deploy/passwords.py
	@mkdir -p data
	docker compose $(if $(GPU),--profile gpu) build
	docker compose $(addprefix --profile ,$(if $(GPU),gpu) $(WATCH)) up --detach --wait \
		$(if $(GPU),--scale features=0 --scale scorer=0)
	@echo "Console: http://$$(docker compose port console 8000), with HEARSAY_CONSOLE_TOKEN from .env"
	@echo "Grafana: http://$$(docker compose port grafana 3000), as admin with GRAFANA_PASSWORD"

down:
	docker compose --profile '*' down

constraints:
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--upgrade --no-annotate --custom-compile-command 'make constraints' --quiet -o constraints.txt

# `make test`, `make lint` and `make bench`. Each sets up .venv when it must.
BIN := .venv/bin
CPP := $(shell find kb npuemu npubox workers tests benchmarks -name '*.h' -o -name '*.cpp' -o -name '*.asc')

.PHONY: test lint format docs bench

# One worker more than there are cores, since the tests of a box spend much of their time waiting.
test: .venv/.dev
	$(BIN)/pytest -q -n $$(($$(nproc) + 1))

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@echo clang-format; $(BIN)/clang-format --dry-run --Werror $(CPP)

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(CPP)

docs: .venv/.dev
	$(BIN)/python -m kb.coverage docs/coverage.md

bench: .venv/.dev
	$(BIN)/python -m benchmarks

.venv/.dev: pyproject.toml
	./bootstrap dev

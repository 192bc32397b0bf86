# Each target sets up what it needs in .venv. Needs the Python of .python-version.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
LOWEST := .venv/lowest/bin
# The workers fill the cores, so each takes one thread. They also start many processes, which
# should find the source already compiled.
TESTING := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=
WORKERS := -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo docs test test-browser test-lowest lint

demo: .venv/installed
	$(BIN)/congestion run two_links:b=0.7,demand=15 --learner hedge:eta=1 --out results/demo --overwrite

# Open build/site/index.html. A broken link fails the build.
docs: .venv/installed-docs
	rm -rf build/pages
	mkdir -p build/pages
	cp -R *.md docs build/pages
	$(BIN)/zensical build --clean --strict

test: .venv/installed-dev
	$(TESTING) $(BIN)/pytest $(WORKERS)

test-browser: .venv/installed-browser
	$(BIN)/pytest tests/browser

# In an environment of its own, with each dependency at its bound in pyproject.toml.
test-lowest:
	$(PYTHON) -m venv --clear .venv/lowest
	$(LOWEST)/python -m pip install --quiet uv
	$(LOWEST)/uv pip install --quiet --python $(LOWEST)/python --resolution lowest-direct --editable '.[rl,torchrl,video,cluster,test]'
	$(TESTING) $(LOWEST)/pytest $(WORKERS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-browser: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[browser]'
	touch $@

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[rl,torchrl,video,cluster,test,lint]'
	touch $@

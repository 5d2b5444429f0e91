VENV ?= .venv
BENCHMARKS ?= peers peers_plot typed_words typed_speed defaults wrong_words cold_start gmm sparse_speed sparse_accuracy audio_visual streams load scaling few_takes taught_words typed_and_taught lips sun_fusion limits

PYTHON_VERSION := $(shell cat .python-version)
# The first of these interpreters that has that version. Set PYTHON to name another.
PYTHON ?= $(shell for python in python$(PYTHON_VERSION) python3 python "$$(uv python find --system $(PYTHON_VERSION) 2>/dev/null)"; do \
	"$$python" --version 2>/dev/null | grep -qF "Python $(PYTHON_VERSION)." && echo "$$python" && break; done)
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
PYTHON_STAMP := $(VENV)/.python-$(PYTHON_VERSION)
CONSTRAINTS := constraints.txt

.PHONY: demo test lint bench model constraints need-data

demo: $(VENV)/.core
	$(BIN)/dinsift demo

test: $(VENV)/.dev $(VENV)/.oracle
	$(BIN)/python -m compileall -q src
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: need-data $(VENV)/.bench $(VENV)/.peers
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name "$(DINSIFT_DATA)" || exit; done

model: need-data $(VENV)/.bench
	@test -d "$(KOKORO_VOICES)" || { echo "Set KOKORO_VOICES; see src/dinsift/bundled/MODEL_CARD.md" >&2; exit 1; }
	$(BIN)/python -m scripts.bundled_model "$(DINSIFT_DATA)" "$(KOKORO_VOICES)"

# Resolves the latest release of every library. Run the tests before committing the result.
constraints: $(PYTHON_STAMP)
	$(BIN)/python -m scripts.write_constraints $(CONSTRAINTS)

need-data:
	@test -d "$(DINSIFT_DATA)" || { echo "Set DINSIFT_DATA to the recordings; see docs/benchmarks.md" >&2; exit 1; }

# An environment of another Python version is replaced.
$(PYTHON_STAMP):
	$(if $(PYTHON),,$(error dinsift needs Python $(PYTHON_VERSION). Get it from python.org, or with: uv python install $(PYTHON_VERSION)))
	"$(PYTHON)" -m venv --clear $(VENV)
	@touch $@

$(VENV)/.core: pyproject.toml $(CONSTRAINTS) $(PYTHON_STAMP)
	$(PIP) install --constraint $(CONSTRAINTS) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml $(CONSTRAINTS) $(PYTHON_STAMP)
	$(PIP) install --constraint $(CONSTRAINTS) --no-compile --editable '.[$*]'
	@touch $@

# These dependency groups need an older tokenizers than dinsift does, so each gets a directory of its own.
$(VENV)/.oracle $(VENV)/.peers: $(VENV)/.%: pyproject.toml $(CONSTRAINTS) $(PYTHON_STAMP)
	@rm -rf $(VENV)/$* && grep -v '^tokenizers==' $(CONSTRAINTS) > $(VENV)/$*.txt
	$(PIP) install --constraint $(VENV)/$*.txt --target $(VENV)/$* --no-compile --no-warn-conflicts --group $*
	@touch $@

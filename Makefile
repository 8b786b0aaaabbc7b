PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# The version behind the committed reports, on any Python that it supports.
TORCH := 'torch==2.13.0; python_version < "3.15"' 'torch; python_version >= "3.15"'

.PHONY: run test lint reports-all reports reports-vaxxstance reports-cic reports-study reports-paper lab
.NOTPARALLEL:

run: $(READY)
	$(BIN)/vaxx run demo --profile quick

# Two test processes, with one thread each.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# In this order: chapter 2's standard table borrows the paper report's fine-tuned rows.
reports-all: reports-paper reports

# In this order: the last saves its outputs in chapter 7.
reports: reports-vaxxstance reports-cic reports-study

reports-vaxxstance: $(READY)
	$(BIN)/vaxx run vaxxstance --refresh-notebooks

reports-cic: $(READY)
	$(BIN)/vaxx run cic-es --only 05,06

reports-study: $(READY)
	$(BIN)/vaxx run covid-pol --only 07 --refresh-notebooks

# Shortened for two cores, and still hours. With a GPU: vaxx run vaxxstance --profile paper
PAPER := $(BIN)/vaxx run vaxxstance --profile paper -p cross_validate false
reports-paper: $(READY)
	$(PAPER) --only 02 -p fine_tune mbert
	$(PAPER) --only 04,05 -p text_model fine-tuned-mbert -p epochs 3 -p folds 3

# It opens at the project's root, so that links reach the manual, with `vaxx` on its terminals' path.
lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab --LabApp.app_settings_dir=.jupyter \
		--LabApp.default_url=/lab/tree/notebooks/01_data_exploration.ipynb $(LAB_OPTIONS)

# On Linux the usual torch brings gigabytes of CUDA, so without a GPU the CPU build goes in first.
$(READY): pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "vaxx needs Python 3.11 or later: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(BIN)/pip install --quiet --no-deps --retries 1 $(TORCH) \
			--extra-index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(BIN)/pip install --quiet --editable '.[dev,flair,lab]'
	touch $@

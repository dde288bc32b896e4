PYTHON ?= python3
DATA ?= ../shared/data/test
BIN := .venv/bin

.PHONY: demo test lint results speed

demo: .venv/.demo
	$(BIN)/mfgan demo $(if $(RECORDING),"$(RECORDING)")

test: .venv/.test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
	@if /sbin/ldconfig -p | grep -q libcuda.so.1; then \
	  MFGAN_TEST_GPU=0 $(BIN)/python -m pytest test/model/runtimes -k real_gpu; fi

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

results: .venv/.test
	$(BIN)/python -m benchmarks.results "$(DATA)" $(if $(DSO),--dso "$(DSO)") \
	  $(if $(ROWS),--rows $(ROWS)) $(if $(MODEL),--model "$(MODEL)")

speed: .venv/.test
	$(BIN)/python -m benchmarks.speed --peers "$(DATA)/../peers"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo: setup.py | $(BIN)/pip
	$(BIN)/pip install --editable '.[ros]'
	touch $@

.venv/.test: setup.py | $(BIN)/pip
	$(BIN)/pip install --editable '.[test]'
	touch $@

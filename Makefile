PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 3 --dist loadgroup
BY_VERSION := $(PYTEST) -m "not any_version"
NEWEST := --postgres postgres18 --mysql mysql9
# The tests that turn on a server's version, and those of them that `make test` runs on the newest as well.
ON_SERVERS := tests/conformance tests/replication tests/repair tests/exports tests/notifications tests/engines/test_mysql.py tests/engines/test_generic.py
CORE := $(addprefix tests/,conformance/test_cases.py::test_as_written conformance/test_manners.py \
	conformance/test_extremes.py replication/test_probes.py replication/test_detection.py repair/test_repair.py)
RANDOM_TABLES := tests/conformance/test_properties.py tests/repair/test_repair_properties.py
# The tests that turn on Airflow's version, and those of them that `make test` runs on the oldest as well.
IN_AIRFLOW := tests/airflow tests/browser tests/web
AIRFLOW_CORE := $(addprefix tests/,web/test_rights.py browser/test_in_airflow.py $(addprefix airflow/, \
	test_parsing.py test_control.py test_permissions.py::test_the_permission_table \
	test_examples.py::test_a_repair_waits_for_its_approver_and_an_answer_binds_to_one_plan \
	test_gate.py::test_a_proof_does_not_outlive_the_load_that_it_proved \
	test_runs.py::test_an_approval_that_nobody_gives_in_time_rejects_the_repair \
	test_runs.py::test_wrong_values_close_the_gate_until_a_new_run_passes))
# What else turns on the oldest pyarrow, SQLAlchemy, pydantic and drivers, and needs no other extra.
ON_BOUNDS := $(CORE) $(RANDOM_TABLES) $(addprefix tests/,store loading planning exports files/test_parquet.py files/test_json.py)
BESIDE = .tools/airflow-$(1)/bin/pytest -q -n 3 --dist loadgroup

# Without cached bytecode every Airflow process compiles thousands of files.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo ui test test-wide quick lint test-airflow test-celery test-install bench emulators oldest-airflow newest-servers \
	core-on-oldest-airflow core-on-newest-servers

demo: .venv/runtime
	@$(BIN)/airflow-reconcile demo

ui: .venv/runtime
	@$(BIN)/airflow-reconcile demo --serve

test: .venv/dev
	$(MAKE) -j 4 lint emulators oldest-airflow newest-servers
	$(PYTEST) -m "not wide"
	$(MAKE) -j 2 --output-sync core-on-oldest-airflow core-on-newest-servers

core-on-oldest-airflow:
	$(call BESIDE,oldest) $(AIRFLOW_CORE) -k "not a_killed_worker"

core-on-newest-servers:
	$(PYTEST) -m "not any_version and not wide" $(NEWEST) -k "postgres or mysql" $(CORE)

emulators: .venv/dev
	scripts/install-fakesnow.sh
	scripts/install-clouds.sh

oldest-airflow: .venv/dev
	scripts/install-airflow.sh oldest

newest-servers: .venv/dev
	scripts/install-servers.sh mysql9 postgres18

test-wide: emulators
	scripts/install-servers.sh mysql9 postgres18 mysql84 mysql80
	scripts/install-trino.sh
	scripts/install-spark.sh
	scripts/install-spark-iceberg.sh
	scripts/install-debezium.sh
	$(PYTEST) -m wide
	WIDE=1 $(PYTEST) tests/conformance/test_cases.py::test_on_another_engine tests/conformance/test_plans.py
	WIDE=1 $(PYTEST) -m "not wide" tests/conformance/test_every_type.py tests/conformance/test_notations.py
	$(BY_VERSION) $(NEWEST) $(ON_SERVERS) tests/runs tests/readiness tests/store
	$(BY_VERSION) --mysql mysql84 -k "mysql and not another_engine" $(ON_SERVERS)
	$(BY_VERSION) --mysql mysql80 -k "mysql and not another_engine" $(ON_SERVERS)
	PROPERTY_SEEDS=20 $(PYTEST) $(RANDOM_TABLES)
	PROPERTY_SEEDS=30 $(PYTEST) tests/runs/test_bulk_against_listing.py
	PROPERTY_SEEDS=120 $(PYTEST) tests/runs/test_never_clean.py
	PROPERTY_SEEDS=30 $(PYTEST) tests/runs/test_carrying.py -k build_on_each_other
	SOAK_RUNS=50 $(PYTEST) tests/replication/test_rows_that_only_look_still.py
	$(MAKE) test-airflow LINE=oldest WITHOUT="wide or extra" TESTS="$(IN_AIRFLOW) $(ON_BOUNDS)"
	$(MAKE) test-airflow LINE=3.1 ON=3.13
	$(MAKE) test-airflow LINE=3.2
	$(MAKE) test-airflow LINE=3.2 ON=3.14
	$(MAKE) test-airflow LINE=3.3
	$(MAKE) test-airflow LINE=3.3 ON=3.14
	$(MAKE) test-airflow LINE=newest ON=3.14 TESTS=tests
	$(MAKE) test-airflow LINE=extras TESTS="tests/files tests/engines tests/conformance/test_properties.py"
	$(MAKE) test-celery test-install

# LINE is an environment of scripts/install-airflow.sh, ON a version of Python, and WITHOUT the marks to leave out.
test-airflow: .venv/dev
	scripts/install-airflow.sh $(LINE) $(ON)
	$(call BESIDE,$(LINE)) -m "not ($(or $(WITHOUT),wide))" $(or $(TESTS),$(IN_AIRFLOW))

quick: .venv/dev
	scripts/install-servers.sh mysql9
	$(PYTEST) -m "not slow" tests/conformance/test_cases.py tests/runs/test_verdicts.py tests/loading tests/planning tests/store

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-celery: .venv/dev
	scripts/install-system-packages.sh redis
	$(BIN)/pip install -q -c constraints.txt -e '.[celery-test]'
	$(BIN)/pytest -q tests/airflow/celery_check.py

test-install: .venv/dev
	scripts/check-install.sh $(PYTHON)

bench: .venv/dev
	$(BIN)/python -m tests.benchmarks.bench_peers $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Airflow and airflow-reconcile into .venv (once; a minute or two)"
	@$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/dev: pyproject.toml constraints.txt scripts/install-system-packages.sh | $(BIN)/pip
	scripts/install-system-packages.sh
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/runtime

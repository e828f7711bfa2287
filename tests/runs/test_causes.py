"""A run's causes are those of the differences that stood, and they follow its issues from run to run."""

import pytest

from airflow_reconcile.exports import retention
from airflow_reconcile.model.run import Parameters, Phase
from airflow_reconcile.runs import accepting
from airflow_reconcile.store import causes, mappings
from tests.runs.harness import FULL, on_both_stores

SHIFT = "update target set at = at - interval '5 hours'"


@pytest.fixture
def bench(bench, monkeypatch):
    """With 200 rows and no watermark. Rows past `issue_limit` are only counted, as they are in a large table."""
    monkeypatch.setattr("airflow_reconcile.runs.context.RECHECKED_KEYS", 0)
    bench.settings = {}
    row = "i, i * 37 % 101 + 1, 'note ' || i, timestamp '2024-03-01' + i * interval '7 min'"
    bench.both(f"insert into {{}} select {row} from generate_series(6, 200) i")
    return bench


def counted(bench, run):
    found = bench.read(causes.read, run.id).causes
    assert sum(cause.cells for cause in found) == run.counts.changed_cells
    assert sum(cause.rows for cause in found if cause.pattern == "missing") == run.counts.missing_in_target
    return [(cause.pattern, cause.column, cause.rows) for cause in found]


def run_with_change(bench, change, **settings):
    """The change comes between the diff and the recheck."""
    with bench.context(bench.mapping(**settings)) as ctx:
        run = bench.finish(ctx, bench.open(ctx), through=Phase.DIFF)
        change()
        return bench.finish(ctx, run)


def standing(bench):
    return {each.pattern: (each.open, each.since_run_id) for each in bench.read(mappings.scope, "orders", "").causes}


def test_equal_tables_have_none(bench):
    assert counted(bench, bench.run()) == []


def test_lag_is_no_cause(bench):
    bench.sql(SHIFT, "delete from target where id > 180")

    run = run_with_change(bench, lambda: bench.replicate("id > 180"))

    assert counted(bench, run) == [("shifted", "at", 180)]
    assert {tuple(row.causes) for row in bench.evidence(run)} == {(1,)}


@pytest.mark.parametrize("issue_limit", [1000, 3])
def test_a_condition_that_lag_has_disproved_is_found_anew_or_not_claimed(bench, issue_limit):
    bench.sql("insert into source select i, i % 7 from generate_series(201, 1000) i")

    run = run_with_change(bench, lambda: bench.replicate("id > 600"), issue_limit=issue_limit, diff_limit=3)
    [cause] = bench.read(causes.read, run.id).causes

    assert (cause.rows, cause.reach) == (400, "where" if issue_limit > 100 else "scattered")
    assert cause.where is None or bench.sql(f"select count(*) from source where {cause.where}") == [(400,)]


def test_a_row_that_changes_after_the_diff_is_not_accepted_by_the_cause_that_it_had(bench):
    bench.sql(SHIFT)

    run = run_with_change(bench, lambda: bench.sql("update source set amount = 7777 where id = 50"))
    accepted = accepting.accept_causes(bench.ctx, run, [1], "ada", "local time")

    assert ("unexplained", "amount", 1) in counted(bench, run)
    assert (len(accepted.alone), bench.keys()) == (199, [50])


@pytest.mark.parametrize("arrives", ["false", "id > 150"])
def test_rows_past_the_issue_limit_are_counted_by_cause(bench, arrives):
    bench.sql(SHIFT, "update target set amount = 5555 + id * id where id in (120, 131)")

    run = run_with_change(bench, lambda: bench.replicate(arrives), issue_limit=20, diff_limit=5)

    assert bench.report(run).recheck.unlisted.changed_rows > 100
    assert counted(bench, run) == [("shifted", "at", 200 if arrives == "false" else 150), ("unexplained", "amount", 2)]


def test_new_causes_do_not_undo_a_reopening_during_the_run(bench):
    bench.sql("delete from target where id > 150")
    bench.run()
    accepting.accept(bench.ctx, "orders", "ada", "known")
    bench.sql("delete from target where id > 120")

    run = run_with_change(bench, lambda: accepting.reopen(bench.ctx, "orders", "ada"))

    assert run.open_issues == standing(bench)["missing"][0] == 80


def test_a_table_that_the_target_lacks_is_one_cause(bench):
    bench.sql("drop table target")

    assert counted(bench, bench.run(bench.mapping(on_missing_target="issue"))) == [("missing", None, 200)]


@on_both_stores
def test_a_cause_stands_since_its_first_run_while_its_condition_grows_and_outlives_that_run(bench):
    bench.sql("delete from target where id > 150")
    first = bench.run()
    bench.sql("delete from target where id > 120", SHIFT)
    second = bench.run()
    assert standing(bench) == {"missing": (80, first.id), "shifted": (120, second.id)}

    bench.tick(days=10)
    bench.replicate("id <= 120")
    bench.run()
    retention.purge(bench.ctx, retention.Retention(older_than="1d"), "ada")

    assert standing(bench) == {"missing": (80, first.id)}
    assert bench.reload(second) is None and "-18000" not in bench.dump_store()


def test_issues_outside_an_incremental_window_keep_their_cause(bench):
    mapping = bench.mapping(watermark="at", prove_all_up_to=0, full_sweep_every=None)
    bench.sql("update target set amount = amount * 100 where id > 5")
    first = bench.run(mapping, parameters=FULL)

    later = bench.run(mapping)

    assert (later.window_mode, counted(bench, later)) == ("incremental", [])
    assert standing(bench) == {"scaled": (first.open_issues, first.id)}
    assert bench.read(causes.newest_run, "orders").id == first.id


@pytest.mark.parametrize("hiding", [{}, {"mask": ["amount"]}, {"evidence": "keys"}])
def test_two_faults_that_differ_only_in_hidden_values_are_accepted_apart(bench, hiding):
    bench.settings = {"watermark": "at", **hiding}
    bench.sql("update target set amount = amount + (case when id < 100 then 500 else 1 end) where id > 5")
    bench.run(parameters=Parameters(window="explicit", start="2024-03-01", end="2024-03-01 11:35"))
    run = bench.run(parameters=Parameters(window="explicit", start="2024-03-01 11:36", end="2024-03-02"))

    accepting.accept_causes(bench.ctx, run, [1], "ada", "one more is fine")

    assert (counted(bench, run), bench.keys()) == ([("offset", "amount", 101)], list(range(6, 100)))


def test_half_of_a_keyless_pair_has_its_cause_and_is_accepted_by_it(bench):
    bench.settings = {"key": []}
    bench.sql(f"{SHIFT} where id > 100")
    bench.run()
    accepting.accept(bench.ctx, "orders", "ada", "local time")
    bench.sql("update target set note = null where id in (110, 127, 140, 163, 190)")

    run = bench.run()

    found = bench.read(causes.read, run.id).causes
    assert (run.open_issues, {cause.rows for cause in found}) == (5, {5})
    assert len(accepting.accept_causes(bench.ctx, run, [cause.id for cause in found], "ada", "too").alone) == 5


def test_a_few_rows_with_another_amount_leave_a_large_cause_its_name(bench):
    bench.sql(f"{SHIFT} where id > 5 and hashint4(id) % 4 <> 0")
    [(shifted,)] = bench.sql("select count(*) from source join target using (id) where source.at <> target.at")
    few = "select id from source where id > 5 and hashint4(id) % 4 <> 0 order by hashint4(-id) limit 5"
    bench.sql(f"update target set at = at - interval '1 hour' where id in ({few})")

    assert counted(bench, bench.run()) == [("shifted", "at", shifted - 5), ("unexplained", "at", 5)]


def test_a_cause_keeps_its_condition_when_half_of_each_pair_is_accepted(bench):
    bench.settings = {"key": []}
    bench.sql("update target set amount = amount * 100 where id between 101 and 120")
    bench.run()
    halves = [issue.key for issue in bench.issues() if issue.kind == "missing_in_target"]
    accepting.accept(bench.ctx, "orders", "ada", "in cents", keys=halves)

    [cause] = bench.read(causes.read, bench.run().id).causes

    assert (cause.rows, cause.where) == (20, "id between 101 and 120")

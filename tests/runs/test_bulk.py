"""Mass damage is kept in bulk, and everything that works on an issue still works on each of its rows."""

from random import Random

import pytest

from airflow_reconcile import TableMapping
from airflow_reconcile.exports.retention import clear_history
from airflow_reconcile.model.errors import WrongState
from airflow_reconcile.model.history.issues import IssueState
from airflow_reconcile.model.run import Parameters, Phase
from airflow_reconcile.model.status import Status
from airflow_reconcile.repair import applying, planning
from airflow_reconcile.runs import accepting, unpacking
from airflow_reconcile.runs.ending import end_if_live
from airflow_reconcile.runs.no_target import against_nothing
from airflow_reconcile.store import causes, issues, mappings, tables
from tests.runs.harness import BOTH, FULL, LARGE, begin, on_both_stores, resume
from tests.runs.masses import ROWS, with_small_masses

SHIFT = "update target set at = at - interval '5 hours'"


@pytest.fixture
def bench(bench, monkeypatch):
    return with_small_masses(bench, monkeypatch)


def scope(bench):
    return bench.read(mappings.scope, "orders", "")


def bulks(bench):
    with bench.store.read() as db:
        return len({part.run_id for part in db.execute(tables.bulk.select())})


def unpacked(bench):
    unpacking.unpack_if_idle(bench.ctx, "orders")
    return bench.keys()


@on_both_stores
def test_most_of_a_mass_has_no_row_in_the_store_until_it_is_listed(bench):
    bench.sql(SHIFT, "delete from target where id between 301 and 400")

    run = bench.run()

    assert (run.counts.changed_rows, run.counts.missing_in_target, run.open_issues) == (500, 100, ROWS)
    assert len(bench.issues()) < 40
    assert {each.pattern: each.open for each in scope(bench).causes} == {"shifted": 500, "missing": 100}
    assert "issue_limit" not in run.message

    assert unpacked(bench) == list(range(1, ROWS + 1))
    assert {(each.kind, *each.columns) for each in bench.issues() if each.key == ["350"]} == {("missing_in_target",)}
    assert {(each.kind, *each.columns) for each in bench.issues() if each.key == ["599"]} == {("changed", "at")}
    assert (scope(bench).open_issues, scope(bench).open_window, bulks(bench)) == (ROWS, None, 0)
    assert {each.pattern: each.open for each in scope(bench).causes} == {"shifted": 500, "missing": 100}


def test_a_second_run_replaces_the_bulk_and_a_fix_resolves_it(bench):
    bench.sql(SHIFT)
    bench.run()
    bench.replicate("id > 400")

    again = bench.run()

    assert (again.open_issues, again.resolved_issues, bulks(bench)) == (400, 200, 1)
    bench.replicate()
    last = bench.run()
    assert (last.passed, last.open_issues, last.resolved_issues, bulks(bench)) == (True, 0, 400, 0)


@pytest.mark.parametrize(
    "later",
    [
        "update target set at = at - interval '1 hour' where id = 444",
        "update source set at = null where id = 444",
        "update target set note = 'other' where id = 444",
        "delete from target where id = 444",
    ],
)
def test_an_acceptance_covers_every_row_but_only_as_it_was_found(bench, later):
    bench.sql(SHIFT)
    bench.run()
    seen = bench.read(issues.revision, "orders")
    bench.sql(later)

    assert accepting.accept(bench.ctx, "orders", "ann", "local time", seen=seen) == ROWS
    assert bench.state.open_issues == 0
    run = bench.run()

    assert (run.passed, run.accepted_issues, bench.keys()) == (False, ROWS - 1, [444])
    bench.replicate("id = 444")
    run = bench.run()
    assert (run.passed, run.accepted_issues, run.open_issues) == (True, ROWS - 1, 0)


def test_a_bulk_that_came_after_the_list_is_not_accepted(bench):
    bench.damage(7)
    bench.run()
    seen = bench.read(issues.revision, "orders")
    bench.sql(f"{SHIFT} where id > 100")
    bench.run()

    with pytest.raises(WrongState, match="moved"):
        accepting.accept(bench.ctx, "orders", "ann", "one row", seen=seen)

    assert (bench.issues(IssueState.ACCEPTED), scope(bench).open_issues, bulks(bench)) == ([], 501, 1)


def test_one_cause_or_one_key_of_a_bulk_can_be_accepted(bench):
    bench.sql(f"{SHIFT} where id <= 500", "delete from target where id > 500")
    run = bench.run()
    [missing] = [each.id for each in bench.read(causes.read, run.id).causes if each.pattern == "missing"]

    assert len(accepting.accept_causes(bench.ctx, run, [missing], "ann", "archived").alone) == 100
    assert bench.keys(IssueState.ACCEPTED) == list(range(501, ROWS + 1))

    bench.sql("update target set amount = amount + 1")
    bench.run()
    assert accepting.accept(bench.ctx, "orders", "ann", "known", keys=[["333"]]) == 1


def test_a_repair_resolves_every_row(bench):
    bench.sql(SHIFT)
    mapping = bench.mapping(target=bench.database.as_writer().side("target"))
    run = bench.run(mapping)

    with bench.context(mapping) as ctx:
        repair = planning.plan(ctx, run.id, "ann")
        applying.approve(ctx, repair.id, "ann", through_target=True)
        repair = applying.apply(ctx, repair.id, through_target=True).repair

    assert (repair.written.updates, bench.state.open_issues) == (ROWS, 0), repair.message
    assert bench.run(mapping).passed


def test_nothing_is_unpacked_under_a_run_that_has_read_the_issues(bench):
    bench.sql(SHIFT)
    bench.run()
    run = begin(bench, through=Phase.DIFF)

    with pytest.raises(WrongState, match=f"run {run.id} is comparing"):
        accepting.accept(bench.ctx, "orders", "ann", "local time")

    assert len(unpacked(bench)) < 40
    assert resume(bench, run).open_issues == ROWS
    assert unpacked(bench) == list(range(1, ROWS + 1))


def test_rows_in_bulk_that_were_lag_are_not_kept(bench):
    bench.sql(f"{SHIFT} where id <= 300", "delete from target where id > 400")
    mapping = bench.mapping(recheck={"settle": "60s"})

    def catch_up():
        bench.replicate("id > 400")
        bench.sql("insert into source select i from generate_series(701, 750) i on conflict do nothing")

    run = bench.run(mapping, while_waiting=catch_up)

    assert (run.counts.differing_rows, run.open_issues) == (300, 300)
    assert unpacked(bench) == list(range(1, 301))


def test_damage_behind_a_mass_of_lag_is_found(bench):
    bench.sql("delete from target where id <= 400")
    bench.damage(555)

    run = bench.run(bench.mapping(recheck={"settle": "60s"}), while_waiting=lambda: bench.replicate("id <= 400"))

    assert (run.passed, bench.keys(), bulks(bench)) == (False, [555], 0)


@pytest.mark.parametrize("empty", ["source", "target"])
@pytest.mark.parametrize("key", [["id"], ["note"], []])
def test_against_an_empty_side_the_rows_are_counted(bench, empty, key):
    bench.damage(500)
    bench.settings |= {"key": key}
    bench.run()
    bench.sql(f"delete from {empty}")
    kind = f"missing_in_{empty}"

    for _ in range(2):
        run = bench.run()
        assert bench.report(run).plan.proof == "empty"
        assert (run.counts.differing_rows, getattr(run.counts, kind), run.open_issues) == (ROWS, ROWS, ROWS)
        assert [(each.rows, each.reach) for each in bench.read(causes.read, run.id).causes] == [(ROWS, "all")]
        assert {each.kind for each in bench.issues()} == {kind}

    bench.sql(f"insert into {empty} select * from {'target' if empty == 'source' else 'source'}")
    run = bench.run()
    assert (run.passed, run.open_issues) == (True, 0)


@pytest.mark.parametrize("key", [["id"], []])
def test_against_an_empty_side_few_rows_are_read_even_by_the_recheck(bench, key):
    bench.sql("delete from target")

    run = bench.run(bench.mapping(key=key))

    assert (run.counts.missing_in_target, run.open_issues) == (ROWS, ROWS)
    assert bench.report(run).usage.rows_fetched < ROWS / 2


@pytest.mark.parametrize("through", [Phase.PLAN, Phase.PROOF])
@pytest.mark.parametrize("key", [["id"], []])
def test_a_side_that_fills_during_the_run_does_not_hide_its_damage(bench, through, key):
    bench.settings |= {"key": key}
    bench.sql("delete from target")
    run = begin(bench, through=through)
    bench.replicate()
    bench.damage(555)

    run = resume(bench, run)

    assert (run.passed, run.counts.differing_rows) == (False, 1 if key else 2)


@pytest.mark.parametrize("seed", range(6))
def test_random_damage_over_several_runs_is_kept_to_the_row(bench, seed):
    random = Random(seed)
    key = "id" if seed % 3 else "note"
    bench.settings |= {"key": [key]}
    faults = ["update target set amount = amount + id % 7", "update target set at = null", "delete from target"]
    faults += ["delete from source", "update source set amount = null"]
    wrong = f"select coalesce(s.{key}, t.{key})::text from source s full join target t using ({key})"
    for _ in range(3):
        low = random.randrange(ROWS)
        bench.replicate(f"id between {low} and {low + 150}")
        for fault in random.sample(faults, 2):
            low, step = random.randrange(ROWS // 2), random.choice([1, 1, 2, 9])
            bench.sql(f"{fault} where id between {low} and {low + random.choice([90, 290])} and id % {step} = 0")
        expected = sorted(key for (key,) in bench.sql(f"{wrong} where s::text is distinct from t::text"))

        run = bench.run()

        assert (run.counts.differing_rows, run.open_issues) == (len(expected), len(expected))
        if random.random() < 0.6:
            unpacking.unpack_if_idle(bench.ctx, "orders")
            assert sorted(issue.key[0] for issue in bench.issues()) == expected


@pytest.mark.parametrize("lost", ["true", "id > 100"])
def test_unlisted_rows_that_arrive_wrong_during_the_run_stay_open(bench, lost):
    bench.sql(f"delete from target where {lost}")
    [(rows,)] = bench.sql(f"select count(*) from source where {lost}")

    def load_wrongly():
        bench.replicate(lost)
        bench.sql(f"update target set amount = -1 where {lost}")

    run = bench.run(bench.mapping(recheck={"settle": "60s"}), while_waiting=load_wrongly)

    assert (run.counts.changed_rows, run.counts.differing_rows, run.open_issues) == (rows, rows, rows)
    assert sum(each.rows for each in bench.read(causes.read, run.id).causes) == rows
    bench.replicate(f"id in ({', '.join(map(str, bench.keys()))})")
    assert unpacked(bench) and {each.kind for each in bench.issues()} == {"changed"}
    assert not bench.run().passed


@pytest.mark.parametrize("columns", [{}, {"amount": {"tolerance": 1}}])
def test_a_mass_of_equal_rows_with_other_hashes_is_no_difference(bench, columns):
    bench.both("alter table {} add more json default '[1]'")
    bench.sql("update target set " + ("amount = amount + 1" if columns else "more = '[1.0 ]'"))

    assert bench.run(bench.mapping(columns=columns)).clean


def test_of_a_table_that_the_target_lacks_only_the_first_rows_are_read(bench):
    with against_nothing(bench.mapping(), None) as comparison:
        plan = comparison.plan()
        diff = comparison.diff(plan, comparison.prove(plan), limit=10)

        assert (diff.counts.missing_in_target, sum(map(len, diff.batches()))) == (ROWS, 10)
        assert comparison.usage().rows_fetched < ROWS / 2


@pytest.mark.parametrize("is_accepted", [True, False])
def test_what_is_accepted_or_reopened_during_a_run_stays_so(bench, is_accepted):
    bench.sql(SHIFT)
    bench.run()
    unpacked(bench)
    if not is_accepted:
        accepting.accept(bench.ctx, "orders", "ann", "local time")
    run = begin(bench, through=Phase.DIFF)

    (accepting.accept if is_accepted else accepting.reopen)(bench.ctx, "orders", "ann", "on second thought")
    seen = bench.read(issues.revision, "orders")
    resume(bench, run)

    assert (len(bench.issues(IssueState.ACCEPTED)), bench.read(issues.revision, "orders")) == (ROWS * is_accepted, seen)
    assert bench.run().passed == is_accepted


def test_a_wide_row_of_numbers_is_read(bench):
    bench.both("alter table {} drop note, " + ", ".join(f"add n{n} int default {n}" for n in range(120)))
    bench.sql("update target set n119 = null where id = 7")

    assert (bench.run().counts.changed_cells, bench.keys()) == (1, [7])


@pytest.mark.parametrize("key", [[], ["note"], ["amount", "note"]])
def test_a_bulk_is_accepted_whatever_its_key(bench, key):
    bench.settings |= {"key": key}
    bench.both("update {} set note = null where id = 300")
    bench.sql(f"{SHIFT} where id > 100", "delete from target where id between 400 and 420")
    rows = bench.run().counts.differing_rows

    assert accepting.accept(bench.ctx, "orders", "ann", "known") == rows == (500 if key else 979)
    run = bench.run()

    assert (run.passed, run.accepted_issues, run.open_issues) == (True, rows, 0)


def test_clearing_history_keeps_the_open_bulk_and_no_other(bench):
    bench.sql(SHIFT)
    bench.run()
    end_if_live(bench.ctx, begin(bench, through=Phase.DIFF).id, status=Status.CANCELLED)
    assert bulks(bench) == 2

    clear_history(bench.ctx, "orders", "ann", "tidy")

    assert (bulks(bench), unpacked(bench)) == (1, list(range(1, ROWS + 1)))


def test_listing_a_mass_does_not_close_a_window_that_a_later_run_widened(bench):
    bench.settings |= {"watermark": "at"}
    bench.run()
    bench.sql("update target set amount = -1 where id > 5")
    bench.run(parameters=Parameters(window="explicit", start="2024-03-01", end="2024-03-03"))
    wider = Parameters(window="explicit", start="2024-03-01 00:10", end="2024-03-04")
    assert bench.report(bench.run(bench.mapping(issue_limit=10), parameters=wider)).verdict.window_open

    assert unpacked(bench) and scope(bench).open_window


@pytest.mark.parametrize("files", [["source"], ["source", "target"]])
def test_a_bulk_of_files_is_kept_and_accepted_to_the_row(bench, tmp_path, files):
    def run():
        sides = {side: bench.database.side(side) for side in BOTH}
        for side in files:
            lines = bench.sql(f"select concat(id, ',', amount, ',', note, ',', at) from {side} order by note")
            (path := tmp_path / f"{side}.csv").write_text(
                "\n".join(["id,amount,note,at", *(each for (each,) in lines)])
            )
            sides[side] = {"path": str(path)}
        return bench.run(TableMapping(name="orders", key=["id"], **sides, **bench.settings))

    bench.sql(f"{SHIFT} where id > 100", "delete from target where id between 400 and 420")
    bench.sql("update target set amount = null where id in (450, 599)", "delete from source where id = 500")
    assert (run().counts.changed_cells, unpacked(bench)) == (480, list(range(101, ROWS + 1)))
    accepting.accept(bench.ctx, "orders", "ann", "known")
    bench.damage(555)

    assert (run().accepted_issues, bench.keys()) == (499, [555])


@pytest.mark.parametrize("fixed", [0, 100])
def test_a_window_over_part_of_a_bulk_counts_each_row_once(bench, fixed):
    bench.settings |= {"watermark": "at"}
    bench.sql("update target set amount = -1 where id > 5")
    bench.run()
    bench.replicate(f"id between 301 and {300 + fixed}")

    run = bench.run(parameters=Parameters(window="explicit", start="2024-03-02 10:00", end="2024-03-03 06:00"))

    assert (run.open_issues, run.resolved_issues) == (ROWS - 5 - fixed, fixed)
    assert accepting.accept(bench.ctx, "orders", "ann", "known") == ROWS - 5 - fixed
    assert bench.run().passed


@pytest.mark.parametrize("issue_limit", [ROWS, 100])
def test_a_run_that_stops_early_forgets_no_difference(bench, monkeypatch, issue_limit):
    monkeypatch.setattr("airflow_reconcile.runs.phases.diff._PROOF_ONLY_SUSPECTS", 1)
    monkeypatch.setattr("airflow_reconcile.comparison.diffing.diff._FIRST_BUCKETS", 1)
    bench.settings |= {"issue_limit": issue_limit}
    bench.sql(SHIFT)
    bench.run()
    kept = len(bench.issues()) + scope(bench).in_bulk

    run = bench.run(parameters=Parameters(depth="proof_only"))

    assert (bench.report(run).diff.complete, run.open_issues) == (False, ROWS)
    assert len(unpacked(bench)) >= kept
    bench.replicate()
    run = bench.run(parameters=Parameters(depth="proof_only"))
    assert (run.passed, run.open_issues) == (True, 0)


def test_copies_of_a_keyless_row_do_not_reach_the_limit_on_keys(bench):
    bench.both("alter table {0} drop constraint {0}_pkey")
    bench.sql("insert into source select * from source", "delete from target where id > 100")

    run = bench.run(bench.mapping(key=[]))

    assert (run.counts.missing_in_target, "issue_limit" in run.message) == (2 * ROWS - 100, False)


EXPLICIT = Parameters(window="explicit", start="2024-03-01", end="2024-03-03")
MAX_LAG, WAITING = {"readiness": {"max_lag": "1h"}}, {"recheck": {"settle": "20s"}}


def lose_a_mass(bench):
    bench.settings |= {"watermark": "at"}
    bench.put(1000, 1)
    bench.sql("delete from target where id between 101 and 300")


def write_the_lost_rows_again(bench):
    bench.tick(seconds=2)
    bench.sql(f"update source set at = '{bench.now:%F %T}' where id between 111 and 300")
    bench.tick(seconds=2)


@pytest.mark.parametrize(("settings", "parameters"), [({}, EXPLICIT), (MAX_LAG, FULL)], ids=["window", "max_lag"])
def test_a_row_in_bulk_stays_open_when_its_source_is_written_again(bench, settings, parameters):
    lose_a_mass(bench)
    assert (bench.run().open_issues, scope(bench).in_bulk) == (200, 190)
    bench.replicate("id between 101 and 110")
    write_the_lost_rows_again(bench)

    run = bench.run(bench.mapping(**settings), parameters=parameters)

    assert (run.passed, run.open_issues) == (False, 190)


def test_a_row_in_bulk_is_not_in_flight_for_being_written_during_the_next_run(bench):
    lose_a_mass(bench)
    bench.run()
    bench.replicate("id between 101 and 110")
    bench.settings |= WAITING
    bench.tick(minutes=5)
    run = begin(bench)
    write_the_lost_rows_again(bench)

    run = resume(bench, run)

    assert (run.passed, run.open_issues, unpacked(bench)) == (False, 190, list(range(111, 301)))


@pytest.mark.parametrize("arrive", [0, 10])
def test_rows_of_a_mass_that_leave_the_window_during_the_wait_stay_open(bench, arrive):
    lose_a_mass(bench)

    def meanwhile():
        bench.sql("update source set at = '2024-03-05' where id between 111 and 300")
        bench.replicate(f"id between 101 and {100 + arrive}")

    run = bench.run(bench.mapping(**WAITING), while_waiting=meanwhile, parameters=EXPLICIT)

    assert (run.passed, run.open_issues) == (False, 200 - arrive)


def test_recent_changes_in_a_mass_are_excused_under_max_lag(bench):
    bench.sql("delete from target where id between 101 and 200")
    bench.sql(f"update source set amount = -1, at = '{bench.now:%F %T}' where id > 400")
    bench.put(1000, 1)

    run = bench.run(bench.mapping(watermark="at", **MAX_LAG))

    assert (run.open_issues, unpacked(bench)) == (100, list(range(101, 201)))


def test_rows_out_of_the_bulk_keep_their_cause_outside_a_later_window(bench):
    bench.settings |= {"watermark": "at", **LARGE}
    bench.sql("update target set amount = amount * 100 where id between 101 and 400")
    first = bench.run()
    bench.damage(5)

    later = bench.run(parameters=Parameters(window="explicit", start="2024-03-10", end="2024-03-11"))

    assert len(accepting.accept_causes(bench.ctx, later, [1], "ann", "one row").alone) == 1
    assert len(accepting.accept_causes(bench.ctx, first, [1], "ann", "in cents").alone) == 300


@pytest.mark.parametrize("first", [{}, {"issue_limit": 1}], ids=["in bulk", "counted"])
def test_rows_that_are_only_counted_are_not_lag_if_the_last_run_may_have_found_them(bench, monkeypatch, first):
    monkeypatch.setattr("airflow_reconcile.runs.context.RECHECKED_KEYS", 0)
    bench.sql("delete from target where id > 500")
    bench.run(bench.mapping(**first))
    bench.replicate(f"id in ({', '.join(map(str, bench.keys()))})")

    def mend_the_first():  # so that each pass lists only a row that then agrees
        [(first,)] = bench.sql("select min(id) from (table source except table target) wrong")
        bench.replicate(f"id = {first}")

    run = bench.run(bench.mapping(issue_limit=1, **WAITING), while_waiting=mend_the_first)

    [(left,)] = bench.sql("select count(*) from (table source except table target) wrong")
    assert bench.report(run).recheck.unlisted_in_flight == left
    assert (run.passed, run.open_issues) == (False, left)


def test_accepted_rows_that_fill_the_listing_do_not_make_lag_of_the_rest(bench, monkeypatch):
    monkeypatch.setattr("airflow_reconcile.runs.context.RECHECKED_KEYS", 100)
    mapping = bench.mapping(issue_limit=100, **WAITING)
    bench.sql("update target set amount = -1 where id between 101 and 200")
    bench.run(mapping)
    accepting.accept(bench.ctx, "orders", "ann", "meant")
    bench.sql("update target set amount = -1 where id between 101 and 600")
    written = iter(range(1, 100))

    def stay_one_write_behind():
        bench.replicate("id <= 100")
        bench.sql(f"update source set amount = amount + 1 where id = {next(written)}")

    stay_one_write_behind()
    run = bench.run(mapping, while_waiting=stay_one_write_behind)

    assert (run.passed, run.accepted_issues) == (False, 100)
    assert run.open_issues in (400, 401)  # a row that is only counted may be the one in flight

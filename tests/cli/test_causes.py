"""Causes at the command line."""

import re

import pytest

from tests.support.faulty_orders import COUNTS, ONLY_SHIFTED, faulty_orders, given_away, shifted_orders


@pytest.fixture
def sides(new_database):
    return new_database("sqlite"), new_database("sqlite")


@pytest.fixture
def file(sides, write_file):
    faulty_orders(*sides)
    return write_file(source=sides[0].side("orders"), target=sides[1].side("orders"))


def test_run_compare_and_show_print_the_causes_and_the_counts_per_column(cli, file, sides):
    compared = cli("compare", *(side.url for side in sides), "--table", "orders")

    for told in (cli("run", file), cli("show", "orders"), compared):
        _, headline, shifted, cut, missing, rest, _, columns, *_ = told.lines
        assert headline == "600 rows differ, for 3 reasons and 3 unexplained cells:"
        assert shifted.startswith("1 created_at is 5 hours earlier") and " 570" in shifted
        assert cut.startswith("2 note is cut to 20") and "'T13'" in missing
        assert rest == "4 amount: unexplained 3 keys 17, 304, 552"
        assert columns == "changed cells by column: created_at 570, note 190, amount 3"


def test_the_few_rows_that_are_printed_hold_one_of_each_cause(cli, file, sides):
    compared = cli("compare", *(side.url for side in sides), "--table", "orders", "--limit", 5)

    for told in (cli("run", file, "--limit", 5), compared):
        keys = [line.split()[0] for line in told.lines if re.match(r"\d+ (wrong value|missing in target) ", line)]
        assert keys == ["1", "2", "3", "17", "19"]


def test_only_shows_json_has_their_values(cli, file):
    ran, shown = cli("run", file, "--json"), cli("show", "orders", "--json").object

    for found in (ran.object, shown):
        assert {cause["id"]: cause["rows"] for cause in found["causes"]} == COUNTS
    assert not given_away(ran.out)
    assert shown["causes"][0].items() >= {"detail": {"seconds": -18000}, "reach": "all", "where": None}.items()
    assert "amounts" not in ran.object and shown["amounts"]["columns"][0]["changed"]["values"] == 3
    assert shown["evidence"][2]["causes"] == [2, 1]


def test_accept_by_cause_says_what_stays_open(cli, file):
    first = cli("run", file, "--json").object["id"]

    accepted = cli("accept", "orders", "--cause", 1, "--reason", "local time")
    assert accepted.lines[0] == f"orders: accepted {ONLY_SHIFTED} issues, by these causes of run {first}:"
    assert accepted.lines[-1].startswith("192 rows stay open, for other causes: 2, 4.")
    assert cli("run", file).code == 1

    every = [part for number in COUNTS for part in ("--cause", number)]
    assert "accepted 222 issues" in cli("accept", "orders", *every, "--run", first, "--reason", "known").out
    assert cli("run", file).lines[0] == "orders: Pass · Accepted differences"


def test_repair_by_cause_writes_its_rows_whole_and_no_others(cli, file):
    cli("run", file)

    repaired = cli("repair", file, "--cause", 4, "--apply")

    assert (repaired.code, "Written: 0 inserts, 3 updates" in repaired.out) == (0, True)
    assert "are corrected whole: 3." in repaired.out
    assert cli("run", file).lines[1] == "597 rows differ, for 3 reasons:"


def test_a_cause_that_is_named_wrongly_changes_nothing(cli, file):
    assert "has found a cause" in cli("repair", file, "--cause", 1).err
    cli("run", file)
    for arguments, why in {
        ("accept", "orders", "--cause", 5, "--reason", "x"): "has no cause 5",
        ("accept", "orders", "--cause", 1, "--all", "--reason", "x"): "goes with no --id",
        ("accept", "orders", "--cause", 1, "--run", "other", "--reason", "x"): "has no run 'other'",
        ("accept", "orders", "--cause", 1, "--seen", 0, "--reason", "x"): "have moved",
        ("repair", file, "--run", "other"): "needs --cause",
        ("repair", file, "--cause", 1, "--plan", "other"): "takes no --delete-extra or --cause",
    }.items():
        refused = cli(*arguments)
        assert (refused.code, why in refused.err) == (2, True), refused.err
    assert "Open issues: 600." in cli("issues", "orders").out


def test_a_group_has_one_line_for_a_cause_in_many_tables(cli, sides, write_file):
    for table in ("orders", "refunds"):
        shifted_orders(*sides, table)
    sides[0].run("alter table refunds rename created_at to paid_at")
    sides[1].run("alter table refunds rename created_at to paid_at")
    file = write_file(name="shop", source={"url": sides[0].url}, target={"url": sides[1].url}, tables=["*"])

    line = cli("run", file).lines[-2]

    assert line.startswith("a column is 5 hours earlier") and line in cli("show", "shop").lines
    assert line.endswith("1,200 in shop.orders (created_at), shop.refunds (paid_at)")
    assert [each["rows"] for each in cli("show", "shop", "--json").object["causes"]] == [1200]

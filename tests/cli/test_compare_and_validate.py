def test_two_files(cli, home):
    (home / "a.csv").write_text("id,code\n1,007\n2,b\n")
    (home / "b.csv").write_text("id,code\n2,b\n1,7\n")
    compared = cli("compare", "a.csv", "b.csv", "--key", "id")
    assert compared.code == 1 and "1 wrong value code 007 7" in compared.lines
    assert cli("compare", "a.csv", "b.csv", "--json").object["status"] == "fail_hash"
    assert cli("compare", "a.csv", "b.csv", "--key", "id", "--exclude", "code").code == 0
    assert not (home / "reconcile.db").exists()


def test_a_file_against_a_database(cli, orders, home):
    (home / "a.csv").write_text("id,note,version\n1,one,1\n2,two,2\n")
    compared = cli("compare", "a.csv", orders.target.url, "--table", "t", "--key", "id", "--json")
    assert (compared.code, compared.object["counts"]["missing_in_source"]) == (1, 1)


def test_two_databases(cli, orders):
    orders.target.run("delete from t where id = 3", "alter table t rename to copy")
    sides = orders.source.url, orders.target.name, "--table", "t", "--target-table", "copy"
    assert cli("compare", *sides).code == 1
    assert cli("compare", *sides, "--where", "id < 3").code == 0
    assert "--table" in cli("compare", *sides[:2]).err


def test_validate_prints_the_pairing_and_the_plan(cli, orders, home):
    orders.target.run("alter table t rename note to remark", "alter table t add loaded_at text")
    checked = cli("validate", orders.file(exclude="version", columns={"note": {"target": "remark", "trim": True}}))
    assert checked.code == 0
    assert any(line.startswith("note") and "remark" in line and "trim" in line for line in checked.lines)
    assert {"version excluded", "loaded_at only in the target; not compared", "Key: id"} <= set(checked.lines)
    assert "Plan: partitions: 1" in checked.out
    assert not (home / "reconcile.db").exists()


def test_validate_refuses_what_a_run_would(cli, orders):
    assert cli("validate", orders.file(key="number")).code == 2
    checked = cli("validate", orders.file(readiness={"marker": {"table": "loads"}}))
    assert checked.code == 2 and "loads" in checked.err


def test_validate_suggests_a_soft_delete_column(cli, orders):
    orders.target.run("alter table t add _fivetran_deleted boolean")
    assert "`soft_delete: _fivetran_deleted` on the target" in cli("validate", orders.file()).out
    assert "Hint" not in cli("validate", orders.file(target=orders.target.side(soft_delete="_fivetran_deleted"))).out

"""Users' SQL on SQLite, which takes an unknown name in double quotes for text."""

import pytest

from airflow_reconcile.runs.one_off import compare
from tests.support.comparing import find, mapping_of


@pytest.fixture
def sides(new_database):
    pair = new_database("sqlite"), new_database("sqlite")
    for side, name in zip(pair, ("ann", "bob"), strict=True):
        side.run('create table t (id integer primary key, name text, "a ""b`" text)')
        side.run(f"""insert into t values (1, 'same', 'x'), (2, '{name}', 'say "hi"')""")
    return pair


@pytest.mark.parametrize(
    ("side", "settings"),
    [
        ({"table": "t", "where": 'id = 1 or "nmae" is null'}, {}),
        ({"query": 'select id, "nmae" as name from t'}, {"key": ["id"]}),
        ({"table": "t"}, {"columns": {"name": dict.fromkeys(("source_sql", "target_sql"), 'replace("nmae", 1, 2)')}}),
    ],
)
def test_a_misspelt_name_is_refused(sides, side, settings):
    result = compare(mapping_of(*({"url": each.url, **side} for each in sides), **settings))
    assert not result.passed
    assert "no such column: nmae" in result.message


@pytest.mark.parametrize(
    "where",
    [
        '"t"."id" = 2',
        """"a ""b`" = 'say "hi"'""",
        """[a "b`] = 'say "hi"' and `a "b``` != 'it''s "x"'""",
        """-- it's\n"id" = 2 /* " */ and"name"is not null""",
    ],
)
def test_names_text_and_comments_keep_their_meaning(sides, where):
    found = find(*({**each.side(), "where": where} for each in sides))
    assert (found.counts.source_rows, found.by_key) == (1, {("2",): ("changed", ["name"])})

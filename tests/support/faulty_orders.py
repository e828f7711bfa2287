"""A copy with several faults at once, of which some meet in one row."""

import re

from airflow_reconcile.model.mapping import TableMapping

ROWS = 600
SHIFTED, CUT, MISSING, UNEXPLAINED = 1, 2, 3, 4  # the causes' ids
COUNTS = {SHIFTED: 570, CUT: 190, MISSING: 30, UNEXPLAINED: 3}
ODD_KEYS = [17, 304, 552]  # the last has all three faults of a changed row
ONLY_SHIFTED = 570 - 190 - 2
VALUES = ("5 hours", "-18000", "T13", "cut to 20")  # that the causes give away

_COLUMNS = "id integer primary key, tenant text, amount integer, note text, created_at timestamp"
_FAULTS = (
    "update {} set created_at = datetime(created_at, '-5 hours')",
    "update {} set note = substr(note, 1, 20)",
    "delete from {} where tenant = 'T13'",
    "update {} set amount = amount * amount % 1009 where id in (17, 304, 552)",
)


def faulty_orders(source, target, table="orders", faults=_FAULTS, **settings):
    """On two SQLite databases."""
    note = "case when i % 3 = 0 then 'parcel ' || i || ' goes to the neighbour' else 'n' || i end"
    moment = "datetime('2025-03-01', '+' || (i * 7) || ' minutes')"
    for side in (source, target):
        side.run(
            f"create table {table} ({_COLUMNS})",
            f"with recursive n(i) as (select 1 union all select i + 1 from n where i < {ROWS}) insert into {table} "
            f"select i, 'T' || (i * 7 % 20), 2000 + i * 31 % 977, {note}, {moment} from n",
        )
    target.run(*(fault.format(table) for fault in faults))
    sides = {"source": source.side(table), "target": target.side(table)}
    return TableMapping(**{"name": table, **sides, "recheck": {"settle": 0}, **settings})


def shifted_orders(source, target, table, **settings):
    return faulty_orders(source, target, table, _FAULTS[:1], **settings)


def given_away(text):
    """The VALUES that it holds. The T13 of a time such as 2024-03-05T13:00 is none."""
    return [value for value in VALUES if re.search(rf"(?<!\d){value}", text)]

import pytest

from tests.support.readiness import Waiter


class Pair:
    """Two SQLite tables. Watermarks are given as times of 2024-03-05, and the clock starts at 12:00."""

    def __init__(self, source, target):
        self.source, self.target = source, target
        for side in (source, target):
            side.run("create table t (id integer primary key, at timestamp)")

    def add(self, side, **rows):
        for name, time in rows.items():
            at = "null" if time is None else f"'2024-03-05 {time}:00'"
            for database in {"both": (self.source, self.target), "source": [self.source], "target": [self.target]}[
                side
            ]:
                database.run(f"replace into t values ({ord(name)}, {at})")

    def waiter(self, watermark="at", **readiness):
        return Waiter(self.source.side(), self.target.side(), watermark=watermark, readiness=readiness)


@pytest.fixture
def pair(new_database):
    return Pair(new_database("sqlite"), new_database("sqlite"))

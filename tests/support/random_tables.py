"""Random tables of awkward values, and what a plain in-memory comparison says about them.

An engine joins by adding to `TYPES` the column types that hold each family of values.
"""

import json
import math
import struct
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

TEXTS = [
    "",
    " ",
    "a",
    "A",
    "a ",
    "ab",
    "N",
    "-1",
    "1,a",
    ",",
    "NULL",
    "\\N",
    "it's",
    '"q"',
    "\\",
    "%s",
    "0",
    "00",
    "1.0",
]
TEXTS += [
    "\u00e9",
    "e\u0301",
    "\u00df",
    "ss",
    "\U0001f600",
    "\U0001f601",
    "line\nbreak",
    "\ttab",
    "x" * 1100,
    "x" * 1100 + "y",
]
DOCUMENTS = [
    None,
    True,
    1,
    "1",
    [],
    {},
    [1, 2],
    [2, 1],
    {"a": None},
    {"b": 2.5, "aa": [1, {"z": "\u00e9 ,", "y": False}]},
]


def _double(random):
    if random.random() < 0.4:
        return random.choice([0.0, 1.0, -1.0, 0.1, 0.3, 0.1 + 0.2, 1e23, 1e15, 1e-7, 5e-324, 2.0**53, 2.0**62, 1e308])
    if random.random() < 0.5:
        return random.uniform(-1, 1) * 10.0 ** random.randint(-20, 20)
    value = struct.unpack("d", random.randbytes(8))[0]
    return value if math.isfinite(value) else 0.5


def _moment(random):
    ends = [datetime.min, datetime.max, datetime(1582, 10, 10, 12), datetime(1969, 12, 31, 23, 59, 59, 500000)]
    if random.random() < 0.15:
        return random.choice(ends)
    step = random.choice([1, 1000, 10**6, 10**7, 86400 * 10**6])
    return datetime(2024, 3, 10) + timedelta(microseconds=step * random.randint(-20, 20))


FAMILIES = {
    "integer": lambda r: r.choice(
        [r.randint(-60, 60)] * 6 + [2**63 - 1, -(2**63), 2**32, 2**53 + 1, r.randint(0, 10**12)]
    ),
    "decimal": lambda r: Decimal(f"{r.choice([0, 1, -1, 100, 5000000, r.randint(-(10**37), 10**37)])}e-{6}"),
    "double": _double,
    "single": lambda r: struct.unpack(
        "f", struct.pack("f", r.choice([0.1, 1234567, 1234568, 0, r.uniform(-1e9, 1e9), r.random()]))
    )[0],
    "text": lambda r: r.choice(TEXTS),
    "word": lambda r: r.choice(["key", "Key", "k\u00e9y", "key "]) + r.choice(["", str(r.randint(0, 30))]),
    "boolean": lambda r: r.random() < 0.5,
    "date": lambda r: _moment(r).date(),
    "timestamp": _moment,
    "time": lambda r: _moment(r).time(),
    "uuid": lambda r: uuid.UUID(int=r.choice([0, 2**128 - 1, r.getrandbits(128), r.getrandbits(128)])),
    "binary": lambda r: r.choice([b"", b"\0", b"A", b"A\0", b"\xff", b"\xfe", b"\\x41", r.randbytes(16)]),
    "json": lambda r: json.dumps(r.choice(DOCUMENTS), sort_keys=True),
}
KEY_FAMILIES = ["integer"] * 4 + ["word", "word", "text", "uuid", "timestamp", "date", "decimal", "binary", "double"]


def spelled(value):
    """As a tool would write it into a text column."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, uuid.UUID):
        return str(value).upper()
    if isinstance(value, datetime) and value.year == 2024:
        return value.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def plain(value):
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def mysql_quoted(text):
    return quoted(text.replace("\\", "\\\\"))


def respaced(document):
    return json.dumps(json.loads(document), indent=1, ensure_ascii=False).replace("2.5", "25e-1")


@dataclass(frozen=True)
class Type:
    """A column type, and how a value is written into it. Text that stands for another family is `as_text`."""

    ddl: str
    literal: Callable = lambda value: quoted(plain(value))
    as_text: bool = False


def number(value):
    return str(int(value)) if isinstance(value, bool) else plain(value)


def hex_bytes(value):
    return f"x'{(value.bytes if isinstance(value, uuid.UUID) else value).hex()}'"


def in_text(ddl, quote=quoted):
    return Type(ddl, lambda value: quote(spelled(value)), as_text=True)


def with_text(types, text_type):
    """Every typed family may also be kept in a text column. A single's digits there would be another number."""
    return {
        family: [*each, *([] if family in ("text", "word", "single") else [text_type])]
        for family, each in types.items()
    }


TYPES = {
    "postgres": with_text(
        {
            "integer": [Type("bigint")] * 4 + [Type("numeric(25,2)")],
            "decimal": [Type("numeric(38,6)"), Type("numeric")],
            "double": [Type("float8")],
            "single": [Type("real"), Type("float8")],
            "text": [Type("text"), Type('varchar(2000) collate "en-x-icu"')],
            "word": [Type("text")],
            "boolean": [Type("boolean"), Type("smallint", number, as_text=True)],
            "date": [Type("date"), Type("timestamp")],
            "timestamp": [Type("timestamp"), Type("timestamptz", lambda value: f"'{value}+00'")],
            "time": [Type("time")],
            "uuid": [Type("uuid")],
            "binary": [Type("bytea", lambda value: quoted(spelled(value)))],
            "json": [Type("jsonb"), Type("json", lambda value: quoted(respaced(value)))],
        },
        in_text("text"),
    ),
    "mysql": with_text(
        {
            "integer": [Type("bigint")] * 4 + [Type("decimal(20,0)")],
            "decimal": [Type("decimal(38,6)"), Type("decimal(50,10)")],
            "double": [Type("double")],
            "single": [Type("float"), Type("double")],
            "text": [Type("text", mysql_quoted), Type("varchar(2000) character set utf16", mysql_quoted)],
            "word": [Type("varchar(20)"), Type("varchar(20) character set latin1")],
            "boolean": [Type("boolean", number), Type("bit(1)", number)],
            "date": [Type("date"), Type("datetime")],
            "timestamp": [Type("datetime(6)")],
            "time": [Type("time(6)")],
            "uuid": [
                Type("binary(16)", hex_bytes, as_text=True),
                Type("char(32)", lambda value: quoted(value.hex), True),
            ],
            "binary": [Type("varbinary(20)", hex_bytes)],
            "json": [Type("json", lambda value: mysql_quoted(respaced(value)))],
        },
        in_text("varchar(200)", mysql_quoted),
    ),
    "duckdb": with_text(
        {
            "integer": [Type("bigint")] * 3 + [Type("hugeint")],
            "decimal": [Type("decimal(38,6)")],
            "double": [Type("double")],
            "single": [Type("float"), Type("double")],
            "text": [Type("varchar"), Type("varchar collate nocase")],
            "word": [Type("varchar"), Type("varchar collate nocase")],
            "boolean": [Type("boolean")],
            "date": [Type("date"), Type("timestamp")],
            "timestamp": [Type("timestamp"), Type("timestamptz", lambda value: f"'{value}+00'")],
            "time": [Type("time")],
            "uuid": [Type("uuid")],
            "binary": [Type("blob", lambda value: f"unhex('{value.hex()}')")],
            "json": [Type("json")],
        },
        in_text("varchar"),
    ),
    "sqlite": {
        **{family: [in_text("text")] for family in ("decimal", "date", "timestamp", "time", "uuid", "json")},
        "integer": [Type("int", number, as_text=True)],
        "double": [in_text("text")],  # SQLite's own parser can miss the nearest double
        "text": [Type("text")],
        "word": [Type("text collate nocase")],
        "boolean": [Type("int", number, as_text=True)],
        "binary": [Type("blob", hex_bytes, as_text=True)],
    },
}


@dataclass
class Trial:
    families: list
    key_width: int
    types: tuple  # a list for each side
    rows: tuple  # likewise

    @property
    def key(self):
        return [f"c{place}" for place in range(self.key_width)]

    def statements(self, side):
        types, rows = self.types[side], self.rows[side]
        yield f"create table t ({', '.join(f'c{place} {each.ddl}' for place, each in enumerate(types))})"
        values = (
            ", ".join("null" if value is None else each.literal(value) for value, each in zip(row, types, strict=True))
            for row in rows
        )
        if rows:
            yield f"insert into t values {', '.join(f'({row})' for row in values)}"

    def expected(self):
        """The counts, and how many cells differ in each column."""
        source, target = self.rows
        counts = {"source_rows": len(source), "target_rows": len(target)}
        if not self.key_width:
            ours, theirs = Counter(source), Counter(target)
            missing = {"missing_in_target": (ours - theirs).total(), "missing_in_source": (theirs - ours).total()}
            return counts | missing | {"changed_rows": 0, "changed_cells": 0}, {}
        ours, theirs = ({row[: self.key_width]: row for row in rows} for rows in self.rows)
        changed = [key for key in ours if key in theirs and ours[key] != theirs[key]]
        cells = Counter(
            f"c{place}" for key in changed for place, value in enumerate(ours[key]) if value != theirs[key][place]
        )
        missing = {"missing_in_target": len(ours.keys() - theirs), "missing_in_source": len(theirs.keys() - ours)}
        return counts | missing | {"changed_rows": len(changed), "changed_cells": cells.total()}, dict(cells)


def random_trial(random, engines, numbered=False):
    """A `numbered` table has a dense primary key, and is stored in its order."""

    def choices(family):
        """Pairs of types, of which at least one says what the values are."""
        ours, theirs = (TYPES[engine].get(family, []) for engine in engines)
        return [(a, b) for a in ours for b in theirs if not (a.as_text and b.as_text) or a == b]

    key_width = random.choice([0, 1, 1, 1, 2, 3])
    families = [random.choice([each for each in KEY_FAMILIES if choices(each)]) for _ in range(key_width)]
    usable = [family for family in FAMILIES if choices(family)]
    families += random.sample(usable, random.randint(1, min(8, len(usable))))
    types = tuple(zip(*(random.choice(choices(family)) for family in families), strict=True))

    if numbered:
        key_width, families = 1, ["serial", *families[key_width:]]
        types = tuple((Type("bigint primary key", str), *side[-len(families) + 1 :]) for side in types)

    def value(place):
        if families[place] == "serial":
            return random.randrange(-60, 140)
        return None if random.random() < 0.08 else FAMILIES[families[place]](random)

    def row():
        return tuple(value(place) for place in range(len(families)))

    def distinct(rows):
        return list({each[:key_width]: each for each in rows}.values()) if key_width else rows

    source = distinct([row() for _ in range(random.choice([0, 3, 40, 40, 120]))])
    target = list(source)
    for _ in range(random.choice([0, 0, 1, 3, 10, 100])):
        edit, place = (
            random.choice(["insert", "delete", "copy", "change", "change", "swap"]),
            random.randrange(len(families)),
        )
        if edit == "insert" or not target:
            target.append(row())
            continue
        first, second = random.randrange(len(target)), random.randrange(len(target))
        if edit == "delete":
            del target[first]
        elif edit == "copy":
            target.append(target[first])
        else:
            swapped = [(first, target[second][place]), (second, target[first][place])]
            for index, new in swapped if edit == "swap" else [(first, value(place))]:
                target[index] = (*target[index][:place], new, *target[index][place + 1 :])
    target = distinct(target)
    random.shuffle(target)
    if numbered:
        source, target = (sorted(rows, key=lambda row: row[0]) for rows in (source, target))
    return Trial(families, key_width, types, (source, target))

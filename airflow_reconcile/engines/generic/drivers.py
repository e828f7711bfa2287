"""Where well-known DB-API drivers must be told not to buffer a result or round its values."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from importlib import import_module
from typing import Any

_AS_TEXT = {"json": 114, "jsonb": 3802, "interval": 1186}  # parsing would round numbers, and turn months into days
_TIMES = {"date": 1082, "time": 1083, "timestamp": 1114, "timestamptz": 1184}
_ARRAYS_AS_TEXT = {199: "json[]", 3807: "jsonb[]", 1187: "interval[]"}  # of those
_ARRAYS_AS_TEXT |= {1182: "date[]", 1183: "time[]", 1115: "timestamp[]", 1185: "timestamptz[]"}
POSTGRES_ARRAYS = _ARRAYS_AS_TEXT | {1021: "float4[]", 1022: "float8[]"}  # whose elements' type decides their rule
# An array whose subscripts do not start at 1, and a time that Python cannot hold.
_STAYS_TEXT = re.compile(r"\[|-?infinity|\d{5}|24:|[^{].* BC\Z")
# By their codes, the types of which MySQL's drivers lose something: a FLOAT's seventh digit, and a zero date.
MYSQL_LOSSY = {4: "float", 7: "datetime", 10: "date", 12: "datetime"}
_ARROW_READERS = ("to_arrow_reader", "fetch_record_batch", "arrow_reader")
_ARROW_ROWS = 20_000


def _packages(connection: Any) -> set[str]:
    return {each.__module__.split(".")[0] for each in type(connection).__mro__}


def speaks_mysql(connection: Any) -> bool:
    return not _packages(connection).isdisjoint({"MySQLdb", "pymysql", "mysql"})


def open_cursor(connection: Any, streaming: bool) -> Any:
    packages = _packages(connection)
    if "psycopg" in packages:
        cursor = connection.cursor("rows" if streaming else "", withhold=connection.autocommit)
        for name in _AS_TEXT:
            cursor.adapters.register_loader(name, import_module("psycopg.types.string").TextLoader)
        for oid in (*_TIMES.values(), *(known.array_oid for known in cursor.adapters.types)):
            if loader := cursor.adapters.get_loader(oid, 0):
                cursor.adapters.register_loader(oid, _keeping_text(loader))
        return cursor
    if "psycopg2" in packages:
        cursor = connection.cursor("rows", withhold=connection.autocommit) if streaming else connection.cursor()
        types = import_module("psycopg2.extensions")
        types.register_type(types.new_type(tuple(_AS_TEXT.values()), "TEXT", lambda text, _: text), cursor)
        _keep_psycopg2_text(types, cursor)
        return cursor
    if package := next(iter(packages & {"MySQLdb", "pymysql"}), None):
        cursors = import_module(f"{package}.cursors")
        return connection.cursor(cursors.SSCursor if streaming else cursors.Cursor)
    cursor = connection.cursor()
    if "oracledb" in packages:
        cursor.outputtypehandler = whole_oracle_value
    return cursor


@cache
def _keeping_text(loader: Any) -> Any:
    class Loader(import_module("psycopg.adapt").Loader):  # type: ignore[misc]
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = loader(oid, context)

        def load(self, data: Any) -> Any:
            text = bytes(data).decode("latin-1")
            return bytes(data).decode() if _STAYS_TEXT.match(text) else self._usual.load(data)

    return Loader


def _keep_psycopg2_text(types: Any, cursor: Any) -> None:
    """Of the values, and the elements of arrays, that parsing would change."""
    as_text = types.new_array_type(tuple(_ARRAYS_AS_TEXT), "TEXTARRAY", types.UNICODE)
    for oid, caster in {**types.string_types, **dict.fromkeys(_ARRAYS_AS_TEXT, as_text)}.items():

        def cast(text: str | None, cursor: Any, caster: Any = caster) -> Any:
            return text if text and _STAYS_TEXT.match(text) else caster(text, cursor)

        if caster.name.endswith("ARRAY") or oid in _TIMES.values():
            types.register_type(types.new_type((oid,), caster.name, cast), cursor)


def whole_oracle_value(cursor: Any, metadata: Any) -> Any:
    """By default a NUMBER arrives as a float, a LOB as a handle, and text under an IS JSON constraint parsed."""
    oracle = import_module("oracledb")
    wanted = {
        oracle.DB_TYPE_NUMBER: Decimal,
        oracle.DB_TYPE_CLOB: oracle.DB_TYPE_LONG,
        oracle.DB_TYPE_NCLOB: oracle.DB_TYPE_LONG_NVARCHAR,
        oracle.DB_TYPE_BLOB: oracle.DB_TYPE_LONG_RAW,
    }.get(metadata.type_code)
    if not wanted and metadata.is_json and metadata.type_code is not oracle.DB_TYPE_JSON:
        return cursor.var(metadata.type_code, metadata.internal_size, arraysize=cursor.arraysize)
    return wanted and cursor.var(wanted, arraysize=cursor.arraysize)


def reads_arrow(cursor: Any) -> bool:
    return any(hasattr(cursor, name) for name in (*_ARROW_READERS, "fetchmany_arrow"))


def arrow_result(cursor: Any) -> tuple[Any, Iterator[Any]]:
    """The result's Arrow schema, and a stream of its batches."""
    for name in _ARROW_READERS:
        if hasattr(cursor, name):
            reader = getattr(cursor, name)()
            return reader.schema, iter(reader)
    first = cursor.fetchmany_arrow(_ARROW_ROWS)
    return first.schema, _pages(cursor, first)


def _pages(cursor: Any, page: Any) -> Iterator[Any]:
    while page.num_rows:
        yield from page.to_batches()
        page = cursor.fetchmany_arrow(_ARROW_ROWS)

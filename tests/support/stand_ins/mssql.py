"""As much of TDS as the real driver needs. Microsoft's own parser, in maxdop, must accept every statement."""

import re
import select
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache
from importlib.metadata import files

import psycopg

from tests.support.servers import PASSWORD
from tests.support.stand_ins.on_postgres import StandIn, is_required, rewritten

_TYPES = {
    **{"int2": "smallint", "int4": "int", "int8": "bigint", "numeric": "decimal", "float4": "real", "float8": "float"},
    **{"bool": "bit", "text": "nvarchar", "varchar": "nvarchar", "bpchar": "nchar", "date": "date", "time": "time"},
    **{"timestamp": "datetime2", "timestamptz": "datetimeoffset", "uuid": "uniqueidentifier", "bytea": "varbinary"},
}
_CASTS = {theirs: ours for ours, theirs in _TYPES.items()} | {
    "nvarchar": "text",
    "varchar": "text",
    "money": "numeric(19, 4)",
}
_NUMBERS = {"42P01": 208, "42703": 207, "42601": 102, "42501": 229, "22012": 8134}
# PostgreSQL has no surrogates, so U+E000 to U+E7FF stand for those that lack their other half.
HELD_AS = {half: half + 0x800 for half in range(0xD800, 0xE000)}
_HALVES = {held: half for half, held in HELD_AS.items()}
_COLLATION = bytes.fromhex("0904d00034")
_QUOTED = re.compile(r"""(?:\bN)?('(?:[^']|'')*')|\[((?:[^]]|]])*)]|\b0x(\w*)|collate Latin1\w+|@@servername""")
_DESCRIBING = re.compile(r"dm_exec_describe_first_result_set\(N'(.*)', null, 0\)", re.DOTALL)


@cache
def syntax_error(sql):
    [program] = (file.locate() for file in files("maxdop") if file.name == "maxdop")
    done = subprocess.run([program, "--parser-version", "2016"], input=sql, text=True, capture_output=True)
    return done.stderr if "could not be parsed" in done.stderr else None


def _quoted(match):
    if match[2] is not None:
        return '"' + match[2].replace("]]", "]").replace('"', '""') + '"'
    if match[3] is not None:
        return f"'\\x{match[3]}'::bytea"
    return match[1] or ("'server'" if "@" in match[0] else "in_utf8" * match[0].endswith("UTF8"))


def _call(name, inside):
    if top := re.match(r"\s*select top \((\d+)\)", inside):
        inside = f"select{inside[top.end() :]} limit {top[1]}"
    if name in ("cast", "try_cast"):
        value, base, size = re.fullmatch(r"(.*) as (\w+)(.*?)", inside, re.DOTALL).groups()
        if base == "varbinary":
            return f"bytes_of({value})"
        if base == "nvarchar" and (text := re.fullmatch(r"bytes_of\((.*)\)", value, re.DOTALL)):
            return text[1]
        if base == "nvarchar" and (constant := re.fullmatch(r"'\\x(\w+)'::bytea", value)):
            return f"'{bytes.fromhex(constant[1]).decode('utf-16-le', 'surrogatepass').translate(HELD_AS)}'::text"
        if value.endswith(" in_utf8"):
            return f"mended({value.removesuffix(' in_utf8')})"
        if (base, size) == ("varchar", "(50)"):
            return f"printed({value})"
        if (base, size) == ("decimal", "(38, 22)"):  # PostgreSQL's own cast keeps fifteen digits
            value += "::text"
        size = size.replace("7", "6") if "time" in base else size if base == "decimal" else ""
        return f"cast({value} as {_CASTS.get(base, base)}{size})" if base != "bit" else f"({value} = 1)"
    if name == "convert":
        base, value = re.fullmatch(r"(\w+)\(\w+\), (.*)", inside, re.DOTALL).groups()
        return f"to_{base}({value})"
    return f"{'count' if name == 'count_big' else name}({inside})"


def _text(text, size="B"):
    return struct.pack(f"<{size}", len(text.encode("utf-16-le")) // 2) + text.encode("utf-16-le")


def _token(code, body):
    return struct.pack("<BH", code, len(body)) + body


def _done(status=0):
    return struct.pack("<BHHQ", 0xFD, status, 0, 0)


def _error(number, words):
    return _token(0xAA, struct.pack("<iBB", number, 1, 16) + _text(words[:900], "H") + bytes(6)) + _done(2)


def _utf16(text):
    return text.translate(_HALVES).encode("utf-16-le", "surrogatepass")


def _long(data):
    chunk = data and struct.pack("<I", len(data)) + data
    return b"\xff" * 8 if data is None else struct.pack("<Q", len(data)) + chunk + bytes(4)


def _column(values):
    """Its type, and each of its values."""
    first = next((value for value in values if value is not None), "")
    scale = max((-value.as_tuple().exponent for value in values if isinstance(value, Decimal)), default=0)
    fixed = {
        "bool": (b"\x68\x01", lambda value: bytes([value])),
        "int": (b"\x26\x08", struct.Struct("<q").pack),
        "float": (b"\x6d\x08", struct.Struct("<d").pack),
        "date": (b"\x28", lambda value: (value - date.min).days.to_bytes(3, "little")),
        "UUID": (b"\x24\x10", lambda value: value.bytes_le),
        "Decimal": (
            bytes([0x6C, 17, 38, scale]),
            lambda value: bytes([value >= 0]) + abs(int(f"{value:.{scale}f}".replace(".", ""))).to_bytes(16, "little"),
        ),
    }.get(type(first).__name__)
    if fixed:
        packed = (b"" if value is None else fixed[1](value) for value in values)
        return fixed[0], [bytes([len(each)]) + each for each in packed]
    if isinstance(first, bytes):
        return b"\xa5\xff\xff", list(map(_long, values))
    texts = (None if value is None else _utf16(str(value)) for value in values)
    return b"\xe7\xff\xff" + _COLLATION, list(map(_long, texts))


def _result(names, rows):
    types, cells = zip(*(_column([row[place] for row in rows]) for place in range(len(names))), strict=True)
    head = b"".join(struct.pack("<IH", 0, 1) + kind + _text(name) for kind, name in zip(types, names, strict=True))
    body = b"".join(b"\xd1" + b"".join(row) for row in zip(*cells, strict=True))
    return struct.pack("<BH", 0x81, len(names)) + head + body + _done()


def _receive(client):
    message = b""
    while len(head := client.recv(8, socket.MSG_WAITALL)) == 8:
        size = struct.unpack(">H", head[2:4])[0] - 8
        message += client.recv(size, socket.MSG_WAITALL) if size else b""
        if head[1] & 1:
            return head[0], message
    raise ConnectionError


def _send(client, message):
    parts = [message[start : start + 4000] for start in range(0, len(message), 4000)]
    heads = (struct.pack(">BBHI", 4, place == len(parts), len(part) + 8, 0) for place, part in enumerate(parts, 1))
    client.sendall(b"".join(head + part for head, part in zip(heads, parts, strict=True)))


class SqlServer(StandIn):
    engine = "mssql"
    has_utf8 = True  # as since 2019
    definitions = r"""
    create operator + (function = textcat, leftarg = text, rightarg = text);
    create function hashbytes(text, text) returns bytea
        return case $1 when 'MD5' then decode(md5($2), 'hex') else sha256(convert_to($2, 'UTF8')) end;
    create domain masked as int;
    create function datalength(anyelement) returns bigint language sql
        as $$select case pg_typeof($1)::text when 'masked' then -1 else octet_length($1::text) end$$;
    create function mended(text) returns text return regexp_replace($1, '[\uE000-\uE7FF]', U&'\FFFD', 'g');
    create function unit(n int) returns bytea return substr(int4send(n), 4) || substr(int4send(n), 3, 1);
    create function bytes_of(bytea) returns bytea return $1;
    create function bytes_of(text) returns bytea strict return (select coalesce(string_agg(case
        when n < 128 then decode(regexp_replace(encode(convert_to(run[1], 'UTF8'), 'hex'), '..', '\&00', 'g'), 'hex')
        when n > 65535 then unit(55232 + n / 1024) || unit(56320 + n % 1024)
        else unit(n - 2048 * (n between 57344 and 59391)::int) end, '' order by place), '')
        from regexp_matches($1, '[\x01-\x7f]+|.', 'g') with ordinality r(run, place), ascii(run[1]) n);
    create function to_varchar(bytea, int) returns text return upper(encode($1, 'hex'));
    create function to_varchar(timestamp, int) returns text return to_char($1, 'YYYY-MM-DD HH24:MI:SS.US0');
    create function to_varchar(float8, int) returns text return trim(to_char($1, '9.9999999999999999EEEE'));
    create function to_binary(text, int) returns bigint return ('x' || $1)::bit(64)::bigint;
    create function printed(anyelement) returns text language sql as 'select $1::text';
    create function printed(bool) returns text return $1::int::text;
    create function printed(uuid) returns text return upper($1::text);
    create function printed(time) returns text return to_char($1, 'HH24:MI:SS.US0');
    create function switchoffset(timestamptz, text) returns timestamptz return $1;
    create function serverproperty(text) returns numeric return 15.0;
    create function db_name() returns text return 'master';
    create function schema_name() returns text return current_schema();
    create function object_id(text) returns oid return to_regclass(translate($1, '[]', '""'));
    create schema sys;
    create view sys.databases as select 'tempdb' as name, date '2024-01-01' as create_date;
    create view sys.columns as select attrelid as object_id, attnum as column_id, attname as name
        from pg_attribute;
    create view sys.indexes as select indrelid as object_id, indexrelid::bigint as index_id,
        indisprimary as is_primary_key, indisunique as is_unique, (indpred is not null)::int as has_filter,
        0 as is_disabled, 0 as is_hypothetical from pg_index;
    create view sys.index_columns as select indrelid as object_id, indexrelid::bigint as index_id, column_id,
        key_ordinal from pg_index, unnest(indkey) with ordinality k(column_id, key_ordinal);
    """

    def serve(self, client):
        with suppress(OSError):
            _receive(client)
            _send(client, bytes.fromhex("00000b00060100110001ff0f000000000002"))  # its version, and no encryption
            login = _receive(client)[1]
            password, name = (
                login[at : at + 2 * n] for at, n in (struct.unpack_from("<HH", login, x) for x in (44, 68))
            )
            if bytes((each ^ 0xA5) >> 4 | (each ^ 0xA5) << 4 & 0xFF for each in password) != PASSWORD.encode(
                "utf-16-le"
            ):
                return _send(client, _error(18456, "Login failed."))
            welcome = _token(0xAD, b"\x01\x74\0\0\x04" + _text("Microsoft SQL Server") + b"\x0f\0\0\0")
            _send(client, _token(0xE3, b"\x07\x05" + _COLLATION + b"\0") + welcome + _done())
            with self.backend(name.decode("utf-16-le")) as backend, ThreadPoolExecutor(1) as pool:
                while True:
                    kind, batch = _receive(client)
                    if kind == 6:  # attention
                        _send(client, _done(0x20))
                        continue
                    sql = batch[struct.unpack_from("<I", batch)[0] :].decode("utf-16-le")
                    answer = pool.submit(self.answer, backend, sql)
                    while not answer.done():
                        if select.select([client], [], [], 0.002)[0]:  # it asks for attention, or has gone
                            backend.cancel_safe()
                    if not select.select([client], [], [], 0)[0]:
                        _send(client, answer.result())
        return None

    def answer(self, backend, sql):
        if problem := syntax_error(sql):
            return _error(102, problem)
        if sql.lower().startswith(("set ", "use ")):
            return _done()
        if "_UTF8 as" in sql and not self.has_utf8:
            return _error(448, "Invalid collation.")
        described = _DESCRIBING.search(sql)
        sql = f"select * from ({described[1].replace(chr(39) * 2, chr(39))}) q where 1 = 0" if described else sql
        try:
            cursor = backend.execute(rewritten(_QUOTED.sub(_quoted, sql), _call).encode())
        except psycopg.Error as error:
            return _error(_NUMBERS.get(error.sqlstate, 50000), error.diag.message_primary or "")
        if not described:
            return _result([column.name for column in cursor.description], cursor.fetchall())
        rows = []
        for place, column in enumerate(cursor.description):
            base = _TYPES[backend.adapters.types[column.type_code].name]
            scale = (6 if column.precision is None else column.precision) if "time" in base else column.scale
            base += "(max)" * (base == "nvarchar" and column.display_size is None)
            nullable = not is_required(backend, cursor.pgresult, place)
            rows.append((column.name, base, scale, nullable, None, int(self.has_utf8)))
        return _result(["name", "type", "scale", "is_nullable", "error_message", ""], rows)

"""It takes the place of the driver's connection, since Oracle's protocol is not public.

Names change case on the way, so that bare ones are kept in upper case. '' is NULL.
"""

import re
import threading
from types import SimpleNamespace

import oracledb
import psycopg
from psycopg.types.numeric import NumericLoader
from psycopg.types.string import TextLoader

from tests.support.servers import PASSWORD
from tests.support.stand_ins.on_postgres import StandIn, is_required

TYPES = {
    **dict.fromkeys(("int2", "int4", "int8", "numeric"), "NUMBER"),
    **{"float4": "BINARY_FLOAT", "float8": "BINARY_DOUBLE", "bool": "BOOLEAN", "bytea": "RAW", "bpchar": "CHAR"},
    **{"varchar": "VARCHAR", "text": "CLOB", "name": "VARCHAR", "timestamp": "TIMESTAMP"},
    **{"timestamptz": "TIMESTAMP_TZ", "interval": "INTERVAL_DS", "json": "VARCHAR"},  # under an IS JSON constraint
}
_CODES = {"42P01": "ORA-00942", "42703": "ORA-00904", "42601": "ORA-00933", "57014": "ORA-01013"}
_SPELLINGS = {
    "''": "null",
    "||": "|||",
    "is nan": "= 'NaN'",
    "is infinite": "in ('Infinity', '-Infinity')",
    "timestamp(9)": "timestamp",
}
_SPELLED = re.compile(
    r"""timestamp '[^']* [+-]\d\d:\d\d'|'(?:[^']|'')*'|"(?:[^"]|"")*"|""" + "|".join(map(re.escape, _SPELLINGS))
)
_MASK_PROBE = re.compile(r'case when ("[^"]+") is null then 1 else 2 end')


def _other_case(name):
    return name.swapcase() if name in (name.upper(), name.lower()) else name


def _respelled(match):
    text = match[0]
    return _other_case(text) if text[0] == '"' else _SPELLINGS.get(text, re.sub("^timestamp", "timestamptz", text))


class _Cursor:
    def __init__(self, connection):
        self.connection, self.cursor = connection, connection.backend.cursor()
        self.fetchall, self.fetchmany, self.close = self.cursor.fetchall, self.cursor.fetchmany, self.cursor.close
        for name in ("int2", "int4", "int8"):  # as our handler has the driver give every NUMBER
            self.cursor.adapters.register_loader(name, NumericLoader)

    def var(self, kind, size=0, *, arraysize):
        return kind

    def execute(self, sql):
        if sql.startswith("alter session"):
            return
        document = SimpleNamespace(type_code=oracledb.DB_TYPE_VARCHAR, is_json=True, internal_size=4000)
        if self.outputtypehandler(self, document):  # or the driver parses it, as psycopg does
            self.cursor.adapters.register_loader("json", TextLoader)
        sql = _MASK_PROBE.sub(r"shown(\1)", sql)
        timer = threading.Timer(self.connection.call_timeout / 1000 or 999, self.connection.cancel)
        timer.start()
        try:
            self.cursor.execute(_SPELLED.sub(_respelled, sql).encode())
        except psycopg.Error as error:
            is_late = error.sqlstate == "57014" and timer.finished.wait(0.1)
            code = "DPY-4024" if is_late else _CODES.get(error.sqlstate, "ORA-00600")
            raise oracledb.DatabaseError(f"{code}: {error.diag.message_primary}") from None
        finally:
            timer.cancel()

    @property
    def description(self):
        backend, found = self.connection.backend, []
        for place, column in enumerate(self.cursor.description):
            name = backend.adapters.types[column.type_code].name
            sizes = (
                (0, -127) if name == "numeric" and column.scale is None else (column.precision or 19, column.scale or 0)
            )
            sizes = (0, 6 if column.precision is None else column.precision) if "time" in name else sizes
            code, is_optional = getattr(oracledb, f"DB_TYPE_{TYPES[name]}"), True
            if self.cursor.pgresult.ftable(place) and not self.cursor.rowcount:
                is_optional = not is_required(backend, self.cursor.pgresult, place)
            found.append((_other_case(column.name), code, column.display_size or 200, None, *sizes, is_optional))
        return found


class Oracle(StandIn):
    engine = "oracle"
    definitions = """
    create view dual as select 'X' as dummy;
    create function joined(text, text) returns text return nullif(concat($1, $2), '');
    create operator ||| (function = joined, leftarg = text, rightarg = text);
    create function rtrim(text, text) returns text return nullif(pg_catalog.rtrim($1, $2), '');
    create function replace(text, text) returns text return pg_catalog.replace($1, $2, '');
    create function instr(text, text) returns int return strpos($1, $2);
    create function rpad(text, numeric, text) returns text return pg_catalog.rpad($1, $2::int, $3);
    create domain masked as int;
    create function shown(anyelement) returns int language sql as $$select (pg_typeof($1)::text <> 'masked')::int$$;
    create function substr(text, int) returns text return nullif(pg_catalog.substr($1, $2), '');
    create function unistr(text) returns varchar return pg_catalog.unistr($1);
    create function to_nchar(text) returns varchar return $1;
    create function rawtohex(text) returns text return upper(encode(convert_to($1, 'UTF8'), 'hex'));
    create function to_nclob(text) returns text return $1;
    create function to_blob(bytea) returns bytea return $1;
    create function lengthb(text) returns int return octet_length($1);
    create function standard_hash(text, text) returns bytea return case $2
        when 'MD5' then decode(md5(concat($1)), 'hex') else sha256(convert_to(concat($1), 'UTF8')) end;
    create function rawtohex(bytea) returns text return upper(encode($1, 'hex'));
    create function hextoraw(text) returns bytea return decode($1, 'hex');
    create function to_char(text) returns text return $1;
    create function to_char(bpchar) returns text return nullif(concat($1), '');
    create function to_char(numeric) returns text return regexp_replace(trim_scale($1)::text, '^(-?)0[.]', '\\1.');
    create function to_char(bigint) returns text return $1::text;
    create function to_char(int) returns text return $1::text;
    create function to_char(smallint) returns text return $1::text;
    create function to_char(float8) returns text return trim(pg_catalog.to_char($1, '9.9999999999999999EEEE'));
    create function to_char(numeric, text) returns text return case when $2 = 'TM9' and length(to_char($1)) <= 64
        then to_char($1)
        else regexp_replace(trim(pg_catalog.to_char($1, '9.' || repeat('9', 40) || 'EEEE')), '[.]?0*e', 'E') end;
    create function to_char(timestamp, text) returns text
        return pg_catalog.to_char($1, replace(replace($2, 'FF9', 'US000'), 'SY', ' Y'));
    create function to_date(text, text) returns timestamp return $1::timestamp;
    create function to_number(text) returns numeric return $1::numeric;
    create function to_number(float8) returns numeric return $1::text::numeric;
    create function to_number(text, text) returns bigint return ('x0' || $1)::bit(64)::bigint;
    create function to_binary_float(text) returns real return $1::real;
    create function to_binary_double(text) returns float8 return $1::float8;
    create function to_binary_double(float8) returns float8 return $1;
    create function to_boolean(int) returns bool return $1 = 1;
    create function round(numeric, numeric) returns numeric return pg_catalog.round($1, $2::int);
    create function numtodsinterval(numeric, text) returns interval return justify_hours($1 * interval '1 second');
    create function sys_extract_utc(timestamptz) returns timestamp return $1 at time zone 'UTC';
    create function other_case(name) returns text
        return case $1 when lower($1) then upper($1) when upper($1) then lower($1) else $1 end;
    create function sys_context(text, text) returns text
        return case $2 when 'current_schema' then other_case(current_schema()) else 'XE' end;
    create view product_component_version as select 'Oracle' as product, '19.0' as version;
    create view all_tables as select c.oid, other_case(nspname) as owner, other_case(relname) as table_name,
        'NO' as nested, 'N' as secondary, case relkind when 'r' then 'NO' end as dropped, null as iot_name
        from pg_class c join pg_namespace n on n.oid = relnamespace where relkind in ('r', 'p');
    create view all_constraints as select owner, table_name, conname as constraint_name, conrelid, conkey,
        upper(contype::text) as constraint_type, 'ENABLED' as status, 'VALIDATED' as validated
        from pg_constraint join all_tables t on t.oid = conrelid;
    create view all_cons_columns as select owner, table_name, constraint_name, other_case(attname) as column_name,
        array_position(conkey, attnum) as position
        from all_constraints join pg_attribute on attrelid = conrelid and attnum = any(conkey);
    create view all_ind_columns as
        select owner as table_owner, table_name, column_name, position as column_position from all_cons_columns;
    """

    def connect(self, *, password, service_name, **_):
        if password != PASSWORD:
            raise oracledb.DatabaseError("ORA-01017: invalid credential or not authorized; logon denied")
        backend = self.backend(service_name)
        connection = SimpleNamespace(backend=backend, close=backend.close, cancel=backend.cancel_safe)
        connection.cursor = lambda: _Cursor(connection)
        return connection

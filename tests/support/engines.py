"""Each engine's table of types. With a fixture called `<name>_server`, that is all that the suite needs of one.

A case or a random column that an engine has no type for, or whose values its type does not hold, is not given to it.
"""

import re
from dataclasses import replace
from functools import partial

from tests.support.column_types import (
    Container,
    Engine,
    Type,
    escaped,
    exported,
    has_no_nul,
    hex_bytes,
    in_utc,
    is_ordinary,
    number,
    plain,
    quoted,
    respaced,
    with_offset,
)

CAST = "cast({0} as {1})"
Cast = partial(Type, cast=CAST)
Finite = partial(Type, holds=is_ordinary)
FiniteCast = partial(Cast, holds=is_ordinary)


def as_text(ddl, quote=quoted, **options):
    return Type(ddl, lambda value: quote(exported(value)), stands_in=True, **options)


def instant(moment):
    return quoted(with_offset(moment))


def has_only_doubles(document):
    """MySQL and Trino round a document's longer numbers as they store it."""
    return not re.search(r"\d{18}", document)


def without(types, *names):
    return {name: each for name, each in types.items() if name not in names}


POSTGRES = Engine(
    "postgres",
    {
        "int": [Type("int")],
        "bigint": [Type("bigint")] * 4 + [Type("numeric(25,2)")],
        "decimal": [Type("numeric({})"), Type("numeric")],
        "numeric": [Type("numeric")],
        "double": [Type("float8")],
        "real": [Type("real"), Type("float8")],
        "text": [Type("text", holds=has_no_nul), Type('varchar(2000) collate "en-x-icu"', holds=has_no_nul)],
        "char": [Type("char({})")],
        "boolean": [Type("boolean"), Type("smallint", number, stands_in=True)],
        "date": [Type("date"), Type("timestamp")],
        "timestamp": [Type("timestamp({})", largest=6), Type("timestamptz", instant, largest=6, is_instant=True)],
        "timestamptz": [Type("timestamptz", instant, largest=6)],
        "time": [Type("time({})")],
        "interval": [Type("interval")],
        "uuid": [Type("uuid")],
        "binary": [Type("bytea", lambda value: quoted(exported(value)))],
        "json": [Type("jsonb"), Type("json", lambda value: quoted(respaced(value)))],
        "verbatim_json": [Type("json")],
    },
    text=as_text("text"),
    array=Container("{}[]", "array[{}]", options={"cast": CAST}, is_rectangular=True),
)

MYSQL = Engine(
    "mysql",
    {
        "int": [Type("int")],
        "bigint": [Type("bigint")] * 4 + [Type("decimal(20,0)")],
        "decimal": [Finite("decimal({})", largest=65), Finite("decimal(50,10)", largest=38)],
        "double": [Finite("double")],
        "real": [Finite("float"), Finite("double")],
        "text": [
            Type("text", escaped, holds=lambda value: len(value) < 16_000),
            Type("varchar(2000) character set utf16", escaped, holds=lambda value: len(value) < 2000),
            Type("mediumtext", escaped),
        ],
        "varchar": [Type("varchar({})", escaped), Type("varchar({}) character set latin1", escaped)],
        "char": [Type("char({})", escaped)],
        "boolean": [Type("boolean", number), Type("bit(1)", number)],
        "date": [Finite("date"), Finite("datetime")],
        "timestamp": [Finite("datetime({})", largest=6)],
        "timestamptz": [
            Type(
                "timestamp({}) null",
                lambda value: f"convert_tz('{in_utc(value)}', '+00:00', @@time_zone)",
                holds=lambda value: "1971" < str(value) < "2038",
                largest=6,
            )
        ],
        "time": [Type("time({})")],
        "uuid": [
            Type("binary(16)", hex_bytes, stands_in=True),
            Type("char(32)", lambda value: quoted(value.hex), stands_in=True),
        ],
        "binary": [Type("varbinary(20)", hex_bytes)],
        "json": [
            Type("json", literal, holds=has_only_doubles)
            for literal in (escaped, lambda value: escaped(respaced(value)))
        ],
    },
    text=as_text("varchar(200)", escaped),
    quote="`",
)


def concatenated(function):
    return lambda value: quoted(value).replace("\0", f"' || {function}(0) || '")


def duckdb_moment(value):
    return quoted(re.sub(r"^(\S+)(.*) BC$", r"\1 (BC)\2", str(value)))


DUCKDB = Engine(
    "duckdb",
    {
        "int": [Cast("int")],
        "bigint": [Cast("bigint")] * 3 + [Cast("hugeint")],
        "decimal": [FiniteCast("decimal({})", largest=38)],
        "double": [Cast("double")],
        "real": [Cast("float"), Cast("double")],
        "text": [Type("varchar", concatenated("chr")), Type("varchar collate nocase", concatenated("chr"))],
        "boolean": [Cast("boolean")],
        "date": [Cast("date", duckdb_moment), Cast("timestamp", duckdb_moment)],
        "timestamp": [Cast("timestamp({})", duckdb_moment), Cast("timestamptz", instant, largest=6, is_instant=True)],
        "timestamptz": [Cast("timestamptz", instant, largest=6)],
        "time": [Cast("time")],
        "interval": [Cast("interval")],
        "uuid": [Cast("uuid")],
        "binary": [Type("blob", lambda value: f"unhex('{value.hex()}')")],
        "json": [Cast("json")],
        "verbatim_json": [Cast("json")],
    },
    text=as_text("varchar"),
    array=Container("{}[]", "[{}]", options={"cast": CAST}),
    struct=Container("struct({})", "row({})", options={"cast": CAST}),
    map=Container("map(varchar, {})", "map {{{}}}", "'{1}': {0}", {"cast": CAST}),
    hashes_in_place=False,
)

SQLITE = Engine(
    "sqlite",
    {
        "int": [Type("int", number)],
        "bigint": [Type("integer", number), Type("bigint", number)],
        "text": [Type("text", concatenated("char"))],
        "varchar": [Type("text collate nocase", concatenated("char"))],
        "boolean": [Type("int", number, stands_in=True)],
        "binary": [Type("blob", hex_bytes, stands_in=True)],
    },
    text=as_text("text"),  # for doubles too, since SQLite's own parser can miss the nearest
    has_column_types=False,
    hashes_in_place=False,
)

# These three are files that DuckDB's table `t` is written to.
PARQUET = replace(
    DUCKDB,
    name="parquet",
    share=2,
    types=DUCKDB.types
    | {
        "interval": [Cast("interval", holds=lambda value: "-" not in value)],
        "bigint": [Cast("bigint"), Cast("decimal(20,0)")],
        "text": DUCKDB.types["text"][:1],
    },
    has_primary_keys=False,
    is_file=True,
)
DELTA = replace(
    PARQUET,
    name="delta",
    share=3,
    types=without(PARQUET.types, "time", "interval", "uuid", "json", "verbatim_json")
    | {"date": [FiniteCast("date")], "timestamp": [FiniteCast("timestamp", largest=6)]},
)
ICEBERG = replace(
    DELTA, name="iceberg", share=12, types=DELTA.types | {"time": [Cast("time", holds=lambda value: str(value) < "24")]}
)
# An empty cell stands for both NULL and '', so it is no exact copy of either.
CSV = Engine(
    "csv",
    {
        "bigint": [Type("varchar", holds_null=False, stands_in=True)],
        "text": [Type("varchar", holds=lambda value: value != "" and has_no_nul(value), holds_null=False)],
    },
    text=as_text("varchar", holds=lambda value: value != b"", holds_null=False),
    has_column_types=False,
    has_primary_keys=False,
    hashes_in_place=False,
    is_file=True,
)

# See strict_engine.py. It stores no empty value, and takes the other side's for NULL.
STRICT = replace(
    POSTGRES,
    name="strict",
    types=POSTGRES.types
    | {
        "text": [Type("text", holds=lambda value: value.strip() and has_no_nul(value))],
        "char": [Type("char({})", holds=str.strip)],
        "binary": [replace(POSTGRES.types["binary"][0], holds=len)],
    },
    empty_is_null=True,
    share=2,
)

# PostgreSQL through its DB-API driver, under a name that no engine claims.
GENERIC = replace(
    POSTGRES,
    name="generic",
    hashes_in_place=False,
    share=3,
)


def java_float(value):
    return quoted(value).replace("inf", "Infinity").replace("nan", "NaN")


TRINO = Engine(
    "trino",
    {
        "int": [Cast("integer")],
        "bigint": [Cast("bigint")] * 3 + [Cast("decimal(20,0)")],
        "decimal": [FiniteCast("decimal({})", largest=38)],
        "double": [Cast("double", java_float)],
        "real": [Cast("real", java_float), Cast("double", java_float)],
        "text": [Type("varchar")],
        "varchar": [Cast("varchar({})")],
        "char": [Cast("char({})")],
        "boolean": [Cast("boolean")],
        "date": [FiniteCast("date"), FiniteCast("timestamp(6)")],
        "timestamp": [
            FiniteCast("timestamp({})"),
            FiniteCast("timestamp({}) with time zone", instant, is_instant=True),
        ],
        "timestamptz": [FiniteCast("timestamp({}) with time zone", instant)],
        "time": [Cast("time({})")],
        "uuid": [Cast("uuid")],
        "binary": [Type("varbinary", hex_bytes)],
        "json": [Type("json", cast="json {0}", holds=has_only_doubles)],
    },
    text=as_text("varchar"),
    array=Container("array({})", "array[{}]", options={"cast": CAST}),
    struct=Container("row({})", "row({})", options={"cast": CAST}),
    map=Container("map(varchar, {})", "map_from_entries(array[{}])", "('{1}', {0})", {"cast": CAST}),
    has_primary_keys=False,
    is_warehouse=True,
    share=8,
)


def nullable(ddl, literal=escaped, **options):
    return Type(f"Nullable({ddl})", literal, **options)


IN_TOKYO = nullable(
    "DateTime64({}, 'Asia/Tokyo')",
    lambda value: f"toDateTime64('{in_utc(value)}', 6, 'UTC')",
    holds=is_ordinary,
    largest=6,
    is_instant=True,
)

CLICKHOUSE = Engine(
    "clickhouse",
    {
        "int": [nullable("Int32", number)],
        "bigint": [nullable("Int64", number)] * 3 + [nullable("Int128", number)],
        "decimal": [
            nullable("Decimal({})", cast=CAST, holds=is_ordinary, largest=76),
            nullable("Decimal(60, 10)", holds=is_ordinary, largest=38),
        ],
        "double": [nullable("Float64", repr)],
        "real": [nullable("Float32", repr), nullable("Float64", repr)],
        "text": [nullable("String"), Type("LowCardinality(Nullable(String))", escaped)],
        "boolean": [nullable("Bool", number)],
        "date": [nullable("Date32", holds=is_ordinary)],
        "timestamp": [
            nullable("DateTime64({}, 'UTC')", holds=is_ordinary, is_instant=True),
            IN_TOKYO,
        ],
        "timestamptz": [IN_TOKYO],
        "time": [nullable("Time64({})")],
        "uuid": [nullable("UUID")],
    },
    text=as_text("Nullable(String)", escaped),
    array=Container("Array({})", "[{}]", options={"holds_null": False}),
    struct=Container("Tuple({})", "tuple({})", options={"holds_null": False}),
    map=Container("Map(String, {})", "map({})", "'{1}', {0}", {"holds_null": False}),
    has_primary_keys=False,  # a sorting key takes no Nullable column
    is_warehouse=True,
    share=3,
)


def fits_the_emulator(number):
    """It keeps a NUMBER without a scale in 64 bits."""
    return number.is_finite() and (number.as_tuple().exponent < 0 or abs(number) < 2**63)


# The emulator keeps no nanoseconds, and rounds a VARIANT's long numbers: test_snowflake.py has those.
SNOWFLAKE = Engine(
    "snowflake",
    {
        "bigint": [Cast("number(38,0)")],
        "decimal": [Cast("number({})", largest=38, holds=fits_the_emulator)],
        "double": [Cast("float")],
        "text": [Type("varchar", escaped, holds=has_no_nul)],
        "boolean": [Cast("boolean")],
        "date": [FiniteCast("date")],
        "timestamp": [
            FiniteCast("timestamp_ntz", largest=6),
            *(FiniteCast(ddl, instant, largest=6, is_instant=True) for ddl in ("timestamp_tz", "timestamp_ltz")),
        ],
        "timestamptz": [FiniteCast("timestamp_tz", instant, largest=6)],
        "time": [Cast("time")],
        "binary": [Type("binary", lambda value: f"hex_decode_binary('{value.hex()}')")],
    },
    text=as_text("varchar", escaped),
    has_primary_keys=False,  # the emulator finds a table's rows under "t", but its key only under "T"
    is_warehouse=True,
    share=5,
)


def spark_text(value):
    return "'" + plain(value).replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


SPARK = Engine(
    "spark",
    {
        "int": [Cast("int")],
        "bigint": [Cast("bigint")] * 3 + [Cast("decimal(20,0)")],
        "decimal": [FiniteCast("decimal({})", largest=38)],
        "double": [Cast("double")],
        "real": [Cast("float"), Cast("double")],
        "text": [Type("string", spark_text), Type("string collate utf8_lcase", spark_text)],
        "varchar": [Type("varchar({})", spark_text)],
        "char": [Type("char({})", spark_text)],
        "boolean": [Cast("boolean")],
        "date": [FiniteCast("date"), FiniteCast("timestamp_ntz")],
        "timestamp": [
            FiniteCast("timestamp_ntz", largest=6),
            FiniteCast("timestamp", instant, largest=6, is_instant=True),
        ],
        "timestamptz": [FiniteCast("timestamp", instant, largest=6)],
        "time": [Cast("time({})", largest=6)],
        "binary": [Type("binary", hex_bytes)],
        "json": [Type("variant", spark_text, cast="parse_json({0})")],
    },
    text=as_text("string", spark_text),
    array=Container("array<{}>", "array({})"),
    struct=Container("struct<{}>", "named_struct({})", "'{1}', {0}"),
    map=Container("map<string, {}>", "map({})", "'{1}', {0}"),
    quote="`",
    has_primary_keys=False,
    is_warehouse=True,
    share=8,
)


def google_string(value):
    return "'" + re.sub(r"[\\'\x00-\x1f]", lambda odd: f"\\x{ord(odd[0]):02x}", plain(value)) + "'"


BIGQUERY = Engine(
    "bigquery",
    {
        "bigint": [Cast("int64")] * 3 + [Cast("numeric")],
        "decimal": [FiniteCast("bignumeric", largest=38)],
        "double": [Cast("float64")],
        "text": [Cast("string", google_string)],
        "boolean": [Cast("bool")],
        "date": [FiniteCast("date"), FiniteCast("datetime")],
        "timestamp": [FiniteCast("datetime", largest=6), FiniteCast("timestamp", instant, largest=6, is_instant=True)],
        "timestamptz": [FiniteCast("timestamp", instant, largest=6)],
        "time": [Cast("time", holds=lambda value: str(value) < "24")],
        "binary": [Type("bytes", lambda value: f"from_hex('{value.hex()}')")],
        "json": [Type("json", google_string, "json {0}", has_only_doubles)],
    },
    text=as_text("string", google_string),
    array=Container("array<{}>", "[{}]", options={"cast": "{1}{0}"}, holds_arrays=False),
    struct=Container("struct<{}>", "({})", options={"cast": "{1}{0}"}),
    quote="`",
    quote_escape="\\",
    has_primary_keys=False,
    is_warehouse=True,
    share=12,
)


def standing_in(name, *names, **types):
    """An engine that PostgreSQL stands in for, with those of its types that the engine has too."""
    shared = {
        "bigint": [Type("bigint"), Type("numeric(20,0)")],
        "decimal": [Finite("numeric({})", largest=38)],
        "text": [Type("varchar", holds=has_no_nul)],
        **{
            name: [replace(each, holds=is_ordinary) for each in POSTGRES.types[name]]
            for name in ("double", "real", "date", "timestamp", "timestamptz")
        },
        **{name: POSTGRES.types[name] for name in ("int", "char", "boolean", *names)},
    }
    return Engine(name, shared | types, as_text("varchar"), is_warehouse=True, share=12)


MSSQL = standing_in("mssql", "time", "uuid", "binary")
# With a float it would be read out: test_vendors.py has that.
REDSHIFT = replace(
    standing_in("redshift", "time", text=[Type("varchar", escaped, holds=has_no_nul)], double=[], real=[]),
    text=as_text("varchar", escaped),
)
ORACLE = replace(
    standing_in(
        "oracle",
        text=[replace(STRICT.types["text"][0], ddl="varchar")],
        date=[Finite("timestamp(0)")],
        **{name: STRICT.types[name] for name in ("char", "binary")},
    ),
    text=as_text("varchar", holds=lambda value: value not in ("", b"")),
    empty_is_null=True,
)

ENGINES = {
    engine.name: engine
    for engine in (
        POSTGRES,
        MYSQL,
        DUCKDB,
        SQLITE,
        PARQUET,
        DELTA,
        ICEBERG,
        CSV,
        STRICT,
        GENERIC,
        TRINO,
        CLICKHOUSE,
        SNOWFLAKE,
        SPARK,
    )
}
ENGINES |= {engine.name: engine for engine in (BIGQUERY, MSSQL, ORACLE, REDSHIFT)}

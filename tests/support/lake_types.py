"""The column types with which Trino, ClickHouse and Snowflake join the random tables."""

from tests.support.random_tables import TYPES, Type, in_text, mysql_quoted, number, plain, quoted, with_text


def cast(ddl, suffix=""):
    return Type(ddl, lambda value: f"cast({quoted(plain(value) + suffix)} as {ddl})")


def nullable(ddl, literal=lambda value: mysql_quoted(plain(value))):
    return Type(f"Nullable({ddl})", literal)


TYPES["trino"] = with_text(
    {
        "integer": [cast("bigint")] * 3 + [cast("decimal(20, 0)")],
        "decimal": [cast("decimal(38, 6)")],
        "double": [cast("double")],
        "single": [cast("real"), cast("double")],
        "text": [Type("varchar")],
        "word": [Type("varchar")],
        "boolean": [cast("boolean")],
        "date": [cast("date"), cast("timestamp(6)")],
        "timestamp": [cast("timestamp(6)"), cast("timestamp(6) with time zone", " UTC")],
        "time": [cast("time(6)")],
        "uuid": [cast("uuid")],
        "binary": [Type("varbinary", lambda value: f"x'{value.hex()}'")],
    },
    in_text("varchar"),
)
TYPES["clickhouse"] = with_text(
    {
        "integer": [nullable("Int64")] * 3 + [nullable("Int128")],
        "decimal": [nullable("Decimal(38, 6)"), nullable("Decimal(60, 10)")],
        "double": [nullable("Float64", repr)],
        "single": [nullable("Float32", repr), nullable("Float64", repr)],
        "text": [nullable("String")],
        "word": [nullable("String"), Type("LowCardinality(Nullable(String))")],
        "boolean": [nullable("Bool", number)],
        "date": [nullable("Date32")],
        "timestamp": [
            nullable("DateTime64(6, 'UTC')"),
            nullable("DateTime64(6, 'Asia/Tokyo')", lambda value: f"toDateTime64('{value}', 6, 'UTC')"),
        ],
        "time": [nullable("Time64(6)")],
        "uuid": [nullable("UUID")],
    },
    in_text("Nullable(String)", mysql_quoted),
)
TYPES["snowflake"] = with_text(
    {
        "integer": [cast("number(38, 0)")],
        "decimal": [cast("number(38, 6)")],
        "double": [cast("float")],
        "text": [Type("varchar", mysql_quoted)],
        "word": [Type("varchar")],
        "boolean": [cast("boolean")],
        "date": [cast("date")],
        "timestamp": [cast("timestamp_ntz"), cast("timestamp_tz", "+00:00"), cast("timestamp_ltz", "+00:00")],
        "time": [cast("time")],
        "binary": [Type("binary", lambda value: f"hex_decode_binary('{value.hex()}')")],
    },
    in_text("varchar", mysql_quoted),
)

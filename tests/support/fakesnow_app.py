"""The Snowflake emulator, with the one documented function that it lacks and the proof needs."""

from fakesnow.server import app, shared_fs

# The upper 64 bits of the MD5, unsigned. The name is what the emulator makes of MD5_NUMBER_UPPER64.
MACRO = "create macro if not exists {}.main.m_d5_number_upper64(text) as ('0x' || left(md5(text), 16))::ubigint"
connect = shared_fs.connect


def connect_with_macro(database, *arguments, **settings):
    connection = connect(database, *arguments, **settings)
    shared_fs.duck_conn.cursor().execute(MACRO.format(database))
    return connection


shared_fs.connect = connect_with_macro
__all__ = ["app"]

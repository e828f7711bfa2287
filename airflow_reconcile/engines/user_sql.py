"""Checks on the SQL that users write, before it is set inside ours."""

import re

from airflow_reconcile.lazy import sqlglot
from airflow_reconcile.model.errors import Family, Refusal

_DIALECTS = ("postgres", "mysql", "duckdb", "tsql")  # they differ in quotes, escapes and comments
_SQLITE_QUOTING = re.compile(r"""'[^']*'|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|"(?P<name>(?:[^"]|"")*+)\"""", re.DOTALL)


def checked(sql: str, what: str, dialect: str | None = None) -> str:
    """The fragment without a closing semicolon. Refused if it could end our statement or leave our brackets."""
    sql = sql.strip().rstrip("; \t\r\n")
    if any(mark in sql for mark in ";()"):
        readings = [_read(sql, name) for name in ([dialect] if dialect else _DIALECTS)]
        sql, problem = min(readings, key=lambda reading: reading[1] is not None)
        if problem:
            raise Refusal(Family.FILTER_SQL, f"{what} {problem}.")
    if not sql:
        raise Refusal(Family.FILTER_SQL, f"{what} is empty.")
    return _SQLITE_QUOTING.sub(_in_backticks, sql) if dialect == "sqlite" else sql


def _in_backticks(quoted: re.Match[str]) -> str:
    """SQLite reads an unknown name in double quotes as a string, so a misspelt column would be equal in every row."""
    name = quoted["name"]
    return quoted[0] if name is None else " `" + name.replace('""', '"').replace("`", "``") + "` "


def _read(sql: str, dialect: str) -> tuple[str, str | None]:
    """The text up to its closing semicolons, which only comments may follow, and what is wrong with it."""
    try:
        tokens = sqlglot.tokenize(sql, read=dialect)
    except sqlglot.errors.TokenError:
        return sql, "has an unclosed quote or comment"
    while tokens and tokens[-1].token_type is sqlglot.TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    depth = 0
    for token in tokens:
        if token.token_type is sqlglot.TokenType.SEMICOLON:
            return sql, "must be one statement, but has a semicolon in it"
        depth += (token.token_type is sqlglot.TokenType.L_PAREN) - (token.token_type is sqlglot.TokenType.R_PAREN)
        if depth < 0:
            break
    return sql, "has unbalanced brackets" if depth else None

"""Checks on the SQL that users write, before it is set inside ours."""

from airflow_reconcile.model.errors import Family, Refusal

_DIALECTS = ("postgres", "mysql", "duckdb", "tsql")  # they differ in quotes, escapes and comments


def checked(sql: str, what: str, dialect: str | None = None) -> str:
    """The fragment without a closing semicolon. Refused if it could end our statement or leave our brackets."""
    sql = sql.strip().rstrip("; \t\r\n")
    if not sql:
        raise Refusal(Family.FILTER_SQL, f"{what} is empty.")
    if not any(mark in sql for mark in ";()"):
        return sql
    problems = [_problem(sql, name) for name in ([dialect] if dialect else _DIALECTS)]
    if all(problems):
        raise Refusal(Family.FILTER_SQL, f"{what} {problems[0]}.")
    return sql


def _problem(sql: str, dialect: str) -> str | None:
    import sqlglot

    try:
        tokens = sqlglot.tokenize(sql, read=dialect)
    except sqlglot.errors.TokenError:
        return "has an unclosed quote or comment"
    depth = 0
    for token in tokens:
        if token.token_type is sqlglot.TokenType.SEMICOLON:
            return "must be one statement, but has a semicolon in it"
        depth += (token.token_type is sqlglot.TokenType.L_PAREN) - (token.token_type is sqlglot.TokenType.R_PAREN)
        if depth < 0:
            break
    return "has unbalanced brackets" if depth else None

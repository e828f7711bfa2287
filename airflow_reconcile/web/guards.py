"""Checks on a request that do not depend on who sends it."""

from fastapi import HTTPException, Request

MAX_BODY_BYTES = 2**20


def refuse_nul(request: Request) -> None:
    """PostgreSQL cannot be asked about text that holds one."""
    if any("\0" in text for text in (*request.path_params.values(), *request.query_params.values())):
        raise HTTPException(422, "The address holds a NUL character.")


def has_token(request: Request) -> bool:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and bool(token.strip())


def refuse_cross_site(request: Request) -> None:
    """Another site can make a browser send Airflow's cookie, but not a header of its choosing."""
    if has_token(request):
        return
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "Requests from another site are refused.")
    if request.method != "GET" and "x-requested-with" not in request.headers:
        raise HTTPException(403, "A change needs a Bearer token, or the X-Requested-With header beside the cookie.")

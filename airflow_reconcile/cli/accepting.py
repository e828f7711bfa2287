"""`accept`, `reopen` and `accept-schema`."""

import json
from argparse import Namespace
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter

from airflow_reconcile.cli.environment import resolve, user
from airflow_reconcile.cli.issues import known_mappings
from airflow_reconcile.cli.output.terminal import one_line, say
from airflow_reconcile.cli.selecting import mappings_in
from airflow_reconcile.cli.stored import open_store, run_with_causes
from airflow_reconcile.model.definition import HIDDEN
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.history.state import MappingState
from airflow_reconcile.model.run import utcnow
from airflow_reconcile.model.settings.base import Duration
from airflow_reconcile.model.templates import refuse_templates
from airflow_reconcile.runs import accepting
from airflow_reconcile.runs.context import Context, StoreContext
from airflow_reconcile.runs.opening import stored_mapping
from airflow_reconcile.runs.schema_review import review_schema
from airflow_reconcile.store import mappings
from airflow_reconcile.store.database import Store


def _one(store: Store, name_or_file: str) -> MappingState:
    first, *others = known_mappings(store, name_or_file)
    if others:
        raise Refusal(Family.OTHER, f"{name_or_file} holds several mappings; give one's name, such as {first.name}.")
    return first


def accept(arguments: Namespace) -> int:
    until = _moment(arguments.until) if arguments.until else None
    if arguments.causes or arguments.run:
        return _accept_causes(arguments, until)
    selection = _selection(arguments, "accept")
    with open_store(arguments.store) as store:
        name = _one(store, arguments.mapping).name
        count = accepting.accept(StoreContext(store), name, user(), arguments.reason, until, **selection)
        left = _about_unknown_keys(store, name) if arguments.all else ""
    if not count:
        raise Refusal(Family.OTHER, f"'{name}' has no open issue with a known key to accept.{left}")
    say(f"{name}: accepted {_issues(count)}.{left}")
    return 0


def _about_unknown_keys(store: Store, name: str) -> str:
    if not (rows := sum(scope.unlisted_issues for scope in store.query(mappings.scopes_with_issues, name))):
        return ""
    cure = "Run it again to list more, with a higher `issue_limit` if it was reached."
    return f" {rows:,} {'difference stays' if rows == 1 else 'differences stay'} open, with no known key. {cure}"


def _accept_causes(arguments: Namespace, until: datetime | None) -> int:
    if not arguments.causes or arguments.ids or arguments.keys or arguments.all:
        raise Refusal(Family.OTHER, "--cause goes with no --id, --key or --all, and --run goes only with --cause.")
    with open_store(arguments.store) as store:
        run = store.query(run_with_causes, _one(store, arguments.mapping).name, arguments.run)
        terms = user(), arguments.reason, until, arguments.seen
        found = accepting.accept_causes(StoreContext(store), run, arguments.causes, *terms)
    say(f"{run.mapping}: accepted {_issues(len(found.alone))}, by these causes of run {run.id}:")
    for cause in found.causes:
        say(f"  {cause.id}  {one_line(cause.summary)}")
    if found.mixed:
        say(found.why_open)
    return 0


def _issues(count: int) -> str:
    return f"{count:,} {'issue' if count == 1 else 'issues'}"


def reopen(arguments: Namespace) -> int:
    selection = _selection(arguments, "reopen")
    with open_store(arguments.store) as store:
        name = _one(store, arguments.mapping).name
        count = accepting.reopen(StoreContext(store), name, user(), arguments.reason, **selection)
    if not count:
        raise Refusal(Family.OTHER, f"'{name}' has no accepted issue to reopen.")
    say(f"{name}: reopened {_issues(count)}.")
    return 0


def _selection(arguments: Namespace, verb: str) -> dict[str, Any]:
    if sum(map(bool, (arguments.ids, arguments.keys, arguments.all))) != 1:
        ways = "--id, --key and --all" + ", or with --cause" * (verb == "accept")
        raise Refusal(Family.OTHER, f"Say which issues to {verb}, with one of {ways}.")
    keys = arguments.keys and [_key(text) for text in arguments.keys]
    return {"ids": arguments.ids, "keys": keys, "seen": arguments.seen}


def _key(text: str) -> list[str | None]:
    try:
        parts = json.loads(text, parse_int=str, parse_float=str)
    except ValueError:
        return [text]
    if not isinstance(parts, list):
        return [text]
    if not all(part is None or isinstance(part, str) for part in parts):
        raise Refusal(Family.OTHER, "--key takes a value, or a JSON array with a text, number or null for each column.")
    return parts


def _moment(text: str) -> datetime:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    with suppress(ValueError):
        duration: timedelta = TypeAdapter(Duration).validate_python(text)
        return utcnow() + duration
    raise Refusal(Family.OTHER, "--until takes a date such as 2030-01-31, or a duration such as 30d.")


def accept_schema(arguments: Namespace) -> int:
    with open_store(arguments.store) as store:
        state = _one(store, arguments.mapping)
        in_file = [mapping for mapping in mappings_in(arguments.mapping) or () if mapping.name == state.name]
        mapping = in_file[0] if in_file else stored_mapping(store, state.latest_run_id or "")
        refuse_templates(mapping)
        if not in_file and any(HIDDEN in (side.url or "") for side in (mapping.source, mapping.target)):
            raise Refusal(Family.OTHER, f"The store keeps no password, so give the YAML file of '{state.name}'.")
        with Context(store, mapping, resolver=resolve) as context:
            review = review_schema(context)
            if not arguments.dry_run:
                accepting.accept_schema(context, user(), arguments.seen)
    for line in (*(change.sentence for change in review.changes), *review.consequences):
        say(line)
    if review.warning:
        say("The mapping needs an edit before its next run: ", review.warning)
    if arguments.dry_run:
        say(f"Nothing was accepted. To accept just this, give --seen {review.seen}")
    else:
        say(f"{mapping.name}: the live schemas are the new baseline.")
    return 0

"""How long ago rows were committed, at the least.

A row names the transaction that wrote it, and the last checkpoint notes its own time and the oldest transaction that
was open then. So neither a late commit nor a writer that leaves the watermark alone can make a row look old.
"""

from airflow_reconcile.engines.session import OldRows, Session

# A checkpoint's time is rounded down. A standby has its primary's, and nothing was copied from a server that was down.
# Only a plain table's rows have a real `xmin`. The catalogue's shows what was altered, or swapped in, lately.
_LAST_CHECKPOINT = """
select oldest_active_xid::text,
       extract(epoch from now() - greatest(checkpoint_time + interval '1s', pg_postmaster_start_time()))::float8
from pg_control_checkpoint()
where oldest_active_xid::text <> '0' and not pg_is_in_recovery()
    and not exists (select from pg_enum e where age(e.xmin) <= age(oldest_active_xid)) and (
    with recursive family(oid) as (
        select {table}::regclass::oid union select inhrelid from pg_inherits join family on inhparent = family.oid)
    select bool_and(relkind in ('r', 'p') and least(age(c.xmin), age(n.xmin)) > age(oldest_active_xid) and not exists (
        select from pg_attribute a where attrelid = c.oid and age(a.xmin) <= age(oldest_active_xid)))
    from family join pg_class c using (oid) join pg_namespace n on n.oid = c.relnamespace)"""


def old_rows(session: Session, table: str) -> OldRows | None:
    for oldest_open, seconds in session.rows(_LAST_CHECKPOINT.format(table=session.literal(table))):
        return OldRows(f"age(xmin) > age('{int(oldest_open)}'::xid)", seconds)
    return None

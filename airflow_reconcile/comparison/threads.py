"""Runs database work off the calling thread, which stays free to take a signal."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from typing import TypeVar

from airflow_reconcile.model.errors import Cancelled

T = TypeVar("T")


def as_they_end(
    tasks: Sequence[Callable[[], T]], workers: int, stop: Callable[[], None]
) -> Generator[tuple[int, T], None, None]:
    """Yields each task's place and result. On any error, calls `stop` until the others have ended, and raises it."""
    with ThreadPoolExecutor(workers, "reconcile") as pool:
        futures = {pool.submit(task): place for place, task in enumerate(tasks)}
        try:
            for future in as_completed(futures):
                result = future.result()
                yield futures.pop(future), result  # or every result would be held until the last
        except BaseException as error:
            started = [future for future in futures if not future.cancel()]
            while not all(future.done() for future in started):
                stop()  # again and again, since a kill can arrive just before its query does
                wait(started, timeout=1)
            if isinstance(error, Cancelled):  # which may be only the echo of another task's failure
                for other in (future.exception() for future in started):
                    if other and not isinstance(other, Cancelled):
                        raise other from None
            raise


def in_order(tasks: Sequence[Callable[[], T]], workers: int, stop: Callable[[], None]) -> Generator[T, None, None]:
    ended: dict[int, T] = {}
    due = 0
    with closing(as_they_end(tasks, workers, stop)) as results:
        for place, result in results:
            ended[place] = result
            while due in ended:
                yield ended.pop(due)
                due += 1


def together(tasks: Sequence[Callable[[], T]], stop: Callable[[], None]) -> list[T]:
    return list(in_order(tasks, len(tasks), stop))

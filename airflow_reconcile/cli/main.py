"""`airflow-reconcile`: runs one command, and turns every failure into a message and an exit code."""

import argparse
import atexit
import gc
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import NoReturn

from airflow_reconcile.cli.commands import COMMANDS
from airflow_reconcile.model.errors import Cancelled, Family, ReconcileError, Refusal
from airflow_reconcile.version import __version__

_EXIT_CODES = """exit codes:
  0  nothing wrong
  1  an issue, new or still open
  2  bad input, a refusal or schema drift
  3  held, skipped or cancelled
  4  a system error"""
_BROKEN_PIPE = 128 + 13  # as a shell reports it; never 0, since the verdict may not have been reached
_PASSWORD = re.compile(r"(:/{1,2}[^:/\s]*:)\S*(?=@)|((?:password|pwd|secret|token)=)[^&\s]+", re.IGNORECASE)


def _without_passwords(text: str) -> str:
    """For messages that quote an argument, which may be a URL typed in the wrong place."""
    return _PASSWORD.sub(lambda match: f"{match[1] or match[2]}***", text)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(_without_passwords(message))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="airflow-reconcile",
        description="Prove that a copied table equals its source, and find the rows and cells that do not.",
        epilog=_EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        subparser = commands.add_parser(command.name, help=command.help, description=f"{command.help}.")
        subparser.set_defaults(handler=command.handler)
        for name, settings in command.arguments:
            subparser.add_argument(name, **settings)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(200_000)  # imports and rows make many objects and next to no cycles
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start one for each core, and we need none
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps a heap for every thread
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # it would read every installed package's metadata
    try:
        arguments = build_parser().parse_args(argv)
    except SystemExit as ending:
        return int(ending.code or 0)
    try:
        with _terminate_as_interrupt():
            code = _run_recorded(arguments) if getattr(arguments, "junit", None) else _run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return code


def program() -> NoReturn:
    codes: list[int] = []
    atexit.register(_leave_at_once, codes)  # first, so that it runs after every other handler
    codes.append(main())
    sys.exit(codes[0])


def _leave_at_once(codes: list[int]) -> None:
    """Or Python and its libraries take their time to free what the system is about to take back."""
    for code in codes:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def _run_recorded(arguments: argparse.Namespace) -> int:
    from airflow_reconcile.cli.output import junit, reports

    with ExitStack() as stack:
        try:
            stack.enter_context(junit.recording(arguments.junit))
        except OSError as error:
            refusal = Refusal(Family.OTHER, f"--junit: {arguments.junit} cannot be written: {error.strerror}.")
            return reports.report_failure(refusal, as_json=arguments.json)
        return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    module, function = arguments.handler.split(":")
    try:
        return int(getattr(import_module(f"{__package__}.{module}"), function)(arguments))
    except KeyboardInterrupt:
        failure: ReconcileError = Cancelled("Interrupted.")
    except BrokenPipeError:
        raise
    except Exception as error:
        from airflow_reconcile.runs.failures import as_ours

        failure = as_ours(error)
    from airflow_reconcile.cli.output.reports import report_failure

    failure.message = _without_passwords(failure.message)
    return report_failure(failure, as_json=getattr(arguments, "json", False), is_anonymous=module == "doctor")


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """`timeout`, `docker stop` and CI runners send SIGTERM, which then cancels the run as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)

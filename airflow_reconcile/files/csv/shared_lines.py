"""Sorts the lines of two files into those that both have, byte for byte, and each one's others.

Every line ends up in exactly one part, so a poor match costs only time.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from airflow_reconcile.files.csv.layout import MAX_LINE
from airflow_reconcile.lazy import np

_WINDOW, _WIDEST_WINDOW = 2**15, 2**22  # bytes
_PATIENCE = 2**22  # bytes that may differ before their share counts
_SAMPLE = 2**18  # bytes


class Part(NamedTuple):
    path: Path  # a file that starts with the header
    lines: int  # below it


class _Unsuited(Exception):
    """The files have too little in common, or a line may not be a row."""


def split(files: Sequence[str], folder: Path, check: Callable[[], None]) -> tuple[Part, Part, Part] | None:
    """The shared lines, then the first file's others, then the second's. `check` raises to stop the work."""
    with ExitStack() as stack:
        try:
            ours, theirs = (_Input(stack.enter_context(Path(file).open("rb"))) for file in files)
            shared, our_rest, their_rest = parts = [
                _Output(stack.enter_context((folder / f"{place}.csv").open("wb", buffering=2**20)), each)
                for place, each in enumerate((ours, ours, theirs))
            ]
            while _advance(ours, theirs, shared, our_rest, their_rest):
                check()
                if our_rest.size + their_rest.size > shared.size + _PATIENCE:
                    return None
        except (_Unsuited, UnicodeDecodeError):
            return None
        first, second, third = (Part(Path(part.stream.name), part.lines) for part in parts)
        return first, second, third


class _Input:
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.header = stream, stream.readline(MAX_LINE)
        self.line_end = b"\r\n" if self.header.endswith(b"\r\n") else b"\n"
        self.position = stream.tell()
        if not self.header.endswith(b"\n") or any(line.count(b'"') % 2 for line in stream.readlines(_SAMPLE)):
            raise _Unsuited

    def peek(self, size: int) -> bytes:
        """Whole lines, without the blank ones that may end the file."""
        self.stream.seek(self.position)
        block = self.stream.read(size)
        if len(rest := self.stream.readline(MAX_LINE)) == MAX_LINE:
            raise _Unsuited
        if rest.endswith(b"\n"):
            return block + rest
        block = (block + rest).rstrip(b"\r\n")
        return block and block + self.line_end


class _Output:
    def __init__(self, stream: IO[bytes], source: _Input) -> None:
        self.stream, self.size, self.lines = stream, 0, -1
        self.add(source.header)

    def add(self, block: bytes) -> None:
        if not block.isascii():
            block.decode()
        if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):  # alone, it would end a row too
            raise _Unsuited
        self.size += self.stream.write(block)
        self.lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # `count` is far slower


def _advance(ours: _Input, theirs: _Input, shared: _Output, our_rest: _Output, their_rest: _Output) -> bool:
    """Takes both files past a line that they share. False once nothing is left."""
    size = _WINDOW
    while True:
        first, second = ours.peek(size), theirs.peek(size)
        if first == second:
            shared.add(first)
            break
        our_lines, their_lines = first.split(b"\n")[:-1], second.split(b"\n")[:-1]
        if last := next(filter(set(their_lines).__contains__, reversed(our_lines)), None):
            our_lines, their_lines = (lines[: lines.index(last) + 1] for lines in (our_lines, their_lines))
        elif max(len(first), len(second)) >= size and first and second:
            if (size := size * 4) > _WIDEST_WINDOW:
                raise _Unsuited
            continue
        our_set, their_set = set(our_lines), set(their_lines)
        if len(our_set) + len(their_set) < len(our_lines) + len(their_lines):  # a set would lose a repeated line
            raise _Unsuited
        shared.add(_joined(our_set & their_set))
        our_rest.add(_joined(our_set - their_set))
        their_rest.add(_joined(their_set - our_set))
        first, second = _joined(our_lines), _joined(their_lines)
        break
    ours.position += len(first)
    theirs.position += len(second)
    return bool(first or second)


def _joined(lines: set[bytes] | list[bytes]) -> bytes:
    return b"\n".join([*lines, b""])

"""Where a `path` leads, and which files it names."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

from airflow_reconcile.model.errors import MissingObject

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}
_WILDCARD = re.compile(r"[*?\[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Storage:
    """This machine's disks."""

    is_local = True

    def name_of(self, path: str) -> str:
        """The user's `path` as the other methods take it."""
        return str(Path(path).expanduser().absolute())

    def is_file(self, name: str) -> bool:
        return Path(name).is_file()

    def is_folder(self, name: str) -> bool:
        return Path(name).is_dir()

    def below(self, folder: str, deep: bool) -> Iterator[str]:
        """A folder that cannot be listed is an error, where `glob` and `walk` would leave its rows out."""
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir():
                    yield entry.path
                elif deep and not _is_hidden(entry.name):
                    yield from self.below(entry.path, deep)

    def open(self, name: str) -> IO[bytes]:
        return Path(name).open("rb")

    def address(self, name: str, database: Any) -> str:
        """The name by which the workspace reads the file."""
        return name

    def delta_location(self, name: str) -> tuple[str, dict[str, str] | None]:
        """The address and the storage options that the `deltalake` package takes."""
        return Path(name).as_uri(), None

    def unpacked(self, name: str) -> IO[bytes]:
        if not (compression := COMPRESSIONS.get(PurePosixPath(name).suffix.lower())):
            return self.open(name)
        import pyarrow as pa

        return io.BufferedReader(pa.CompressedInputStream(self.open(name), compression))

    def find(self, path: str) -> list[str]:
        """The file itself, a folder's data files, or a glob's matches."""
        name = self.name_of(path)
        if self.is_file(name):
            return [name]
        files = sorted(self._matches(name))
        if not files:
            raise MissingObject(f"There is no data file at {path}.", is_file=True)
        return files

    def _matches(self, name: str) -> Iterator[str]:
        place = PurePosixPath(name)
        folders = (place, *place.parents[:-1]) if _WILDCARD.search(name) else (place,)
        base = next((folder for folder in folders if self.is_folder(str(folder))), None)
        pattern = place.relative_to(base).parts if base else ()
        if base is None or (pattern and not _WILDCARD.search(pattern[0])):
            return
        for file in self.below(str(base), deep=len(pattern) != 1 or "." not in pattern[0]):
            parts = PurePosixPath(file).relative_to(base).parts
            if _fits(parts, pattern) and not any(map(_is_hidden, parts)):
                yield file


def _fits(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether the pattern names the file, or a folder above it."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return any(_fits(parts[start:], pattern[1:]) for start in range(len(parts)))
    return PurePosixPath(parts[0]).match(pattern[0]) and _fits(parts[1:], pattern[1:])


def _is_hidden(name: str) -> bool:
    """Writers keep markers, checksums and unfinished work under such names."""
    return name.startswith((".", "_")) and "=" not in name


def partition_values(file: str) -> dict[str, str | None]:
    """What Hive-style folders, such as `day=2024-03-05`, say of every row in the file."""
    pairs = (part.split("=") for part in PurePosixPath(file).parent.parts if part.count("=") == 1)
    return {name: None if value == _NO_VALUE else unquote(value) for name, value in pairs if name}

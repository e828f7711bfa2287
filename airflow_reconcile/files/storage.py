"""Where a `path` leads, and which files it names."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, ClassVar
from urllib.parse import unquote

from airflow_reconcile.engines.identity import inode
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Category, Family, MissingObject, Refusal
from airflow_reconcile.workspace.database import MEGABYTE, Workspace

_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}
_WILDCARD = re.compile(r"[*?\[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Storage(ABC):
    """`path` is as the user wrote it, and `name` is the same as the methods take it."""

    is_local: ClassVar[bool]
    chooser = "a glob"  # how a user takes only some of its files

    def __init__(self, path: str, name: str) -> None:
        self.path, self.name = path, name
        self._walked: dict[PurePosixPath, set[str]] = {}  # the folders in each

    @abstractmethod
    def is_file(self, name: str) -> bool: ...

    @abstractmethod
    def is_folder(self, name: str) -> bool: ...

    @abstractmethod
    def entries(self, folder: str) -> list[tuple[str, bool]]:
        """Each name, and whether it is a folder."""

    @abstractmethod
    def open(self, name: str) -> IO[bytes]: ...

    @abstractmethod
    def address(self, name: str, workspace: Workspace) -> str:
        """The name by which the workspace reads the file."""

    @abstractmethod
    def identity(self, names: Sequence[str]) -> object:
        """Equal for two lists of names that lead to the same files."""

    @abstractmethod
    def delta_location(self) -> tuple[str, dict[str, str] | None]:
        """The address and the storage options that the `deltalake` package takes."""

    @abstractmethod
    def name_of(self, url: str) -> str:
        """The name of a file that a table's metadata gives in full."""

    def diagnose(self, error: Exception) -> Diagnosis | None:
        return None

    def decompressed(self, name: str) -> IO[bytes]:
        """For reading from start to end. Without the buffer, a store would get a request for every few lines."""
        compression = compression_of(name)
        if self.is_local and not compression:
            return self.open(name)
        return io.BufferedReader(pa.input_stream(self.open(name), compression, buffer_size=MEGABYTE))

    @property
    def files(self) -> list[str]:
        """The file itself, a folder's data files, or a glob's matches."""
        if files := [name for name, is_hidden in self._listing if not is_hidden]:
            return files
        raise MissingObject(f"There is no data file at {self.path}.", is_file=True)

    @property
    def hidden(self) -> list[str]:
        """The files and folders that `files` passes over."""
        return [name for name, is_hidden in self._listing if is_hidden]

    @property
    def is_one_file(self) -> bool:
        return self._listing == [(self.name, False)]

    def folders_beside(self, name: str) -> list[str]:
        """The folders of that name in any that has one of the files below it."""
        written = {str(PurePosixPath(file).parent) for file in self.files}  # a table's files may be links to a cache
        parents = {*map(self._really, written), *(self._really(file).parent for file in self.files)}
        above = {each for parent in parents for each in (parent, *parent.parents) if each.name}
        return [str(folder / name) for folder in sorted(above) if self._holds(folder, name)]

    def _really(self, name: str) -> PurePosixPath:
        return PurePosixPath(name)

    def _holds(self, folder: PurePosixPath, name: str) -> bool:
        if folder in self._walked:
            return name in self._walked[folder]
        try:
            return self.is_folder(str(folder / name))
        except Exception as error:  # a login may see nothing above its `path`
            if (diagnosis := self.diagnose(error)) and diagnosis.reason is Category.AUTHENTICATION:
                return False
            raise

    def partition_values(self, file: str) -> dict[str, str | None]:
        """What Hive-style folders, such as `day=2024-03-05`, say of every row. One named file holds all its columns."""
        folders = () if self.is_one_file else PurePosixPath(file).parent.parts
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
        innermost = {name.lower(): (name, value) for name, value in pairs if name}.values()
        try:
            return {name: None if value == _NO_VALUE else unquote(value, errors="strict") for name, value in innermost}
        except UnicodeError:
            raise Refusal(Family.DATA_ENCODING, f"A folder of {file} has a %-escape that is not UTF-8.") from None

    @cached_property
    def _listing(self) -> list[tuple[str, bool]]:
        """Not by Python's `glob` or fsspec's: both pass over a folder that they cannot read, and so lose its rows."""
        if self.is_file(self.name):
            return [(self.name, False)]
        place = PurePosixPath(self.name)
        folders = (place, *place.parents[:-1]) if _WILDCARD.search(self.name) else (place,)
        base = next((folder for folder in folders if self.is_folder(str(folder))), None)
        pattern = place.relative_to(base).parts if base else ()
        return sorted(set(self._walk(base, pattern))) if base and (not pattern or _WILDCARD.search(pattern[0])) else []

    def _walk(self, folder: PurePosixPath, pattern: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
        """Each match, and whether it is hidden. A folder that the pattern names counts with all that is in it."""
        step, rest = (pattern[0], pattern[1:]) if pattern else ("*", ())
        if step == "**":
            yield from self._walk(folder, rest)
            step, rest = "*", pattern
        entries = self.entries(str(folder))
        self._walked[folder] = {name for name, is_folder in entries if is_folder}
        for name, is_folder in entries:
            if fnmatchcase(name, step) and (is_folder or not rest):
                if is_folder and not is_hidden_name(name):
                    yield from self._walk(folder / name, rest)
                else:
                    yield str(folder / name), is_hidden_name(name)


class LocalDisk(Storage):
    """Not through fsspec, which is slow to import, and lists a link to a folder as neither file nor folder."""

    is_local = True

    def __init__(self, path: str) -> None:
        super().__init__(path, str(Path(path).expanduser().absolute()))

    def is_file(self, name: str) -> bool:
        return Path(name).is_file()

    def is_folder(self, name: str) -> bool:
        return Path(name).is_dir()

    def entries(self, folder: str) -> list[tuple[str, bool]]:
        return [(entry.name, entry.is_dir()) for entry in Path(folder).iterdir()]

    def _really(self, name: str) -> PurePosixPath:
        return PurePosixPath(Path(name).resolve())

    def open(self, name: str) -> IO[bytes]:
        return Path(name).open("rb")

    def address(self, name: str, workspace: Workspace) -> str:
        return name

    def identity(self, names: Sequence[str]) -> object:
        return sorted(str(inode(Path(name))) for name in names)

    def name_of(self, url: str) -> str:
        return re.sub("^file:/+", "/", url)

    def delta_location(self) -> tuple[str, None]:
        return Path(self.name).as_uri(), None


def compression_of(name: str) -> str | None:
    return _COMPRESSIONS.get(PurePosixPath(name).suffix.lower())


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Around the reading of `Storage.decompressed`."""
    try:
        yield
    except OSError as error:
        if not str(error).startswith(("Truncated", "zlib", "ZSTD", "bz2")):
            raise
        raise Refusal(Family.DATA_ENCODING, f"{name} cannot be unpacked: {error}") from None


def is_hidden_name(name: str) -> bool:
    """Writers keep markers, checksums and unfinished work under such names."""
    return name.startswith((".", "_")) and "=" not in name

"""Zip files, whose members are unpacked to the workspace's folder and then read as a folder's files are."""

import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from airflow_reconcile.engines.session import Session
from airflow_reconcile.files.storage import LocalDisk, Storage, is_hidden_name
from airflow_reconcile.model.errors import Family, MissingObject, Refusal
from airflow_reconcile.model.table import Table
from airflow_reconcile.workspace.database import MEGABYTE, Workspace

MAX_UNPACKED = 16 * 2**30
MAX_MEMBERS = 10_000
# The last but one is for a password, and the last for a method such as Deflate64.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError)


def unzipped(storage: Storage, table: Table, session: Session) -> Storage:
    """The storage itself, unless its path ends in .zip or the side names a `member`."""
    is_zip = storage.name.lower().endswith(".zip") and not storage.is_folder(storage.name)
    return Unzipped(storage, table.member, session) if is_zip or table.member else storage


class Unzipped(LocalDisk):
    """A member's name is its archive's, a slash, and its own."""

    chooser = "a `member`"

    def __init__(self, archives: Storage, member: str | None, session: Session) -> None:
        self.path, self.name, self._archives, self._session = archives.path, archives.name, archives, session
        self._folder, self._size = Path(tempfile.mkdtemp(dir=session.workspace.folder)), 0
        self._copies: dict[str, Path] = {}
        self._members: set[PurePosixPath] = set()  # chosen or not
        self._listing = [(name, True) for name in archives.hidden]
        for archive in archives.files:
            try:
                with archives.open(archive) as stream, zipfile.ZipFile(stream) as opened:
                    self._unpack(archive, opened, member)
            except ZIP_ERRORS as error:
                words = "it needs a password" if "password" in str(error) else str(error) or "it is cut short"
                raise Refusal(Family.DATA_ENCODING, f"{archive} cannot be unpacked: {words}.") from None

    def _unpack(self, archive: str, opened: zipfile.ZipFile, member: str | None) -> None:
        entries = [each for each in opened.infolist() if not each.is_dir()]
        chosen = []
        for entry in entries:
            place = PurePosixPath(entry.filename.replace("\\", "/").lstrip("/"))
            self._members.add(archive / place)
            spellings = (str(place), place.name)
            if member is None or any(each == member or fnmatchcase(each, member) for each in spellings):
                is_hidden = member not in spellings and any(
                    is_hidden_name(each) for each in place.parts if each != ".."
                )
                self._listing.append((f"{archive}/{place}", is_hidden))
                chosen += [] if is_hidden else [(f"{archive}/{place}", entry)]
        if not chosen:
            held = ", ".join(each.filename for each in entries[:10]) or "nothing"
            raise MissingObject(f"{archive} has no {member or 'data file'}: it holds {held}.", is_file=True)
        self._size += sum(entry.file_size for _, entry in chosen)  # the library unpacks no more than is declared
        if self._size > MAX_UNPACKED or len(chosen) > MAX_MEMBERS:
            limit = f"{MAX_UNPACKED >> 30} GB, or {MAX_MEMBERS:,} files in one zip"
            raise Refusal(Family.ENGINE_REQUIREMENT, f"{self.path} would unpack to over {limit}, which is the limit.")
        for name, entry in chosen:
            if name in self._copies:
                raise Refusal(Family.OBJECT, f"{archive} holds two files named {entry.filename}.")
            # Only the folders that give columns are kept, so no name can lead elsewhere.
            folders = [part for part in PurePosixPath(name).parent.parts if "=" in part]
            copy = self._copies[name] = self._folder.joinpath(*folders, str(len(self._copies)))
            copy.parent.mkdir(parents=True, exist_ok=True)
            with opened.open(entry) as source, copy.open("wb") as target:
                while block := source.read(MEGABYTE):
                    self._session.raise_if_cancelled()
                    target.write(block)

    def is_folder(self, name: str) -> bool:
        return False

    def entries(self, folder: str) -> list[tuple[str, bool]]:
        return [(each.name, False) for each in self._members if str(each.parent) == folder]

    def folders_beside(self, name: str) -> list[str]:
        return sorted({str(each.parent) for each in self._members if each.parent.name == name})

    def open(self, name: str) -> IO[bytes]:
        return self._copies[name].open("rb")

    def address(self, name: str, workspace: Workspace) -> str:
        return str(self._copies[name])

    def identity(self, names: Sequence[str]) -> object:
        archives = self._archives.files
        members = [name.removeprefix(each) for each in archives for name in names if name.startswith(f"{each}/")]
        return self._archives.identity(archives), members

    @property
    def is_one_file(self) -> bool:
        return self._archives.is_one_file and not any("=" in name.removeprefix(self.name) for name in self.files)

"""The formats and the stores, and which of them a `path` means. Each is imported when it is first met."""

import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePosixPath
from pkgutil import resolve_name
from typing import cast

from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.engines.registry import open_session
from airflow_reconcile.engines.session import Session, missing_driver
from airflow_reconcile.files.reader import Reader
from airflow_reconcile.files.storage import LocalDisk, Storage, compression_of
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.table import Table
from airflow_reconcile.workspace.database import Workspace


@dataclass(frozen=True)
class Format:
    label: str
    reader: str  # a subclass of `Reader` in this package
    suffixes: tuple[str, ...] = ()
    magic: bytes | None = None  # the first bytes, for files with no extension, as Hive and Trino write them
    log: str | None = None  # the folder that marks a table with versions
    version_file: str = ""  # a pattern for the files there that each name a version, if the folder's name is common
    extra: str | None = None  # the package extra that brings its library


# By the values of `Table.format`.
FORMATS = {
    "parquet": Format("Parquet", "columnar.parquet:Parquet", (".parquet", ".pq"), magic=b"PAR1"),
    "csv": Format("CSV", "csv.reader:Csv", (".csv", ".tsv", ".txt", ".psv")),
    "excel": Format("Excel", "excel.reader:Excel", (".xlsx", ".xlsm", ".xls"), extra="excel"),
    "json": Format("JSON", "json_rows:Json", (".json", ".jsonl", ".ndjson")),
    "orc": Format("ORC", "columnar.orc:Orc", (".orc",), magic=b"ORC"),
    "avro": Format("Avro", "columnar.avro:Avro", (".avro",), magic=b"Obj\x01", extra="avro"),
    "arrow": Format("Arrow", "columnar.ipc:Ipc", (".arrow", ".arrows", ".feather", ".ipc"), magic=b"ARROW1"),
    "delta": Format("Delta Lake", "lakes.delta:Delta", log="_delta_log", extra="delta"),
    "iceberg": Format(
        "Iceberg", "lakes.iceberg:Iceberg", log="metadata", version_file=r".*\.metadata\.json(\.gz)?", extra="iceberg"
    ),
}
_HUDI = Format("Hudi", "", log=".hoodie")  # which is known, and not read
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# By URL scheme. Each is a subclass of `ObjectStore`, in a module that is named as its package extra.
STORES = {
    **dict.fromkeys(("s3", "s3a", "s3n"), "stores.s3:S3"),
    **dict.fromkeys(("gs", "gcs"), "stores.gcs:Gcs"),
    **dict.fromkeys(("abfs", "abfss", "az", "wasb", "wasbs"), "stores.azure:Azure"),
}

# By URL scheme or connection type, which is also the package extra. Each is a `Session` whose tables are files.
CATALOGS = {"iceberg": "lakes.catalog:IcebergCatalog"}


def open_tables(endpoint: Endpoint, timeout: timedelta, workspace: Workspace) -> Session:
    """On a catalog or a database."""
    if endpoint.engine not in CATALOGS:
        return open_session(endpoint, timeout, workspace)
    try:
        return cast("Session", resolve_name(f"{__package__}.{CATALOGS[endpoint.engine]}")(endpoint, timeout, workspace))
    except ImportError as error:
        raise missing_driver(error, endpoint, endpoint.engine) from None


def open_storage(path: str, connection: Endpoint | None) -> Storage:
    scheme = path.partition("://")[0].lower() if "://" in path else None
    if scheme is None and connection is None:
        return LocalDisk(path)
    if scheme in STORES and connection:
        try:
            return cast("Storage", resolve_name(f"{__package__}.{STORES[scheme]}")(path, connection))
        except ImportError as error:
            raise missing_driver(error, connection, STORES[scheme].partition(":")[0].rpartition(".")[2]) from None
    raise Refusal(
        Family.OBJECT,
        f"Cannot read {path}: a `path` is local with no `conn_id`, or is s3://, gs:// or abfss:// with one.",
    )


def reader_class(table: Table, storage: Storage) -> type[Reader]:
    chosen = FORMATS[table.format] if table.format else _by_log(storage)
    if table.as_of is not None and not (chosen and chosen.log):
        raise Refusal(Family.SNAPSHOT_PIN, f"{table.path} has no versions, so `as_of` cannot be met.")
    chosen = chosen or _by_settings(table, storage) or _by_files(storage)
    if chosen.magic and not table.format and storage.files != [storage.name]:
        _refuse_files_of_a_table(storage, chosen)
    if table.sheet and chosen is not FORMATS["excel"]:
        raise Refusal(Family.OBJECT, f"{table.path} is read as {chosen.label}, which has no `sheet`.")
    try:
        return cast("type[Reader]", resolve_name(f"{__package__}.{chosen.reader}"))
    except ImportError as error:
        if not chosen.extra:
            raise
        cure = f"pip install 'airflow-reconcile[{chosen.extra}]'"
        raise Refusal(Family.ENGINE_REQUIREMENT, f"The driver for {table.path} is missing ({error}). {cure}.") from None


def _by_log(storage: Storage) -> Format | None:
    def is_table(each: Format) -> bool:
        if storage.is_folder(log := f"{storage.name}/{each.log}"):
            return _is_log(storage, log, each)
        return bool(each.version_file and re.fullmatch(each.version_file, storage.name))

    return next((each for each in FORMATS.values() if each.log and is_table(each)), None)


def _is_log(storage: Storage, folder: str, of: Format) -> bool:
    return not of.version_file or any(re.fullmatch(of.version_file, name) for name, _ in storage.entries(folder))


def _refuse_files_of_a_table(storage: Storage, files: Format) -> None:
    """They still hold the rows that it has deleted or replaced."""
    for each in (*FORMATS.values(), _HUDI):
        for log in storage.folders_beside(each.log) if each.log else ():
            if _is_log(storage, log, each):
                cure = "Give its folder as the `path`" if each.reader else "Compare it through Spark or Trino"
                raise Refusal(
                    Family.OBJECT,
                    f"{storage.path} takes files of the {each.label} table in {PurePosixPath(log).parent}, which may "
                    f"hold rows that it has deleted. {cure}, or set `format: {files.label.lower()}` to read the files.",
                )


def _by_settings(table: Table, storage: Storage) -> Format | None:
    """A workbook's rows are described as a CSV file's are. Some programs give text the name of a workbook."""
    if not table.csv:
        return None
    if table.csv.is_only_spelling and format_named_by(storage.files[0]) == "json":
        return FORMATS["json"]
    with storage.open(storage.files[0]) as stream:
        return FORMATS["excel" if stream.read(4) in _WORKBOOK_MAGIC else "csv"]


def _by_files(storage: Storage) -> Format:
    found = sorted({_of_file(storage, file) for file in storage.files}, key=list(FORMATS.values()).index)
    if len(found) > 1:
        both = f"{found[0].label} and {found[1].label}"
        raise Refusal(Family.OBJECT, f"{storage.path} holds both {both}; choose with {storage.chooser} such as *.csv.")
    return found[0]


def format_named_by(file: str) -> str | None:
    name = PurePosixPath(file.lower())
    suffix = (name.with_suffix("") if compression_of(file) else name).suffix
    return next((key for key, each in FORMATS.items() if suffix in each.suffixes), None)


def _of_file(storage: Storage, file: str) -> Format:
    if named := format_named_by(file):
        return FORMATS[named]
    with storage.open(file) as stream:
        start = stream.read(16)
    if marked := next((each for each in FORMATS.values() if each.magic and start.startswith(each.magic)), None):
        return marked
    if file.lower().endswith(".zip"):
        raise Refusal(Family.OBJECT, f"{file} is a zip, which is read only if `path` ends in .zip, as *.zip does.")
    *others, last = (each.label for each in FORMATS.values() if each.suffixes)
    raise Refusal(
        Family.OBJECT,
        f"{file} is not named as {', '.join(others)} or {last}. Set `format` if it is one, "
        f"or leave it out with {storage.chooser} such as *.csv.",
    )

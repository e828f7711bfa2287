"""Real database servers on loopback, started and stopped by the tests."""

import itertools
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGQUIT, SIGTERM

PASSWORD = "s3ntinel-Passw0rd"
_numbers = itertools.count(1)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout=60, what="a condition", interval=0.1):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)
    return result


def find_program(name, package):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*map(str, debian), os.environ["PATH"], "/usr/sbin"]))
    if not found:
        raise RuntimeError(f"{name} is not installed: run `make test`, or install {package}")
    return found


class Database:
    """An empty database of any engine. `connect` opens an autocommitting DB-API connection."""

    def __init__(self, engine, url, connect, name=None, server=None):
        self.engine, self.url, self.connect, self.name, self.server = engine, url, connect, name, server

    def run(self, *statements):
        """Runs the statements in one session, and returns the rows of the last."""
        rows = []
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
                rows = list(cursor.fetchall()) if cursor.description else []
        return rows

    def side(self, table="t", **fields):
        return {"url": self.url, "table": table, **fields}


def sqlite_database(folder):
    path = Path(folder) / f"db{next(_numbers)}.sqlite"
    return Database("sqlite", f"sqlite:///{path}", lambda: sqlite3.connect(path, isolation_level=None), str(path))


def duckdb_database(folder):
    import duckdb

    path = Path(folder) / f"db{next(_numbers)}.duckdb"
    return Database("duckdb", f"duckdb:///{path}", lambda: duckdb.connect(path), str(path))


class Server:
    """`settings` are the server's own options. `stop` and `start` keep the data and the port."""

    engine = scheme = account = user = admin_database = stop_signal = abort_signal = None

    def __init__(self, **settings):
        self.settings = settings
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"reconcile-{self.engine}-"))
        self.process = None
        self.run_as = {"user": self.account} if os.geteuid() == 0 else {}  # neither server runs as root
        if self.run_as:
            shutil.chown(self.folder, self.account)

    def __enter__(self):
        self.initialise()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(self.abort_signal)  # its data is not wanted
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, cwd=self.folder, **self.run_as)
        wait_until(self.answers, what=f"{self.engine} to start")

    def stop(self, signal=None):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal or self.stop_signal)
            self.process.wait(120)

    def answers(self):
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text())
        try:
            self.connect(self.admin_database).close()
        except Exception:
            return False
        return True

    def database(self, name):
        url = f"{self.scheme}://{self.user}:{PASSWORD}@127.0.0.1:{self.port}/{name}"
        return Database(self.engine, url, lambda: self.connect(name), name, self)

    def create_database(self, name=None):
        name = name or f"db{next(_numbers)}"
        self.database(self.admin_database).run(f"create database {name}")
        return self.database(name)

    def call(self, *command):
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **self.run_as)


class Postgres(Server):
    engine, scheme, account, user, admin_database = "postgres", "postgresql", "postgres", "postgres", "postgres"
    stop_signal, abort_signal = SIGINT, SIGQUIT

    def initialise(self):
        (self.folder / "password").write_text(PASSWORD)
        initdb = find_program("initdb", "postgresql")
        self.call(initdb, "-D", "data", "-U", self.user, "-A", "md5", "--pwfile=password", "-N", "--locale=C.UTF-8")

    def command(self):
        settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off", **self.settings}
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [find_program("postgres", "postgresql"), "-D", "data", "-p", str(self.port), *options]

    def connect(self, name):
        import psycopg

        return psycopg.connect(
            host="127.0.0.1", port=self.port, user=self.user, password=PASSWORD, dbname=name, autocommit=True
        )


class MariaDB(Server):
    engine, scheme, account, user, admin_database = "mysql", "mysql", "mysql", "tester", "mysql"
    stop_signal, abort_signal = SIGTERM, SIGKILL

    def initialise(self):
        install = find_program("mariadb-install-db", "mariadb-server")
        self.call(install, "--no-defaults", f"--datadir={self.folder}/data", "--skip-test-db")
        (self.folder / "init.sql").write_text(
            "set sql_log_bin = 0;\n"
            f"create user if not exists {self.user}@'%' identified by '{PASSWORD}';\n"
            f"grant all on *.* to {self.user}@'%' with grant option;\n"
        )

    def command(self):
        settings = {
            "datadir": self.folder / "data",
            "socket": self.folder / "socket",
            "init_file": self.folder / "init.sql",
            "tmpdir": self.folder,
            "port": self.port,
            "bind_address": "127.0.0.1",
            "character_set_server": "utf8mb4",
            "innodb_flush_log_at_trx_commit": 0,
            **self.settings,
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [find_program("mariadbd", "mariadb-server"), "--no-defaults", "--skip-name-resolve", *options]

    def connect(self, name):
        import MySQLdb

        return MySQLdb.connect(
            host="127.0.0.1",
            port=self.port,
            user=self.user,
            password=PASSWORD,
            database=name,
            charset="utf8mb4",
            autocommit=True,
        )

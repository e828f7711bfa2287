"""The benchmark's tables. Each is made in PostgreSQL on first use, and copied from there to the other engines."""

import csv
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cache

ORDERS = {
    "id": ("bigint", "i"),
    "customer_id": ("int", "hashint8(i) & 1048575"),
    "status": ("varchar(16)", "(array['new', 'paid', 'shipped', 'returned'])[1 + i % 4]"),
    "amount": ("decimal(12,2)", "(hashint8(i * 3) & 16777215) / 100.0"),
    "qty": ("int", "i % 17"),
    "weight": ("double precision", "(hashint8(i * 5) & 65535) / 8.0"),
    "note": ("varchar(120)", "case when i % 10 <> 0 then 'note ' || md5(i::text) || ' end' end"),
    "is_gift": ("boolean", "i % 3 = 0"),
    "order_date": ("date", "date '2020-01-01' + (i % 2000)::int"),
    "updated_at": ("timestamp(6)", "timestamp '2024-01-01' + i * interval '1.000123 second'"),
}
# Each shape's columns, key, and what its row count is divided by.
SHAPES = {
    "orders": (ORDERS, ["id"], 1),
    "uuid": (ORDERS | {"id": ("uuid", "md5(i::text)::uuid")}, ["id"], 1),
    "text": (ORDERS | {"id": ("varchar(24)", "'ORD-' || to_hex(hashint8(i) & 255) || '-' || i")}, ["id"], 1),
    "composite": (ORDERS | {"id": ("bigint", "i / 4"), "qty": ("int", "i % 4")}, ["id", "qty"], 1),
    "sparse": (ORDERS | {"id": ("bigint", "i * i + (i % 3) * 1000000000000000")}, ["id"], 1),
    "keyless": (ORDERS, [], 1),
    "wide": (ORDERS | {f"{name}_{n}": ORDERS[name] for n in range(38) for name in list(ORDERS)[1:6]}, ["id"], 20),
    "documents": (
        ORDERS
        | {
            "note": ("text", "repeat(md5(i::text), 60)"),
            "body": ("json", "jsonb_build_object('id', i, 'tags', array[i % 7, i % 9], 'by', md5(i::text))::json"),
        },
        ["id"],
        10,
    ),
    "tiny": (ORDERS, ["id"], 5000),
}


@dataclass(frozen=True)
class Workload:
    source: str
    target: str
    damage: str = "equal"  # or few (1,000 scattered rows), many (5%), all, empty
    shape: str = "orders"
    target_ratio: float = 2
    reladiff_ratio: float = 0  # a further target, against reladiff alone

    @property
    def name(self):
        return "-".join([self.source, self.target, self.damage, *([self.shape] * (self.shape != "orders"))])


HEADLINE = [
    Workload("postgres", "postgres", "equal", target_ratio=2.5),
    Workload("postgres", "postgres", "few", target_ratio=3, reladiff_ratio=8),
    Workload("postgres", "postgres", "many"),
    Workload("postgres", "mysql", "equal"),
    Workload("postgres", "mysql", "few", reladiff_ratio=8),
    Workload("parquet", "parquet", "few", target_ratio=5),
]
WIDE = [
    *(Workload("postgres", "postgres", "few", shape) for shape in SHAPES if shape != "orders"),
    *(Workload("postgres", "postgres", "equal", shape) for shape in ("uuid", "text", "composite")),
    *(Workload("postgres", "mysql", "few", shape) for shape in ("uuid", "text", "composite", "wide", "documents")),
    *(Workload("postgres", "postgres", "many", shape) for shape in ("uuid", "composite", "keyless")),
    Workload("postgres", "mysql", "many"),
    Workload("postgres", "postgres", "all"),
    *(Workload("postgres", "postgres", "empty", shape) for shape in ("orders", "uuid", "keyless")),
    *(Workload("postgres", engine, "few") for engine in ("duckdb", "sqlite", "csv")),
    Workload("csv", "csv", "few"),
]


class Tables:
    def __init__(self, servers, folder, rows):
        self.servers, self.folder, self.rows = servers, folder, rows

    def size(self, shape):
        return max(self.rows // SHAPES[shape][2], 1000)

    def step(self, shape, damage):
        """Every row whose number this divides is damaged."""
        return {"few": max(self.size(shape) // 1000, 100), "many": 20, "all": 1, "empty": 1}.get(damage)

    def planted(self, workload):
        step = self.step(workload.shape, workload.damage)
        return self.size(workload.shape) // step if step else 0

    def sides(self, workload):
        return self.side(workload.source, workload.shape, "source"), self.side(
            workload.target, workload.shape, workload.damage
        )

    @cache  # noqa: B019 (there is one Tables, for the whole benchmark)
    def side(self, engine, shape, damage):
        """Settings for a side whose table is called `orders`."""
        name = f"{shape}_{damage}_{self.rows}"
        if engine in self.servers:
            server = self.servers[engine]
            listing = "select datname from pg_database" if engine == "postgres" else "show databases"
            if (name,) not in server.database(server.admin_database).run(listing):
                getattr(self, f"fill_{engine}")(server.create_database(name), shape, damage)
            return server.database(name).side("orders")
        path = self.folder / f"{name}.{engine}"
        if not path.exists():
            self.write_file(engine, path, shape, damage)
        return (
            {"path": str(path)} if engine in ("csv", "parquet") else {"url": f"{engine}:///{path}", "table": "orders"}
        )

    def select(self, shape, damage, flags_as="boolean"):
        columns = {name: f"({sql})::{kind}" for name, (kind, sql) in SHAPES[shape][0].items()}
        columns["is_gift"] += f"::{flags_as}"
        if step := self.step(shape, damage):
            columns["amount"] += f" + (i % {step} = 0)::int"
        size = 0 if damage == "empty" else self.size(shape)
        listed = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
        return f"select {listed} from generate_series(1::bigint, {size}) i"

    def create(self, shape, spell=lambda kind: kind, with_key=True):
        columns, key, _ = SHAPES[shape]
        primary = [f"primary key ({', '.join(key)})"] * bool(key and with_key)
        listed = [f"{name} {spell(kind)}" for name, (kind, _) in columns.items()]
        return f"create table orders ({', '.join(listed + primary)})"

    def fill_postgres(self, database, shape, damage):
        key = SHAPES[shape][1]
        database.run(
            self.create(shape, with_key=False),
            f"insert into orders {self.select(shape, damage)}",
            *[f"alter table orders add primary key ({', '.join(key)})"] * bool(key),
            "vacuum (freeze, analyze) orders",
            "checkpoint",
        )

    def export(self, path, select, options):
        server = self.servers["postgres"]
        with (
            server.connect(server.admin_database) as connection,
            connection.cursor().copy(f"copy ({select}) to stdout ({options})") as rows,
            path.open("wb") as file,
        ):
            file.writelines(rows)
        return path

    def fill_mysql(self, database, shape, damage):
        ordered = f"{self.select(shape, damage, 'int')} order by 1"
        rows = self.export(database.server.folder / "rows.tsv", ordered, "format text")
        database.run(
            self.create(shape, lambda kind: kind.replace("timestamp", "datetime").replace("uuid", "char(36)")),
            f"load data infile '{rows}' into table orders",
            "analyze table orders",
        )
        rows.unlink()

    def write_file(self, engine, path, shape, damage):
        select = self.select(shape, damage, "int" if engine == "sqlite" else "boolean")
        rows = self.export(path if engine == "csv" else path.with_suffix(".rows"), select, "format csv, header")
        if engine == "csv":
            return
        if engine == "sqlite":
            with closing(sqlite3.connect(path)) as connection, connection, rows.open() as file:
                connection.execute(self.create(shape, lambda kind: kind.replace("bigint", "integer")))
                reader = csv.reader(file)
                marks = ", ".join(["nullif(?, '')"] * len(next(reader)))
                connection.executemany(f"insert into orders values ({marks})", reader)
        else:
            statements = [
                self.create(shape, with_key=engine == "duckdb"),
                f"copy orders from '{rows}' (format csv, header)",
                *[f"copy orders to '{path}'"] * (engine == "parquet"),
            ]
            # In a process of its own, since those that we time would inherit this one's peak memory.
            program = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(sys.argv[2]).close()"
            database = path if engine == "duckdb" else ":memory:"
            subprocess.run([sys.executable, "-c", program, database, "; ".join(statements)], check=True)
        rows.unlink()

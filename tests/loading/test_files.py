import subprocess
import sys
from datetime import timedelta
from decimal import Decimal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_reconcile import load_mappings
from airflow_reconcile.engines.endpoint import parse_url
from airflow_reconcile.loading.files import load_file
from airflow_reconcile.loading.yaml_text import MAX_BYTES
from airflow_reconcile.model.errors import Refusal
from airflow_reconcile.model.schema_mapping import SchemaMapping
from tests.loading.samples import MANY, ONE, WHOLE_SCHEMA

SIDES = "source: {conn_id: a, table: t}\ntarget: {conn_id: b, table: t}\n"
SMALL = "name: t\n" + SIDES


@pytest.fixture
def load(tmp_path):
    def load(content, name="orders.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_file(path)

    return load


@pytest.fixture
def refusal(load):
    def refusal(content):
        with pytest.raises(Refusal) as raised:
            load(content)
        assert "orders.yaml: " in raised.value.message
        return raised.value.message

    return refusal


def test_one_mapping(load):
    file = load(ONE)
    (orders,) = file.mappings
    assert (file.name, file.dag) == ("orders", {"schedule": "@hourly"})
    assert (orders.key, orders.source.where) == (("order_id",), "region = 'EU'")
    assert orders.columns["amount"].tolerance == Decimal("0.01")
    assert orders.readiness.timeout == timedelta(hours=2)


def test_defaults_combine_with_each_mapping(load):
    file = load(MANY, "sales.yaml")
    orders, items = file.mappings
    assert (file.name, file.dag) == ("sales", {"schedule": "0 * * * *", "tags": ["finance"]})
    assert (orders.source.conn_id, orders.source.table, orders.group) == ("shop", "orders", "sales")
    assert (orders.watermark, items.watermark) == ("updated_at", None)
    assert (orders.exclude, items.exclude) == (("etl_note",), ("price",))
    assert items.readiness.interval == timedelta(seconds=5)
    assert (items.readiness.replication.name, items.readiness.replication.mode) == ("cdc", "strict")


def test_a_whole_schema_makes_a_mapping_of_any_table(load):
    (spec,) = load(WHOLE_SCHEMA).mappings
    spec = SchemaMapping.model_validate_json(spec.model_dump_json())
    assert [table for table in ("track", "TMP_load", "album") if spec.wants(table)] == ["track", "album"]
    track, album = spec.mapping("track", "Track"), spec.mapping("album", "Album")
    assert (track.name, track.group) == ("music.track", "music")
    assert (track.source.table, track.target.table) == ("public.track", "Track")
    assert (track.exclude, album.exclude) == (("composer",), ())
    assert track.recheck.settle == album.recheck.settle == timedelta(0)
    assert spec.mapping("a b", "x").name != spec.mapping("a_b", "x").name


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SMALL + "watermrk: at", ["'watermrk'", "'watermark'"]),
        (SMALL + "readiness: {timout: 1h}", ["readiness:", "'timout'", "'timeout'"]),
        (SMALL + "columns: {a: {tolerence: 1}}", ["columns.a:", "'tolerance'"]),
        (SMALL + "lookback: soon", ["lookback:", "not a duration"]),
        (SMALL + "lookback: 999999999w", ["lookback:", "100 years"]),
        (SMALL + "readiness: {timeout: P9999999D}", ["readiness.timeout:", "36500"]),
        (SMALL + "stale_after: 1M", ["stale_after:", "months or minutes"]),
        (SMALL + "full_sweep_every: false", ["full_sweep_every:", "not a duration"]),
        (SMALL + "schedule: @hourly", ["line 4", "in quotes"]),
        (SMALL + "depth: shallow", ["depth:", "proof_only"]),
        (SMALL + "readiness: {interval: 0s}", ["readiness.interval:", "above zero"]),
        (SMALL + "readiness: {marker: {file: a, sql: b}}", ["readiness.marker:", "exactly one"]),
        (SMALL + "readiness: {replication: {tool: debezium}}", ["`connectors`"]),
        (SMALL + "readiness: {replication: cdc}", ["no profile 'cdc'"]),
        (SMALL + "overrides: {a: {key: b}}", ['needs `tables: "*"`']),
        (SMALL + "key: a\nkey: b", ["line 5", "'key' is given twice, first on line 4"]),
        (SMALL + "---\n" + SMALL, ["several documents"]),
        (SMALL + "description: {{ ds }}", ["line 4", "in quotes"]),
        (SMALL + "description: note: this", ["line 4", "in quotes"]),
        (SMALL + "readiness: {timeout:5m}", ["line 4", "space after its colon"]),
        (SMALL.replace("name: t", "name:\N{NO-BREAK SPACE}t"), ["no-break space"]),
        (f"```yaml\n{SMALL}```", ["Markdown fence"]),
        (SMALL + "recheck:\n\tsettle: 0s", ["line 5", "not tabs"]),
        (SMALL + "key: !!python/tuple [a]", ["line 4", "python/tuple"]),
        (SMALL + "min_rows: !!int many", ["!!tag"]),
        (SMALL + "key: &loop [*loop]", ["alias"]),
        ((SMALL + "description: größe").encode("cp1252"), ["line 4", "UTF-8"]),
        ("name: my orders\n" + SIDES, ["name: may hold only letters"]),
        ("name: t\nsource: orders\ntarget: orders", ["source:", "`name: value`"]),
        ("name: t\nsource: {conn_id: a, table: t}", ["target: Field required"]),
        ("mapings: []", ["'mapings'", "'mappings'"]),
        ("", ["holds no mapping"]),
        (MANY.replace("exclude: price", "exclde: price"), ["mapping 'items'", "'exclude'"]),
        (MANY.replace("name: items", "name: orders"), ["2 mappings are named 'orders'"]),
        (MANY.replace("replication: cdc", "replication: cdx"), ["the nearest is 'cdc'"]),
        (WHOLE_SCHEMA.replace('"*"', "*"), ["line 4", "in quotes"]),
        (WHOLE_SCHEMA.replace("exclude: [", "exclde: ["), ["overrides.track:", "'exclude'"]),
        (WHOLE_SCHEMA.replace("settle", "setle"), ["recheck:", "'settle'"]),
    ],
)
def test_a_mistake_is_named(refusal, content, words):
    message = refusal(content)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("mistake", ["{url: URL, tabel: t}", "{url: URL", "URL", "{url: [URL], table: t}", "a: URL"])
def test_no_error_quotes_a_password(refusal, mistake):
    assert "hunter2" not in refusal("name: t\nsource: " + mistake.replace("URL", '"postgresql://u:hunter2@db/x"'))


@pytest.mark.parametrize(
    "side",
    [
        '{url: "u:hunter2@db/x", table: t}',
        '{url: "host=db password=hunter2", table: t}',
        '{conn_id: "postgresql://u:hunter2@db/x", table: t}',
        '{path: "postgresql://u:hunter2@db/x"}',
    ],
)
def test_a_password_where_it_could_not_be_hidden_is_refused_before_anything_is_stored(refusal, side):
    message = refusal(f"name: t\nsource: {side}\ntarget: {{path: b.csv}}")
    assert "source." in message and "hunter2" not in message


@pytest.mark.parametrize(
    ("override", "table"),
    [
        ("{table: people}", "copy.people"),
        ("{table: '\"a.b\"'}", 'copy."a.b"'),
        ("{table: other.people}", "other.people"),
        ("{table: people, conn_id: third}", "people"),
    ],
)
def test_a_table_that_an_override_names_is_in_its_sides_schema(load, override, table):
    content = WHOLE_SCHEMA.replace("conn_id: new", "conn_id: new, schema: copy") + f"  person: {{target: {override}}}"
    assert load(content).mappings[0].mapping("person", "person").target.table == table


@pytest.mark.parametrize(
    "saved",
    [
        ONE.encode("utf-8-sig"),
        ONE.encode("utf-16"),
        ONE.replace("\n", "\r\n"),
        f"---\n{ONE}\n---\n",
        ONE.replace("[order_id]", "order_id"),
        ONE + "mask:\n#  - email\n",
        ONE.replace("trim: true", "trim: Yes"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(load, saved):
    assert load(saved).mappings == load(ONE).mappings


def test_names_that_yaml_would_convert_stay_names(load):
    (mapping,) = load(SMALL + "key: [no, on, 007, 1.10, 2024-01-31, 2024]\ncolumns: {2024: {trim: true}}").mappings
    assert mapping.key == ("no", "on", "007", "1.10", "2024-01-31", "2024")
    assert list(mapping.columns) == ["2024"]


def test_anchors_and_merge_keys(load):
    content = """
mappings:
  - &first {name: a, source: &side {conn_id: a, table: t}, target: &other {<<: *side, conn_id: b}}
  - {<<: *first, name: b, target: {<<: *other, table: u}}
"""
    second = load(content).mappings[1]
    assert (second.name, second.target.conn_id, second.target.table) == ("b", "b", "u")


def test_limits(refusal):
    assert "larger than 4 MB" in refusal(b"#" * (MAX_BYTES + 1))
    assert "nested more than 32" in refusal("key: " + "[" * 40 + "]" * 40)
    assert "nest" in refusal("key: " + "[" * 100_000)
    assert "nested more than 32" in refusal(
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40))
    )
    doubling = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    assert "aliases are written out" in refusal("a0: &a0 [x]\n" + doubling)
    assert "at most 5000" in refusal("mappings:\n" + "- {name: a}\n" * 5001)
    assert "`defaults` is too large" in refusal(f"defaults: {{key: [{'a,' * 9000}]}}\nmappings:\n" + "- {}\n" * 1000)


def test_relative_paths_are_beside_the_file(load, tmp_path):
    content = """
name: t
source: {path: "in/{{ ds }}.csv"}
target: {url: "sqlite:///copy.db", table: t}
readiness: {marker: {file: in/_SUCCESS}}
"""
    (mapping,) = load(content, "50% done?/orders.yaml").mappings
    folder = tmp_path / "50% done?"
    assert mapping.source.path == f"{folder}/in/{{{{ ds }}}}.csv"
    assert parse_url(mapping.target.url).database == f"{folder}/copy.db"
    assert mapping.readiness.marker.file == f"{folder}/in/_SUCCESS"


@pytest.mark.parametrize("path", ["/data/a.csv", "s3://bucket/a.csv", "{{ params.file }}"])
def test_other_paths_are_left_alone(load, path):
    assert load(f'name: t\nsource: {{path: "{path}"}}\ntarget: {{path: b.csv}}').mappings[0].source.path == path


def test_a_folder(load, tmp_path):
    load(SMALL, "a.yaml"), load(ONE, "deeper/b.yml"), load(SMALL, ".hidden.yaml")
    assert [mapping.name for mapping in load_mappings(tmp_path)] == ["t", "orders"]
    load(SMALL, "again.yaml")
    with pytest.raises(Refusal, match="2 mappings are named 't'"):
        load_mappings(tmp_path)
    with pytest.raises(Refusal, match=r"absent\.yaml: cannot be read: No such file"):
        load_mappings(tmp_path / "absent.yaml")


def _places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in children:
        yield (*path, step)
        yield from _places(child, (*path, step))


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "url", "self"]), inner),
    max_leaves=3,
)


@settings(max_examples=300)
@given(sample=st.sampled_from([ONE, MANY, WHOLE_SCHEMA]), value=ANYTHING, data=st.data())
def test_any_value_in_any_place_loads_or_is_refused(load, sample, value, data):
    holder = document = yaml.safe_load(sample)
    *path, last = data.draw(st.sampled_from(list(_places(document))))
    for step in path:
        holder = holder[step]
    holder[last] = value
    try:
        assert load(yaml.safe_dump(document)).mappings
    except Refusal as refusal:
        assert "orders.yaml: " in refusal.message


def test_loading_imports_nothing_heavy(load):
    program = "import sys, airflow_reconcile as r; r.load_mappings(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, load(MANY).path], text=True).split()
    assert not {"airflow", "duckdb", "pyarrow", "sqlalchemy", "psycopg", "sqlglot", "requests"} & set(loaded)

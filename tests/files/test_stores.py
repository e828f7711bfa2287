"""Object storage through Airflow's own hooks, on an emulator of each store."""

import json
import sys
import zipfile
from datetime import UTC, datetime, timedelta

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests
from deltalake import write_deltalake
from pyarrow import orc

from airflow_reconcile.cli.environment import resolve
from airflow_reconcile.model.errors import Category, Family, Fault, MissingObject, Refusal
from tests.support import stores
from tests.support.comparing import find, is_refused_as_one
from tests.support.servers import PASSWORD, free_port
from tests.support.stores import gateway, side_on

pytestmark = [pytest.mark.warehouse("stores"), pytest.mark.usefixtures("providers")]
ROWS = pa.table({"id": [1, 2], "zip": ["007", "008"], "amount": [1.5, 2.5]})
FORBIDDEN = 403, {}, b""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bucket")
    pq.write_to_dataset(ROWS, folder / "parquet files", partition_cols=["zip"])
    pq.write_table(ROWS, folder / "rows.parquet")
    write_deltalake(folder / "delta", ROWS)
    with zipfile.ZipFile(folder / "rows.zip", "w") as opened:
        opened.write(folder / "rows.parquet", "rows.parquet")
    frame = pl.from_arrow(ROWS)
    for suffix, write in {"json": frame.write_json, "xlsx": frame.write_excel, "arrow": frame.write_ipc}.items():
        write(folder / f"rows.{suffix}")
    frame.write_avro(folder / "rows.avro", name="row")
    orc.write_table(ROWS, folder / "rows.orc")
    (folder / "vendor.csv").write_text("Orders\n\nid;zip;amount\n1;007;1,5\n2;008;2,5\n")
    return folder


@pytest.fixture
def filled(started, folder):
    def fill(store_class):
        store = started(store_class)
        if not hasattr(store, "is_filled"):
            store.is_filled = store.upload(folder)
        return store

    return fill


@pytest.fixture(params=[stores.S3, stores.Gcs, stores.Azure], ids=lambda each: each.engine)
def store(request, filled):
    return filled(request.param)


@pytest.fixture
def differences(folder):
    """Between a side and the rows that were stored."""
    return lambda side: find(side, {"path": str(folder / "rows.parquet")}, resolver=resolve, key=["id"]).differences


def category_of(differences, side):
    with pytest.raises(Fault) as fault:
        differences(side)
    assert PASSWORD not in fault.value.message
    return fault.value.category


def test_the_formats_that_are_copied(filled, differences):
    for suffix in ("zip", "json", "xlsx", "arrow", "avro", "orc"):
        assert differences(side_on(filled(stores.S3), f"rows.{suffix}")) == [], suffix


@pytest.mark.parametrize("key", ["parquet files/", "parquet files/*/*.parquet", "v*.csv"])
def test_each_format(store, new_database, key):
    database = new_database("postgres")
    database.run(
        "create table t (id int primary key, zip text, amount numeric)",
        "insert into t values (1, '007', 1.5), (2, '8', 2.5)",
    )
    assert find(database, side_on(store, key), resolver=resolve).by_key == {("2",): ("changed", ["zip"])}


def test_a_file_that_arrives_between_two_runs_is_read(store):
    store.put("arriving/a.csv", b"id,v\n1,a\n")
    store.put("arriving.csv", b"id,v\n1,a\n")
    sides = side_on(store, "arriving"), side_on(store, "arriving.csv")
    assert find(*sides, resolver=resolve, key=["id"]).differences == []
    store.put("arriving/b.csv", b"id,v\n2,b\n")
    assert find(*sides, resolver=resolve, key=["id"]).by_key == {("2",): ("missing_in_target", [])}


def test_one_object_on_both_sides_is_refused(store, folder):
    store.put("copy.csv", (folder / "vendor.csv").read_bytes())
    other = side_on(store, "v*.csv", f"http://localhost:{store.port}", "other")
    assert is_refused_as_one(side_on(store, "vendor.csv"), other, resolve)
    assert not is_refused_as_one(side_on(store, "vendor.csv"), side_on(store, "copy.csv"), resolve)


def test_errors_name_their_cause(store, differences, mocker):
    mocker.patch("gcsfs.retry.min", return_value=0, create=True)  # or it pauses for half a minute between attempts
    with pytest.raises(MissingObject, match="no data file"):
        differences(side_on(store, "nonesuch/*.csv"))
    closed = f"http://127.0.0.1:{free_port()}"
    assert category_of(differences, side_on(store, "timeout.csv", closed)) is Category.CONNECTION_REFUSED
    with pytest.raises(Refusal, match="timeout") as refusal:
        differences(side_on(store, "rows.parquet") | {"where": "timeout = 1"})
    assert refusal.value.family is Family.FILTER_SQL
    with pytest.raises(Refusal, match=r"could not convert or compute a value\.$"):
        differences(side_on(store, "rows.parquet") | {"where": "cast(zip || '/google/denied' as int) = 1"})


@pytest.mark.parametrize("forbidden", ["", "prefix=parquet files/zip=008/", "zip=008/"], ids=["all", "list", "read"])
def test_what_is_forbidden_is_never_passed_over(store, differences, forbidden):
    def rule(request):
        asked = request.asked.replace("+", " ")
        return forbidden in asked and (forbidden != "zip=008/" or "prefix=" not in asked) and FORBIDDEN

    with gateway(store, rule) as url:
        assert category_of(differences, side_on(store, "parquet files", url)) is Category.AUTHENTICATION


def test_a_login_that_sees_only_its_folder_reads_it_but_not_a_tables_bare_files(store, differences):
    with gateway(
        store, lambda request: "_delta_log" in request.asked and "files" not in request.asked and FORBIDDEN
    ) as url:
        assert differences(side_on(store, "parquet files", url)) == []
    with pytest.raises(Refusal, match="takes files of the Delta Lake table"):
        differences(side_on(store, "delta/*.parquet"))


def test_a_key_may_hold_wildcards_and_the_marks_of_a_url(store, differences):
    for key, rows in (("odd/a[1]?#%20.parquet", ROWS), ("odd/a1x#%20.parquet", ROWS.slice(1))):
        pq.write_table(rows, written := pa.BufferOutputStream())
        store.put(key, written.getvalue().to_pybytes())
    assert differences(side_on(store, "odd/a[1]?#%20.parquet")) == []
    assert find(side_on(store, "odd"), side_on(store, "rows.parquet"), resolver=resolve).counts.source_rows == 3


@pytest.mark.parametrize("name", ["long.csv", "long.csv.gz"])
def test_a_long_csv_file_takes_few_requests(filled, tmp_path, name):
    with pa.output_stream(tmp_path / name) as file:
        file.write("".join(["id,v\n", *(f"{key},{hash(str(key))}\n" for key in range(50_000))]).encode())
    store, reads = filled(stores.S3), []
    store.put(name, (tmp_path / name).read_bytes())
    with gateway(store, lambda request: reads.append(request.headers["Range"])) as url:
        found = find(side_on(store, name, url), {"path": str(tmp_path / name)}, resolver=resolve, key=["id"])
    assert (found.counts.source_rows, found.differences) == (50_000, [])
    assert 0 < len(list(filter(None, reads))) < 10


@pytest.mark.parametrize("store_class", [stores.S3, stores.Azure])  # the GCS emulator folds slashes together
def test_an_object_behind_two_slashes_is_not_passed_over(filled, folder, differences, store_class):
    store = filled(store_class)
    store.put("slashes/", b"")
    store.put("slashes/a.csv", (folder / "vendor.csv").read_bytes())
    assert differences(side_on(store, "slashes")) == []
    store.put("slashes//b.csv", b"id,v\n2,b\n")
    with pytest.raises(Refusal, match="lake/slashes//"):
        differences(side_on(store, "slashes"))


def test_gcs_tells_a_folders_marker_from_a_second_slash(filled, differences):
    store, listing = filled(stores.Gcs), {}

    def rule(request):
        if "prefix=parquet files/zip=007/" in (asked := request.asked.replace("+", " ")) and "delimiter" in asked:
            found = requests.get(store.url + request.path).json()
            if "zip=007//" in asked:
                found = {"items": [marker | {"name": marker["name"] + "/b", "size": "9"}] if listing else []}
            else:
                found = found | listing | {"items": [marker, *found["items"]]}
            return 200, {"Content-Type": "application/json"}, json.dumps(found).encode()
        return None

    marker = {"kind": "storage#object", "bucket": "lake", "name": "parquet files/zip=007/", "size": "0"}
    with gateway(store, rule) as url:
        assert differences(side_on(store, "parquet files", url)) == []
        listing["prefixes"] = ["parquet files/zip=007//"]
        with pytest.raises(Refusal, match="zip=007//"):
            differences(side_on(store, "parquet files", url))


def test_a_connection_of_another_cloud_or_a_missing_provider(filled, differences, monkeypatch):
    side = side_on(filled(stores.S3), "delta")
    with pytest.raises(Refusal, match="needs a connection of type wasb or adls, and not aws"):
        differences(side | {"path": "abfs://lake/delta"})
    monkeypatch.setitem(sys.modules, "airflow.providers.amazon.aws.hooks.s3", None)
    with pytest.raises(Refusal, match=r"pip install 'airflow-reconcile\[s3\]'"):
        differences(side)


@pytest.fixture
def guarded(filled):
    """An S3 that checks logins, the keys of a user who may read nothing, and a role that may."""
    store = filled(stores.S3)
    iam, anyone = store.client("iam"), {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}

    def policy(*actions):
        rule = {"Effect": "Allow", "Action": actions, "Resource": "*"} if actions else anyone
        return json.dumps({"Version": "2012-10-17", "Statement": [rule]})

    iam.create_user(UserName="worker")
    iam.put_user_policy(UserName="worker", PolicyName="assume", PolicyDocument=policy("sts:AssumeRole"))
    role = iam.create_role(RoleName="reader", AssumeRolePolicyDocument=policy())["Role"]["Arn"]
    iam.put_role_policy(RoleName="reader", PolicyName="read", PolicyDocument=policy("s3:*"))
    keys = iam.create_access_key(UserName="worker")["AccessKey"]
    requests.post(f"{store.url}/moto-api/reset-auth", "0")
    yield store, keys, role
    requests.post(f"{store.url}/moto-api/reset-auth", "inf")


def test_s3_logs_in_with_a_profile_and_a_role(guarded, differences, monkeypatch, tmp_path):
    store, keys, role = guarded
    profile = f"[lake]\naws_access_key_id={keys['AccessKeyId']}\naws_secret_access_key={keys['SecretAccessKey']}\n"
    (tmp_path / "credentials").write_text(profile)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))

    def side(**extras):
        connection = store.connection(store.url, profile_name="lake", **extras) | {"login": None, "password": None}
        monkeypatch.setenv("AIRFLOW_CONN_STORE", json.dumps(connection))
        return {"conn_id": "store", "path": "s3a://lake/rows.parquet"}

    assert category_of(differences, side()) is Category.AUTHENTICATION
    assert differences(side(role_arn=role)) == []


@pytest.mark.parametrize("key", ["rows.parquet", "delta"])
def test_s3_finds_the_buckets_region_and_signs_with_the_roles_keys(filled, differences, key):
    store, signatures = filled(stores.S3), []

    def rule(request):
        signatures.append(request.headers["Authorization"])
        if "/eu-west-2/" not in signatures[-1]:
            return 301, {"x-amz-bucket-region": "eu-west-2"}, b""
        return request.path == "/lake" and (403, {"x-amz-bucket-region": "eu-west-2"}, b"")

    with gateway(store, rule) as url:
        assert differences(side_on(store, key, url, role_arn="arn:aws:iam::123456789012:role/any")) == []
    assert all("Credential=ASIA" in each for each in signatures)


def test_s3_takes_verify_and_config_kwargs(filled, differences, tmp_path):
    from werkzeug.serving import make_ssl_devcert

    store, logins = filled(stores.S3), set()
    certificate = make_ssl_devcert(str(tmp_path / "tls"), "localhost")
    with gateway(store, certificate=certificate) as url:
        assert category_of(differences, side_on(store, "rows.parquet", url)) is Category.TLS
        assert differences(side_on(store, "rows.parquet", url, verify=certificate[0])) == []
        assert differences(side_on(store, "delta", url, verify=False)) == []

    def as_if_public(request):
        logins.add(request.headers["Authorization"])
        request.headers["Authorization"] = "AWS4-HMAC-SHA256 Credential=anyone/20240305/us-east-1/s3/aws4_request"

    with gateway(store, as_if_public) as url:
        assert differences(side_on(store, "delta", url, config_kwargs={"signature_version": "unsigned"})) == []
    assert logins == {None}


@pytest.mark.parametrize("key", ["rows.parquet", "delta"])
def test_gcs_logs_in_as_the_connections_service_account(filled, differences, tmp_path, key):
    from werkzeug.serving import make_ssl_devcert

    store, s3, logins = filled(stores.Gcs), filled(stores.S3), set()

    def rule(request):
        if request.path == "/token":
            return 200, {"Content-Type": "application/json"}, b'{"access_token": "granted", "expires_in": 3600}'
        logins.add(request.headers["Authorization"])
        if request.path.startswith("/lake"):  # deltalake speaks the XML API, which is S3's, and the emulator lacks
            request.path = request.path.replace("%2F", "/")
            return s3
        return None

    make_ssl_devcert(str(tmp_path / "account"))
    account = {"type": "service_account", "client_email": "reader@tests.invalid", "project_id": "tests"}
    account["private_key"] = (tmp_path / "account.key").read_text()
    with gateway(store, rule) as url:
        assert differences(side_on(store, key, url, keyfile_dict=account | {"token_uri": f"{url}/token"})) == []
    assert logins == {"Bearer granted"}


def test_azure_takes_a_key_or_a_signature_whatever_the_environment_says(filled, differences, monkeypatch):
    from azure.storage.blob import generate_container_sas

    store = filled(stores.Azure)
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"BlobEndpoint=http://127.0.0.1:{free_port()}/other")
    until = datetime.now(UTC) + timedelta(hours=1)
    signature = generate_container_sas(store.user, "lake", store.KEY, permission="rl", expiry=until)
    assert differences(side_on(store, "delta")) == []
    for key in ("delta", "r*.parquet"):
        assert differences(side_on(store, key, SharedAccessSignature=signature)) == []
    assert category_of(differences, side_on(store, "delta", AccountKey="d3Jvbmc=")) is Category.AUTHENTICATION


def test_an_azure_path_may_name_its_account_but_no_other(filled, differences, monkeypatch):
    store = filled(stores.Azure)
    store.container.upload_blob("parquet files/zip=007", b"", metadata={"hdi_isfolder": "true"}, overwrite=True)
    side = side_on(store, "")
    for kind in ("wasb", "adls"):
        monkeypatch.setenv("AIRFLOW_CONN_STORE", json.dumps(store.connection(store.url) | {"conn_type": kind}))
        assert differences(side | {"path": f"abfss://lake@{store.user}.dfs.core.windows.net/parquet files"}) == []
    with pytest.raises(Refusal, match="not in the account"):
        differences(side | {"path": "wasbs://lake@other.blob.core.windows.net/parquet files"})

"""The command against a real S3 server and a mock of Google's. pyarrow writes its inputs, and reads its outputs."""

import base64
import gzip
import hashlib
import io
import json
import os
import random
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.cli import LathError, lath
from interop.s3 import KEY, S3, SECRET, openssl, sign, start


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[S3]:
    with start(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture
def s3(server: S3, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> S3:
    """The server, with an environment that holds its address and keys and nothing of the user's."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "LATH_", "SSL_CERT"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.host}")
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", f"http://{server.host}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return server


def parquet(table: pa.Table, **options: Any) -> bytes:
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


def table_at(s3: S3, path: str) -> pa.Table:
    return pq.read_table(io.BytesIO(s3.send("GET", path)))


def rows(*args: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in lath("cat", *args).splitlines()]


def test_a_large_file_is_read_in_ranges_and_uploaded_in_parts(s3: S3) -> None:
    noise = random.Random(1)
    table = pa.table({"id": range(3000), "blob": [noise.randbytes(7000) for _ in range(3000)]})
    s3.send("PUT", "private/large/in.parquet", parquet(table, row_group_size=2000, write_batch_size=100))
    lath("convert", "s3://private/large/in.parquet", "s3://private/large/out.parquet", "--codec", "none")
    assert table_at(s3, "private/large/out.parquet").equals(table)
    assert rows("s3://private/large/out.parquet", "--columns", "id", "--where", "id = 2500") == [{"id": 2500}]
    assert "valid" in lath("validate", "--deep", s3.presign("GET", "private/large/out.parquet"))


def test_a_conversion_that_fails_leaves_no_object_and_no_parts(s3: S3, tmp_path: Path) -> None:
    lines = [{"id": n, "text": "x" * 10_000} for n in [*range(2500), 0]]
    pq.write_table(pa.Table.from_pylist(lines), tmp_path / "in.parquet")
    options = ["--sorted-by", "id", "--row-group-rows", "100", "--codec", "none", "--encoding", "plain"]
    with pytest.raises(LathError, match="sort"):
        lath("convert", tmp_path / "in.parquet", "s3://private/failed.parquet", *options)
    assert s3.keys("private", prefix="failed") == s3.keys("private", uploads="") == []


def test_folders_with_odd_names_are_listed_read_and_overwritten(s3: S3) -> None:
    s3.send("PUT", "private/in/lang=en/", b"")
    s3.send("PUT", "private/in/lang=en/a b+é%20&#?.parquet", parquet(pa.table({"id": [1, 2]})))
    s3.send("PUT", "private/in/lang=fr/b.jsonl.gz", gzip.compress(b'{"id": 3}\n'))
    s3.send("PUT", "private/in/lang=fr/empty.jsonl", b"")
    s3.send("PUT", "private/in/_SUCCESS", b"")
    expected = [{"id": 1, "lang": "en"}, {"id": 2, "lang": "en"}, {"id": 3, "lang": "fr"}]
    assert rows("s3://private/in") == rows("s3://private/in/") == expected
    assert rows("s3://private/in/*/*.gz") == expected[2:]
    for options, count in [([], 2), (["--overwrite", "--files-per-partition", "9"], 1), (["--append"], 3)]:
        lath("convert", "s3://private/in", "s3://private/out/", *options)
        parts = [key for key in s3.keys("private", prefix="out/") if not key.startswith("out/_lath_")]
        written = pa.concat_tables(table_at(s3, f"private/{key}") for key in parts).to_pylist()
        assert len(parts) == count
        assert written == rows("s3://private/out") == expected * (2 if "--append" in options else 1)


def test_a_listing_of_several_pages(s3: S3) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: s3.send("PUT", f"private/many/{n:04}.jsonl", b'{"id":%d}' % n), range(1010)))
    assert rows("s3://private/many") == [{"id": n} for n in range(1010)]


def test_a_public_bucket_needs_no_keys_and_a_private_one_the_right_ones(
    s3: S3, monkeypatch: pytest.MonkeyPatch
) -> None:
    for bucket in ["public", "private"]:
        s3.send("PUT", f"{bucket}/access/a.jsonl", b'{"id": 1}')
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    with pytest.raises(LathError, match=r"403 Forbidden \(SignatureDoesNotMatch\)\n$"):
        rows("s3://private/access/a.jsonl")
    assert rows("s3://public/access", "--store", "anonymous=true") == [{"id": 1}]
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert rows("s3://public/access") == rows(s3.presign("GET", "private/access/a.jsonl")) == [{"id": 1}]
    with pytest.raises(LathError, match="no credentials were found"):
        rows("s3://private/access")
    with pytest.raises(LathError, match=r"/a\.jsonl: the server answered 403 Forbidden \(\w+\)\n$"):
        rows(s3.presign("PUT", "private/access/a.jsonl"))


def test_tls_trusts_only_known_certificates(s3: S3, monkeypatch: pytest.MonkeyPatch) -> None:
    s3.send("PUT", "public/tls.jsonl", b'{"id": 1}')
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://{s3.secure_host}")
    urls = ["s3://public/tls.jsonl", f"https://{s3.secure_host}/public/tls.jsonl"]
    for url in urls:
        with pytest.raises(LathError, match=r"no secure connection could be made: .*certificate"):
            rows(url)
    monkeypatch.setenv("SSL_CERT_FILE", str(s3.certificate))
    assert rows(*urls) == [{"id": 1}] * 2


@contextmanager
def serve(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    """The host of a mock on loopback."""
    with HTTPServer(("127.0.0.1", 0), handler) as mock:
        Thread(target=mock.serve_forever).start()
        try:
            yield f"127.0.0.1:{mock.server_port}"
        finally:
            mock.shutdown()


class Mock(BaseHTTPRequestHandler):
    def answer(self, body: str = "") -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"0"')
        self.send_header("Last-Modified", self.date_time_string())
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.mark.usefixtures("s3")
def test_a_role_is_assumed_by_a_correctly_signed_request(monkeypatch: pytest.MonkeyPatch) -> None:
    class Amazon(Mock):
        """Gives a role's keys to someone who knows the secret. For that role it is a bucket of empty objects too."""

        def do_HEAD(self) -> None:
            return self.answer() if "=the_key_of_the_role/" in self.headers["Authorization"] else self.send_error(403)

        def do_GET(self) -> None:
            scope, names, signature = re.findall(r"=([^,]+)", self.headers["Authorization"])
            query = urlencode(sorted(parse_qsl(urlsplit(self.path).query)), quote_via=quote)
            headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
            request = f"GET\n/\n{query}\n{headers}\n{names}\n{hashlib.sha256().hexdigest()}"
            if signature != sign(request, self.headers["X-Amz-Date"], scope.split("/", 1)[1], "the-callers-secret"):
                return self.send_error(403)
            self.answer(
                "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>the_key_of_the_role</AccessKeyId>"
                "<SecretAccessKey>made-up</SecretAccessKey><SessionToken>made-up</SessionToken>"
                "<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
            )

    arguments = ["s3://bucket/a.jsonl", "--store", "role_arn=arn:aws:iam::123456789012:role/team/reader"]
    with serve(Amazon) as host:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{host}")
        with pytest.raises(LathError, match=r"no credentials came from the option role_arn.*403"):
            rows(*arguments)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "the-callers-secret")
        assert rows(*arguments) == []


@pytest.mark.parametrize("impersonates", [False, True])
def test_a_google_service_account_signs_its_own_token(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, impersonates: bool
) -> None:
    tokens = []

    class Google(Mock):
        """A bucket in which every object exists and is empty, and the services that give tokens."""

        def do_HEAD(self) -> None:
            tokens.append(self.headers["Authorization"].removeprefix("Bearer "))
            self.answer()

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if self.path == "/token":
                tokens.append(dict(parse_qsl(body))["assertion"])
                self.answer(json.dumps({"access_token": "own", "token_type": "Bearer", "expires_in": 3600}))
            else:
                self.answer(json.dumps({"accessToken": "borrowed", "expireTime": "2999-01-01T00:00:00Z"}))

    key, path = tmp_path / "key.pem", tmp_path / "account.json"
    openssl("genpkey", "-algorithm", "RSA", "-out", key)
    with serve(Google) as host:
        account = {
            "type": "service_account",
            "private_key": key.read_text(),
            "private_key_id": "1",
            "client_email": "a@example.com",
            "token_uri": f"http://{host}/token",
        }
        another = {
            "type": "impersonated_service_account",
            "service_account_impersonation_url": f"http://{host}/serviceAccounts/b@example.com:generateAccessToken",
            "source_credentials": account,
        }
        path.write_text(json.dumps(another if impersonates else account))
        for name in [name for name in os.environ if name.startswith(("GOOGLE_", "LATH_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("GCE_METADATA_HOST", host)
        monkeypatch.setenv("GCE_METADATA_IP", host)
        monkeypatch.setenv("HTTPS_PROXY", f"http://{host}")
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
        assert rows("gs://bucket/a.jsonl", "--store", f"endpoint=http://{host}") == []
    assert tokens[-1] == ("borrowed" if impersonates else tokens[0])
    signed, signature = tokens[0].rsplit(".", 1)
    assert json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))["iss"] == "a@example.com"
    (tmp_path / "signed").write_text(signed)
    (tmp_path / "signature").write_bytes(base64.urlsafe_b64decode(signature + "=="))
    openssl("dgst", "-sha256", "-prverify", key, "-signature", tmp_path / "signature", tmp_path / "signed")

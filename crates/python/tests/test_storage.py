"""`storage_options` as fsspec's users write them, against a bucket on loopback."""

import os
import pickle
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lath

URL = "s3://bucket/trips.parquet"


@dataclass
class Bucket:
    endpoint: str = ""
    signatures: list[str | None] = field(default_factory=list)


@pytest.fixture
def bucket(trips: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Bucket]:
    """A bucket in which every object is `trips`, and an environment with made-up keys for it."""
    state, content = Bucket(), trips.read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            state.signatures.append(self.headers["Authorization"])
            wanted = self.headers.get("Range", f"bytes=0-{len(content) - 1}")
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
            self.send_header("Content-Length", str(last + 1 - first))
            self.send_header("ETag", '"1"')
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content[first : last + 1])

        def do_HEAD(self) -> None:
            self.do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.endpoint = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith(("AWS_", "LATH_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("AWS_ENDPOINT_URL", state.endpoint)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "from-variables")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")
        yield state
        server.shutdown()


def test_options_may_be_bools_numbers_and_none(bucket: Bucket, trips: Path) -> None:
    options = {"anon": True, "retries": 0, "timeout": 20.5, "profile": None, "client_kwargs": None}
    [partition] = lath.dataset(URL, storage_options=options).partitions()
    for rows in lath.read(URL, storage_options=options), pickle.loads(pickle.dumps(partition)):
        assert pa.table(rows) == pq.read_table(trips)
    assert set(bucket.signatures) == {None}


def test_client_kwargs_are_options_too(bucket: Bucket, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("AWS_ENDPOINT_URL", "not an address")
    client = {
        "endpoint_url": bucket.endpoint,
        "region_name": "eu-west-3",
        "aws_access_key_id": "given",
        "aws_secret_access_key": "made-up-secret",
        "verify": True,
    }
    lath.read(URL, storage_options={"anon": False, "use_ssl": False, "client_kwargs": client})
    assert "=given/" in str(bucket.signatures[-1]) and "/eu-west-3/" in str(bucket.signatures[-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"secret": ["made-up-secret"]}, '"secret" takes text'),
        ({"region_name": "a", "client_kwargs": {"region_name": "b"}}, "another value"),
        ({"key": "a", "client_kwargs": {"aws_access_key_id": "b"}}, "another value"),
        ({"client_kwargs": {"verify": False}}, 'no option "verify"'),
    ],
)
def test_options_that_cannot_be_followed_are_refused(bucket: Bucket, options: dict[str, Any], message: str) -> None:
    with pytest.raises((TypeError, lath.Error), match=message) as refusal:
        lath.read(URL, storage_options=options)
    assert "made-up-secret" not in str(refusal.value)
    assert bucket.signatures == []


def test_new_variables_apply_while_an_earlier_file_is_open(bucket: Bucket, monkeypatch: pytest.MonkeyPatch) -> None:
    with lath.open(URL):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "another")
        lath.read(URL)
    assert "=another/" in str(bucket.signatures[-1])

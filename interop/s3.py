"""Starts SeaweedFS on loopback as an S3 server, and talks to it with presigned URLs, without any code of lath's."""

import hashlib
import hmac
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode
from urllib.request import ProxyHandler, Request, build_opener
from xml.etree import ElementTree

from interop.cli import ROOT

PROGRAMS = ROOT / "target/seaweedfs/bin"
KEY, SECRET = "made-up-key", "made-up-secret"
IDENTITIES = [
    {"name": "owner", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]},
    {"name": "anonymous", "actions": ["Read:public", "List:public"]},
]


def openssl(*args: object) -> None:
    subprocess.run([PROGRAMS / "openssl", *map(str, args)], check=True, capture_output=True)


def sign(request: str, now: str, scope: str, secret: str) -> str:
    """The signature of a canonical request, by Signature Version 4."""
    text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    signature = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), text]:
        signature = hmac.digest(signature, part.encode(), "sha256")
    return signature.hex()


@dataclass
class S3:
    host: str
    secure_host: str
    certificate: Path

    def presign(self, method: str, path: str, **query: str) -> str:
        """A URL for `bucket/key`, by Signature Version 4."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = f"{now[:8]}/us-east-1/s3/aws4_request"
        query |= {
            "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
            "X-Amz-Credential": f"{KEY}/{scope}",
            "X-Amz-Date": now,
            "X-Amz-Expires": "3600",
            "X-Amz-SignedHeaders": "host",
        }
        path, pairs = quote(f"/{path}"), urlencode(sorted(query.items()), quote_via=quote)
        request = f"{method}\n{path}\n{pairs}\nhost:{self.host}\n\nhost\nUNSIGNED-PAYLOAD"
        return f"http://{self.host}{path}?{pairs}&X-Amz-Signature={sign(request, now, scope, SECRET)}"

    def send(self, method: str, path: str, body: bytes | None = None, **query: str) -> bytes:
        headers = {"Content-Type": "application/octet-stream"}
        request = Request(self.presign(method, path, **query), body, headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return bytes(response.read())

    def keys(self, bucket: str, **query: str) -> list[str]:
        """The keys in the first page of a listing."""
        return [
            key.text or ""
            for key in ElementTree.fromstring(self.send("GET", bucket, None, **query)).iterfind(".//{*}Key")
        ]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def start(folder: Path) -> Iterator[S3]:
    """A server with the buckets `private` and `public`."""
    names = [f"{part}.port{kind}" for part in ["master", "volume", "filer", "s3"] for kind in ["", ".grpc"]]
    ports = dict(zip([*names, "s3.port.https"], free_ports(len(names) + 1)))
    s3 = S3(f"127.0.0.1:{ports['s3.port']}", f"127.0.0.1:{ports['s3.port.https']}", folder / "certificate.pem")
    openssl(
        *["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-out", s3.certificate],
        *["-keyout", folder / "key.pem", "-addext", "subjectAltName=IP:127.0.0.1"],
        *["-addext", "basicConstraints=critical,CA:FALSE"],
    )
    (folder / "identities.json").write_text(json.dumps({"identities": IDENTITIES}))
    settings = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "dir": folder,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
        "s3.config": "identities.json",
        "s3.cert.file": s3.certificate,
        "s3.key.file": folder / "key.pem",
    }
    command = [str(PROGRAMS / "weed"), "server", *(f"-{name}={value}" for name, value in settings.items())]
    variables = {"HOME": str(folder), "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not accepts(ports["s3.port"]):
            assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.1)
        for bucket in ["private", "public"]:
            s3.send("PUT", bucket)
            # Volumes wait until the server is 15 seconds old, and an upload of several chunks can fail meanwhile.
            s3.send("PUT", f"{bucket}/makes-the-volume", bytes(1000))
        yield s3
    finally:
        server.kill()
        server.wait()


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

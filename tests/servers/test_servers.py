"""The fault tests prove something only if the servers do as they say."""

import http.client
import os
import ssl
import time
import urllib.error
import urllib.request

import botocore.session
import psutil
import pytest
from botocore.exceptions import ClientError

from servers import Fault, Proxy

CONTENT = os.urandom(3_000_000)


def fetch(url, headers=None, timeout=30, **options):
    request = urllib.request.Request(url, headers=headers or {})
    with urllib.request.urlopen(request, timeout=timeout, **options) as answer:
        return answer.read()


@pytest.fixture(scope="module")
def path(nginx, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "object").write_bytes(CONTENT)
    return f"/{nginx.publish(folder)}/object"


def test_s3_checks_signatures_through_the_proxy(s3, s3_proxy):
    session = botocore.session.Session()
    client = session.create_client("s3")
    client.put_object(Bucket="private", Key="signed/a b", Body=CONTENT)
    part = client.get_object(Bucket="private", Key="signed/a b", Range="bytes=5-9")
    assert part["Body"].read() == CONTENT[5:10]
    listed = client.list_objects_v2(Bucket="private", Prefix="signed/")["Contents"]
    assert [each["Key"] for each in listed] == ["signed/a b"]
    assert (s3_proxy.traffic().requests, s3_proxy.traffic().connections) == (3, 1)

    wrong = session.create_client("s3", aws_access_key_id=s3.access_key, aws_secret_access_key="x")
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        wrong.get_object(Bucket="private", Key="signed/a b")


def test_only_the_public_bucket_needs_no_key(s3):
    for bucket in ("public", "private"):
        s3.put(f"s3://{bucket}/unsigned", b"content")
    assert fetch(f"{s3.url}/public/unsigned") == b"content"
    assert fetch(s3.presign("s3://private/unsigned")) == b"content"
    with pytest.raises(urllib.error.HTTPError, match="403"):
        fetch(f"{s3.url}/private/unsigned")


def test_the_servers_are_on_loopback_alone(s3, nginx):
    servers = [each for each in psutil.Process().children() if each.name() in ("weed", "nginx")]
    assert len(servers) == 2
    for server in servers:
        ends = [end for each in server.net_connections() for end in (each.laddr, each.raddr) if end]
        assert {end.ip for end in ends} == {"127.0.0.1"}


def test_nginx_serves_and_logs(nginx, path):
    nginx.clear()
    part = {"Range": "bytes=5-9"}
    trusting = ssl.create_default_context(cafile=nginx.ca_file)
    assert fetch(nginx.tls_url + path, part, context=trusting) == CONTENT[5:10]
    assert fetch(nginx.no_ranges_url + path, part) == CONTENT
    assert fetch(nginx.moved_url + path, part) == CONTENT[5:10]
    traffic = nginx.traffic()
    assert [each.status for each in traffic.exchanges] == [206, 200, 302, 206]
    assert traffic.to("no-ranges").body_bytes == len(CONTENT)
    with pytest.raises(urllib.error.URLError, match="CERTIFICATE_VERIFY_FAILED"):
        fetch(nginx.tls_url + path, context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


@pytest.mark.parametrize(
    ("fault", "error", "text"),
    [
        (Fault("reset"), ConnectionResetError, "reset by peer"),
        (Fault("reset", body_share=0.5), ConnectionResetError, "reset by peer"),
        (Fault("short_body", body_share=0.5), http.client.IncompleteRead, "1500000 bytes read"),
        (Fault("stall", body_share=0.5), TimeoutError, "timed out"),
        (Fault("refuse", status=429), urllib.error.HTTPError, "429"),
    ],
)
def test_faults_reach_the_client(nginx_proxy, path, fault, error, text):
    nginx_proxy.inject(fault)
    with pytest.raises(error, match=text):
        fetch(nginx_proxy.url + path, timeout=0.2 if fault.kind == "stall" else 30)
    nginx_proxy.inject()
    assert fetch(nginx_proxy.url + path) == CONTENT


def test_faults_follow_their_script(nginx, path):
    ignoring = Fault("ignore_range", path="object$", skip=1, every=2, times=2)
    with Proxy(nginx.url, Fault("reset", path="other"), ignoring, delay_s=0.01) as proxy:
        started = time.monotonic()
        sizes = [len(fetch(proxy.url + path, {"Range": "bytes=0-0"})) for _ in range(6)]
        assert time.monotonic() - started >= 0.06
        assert sizes == [1, len(CONTENT), 1, len(CONTENT), 1, 1]
        assert (proxy.traffic().faults, proxy.traffic().body_bytes) == (2, sum(sizes))

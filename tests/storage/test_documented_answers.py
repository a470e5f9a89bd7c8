"""Answers that Amazon documents and SeaweedFS never gives, from a script on loopback.

botocore judges the signatures.
"""

import contextlib
import datetime
import email.utils
import http.server
import os
import sys
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

import botocore.auth
import botocore.awsrequest
import botocore.credentials
import pytest

import feedline as fl
from cells import rows, write
from commands import JOBS, run
from feedline.loader.sources.patterns import expand
from feedline.loader.sources.sidecars import read_lists

URL = "s3://bucket/key"
KEYS = botocore.credentials.Credentials("id", "secret", "token")


@dataclass(frozen=True)
class Answer:
    status: int = 200
    body: str = "content"
    headers: dict = field(default_factory=dict)


def refusal(status, code, more="", headers=None):
    return Answer(status, f"<Error><Code>{code}</Code>{more}</Error>", headers or {})


def page(keys, is_last=True):
    entries = "".join(f"<Contents><Key>{key}</Key><Size>1</Size></Contents>" for key in keys)
    more = "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>"
    return Answer(body=f"<ListBucketResult>{entries}{'' if is_last else more}</ListBucketResult>")


class Request(http.server.BaseHTTPRequestHandler):
    def answer(self):
        self.server.requests.append(self)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.script(self)
        with contextlib.suppress(ConnectionError):
            self.send_response_only(answer.status)
            for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else answer.body.encode())

    do_GET = do_HEAD = do_PUT = do_CONNECT = answer

    def is_signed_for(self, region):
        """With every header of Amazon's that was sent."""
        sent = {name: value for name, value in self.headers.items() if name.startswith("x-amz-")}
        request = botocore.awsrequest.AWSRequest(self.command, self.server.url + self.path, sent)
        request.context["timestamp"] = sent["x-amz-date"]
        signer = botocore.auth.S3SigV4Auth(KEYS, "s3", region)
        text = signer.string_to_sign(request, signer.canonical_request(request))
        return self.headers["Authorization"].endswith(signer.signature(text, request))


@pytest.fixture
def store(monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Request) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEYS.access_key)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEYS.secret_key)
        monkeypatch.setenv("AWS_SESSION_TOKEN", KEYS.token)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def in_turn(*answers):
    left = iter(answers)
    return lambda request: next(left)


IN_IRELAND = {"x-amz-bucket-region": "eu-west-1"}


@pytest.mark.parametrize(
    "elsewhere",
    [
        refusal(301, "PermanentRedirect", headers=IN_IRELAND),
        refusal(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"),
        refusal(301, "PermanentRedirect"),
        refusal(307, "TemporaryRedirect"),
        refusal(400, "IllegalLocationConstraintException"),
    ],
    ids=["in a header", "in the body", "301 alone", "307 alone", "400 alone"],
)
def test_a_buckets_region_is_found_once(store, elsewhere):
    def script(request):
        if request.is_signed_for("eu-west-1"):
            return Answer()
        asks_the_bucket = (request.command, request.path) == ("HEAD", "/bucket/")
        return Answer(elsewhere.status, headers=IN_IRELAND) if asks_the_bucket else elsewhere

    store.script, storage = script, fl.Storage(retries=0)
    assert storage.read(URL) == b"content"
    store.requests.clear()
    assert (storage.read(URL), len(store.requests)) == (b"content", 1)


@pytest.mark.parametrize(
    "passing",
    [
        refusal(307, "TemporaryRedirect", headers={"x-amz-bucket-region": "us-east-1"}),
        refusal(409, "OperationAborted"),
        refusal(400, "RequestTimeout"),
        refusal(400, "ExpiredToken"),
    ],
    ids=["307", "409", "timeout", "token"],
)
def test_what_passes_is_tried_again(store, passing):
    store.script = in_turn(passing, Answer())
    assert fl.Storage().read(URL) == b"content"


@pytest.mark.parametrize("hours", [-5, 5])
def test_a_wrong_clock_gives_way_to_the_stores(store, hours):
    def script(request):
        now = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(hours=hours)
        signed = datetime.datetime.strptime(request.headers["x-amz-date"], "%Y%m%dT%H%M%S%z")
        if abs(now - signed) < datetime.timedelta(minutes=15):
            return Answer() if request.is_signed_for("us-east-1") else refusal(403, "AccessDenied")
        date = email.utils.format_datetime(now, usegmt=True)
        return refusal(403, "RequestTimeTooSkewed", headers={"Date": date})

    store.script, storage = script, fl.Storage(retries=0)
    assert [storage.read(URL), storage.read(URL)] == [b"content"] * 2
    assert len(store.requests) == 3


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (403, "InvalidObjectState", "restore"),
        (403, "RequestTimeTooSkewed", "clock"),
        (403, "AllAccessDisabled", "account"),
        (400, "InvalidToken", "credentials"),
    ],
)
def test_only_a_plain_denial_passes_for_a_missing_object(store, status, code, remedy):
    store.script = in_turn(refusal(403, "AccessDenied"), refusal(status, code))
    assert read_lists([URL], fl.Storage()) == [None]
    with pytest.raises(fl.StorageError, match=f"{URL}.*{code}.*{remedy}"):
        read_lists([URL], fl.Storage())


def test_the_requester_pays_only_if_asked_to(store):
    def script(request):
        agrees = request.headers["x-amz-request-payer"] == "requester"
        is_allowed = agrees and request.is_signed_for("us-east-1")
        return Answer() if is_allowed else refusal(403, "AccessDenied")

    store.script = script
    with pytest.raises(fl.StorageError, match="requester_pays=True"):
        fl.Storage().read(URL)
    assert fl.Storage(requester_pays=True).read(URL) == b"content"


def test_botocores_other_names_for_a_token_and_a_region(store, monkeypatch):
    monkeypatch.delenv("AWS_SESSION_TOKEN")
    monkeypatch.setenv("AWS_SECURITY_TOKEN", KEYS.token)
    monkeypatch.setenv("AWS_REGION", "aws-global")
    store.script = in_turn(Answer())
    fl.Storage().read(URL)
    assert store.requests[0].headers["x-amz-security-token"] == KEYS.token
    assert store.requests[0].is_signed_for("us-east-1")


def test_a_key_is_sent_and_signed_as_it_is(store):
    store.script = in_turn(Answer())
    fl.Storage().read("s3://bucket/a//./../b?c=d #é+%41*\n")
    (request,) = store.requests
    assert request.path == "/bucket/a//./../b%3Fc%3Dd%20%23%C3%A9%2B%2541%2A%0A"
    assert request.is_signed_for("us-east-1")


def test_a_folder_whose_keys_have_question_marks(s3):
    url = s3.new_prefix()
    for name in ("why?/a?1.jpg", "why?/a?2.jpg"):
        s3.put(f"{url}/{name}", name.encode())
    assert rows(fl.folder(url), "file", media=["file"]) == [(b"why?/a?1.jpg",), (b"why?/a?2.jpg",)]


def test_a_page_may_hold_only_the_object_that_stands_for_the_folder(store):
    def script(request):
        (after,) = parse_qs(urlsplit(request.path).query).get("start-after", [""])
        left = [key for key in ("top/", "top/a.tar", "top/b.tar") if key > after]
        return page(left[:1], is_last=len(left) <= 1)

    store.script = script
    assert expand("s3://bucket/top/*.tar") == ["s3://bucket/top/a.tar", "s3://bucket/top/b.tar"]


def test_a_broken_page_is_asked_for_again(store):
    broken = Answer(body="<ListBucketResult><Contents>")
    store.script = in_turn(broken, page(["a"]), *[broken] * 3)
    assert [each.url for each in fl.Storage().list("s3://bucket")] == ["s3://bucket/a"]
    with pytest.raises(fl.StorageError, match="listing cannot be used"):
        fl.Storage().list("s3://bucket")


def test_a_directory_bucket_is_refused_by_its_name(store):
    store.script = in_turn(Answer())
    with pytest.raises(fl.StorageError, match="directory bucket"):
        fl.Storage().read("s3://data--usw2-az1--x-s3/key")


def test_an_upload_whose_file_shrinks_says_so(store, tmp_path):
    def script(request):
        path.write_text("short")
        return refusal(503, "SlowDown")

    path, store.script = write(tmp_path / "file", "long enough"), script
    with pytest.raises(fl.StorageError, match="file: It became shorter"):
        fl.Storage(retries=1, timeout_s=5).upload(path, URL)


def test_an_upload_past_the_limit_of_one_put_is_not_begun(store, tmp_path):
    os.truncate(write(tmp_path / "file", ""), 5 * 2**30 + 1)
    store.script = in_turn()
    with pytest.raises(fl.StorageError, match=r"5 GiB.*aws s3 cp"):
        fl.Storage(retries=0).upload(tmp_path / "file", URL)


def test_a_proxys_refusal_is_not_the_stores(store, monkeypatch):
    monkeypatch.setenv("https_proxy", store.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    store.script = in_turn(Answer(403))
    with pytest.raises(fl.StorageError, match=r"proxy refused.*403.*https_proxy"):
        read_lists([URL], fl.Storage(endpoint_url=store.url.replace("http", "https")))


def test_a_silent_resolver_holds_no_request_past_its_timeout(tmp_path):
    run("cc", "-shared", "-fPIC", "-o", tmp_path / "silent.so", JOBS / "silent_resolver.c")
    script = "import feedline as fl; fl.Storage(retries=0, timeout_s=0.1).read('http://a.invalid/')"
    environment = {"LD_PRELOAD": str(tmp_path / "silent.so"), "no_proxy": "*"}
    done = run(sys.executable, "-c", script, env=environment, status=1)
    assert "timed out, with no byte for 100 ms" in done.stderr

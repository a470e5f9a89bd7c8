"""fl.Storage's arguments, and where it finds credentials."""

import datetime
import json
import pickle
import sys

import pytest

import feedline as fl
from cells import write
from feedline.storage import credentials
from feedline.storage.locations import shown


@pytest.fixture
def stored(s3, monkeypatch):
    """An object that needs the key, which is not in the environment."""
    url = f"{s3.new_prefix()}/a"
    s3.put(url, b"content")
    for name in s3.environment():
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return url


def test_a_profile_gives_the_key_and_the_endpoint(s3, stored, tmp_path, monkeypatch):
    keys = f"[work]\naws_access_key_id={s3.access_key}\naws_secret_access_key={s3.secret_key}\n"
    config = f"[profile work]\nservices=own\n[services own]\ns3=\n  endpoint_url={s3.url}\n"
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(write(tmp_path / "keys", keys)))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(write(tmp_path / "config", config)))
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert fl.Storage().read(stored) == b"content"

    monkeypatch.setenv("AWS_PROFILE", "nonesuch")
    with pytest.raises(fl.StorageError, match=r"profile \(nonesuch\) could not be found"):
        fl.Storage(endpoint_url=s3.url).read(stored)
    monkeypatch.setitem(sys.modules, "botocore.exceptions", None)
    with pytest.raises(fl.StorageError, match="pip install botocore"):
        fl.Storage(endpoint_url=s3.url).read(stored)


def test_expiring_credentials_are_asked_for_again(s3, stored, tmp_path, monkeypatch):
    soon = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(minutes=5)
    issued = tmp_path / "issued.json"

    def issue(secret):
        key = {"AccessKeyId": s3.access_key, "SecretAccessKey": secret}
        write(issued, json.dumps({"Version": 1, **key, "Expiration": soon.isoformat()}))

    config = write(tmp_path / "config", f"[default]\ncredential_process=cat {issued}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.setattr(credentials, "_RENEWABLE_S", 0)
    storage = fl.Storage(endpoint_url=s3.url)
    issue("revoked")
    with pytest.raises(fl.StorageError, match="SignatureDoesNotMatch"):
        storage.read(stored)
    issue(s3.secret_key)
    assert storage.read(stored) == b"content"


def test_with_no_credentials_a_public_bucket_is_read(s3, stored):
    storage, public = fl.Storage(endpoint_url=s3.url), f"{s3.new_prefix('public')}/a"
    s3.put(public, b"open")
    assert storage.read(public) == b"open"
    with pytest.raises(fl.StorageError, match="No AWS credentials were found"):
        storage.read(stored)


def test_a_token_cannot_add_a_header(s3, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "t0ken\r\nX-Other: 1")
    with pytest.raises(fl.StorageError, match=r"^(?!.*t0ken).*line break"):
        fl.Storage().read("s3://private/a")


def test_an_object_is_uploaded_and_deleted(s3, tmp_path):
    storage, url = fl.Storage(), f"{s3.new_prefix()}/a b+é/c~(1)"
    for content in (b"", bytes(range(256)) * 5000):
        storage.upload(write(tmp_path / "a", content), url)
        assert s3.get(url) == storage.read(url) == content
        assert storage.read(url, 0, 10) == content[:10]
    storage.delete(url)
    assert storage.list(url.rpartition("/")[0]) == []


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:SECRET@host/a@b.tar", "https://host/a@b.tar"),
        ("https://me:SECRET/x@host/a.tar", "https://host/a.tar"),
        ("https://host:8080/a@b.tar?sig=SECRET@x#y", "https://host:8080/a@b.tar"),
        ("https://me:SE?CRET@host/a", "https://..."),
        ("s3://key:SECRET@bucket/a#1", "s3://bucket/a#1"),
        ("http://host/a\nb", "http://host/a?b"),
    ],
)
def test_a_url_is_shown_without_its_secrets(url, expected):
    assert shown(url) == expected


def test_the_cache_is_set_by_argument_or_environment(tmp_path, monkeypatch):
    assert fl.Storage().cache is None
    monkeypatch.setenv("FEEDLINE_DATA_CACHE", str(tmp_path))
    monkeypatch.setenv("FEEDLINE_DATA_CACHE_BYTES", "1.5 GiB")
    copy = pickle.loads(pickle.dumps(fl.Storage()))
    assert (copy.cache, copy.cache_bytes) == (str(tmp_path), 3 * 2**29)
    assert [fl.Storage(cache_bytes=size).cache_bytes for size in ("2kB", 7, 1e9)] == [
        2000,
        7,
        10**9,
    ]
    assert fl.Storage(cache=False).cache is None


@pytest.mark.parametrize(
    "options",
    [
        {"concurrency": 0},
        {"retries": -1},
        {"timeout_s": float("nan")},
        {"cache": True},
        {"cache": "s3://bucket"},
        {"cache": "a", "cache_bytes": "lots"},
        {"cache": "a", "cache_bytes": -1},
        {"endpoint_url": "localhost:9000"},
        {"endpoint_url": "http://me:SECRET@localhost"},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=rf"^{[*options][-1]} must(?!.*SECRET)"):
        fl.Storage(**options)

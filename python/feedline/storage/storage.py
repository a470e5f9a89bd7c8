"""How sources reach S3 and web servers."""

import atexit
import contextlib
import logging
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from feedline import _core
from feedline.arguments import whole_number
from feedline.errors import Error, StorageError
from feedline.storage.locations import StrPath, is_remote, is_s3
from feedline.units import parse_size_bytes

# What S3 takes in one request.
_MOST_UPLOAD_BYTES = 5 * 2**30

_log = logging.getLogger("feedline")
atexit.register(_core.close_account_gate)


@contextlib.contextmanager
def storage_errors(verb: str = "read", but_refusals: bool = False) -> Iterator[None]:
    try:
        yield
    except (_core.StorageError, _core.TooLarge) as error:
        if but_refusals and isinstance(error, _core.Refused):
            raise
        raise StorageError(f"Cannot {verb} {error}.") from None
    except _core.Unavailable as error:
        raise Error(f"{error}.") from None


@dataclass(frozen=True)
class StoredObject:
    url: str
    # A web server's index page does not tell it.
    size_bytes: int | None


@dataclass(frozen=True)
class StorageStats:
    """What one `Storage` has done in this process."""

    # With retries and hedges.
    requests: int
    retries: int
    hedges: int
    # That were opened.
    connections: int
    network_bytes: int
    cache_hit_bytes: int
    cache_written_bytes: int
    # From a read's first request to its last byte, to within 5%. None before any read.
    latency_p50_s: float | None
    latency_p95_s: float | None
    latency_p99_s: float | None
    latency_max_s: float | None
    # Why the cache has stopped taking data.
    cache_fault: str | None


class Storage:
    """Settings for `s3://` and `http(s)://` data. Give it to a source as `storage=`.

    Args:
        concurrency: The most requests in flight, apart from hedges. By default 64.
        cache: A folder on a local disk, which the ranks of a node share. By default
            `$FEEDLINE_DATA_CACHE`, or else none. False turns it off.
        cache_bytes: Its bound, as a number or like "500GB". By default
            `$FEEDLINE_DATA_CACHE_BYTES`, or else half of the disk.
        endpoint_url: Of an S3 server. By default `$AWS_ENDPOINT_URL`, the profile's, or Amazon's.
        retries: The tries after the first, 10 by default.
        timeout_s: How long a request may go without a byte, 30 by default.
        hedge: Whether a request that is far slower than others is sent a second time.
        ca_file: The certificates to trust. By default `$AWS_CA_BUNDLE`, `$CURL_CA_BUNDLE`,
            `$SSL_CERT_FILE`, or else the system's.
        requester_pays: Whether to agree to S3's charges, as a Requester Pays bucket demands.
    """

    # For a pickle that lacks it.
    requester_pays = False

    def __init__(
        self,
        concurrency: int | None = None,
        cache: StrPath | Literal[False] | None = None,
        cache_bytes: int | str | None = None,
        endpoint_url: str | None = None,
        retries: int | None = None,
        timeout_s: float | None = None,
        hedge: bool = True,
        ca_file: StrPath | None = None,
        requester_pays: bool = False,
    ) -> None:
        self.concurrency = whole_number("concurrency", _or(concurrency, 64), 1, 1024)
        self.retries = whole_number("retries", _or(retries, 10), 0, 10**6)
        self.timeout_s = float(_or(timeout_s, 30))
        if not 0 < self.timeout_s <= 86400:
            raise ValueError(f"timeout_s must be above 0 and at most a day, not {timeout_s}")
        self.hedge = bool(hedge)
        self.requester_pays = bool(requester_pays)
        self.endpoint_url = checked_endpoint(endpoint_url, "endpoint_url") if endpoint_url else None
        trusted = ca_file or _first_variable("AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
        self.ca_file = _absolute(trusted) if trusted else None
        self.cache = _cache_folder(cache)
        self.cache_bytes = _cache_bound(cache_bytes, self.cache) if self.cache else 0
        self._start()

    def _start(self) -> None:
        self._has_warned = False
        self.native = _core.Store.make(
            self.concurrency,
            self.retries,
            self.timeout_s,
            self.hedge,
            self.endpoint_url or "",
            os.fsencode(self.ca_file or ""),
            os.fsencode(self.cache or ""),
            self.cache_bytes,
            self.requester_pays,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    def __repr__(self) -> str:
        cache = f"cache {self.cache} of {self.cache_bytes:,} bytes" if self.cache else "no cache"
        return f"<Storage: {self.concurrency} requests at once, {cache}>"

    def stats(self) -> StorageStats:
        """Since it was made, or since `reset_stats`."""
        meter = self.native.meter
        return StorageStats(
            requests=meter.requests,
            retries=meter.retries,
            hedges=meter.hedges,
            connections=meter.connections,
            network_bytes=meter.network_bytes,
            cache_hit_bytes=meter.cache_hit_bytes,
            cache_written_bytes=meter.cache_written_bytes,
            latency_p50_s=meter.latency_s(0.5),
            latency_p95_s=meter.latency_s(0.95),
            latency_p99_s=meter.latency_s(0.99),
            latency_max_s=meter.latency_s(1),
            cache_fault=self.native.cache_fault or None,
        )

    def reset_stats(self) -> None:
        self.native.meter.clear()

    def warn_of_cache_fault(self) -> None:
        """Once."""
        if self.cache and not self._has_warned and (fault := self.native.cache_fault):
            self._has_warned = True
            _log.warning(
                "The cache in %s takes no more data: %s. Loading goes on from the store. "
                "Free that disk, or choose another folder.",
                self.cache,
                fault,
            )

    def read(self, url: str, offset: int = 0, size: int | None = None) -> bytes:
        """Fewer bytes come only at the object's end. It does not use the cache."""
        if not 0 <= offset < 2**60 or not 0 <= (size or 0) < 2**60:
            raise ValueError(f"offset and size must be 0 or more, not {offset} and {size}")
        with storage_errors():
            return self.native.read(_core.Stamped(_url(url), None, 0), offset, size)

    def upload(self, path: StrPath, url: str) -> None:
        """Copies a file of up to 5 GiB to S3, over any object of that name."""
        with contextlib.suppress(OSError):
            if os.path.getsize(path) > _MOST_UPLOAD_BYTES:
                raise StorageError(f"{path} is past the limit of 5 GiB. Use `aws s3 cp` for it.")
        with storage_errors("upload"):
            self.native.put(_url(url, only_s3=True), os.fsencode(path))

    def delete(self, url: str) -> None:
        """Removes one object from S3, if it is there."""
        with storage_errors("delete"):
            self.native.remove(_url(url, only_s3=True))

    def list(self, url: str) -> list[StoredObject]:
        """The objects at any depth below a folder, sorted."""
        with storage_errors("list"):
            found = self.native.list_folder(_url(url).rstrip(b"/") + b"/", b"", deep=True)
        objects = (StoredObject(each.location, each.size) for _, each in found)
        return sorted(objects, key=lambda each: each.url)


def given_or_default(storage: Storage | None) -> Storage:
    if not isinstance(storage, Storage | None):
        raise TypeError(f"storage must be an fl.Storage or None, not a {type(storage).__name__}")
    return storage or Storage()


def checked_endpoint(url: str, origin: str) -> str:
    url = url.strip().rstrip("/")
    if not re.fullmatch(r"https?://[^\s@?#/]+(/[^\s@?#]*)?", url):
        raise ValueError(f"{origin} must be like https://host:port, with no password or query")
    return url


def _or(value: Any, default: int) -> Any:
    return default if value is None else value


def _url(url: str, only_s3: bool = False) -> bytes:
    if not (is_s3(url) if only_s3 else is_remote(url)) or "\0" in url:
        wanted = "s3://" if only_s3 else "s3://, http:// or https://"
        raise StorageError(f"This needs an address that starts with {wanted}.")
    return os.fsencode(url)


def _first_variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _absolute(path: StrPath) -> str:
    return os.path.abspath(os.path.expanduser(os.fsdecode(path)))


def _cache_folder(cache: StrPath | Literal[False] | None) -> str | None:
    if cache is None:
        cache = os.environ.get("FEEDLINE_DATA_CACHE", "")
    if not cache:
        return None
    if not isinstance(cache, str | os.PathLike) or "://" in os.fsdecode(cache):
        raise ValueError("cache must be a local folder, or False")
    return _absolute(cache)


def _cache_bound(given: float | str | None, folder: str) -> int:
    origin = "cache_bytes"
    if given is None:
        origin = "FEEDLINE_DATA_CACHE_BYTES"
        given = os.environ.get(origin) or None
    if given is None:
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        return shutil.disk_usage(folder).total // 2
    if isinstance(given, float) and given % 1 == 0:
        given = int(given)
    if (size_bytes := parse_size_bytes(str(given))) is None:
        raise ValueError(f"{origin} must be a number of bytes or like 500GB, not {given!r}")
    return min(size_bytes, 2**60)

"""The servers as pytest fixtures. Each starts at its first use, and serves the whole session."""

import contextlib
import os
import socket
from collections.abc import Callable, Iterator
from typing import TypeVar

import pytest

from . import Nginx, NotInstalledError, Proxy, Seaweed
from .programs import HOST

_Server = TypeVar("_Server")


def _installed(server: Callable[[], _Server]) -> _Server:
    try:
        return server()
    except NotInstalledError as error:
        if os.environ.get("FEEDLINE_REQUIRE_SERVERS"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", autouse=True)
def _no_real_store() -> Iterator[None]:
    """Keeps the tests, and their jobs, away from the user's keys, stores and data cache."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as deaf:
        deaf.bind((HOST, 0))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.delenv("FEEDLINE_DATA_CACHE", raising=False)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        # The port is ours, and refuses every connection.
        patch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{deaf.getsockname()[1]}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


@pytest.fixture(scope="session")
def seaweed(_no_real_store: None) -> Iterator[Seaweed]:
    with _installed(Seaweed) as server:
        yield server


@pytest.fixture
def s3(seaweed: Seaweed, monkeypatch: pytest.MonkeyPatch) -> Seaweed:
    """The S3 server, with its key and address in the environment."""
    for name, value in seaweed.environment().items():
        monkeypatch.setenv(name, value)
    return seaweed


@pytest.fixture(scope="session")
def nginx() -> Iterator[Nginx]:
    with _installed(Nginx) as server:
        yield server


@pytest.fixture(scope="session")
def _proxy_of() -> Iterator[Callable[[str], Proxy]]:
    """Each server's one proxy, without the faults and traffic of earlier tests."""
    proxies: dict[str, Proxy] = {}
    with contextlib.ExitStack() as stack:

        def proxy_of(url: str) -> Proxy:
            if url not in proxies:
                proxies[url] = stack.enter_context(Proxy(url))
            proxies[url].clear()
            return proxies[url]

        yield proxy_of


@pytest.fixture
def s3_proxy(
    s3: Seaweed, _proxy_of: Callable[[str], Proxy], monkeypatch: pytest.MonkeyPatch
) -> Proxy:
    """A proxy before the S3 server, with AWS_ENDPOINT_URL set to it. `s3.client` goes direct."""
    proxy = _proxy_of(s3.url)
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
    return proxy


@pytest.fixture
def nginx_proxy(nginx: Nginx, _proxy_of: Callable[[str], Proxy]) -> Proxy:
    return _proxy_of(nginx.url)

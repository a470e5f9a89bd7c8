"""A proxy that injects faults, in a process of its own."""

import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .faults import Fault, Traffic
from .programs import HOST, pinned


class Proxy:
    """Stands at `url` in front of a plain HTTP server, and adds `delay_s` to every request.

    Headers pass unchanged, `Host` among them, so signatures hold. While the server is down,
    requests are reset. `seed` decides which requests a fault with a `share` hits.
    """

    def __init__(
        self,
        server_url: str,
        *faults: Fault,
        delay_s: float = 0.0,
        seed: int = 0,
        cores: Collection[int] | None = None,
    ) -> None:
        address = urlsplit(server_url)
        if (address.scheme, address.hostname) != ("http", HOST):
            raise ValueError(f"{server_url} is not a plain HTTP server on {HOST}")
        self._arguments = [address.port, delay_s, seed]
        self._faults = faults
        self._cores = cores
        self._lock = threading.Lock()

    def __enter__(self) -> "Proxy":
        with socket.create_server((HOST, 0), backlog=1024) as listener:
            self.url = f"http://{HOST}:{listener.getsockname()[1]}"
            command = [sys.executable, "-ES", "-m", "servers.relay", str(listener.fileno())]
            self._process = subprocess.Popen(
                pinned([*command, *map(str, self._arguments)], self._cores),
                cwd=Path(__file__).parents[1],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        self.inject(*self._faults)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def inject(self, *faults: Fault) -> None:
        """Replaces the faults, which count requests from now. The first that hits is applied."""
        self._call("inject", faults)

    def clear(self) -> None:
        """Forgets the faults and the traffic."""
        self._call("clear")

    def traffic(self) -> Traffic:
        """The requests in order of arrival, with those that are still under way."""
        return Traffic(self._call("exchanges"))

    def most_in_flight(self) -> int:
        return int(self._call("most_in_flight"))

    def wait_until(self, condition: Callable[[Traffic], object], limit_s: float = 60) -> None:
        deadline = time.monotonic() + limit_s
        while not condition(self.traffic()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"The proxy did not see the awaited traffic in {limit_s} s")
            time.sleep(0.01)

    def _call(self, name: str, *arguments: object) -> Any:
        assert self._process.stdin is not None and self._process.stdout is not None
        with self._lock:
            pickle.dump((name, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)

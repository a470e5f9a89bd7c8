"""Finds the servers' programs, and runs them so that none outlives its user."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

HOST = "127.0.0.1"
_INSTALLED = Path(__file__).parents[2] / "build" / "servers" / "bin"
# The pipe closes however its owner ends, and then the server's process group is killed.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" 3<&- </dev/null'
_START_LIMIT_S = 90


class NotInstalledError(RuntimeError):
    pass


def find(program: str, remedy: str) -> str:
    folders = os.pathsep.join([str(_INSTALLED), *os.get_exec_path(), "/usr/sbin"])
    path = shutil.which(program, path=folders)
    if path is None:
        raise NotInstalledError(f"{program} is not installed: {remedy}")
    return path


def free_ports(count: int) -> list[int]:
    """Ports below those that the kernel hands out, so that none is taken during a restart."""
    handed_out = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    ports: list[int] = []
    while len(ports) < count:
        # Not the `random` module, which a test may have seeded.
        port = 10_000 + int.from_bytes(os.urandom(4), "little") % max(handed_out - 10_000, 10_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((HOST, port))
            if port not in ports:
                ports.append(port)
    return ports


def pinned(command: Sequence[str], cores: Collection[int] | None) -> list[str]:
    prefix = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    return [*prefix, *command]


class Server:
    """A running program. It gets no variable of its user's, such as a key or a proxy's address."""

    def __init__(
        self, command: Sequence[str], folder: Path, variables: dict[str, str] | None = None
    ) -> None:
        self._log = folder / "output.log"
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", _TETHER, "sh", *command],
                cwd=folder,
                env={"PATH": os.environ["PATH"], "HOME": str(folder), **(variables or {})},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_LIMIT_S
        while not ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                output = self._log.read_text(errors="replace")[-3000:]
                raise RuntimeError(f"The server did not start. It wrote:\n{output}")
            time.sleep(0.03)

    def kill(self) -> None:
        if self._process.returncode is None:
            # A line, since a forked child of ours may hold the pipe open.
            self._process.communicate(b"\n")
        elif self._process.stdin is not None:
            self._process.stdin.close()

"""As much of HTTP/1.1 as the proxy needs."""

import contextlib
import fcntl
import os
import select
import socket
import struct

_PIPE_BYTES = 1 << 20


class Head:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self.words = lines[0].split(" ")
        fields = (line.partition(":") for line in lines[1:])
        self._fields = {name.lower(): value.strip().lower() for name, _, value in fields}

    def get(self, name: str) -> str | None:
        """A field's value. Names and values are in lower case."""
        return self._fields.get(name)

    def without(self, name: str) -> "Head":
        return Head([line for line in self._lines if not line.lower().startswith(f"{name}:")])

    def encode(self) -> bytes:
        return "\r\n".join([*self._lines, "", ""]).encode("latin-1")


class Peer:
    """One end of a connection. A read raises EOFError once the other end has closed."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connection
        self._buffer = bytearray()
        self._pipe: tuple[int, int] | None = None

    def close(self) -> None:
        self._socket.close()
        for end in self._pipe or ():
            os.close(end)

    def reset_on_close(self) -> None:
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def has_hung_up(self) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))

    def wait_for_hang_up(self) -> None:
        while self._socket.recv(4096):
            pass

    def send(self, content: bytes) -> None:
        self._socket.sendall(content)

    def read_head(self) -> Head:
        return Head(self._read_through(b"\r\n\r\n")[:-4].decode("latin-1").split("\r\n"))

    def read_body(self, head: Head) -> bytes:
        """The body as it is on the wire, with the sizes of its chunks."""
        if head.get("transfer-encoding") != "chunked":
            return self._read(int(head.get("content-length") or 0))
        parts = []
        while True:
            parts.append(self._read_through(b"\r\n"))
            size = int(parts[-1].split(b";")[0], 16)
            if size == 0:
                break
            parts.append(self._read(size + 2))
        while parts[-1] != b"\r\n":
            parts.append(self._read_through(b"\r\n"))
        return b"".join(parts)

    def forward(self, to: "Peer", size: int) -> int:
        """Passes bytes on within the kernel, and returns how many went before either end closed."""
        start = self._read(min(size, len(self._buffer)))
        sent = 0
        with contextlib.suppress(OSError):
            to.send(start)
            sent = len(start)
            while sent < size:
                outlet, inlet = self._open_pipe()
                held = os.splice(self._socket.fileno(), inlet, min(size - sent, _PIPE_BYTES))
                if held == 0:
                    break
                while held:
                    moved = os.splice(outlet, to._socket.fileno(), held)
                    held -= moved
                    sent += moved
        return sent

    def _open_pipe(self) -> tuple[int, int]:
        if self._pipe is None:
            self._pipe = os.pipe()
            # A user's pipes have a quota, and one of the default size works too.
            with contextlib.suppress(PermissionError):
                fcntl.fcntl(self._pipe[0], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        return self._pipe

    def _read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._receive(min(size - len(self._buffer), _PIPE_BYTES))
        content = bytes(self._buffer[:size])
        del self._buffer[:size]
        return content

    def _read_through(self, mark: bytes) -> bytes:
        while (position := self._buffer.find(mark)) < 0:
            self._receive(8192)
        return self._read(position + len(mark))

    def _receive(self, size: int) -> None:
        if not (content := self._socket.recv(size)):
            raise EOFError
        self._buffer += content

"""The proxy's process: a thread for each connection, and orders on standard input."""

import contextlib
import itertools
import pickle
import random
import re
import socket
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .faults import Exchange, Fault
from .programs import HOST
from .wire import Head, Peer

_BREAKS = ("reset", "short_body", "stall")
_CODES = {403: "AccessDenied", 404: "NoSuchKey", 429: "TooManyRequests", 503: "SlowDown"}


@dataclass
class _Rule:
    fault: Fault
    generator: random.Random
    matches: int = 0
    hits: int = 0

    def is_due(self, method: str, target: str) -> bool:
        fault = self.fault
        if fault.method not in (None, method) or not re.search(fault.path, target):
            return False
        number = self.matches - fault.skip
        self.matches += 1
        if number < 0 or number % fault.every or self.hits == fault.times:
            return False
        return self.generator.random() < fault.share


class _Script:
    """Decides each request's fate, and keeps the record."""

    def __init__(self, seed: int) -> None:
        self.lock = threading.Lock()
        self._seed = seed
        self._in_flight = 0
        self.clear()

    def clear(self) -> None:
        self._rules: list[_Rule] = []
        self._records: list[dict[str, Any]] = []
        self._most_in_flight = 0

    def inject(self, faults: Sequence[Fault]) -> None:
        self._rules = [
            _Rule(fault, random.Random(f"{self._seed} {number}"))
            for number, fault in enumerate(faults)
        ]

    def exchanges(self) -> tuple[Exchange, ...]:
        return tuple(Exchange(**record) for record in self._records)

    def most_in_flight(self) -> int:
        return self._most_in_flight

    @contextlib.contextmanager
    def admit(self, connection: int, head: Head) -> Iterator[tuple[Fault | None, dict[str, Any]]]:
        method, target = head.words[:2]
        with self.lock:
            due = [rule for rule in self._rules if rule.is_due(method, target)]
            fault = None
            if due:
                due[0].hits += 1
                fault = due[0].fault
            kind = fault.kind if fault else None
            record = vars(
                Exchange(connection, method, target, head.get("range"), time.time(), fault=kind)
            )
            self._records.append(record)
            self._in_flight += 1
            self._most_in_flight = max(self._most_in_flight, self._in_flight)
        try:
            yield fault, record
        finally:
            with self.lock:
                self._in_flight -= 1


class _Connection:
    def __init__(self, client: socket.socket, port: int, delay_s: float) -> None:
        self._client = Peer(client)
        self._server: Peer | None = None
        self._port = port
        self._delay_s = delay_s

    def serve(self, script: _Script, number: int) -> None:
        try:
            stays_open = True
            while stays_open:
                head = self._client.read_head()
                with script.admit(number, head) as (fault, record):
                    stays_open = self._answer(head, fault, record)
        except (OSError, EOFError):
            self._client.reset_on_close()
        finally:
            self._client.close()
            if self._server is not None:
                self._server.close()

    def _answer(self, request: Head, fault: Fault | None, record: dict[str, Any]) -> bool:
        kind = fault.kind if fault else None
        if request.get("expect") == "100-continue":
            self._client.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = self._client.read_body(request)
        if delay_s := self._delay_s + (fault.seconds if fault and kind == "delay" else 0):
            time.sleep(delay_s)
        if fault and kind == "refuse":
            record["status"] = fault.status
            self._client.send(_refusal(fault, with_body=request.words[0] != "HEAD"))
            return request.get("connection") != "close"
        if fault and kind in _BREAKS and fault.body_share is None:
            return self._break(fault)

        asked = request.without("range") if kind == "ignore_range" else request
        server, answer = self._ask(asked.encode() + body)
        record["status"] = status = int(answer.words[1])
        has_body = request.words[0] != "HEAD" and status not in (204, 304)
        share = fault.body_share if fault and kind in _BREAKS else None
        # The bytes are recorded first, so that a client which has them all finds them counted.
        if has_body and (length := answer.get("content-length")) is not None:
            record["body_bytes"] = size = int(length) if share is None else int(int(length) * share)
            self._client.send(answer.encode())
            record["body_bytes"] = server.forward(self._client, size)
            if record["body_bytes"] < size:
                raise EOFError
        else:
            content = server.read_body(answer) if has_body else b""
            content = content if share is None else content[: int(len(content) * share)]
            record["body_bytes"] = len(content)
            self._client.send(answer.encode() + content)
        if fault and share is not None:
            return self._break(fault)
        return "close" not in (request.get("connection"), answer.get("connection"))

    def _ask(self, message: bytes) -> tuple[Peer, Head]:
        if self._server is not None and self._server.has_hung_up():
            self._server.close()
            self._server = None
        if self._server is None:
            self._server = Peer(socket.create_connection((HOST, self._port)))
        self._server.send(message)
        while (answer := self._server.read_head()).words[1] == "100":
            pass
        return self._server, answer

    def _break(self, fault: Fault) -> bool:
        if fault.kind == "reset":
            self._client.reset_on_close()
        elif fault.kind == "stall":
            self._client.wait_for_hang_up()
        return False


def _refusal(fault: Fault, with_body: bool) -> bytes:
    code = _CODES.get(fault.status, "InternalError")
    body = f"<Error><Code>{code}</Code><Message>The proxy refused this.</Message></Error>".encode()
    lines = [f"HTTP/1.1 {fault.status} {code}", "Content-Type: application/xml"]
    lines.append(f"Content-Length: {len(body)}")
    if fault.retry_after_s is not None:
        lines.append(f"Retry-After: {fault.retry_after_s}")
    return Head(lines).encode() + (body if with_body else b"")


def _accept(listener: socket.socket, script: _Script, port: int, delay_s: float) -> None:
    for number in itertools.count():
        connection = _Connection(listener.accept()[0], port, delay_s)
        threading.Thread(target=connection.serve, args=(script, number), daemon=True).start()


def main(descriptor: str, port: str, delay_s: str, seed: str) -> None:
    script = _Script(int(seed))
    arguments = (socket.socket(fileno=int(descriptor)), script, int(port), float(delay_s))
    threading.Thread(target=_accept, args=arguments, daemon=True).start()
    # The input ends with the proxy's owner, however that ends.
    with contextlib.suppress(EOFError):
        while True:
            name, values = pickle.load(sys.stdin.buffer)
            with script.lock:
                result = getattr(script, name)(*values)
            pickle.dump(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])

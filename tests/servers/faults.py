"""What a proxy is told to do, and what a server has seen."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fault:
    """Something that goes wrong with some requests.

    - `delay` holds the request for `seconds`.
    - `refuse` answers with `status`, and `Retry-After` if given, without asking the server.
    - `ignore_range` drops the `Range` header. That breaks a signature which covers the header.
    - `reset` sends a TCP reset, `short_body` closes in good order, and `stall` goes silent until
      the client hangs up. They strike after `body_share` of the body, or with None before the
      answer's first byte.

    Of the requests whose target matches the expression `path`, and that have `method`, the first
    `skip` pass. Then each `every`-th is hit with the probability `share`, `times` at most.
    """

    kind: Literal["delay", "refuse", "ignore_range", "reset", "short_body", "stall"]
    path: str = ""
    method: str | None = None
    skip: int = 0
    every: int = 1
    share: float = 1.0
    times: int | None = None
    seconds: float = 0.0
    status: int = 503
    retry_after_s: int | None = None
    body_share: float | None = None


@dataclass(frozen=True)
class Exchange:
    """A request and its answer. `status` is 0 without an answer, and `fault` is a Fault's kind."""

    connection: int
    method: str
    target: str
    range: str | None
    started_s: float
    status: int = 0
    body_bytes: int = 0
    fault: str | None = None


@dataclass(frozen=True)
class Traffic:
    exchanges: tuple[Exchange, ...]

    @property
    def requests(self) -> int:
        return len(self.exchanges)

    @property
    def connections(self) -> int:
        return len({exchange.connection for exchange in self.exchanges})

    @property
    def body_bytes(self) -> int:
        return sum(exchange.body_bytes for exchange in self.exchanges)

    @property
    def faults(self) -> int:
        return sum(exchange.fault is not None for exchange in self.exchanges)

    def to(self, text: str) -> "Traffic":
        """The part whose targets contain `text`."""
        return Traffic(tuple(each for each in self.exchanges if text in each.target))

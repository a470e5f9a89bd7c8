"""Quantities as people read and write them."""

import re
from collections.abc import Sequence
from decimal import Decimal

_SIZE = r"(\d{1,20}(?:\.\d{1,30})?) *(?:([kmgt])(i?b?)|b)?"


def count(number: float, noun: str) -> str:
    return f"{round(number, 2):,}".removesuffix(".0") + f" {noun}{'' if number == 1 else 's'}"


def size(size_bytes: float) -> str:
    power = min(max(int(size_bytes).bit_length() - 1, 0) // 10, 4)
    unit = ("B", "KiB", "MiB", "GiB", "TiB")[power]
    return f"{size_bytes / 1024**power:,.1f}".removesuffix(".0") + f" {unit}"


def bandwidth(bytes_per_s: float) -> str:
    return f"{size(bytes_per_s)}/s"


def parse_size_bytes(text: str) -> int | None:
    """From "500", "4G" or "1.5 TiB". As in coreutils, GB counts in 1000s, and G or GiB in 1024s."""
    if not (found := re.fullmatch(_SIZE, text.strip(), re.ASCII | re.IGNORECASE)):
        return None
    amount, unit, ending = (each.lower() for each in found.groups(" "))
    return int(Decimal(amount) * (1000 if ending == "b" else 1024) ** " kmgt".index(unit))


def duration(time_s: float) -> str:
    if time_s >= 1:
        return f"{time_s:,.1f} s"
    return f"{time_s * 1e3:.{1 if time_s >= 0.01 else 2}f} ms"


def join(*parts: object) -> str:
    """Leaves out what is unknown."""
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def listed(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def number(value: float) -> str:
    """Three figures, or all that stand before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def throughput(samples_per_s: float) -> str:
    return f"{number(samples_per_s)} samples/s"


def percent(fraction: float) -> str:
    """What is not nothing never reads as 0%."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    return f"{fraction:.{1 if 0 < fraction < 0.0995 else 0}%}"


def times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 10 else 1}f}x"


def interval(low: float, high: float) -> str:
    return f"{times(low)} to {times(high)}"


def span(time_s: float) -> str:
    """A duration that may be minutes or hours."""
    if time_s < 120:
        return duration(time_s)
    return f"{time_s / 60:,.0f} min" if time_s < 7200 else f"{time_s / 3600:,.1f} h"

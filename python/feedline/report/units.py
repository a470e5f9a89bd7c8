"""Quantities as people read them."""


def count(number: float, noun: str) -> str:
    return f"{round(number, 2):,}".removesuffix(".0") + f" {noun}{'' if number == 1 else 's'}"


def size(size_bytes: float) -> str:
    power = min(max(int(size_bytes).bit_length() - 1, 0) // 10, 4)
    unit = ("B", "KiB", "MiB", "GiB", "TiB")[power]
    return f"{size_bytes / 1024**power:,.1f}".removesuffix(".0") + f" {unit}"


def duration(time_s: float) -> str:
    if time_s >= 1:
        return f"{time_s:,.1f} s"
    return f"{time_s * 1e3:.{1 if time_s >= 0.01 else 2}f} ms"


def join(*parts: object) -> str:
    """Leaves out what is unknown."""
    return ", ".join(part for part in parts if isinstance(part, str) and part)

"""Network interfaces and InfiniBand ports. No address is read."""

import re
from dataclasses import dataclass
from pathlib import Path

from feedline.machine.kernel_files import (
    link_name,
    names_in,
    read_count,
    read_lines,
    read_text,
)


@dataclass(frozen=True)
class Interface:
    name: str
    state: str | None = None
    speed_bits_per_s: int | None = None
    mtu_bytes: int | None = None
    driver: str | None = None


@dataclass(frozen=True)
class InfinibandPort:
    device: str
    port: int
    state: str | None = None
    rate_bits_per_s: int | None = None
    # "InfiniBand", or "Ethernet" for RoCE.
    link_layer: str | None = None
    numa_node: int | None = None


@dataclass(frozen=True)
class Network:
    interfaces: tuple[Interface, ...] | None = None
    infiniband: tuple[InfinibandPort, ...] = ()


def _interface(folder: Path) -> Interface:
    speed_mbit = read_count(folder / "speed")
    return Interface(
        name=folder.name,
        state=read_text(folder / "operstate"),
        # Some drivers write "unknown" as an unsigned -1.
        speed_bits_per_s=speed_mbit * 10**6 if speed_mbit and speed_mbit < 2**32 - 1 else None,
        mtu_bytes=read_count(folder / "mtu"),
        driver=link_name(folder / "device/driver"),
    )


def _interfaces(root: Path) -> tuple[Interface, ...]:
    rows = read_lines(root / "proc/self/net/dev")
    names = sorted(row.partition(":")[0].strip() for row in rows if ":" in row)
    folder = root / "sys/class/net"
    # Sysfs shows the network namespace of whoever mounted it, where a name can mean another link.
    if set(names) != set(names_in(folder)) - {"bonding_masters"}:
        return tuple(Interface(name) for name in names)
    return tuple(_interface(folder / name) for name in names)


def _port(device: Path, number: str) -> InfinibandPort:
    folder = device / "ports" / number
    rate = re.match(r"(\d+(?:\.\d+)?) Gb/sec", read_text(folder / "rate") or "")
    return InfinibandPort(
        device=device.name,
        port=int(number),
        state=(read_text(folder / "state") or "").rpartition(" ")[2].lower() or None,
        rate_bits_per_s=(round(float(rate[1]) * 10**9) or None) if rate else None,
        link_layer=read_text(folder / "link_layer"),
        numa_node=read_count(device / "device/numa_node"),
    )


def read_network(root: Path) -> Network:
    folder = root / "sys/class/infiniband"
    ports = tuple(
        _port(folder / device, number)
        for device in names_in(folder)
        for number in names_in(folder / device / "ports")
        if number.isdecimal()
    )
    return Network(_interfaces(root) or None, ports)

"""The mounts that can hold data. Only /proc and /sys are read, never the mounts themselves."""

import functools
from dataclasses import dataclass
from pathlib import Path

from feedline.machine.kernel_files import read_count
from feedline.machine.mount_table import Entry, nearest
from feedline.redact import redact_text
from feedline.study.manifest.block_device import BlockDevice, devices_under

_PSEUDO = {"proc", "sysfs", "cgroup", "cgroup2", "devpts", "devtmpfs", "mqueue", "nsfs", "bpf"}
_PSEUDO |= {"debugfs", "tracefs", "securityfs", "binfmt_misc", "rpc_pipefs", "hugetlbfs"}
_NETWORK = {"nfs", "nfs4", "cifs", "smb3", "lustre", "gpfs", "beegfs", "ceph", "wekafs", "panfs"}
_NETWORK |= {"afs", "9p", "virtiofs", "glusterfs", "pvfs2"}
# An allow-list, because the other options hold addresses, user names and passwords.
_READING_OPTIONS = {
    *("ro", "rw", "noatime", "relatime", "strictatime", "lazytime", "sync", "dax", "size", "huge"),
    *("compress", "compress-force", "vers", "proto", "rsize", "nconnect", "hard", "soft", "timeo"),
    *("retrans", "fsc", "noac", "actimeo", "acregmin", "acregmax", "acdirmin", "acdirmax"),
    *("lookupcache", "nocto", "cache", "msize", "trans", "rasize", "max_read", "direct_io"),
    *("flock", "localflock", "checksum", "nochecksum", "readcache", "writecache", "forcedirect"),
}


@dataclass(frozen=True)
class Mount:
    mount_point: str
    file_system: str
    source: str = ""
    # "local", "network", "memory", "fuse", "overlay" or "automount".
    kind: str = "local"
    options: tuple[str, ...] = ()
    read_ahead_bytes: int | None = None
    # Empty where there are none, and None where there may be some that sysfs does not name.
    devices: tuple[BlockDevice, ...] | None = None


def _kind(file_system: str) -> str:
    if file_system in _NETWORK:
        return "network"
    if file_system.partition(".")[0] == "fuse":
        return "fuse"
    kinds = {"tmpfs": "memory", "ramfs": "memory", "overlay": "overlay", "autofs": "automount"}
    return kinds.get(file_system, "local")


def _layers(overlay: Entry, table: dict[str, Entry]) -> list[Entry]:
    """In a container, the layers' paths are the host's, and lead back to the overlay itself."""
    options = (option.partition("=") for option in overlay.options)
    lists = (value for name, _, value in options if name in ("upperdir", "lowerdir", "lowerdir+"))
    points = (nearest(folder, table) for folders in lists for folder in folders.split(":"))
    return [table[point] for point in points if point and table[point].file_system != "overlay"]


def read_mounts(root: Path, table: list[Entry]) -> tuple[Mount, ...]:
    by_point = {entry.mount_point: entry for entry in table}
    # A container binds one disk at many places.
    under = functools.cache(functools.partial(devices_under, root))
    mounts = []
    for entry in table:
        if entry.file_system in _PSEUDO or nearest(entry.mount_point, ("/proc", "/sys")):
            continue
        kind = _kind(entry.file_system)
        layers = _layers(entry, by_point) if kind == "overlay" else [entry]
        devices = tuple(
            dict.fromkeys(d for each in layers for d in under(each.device_number, each.source))
        )
        # NFS and FUSE have a read-ahead of their own, with no device.
        own_kb = read_count(root / "sys/class/bdi" / entry.device_number / "read_ahead_kb")
        inherited_bytes = devices[0].read_ahead_bytes if devices else None
        options = (each for each in entry.options if each.partition("=")[0] in _READING_OPTIONS)
        mounts.append(
            Mount(
                mount_point=redact_text(entry.mount_point),
                file_system=entry.file_system,
                source=redact_text(entry.source),
                kind=kind,
                options=tuple(dict.fromkeys(map(redact_text, options))),
                read_ahead_bytes=inherited_bytes if own_kb is None else own_kb * 1024,
                devices=devices or (() if kind in ("network", "memory") else None),
            )
        )
    return tuple(mounts)

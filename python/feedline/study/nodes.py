"""Opens the run folders of a job's nodes, and checks that they are of one job."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from feedline.errors import Error, StorageError
from feedline.study import inventory, salvage, specimens
from feedline.study.descriptions import (
    LoaderDescription,
    RankSetup,
    read_loaders,
    read_setups,
    read_worker_versions,
)
from feedline.study.files import DAMAGE, read_versioned
from feedline.study.manifest import host
from feedline.study.resources import read_resources
from feedline.study.run_folder import RunFolder, RunRecord


@dataclass(frozen=True)
class Node:
    folder: RunFolder
    record: RunRecord
    host: host.Host
    loaders: list[LoaderDescription]
    setups: list[RankSetup]
    # What could not be read.
    problems: list[str]
    videos: specimens.Specimens | None = None
    # The fields of the record that could not be read, and so are assumed.
    assumed: Sequence[str] = ()
    worker_versions: dict[str, str] = field(default_factory=dict)


def _sampled_cores(folder: RunFolder) -> int | None:
    with contextlib.suppress(StorageError):  # The summary says so, when it reads the samples.
        if resources := read_resources(folder.samples, 0, 0):
            return resources.host.usable_cores or None
    return None


def _open(folder: RunFolder, sibling: RunRecord | None, thorough: bool) -> Node:
    record, assumed, problem = salvage.record(folder, sibling)
    problems = [*filter(None, [problem]), *inventory.check(folder, thorough)]
    machine = None
    try:
        machine = host.from_json(read_versioned(folder.host))
    except FileNotFoundError:
        problems.append(f"{folder.host} is missing")
    except DAMAGE as error:
        problems.append(f"{folder.host} is damaged ({error})")
    if machine is None:
        cores = _sampled_cores(folder) if "usable_cores" in assumed else record.usable_cores
        if cores is None:
            problems.append("the number of cores. Estimates and findings that need it assume 1")
        machine = host.Host(record.host, cores or 1, cores or 1)
    try:
        loaders, setups = read_loaders(folder.raw), read_setups(folder.raw)
        versions = read_worker_versions(folder.raw)
    except OSError as error:
        loaders, setups, versions = [], [], {}
        problems.append(f"{error.filename}: {error.strerror}")
    videos = None
    try:
        if folder.videos.exists():
            videos = specimens.read(folder.videos)
    except DAMAGE as error:
        problems.append(f"{folder.videos} is damaged ({error})")
    return Node(folder, record, machine, loaders, setups, problems, videos, assumed, versions)


def _options(record: RunRecord) -> dict[str, object]:
    return {
        "--warmup": record.warmup,
        "--steps": record.steps,
        "--data-only": record.data_only,
        "--replay": record.replay,
        "--workload": record.workload,
        "accelerate": record.settings["accelerate"],
    }


def open_nodes(folders: Sequence[RunFolder], thorough: bool = False) -> list[Node]:
    """A damaged folder gives what can be read. Only a thorough look finds every garbled byte."""
    records = (salvage.record(folder, None) for folder in folders)
    intact = next((record for record, assumed, _ in records if not assumed), None)
    nodes = [_open(folder, intact, thorough) for folder in folders]
    first = nodes[0]
    seen: dict[object, Node] = {}
    for node in nodes:
        both = f"{first.folder.path} and {node.folder.path}"
        for option, value in _options(node.record).items():
            if value != _options(first.record)[option]:
                raise Error(f"{both} differ in {option}. Name the folders of one job's nodes.")
        if seen.setdefault(node.folder.path.resolve(), node) is not node:
            raise Error(f"{node.folder.path} is named twice. Name each node's folder once.")
        # Ranks may move between nodes when a job restarts, so only the last ones count.
        if lines := node.setups or node.loaders:
            rank = lines[-1].rank
            if (other := seen.setdefault(rank, node)) is not node:
                raise Error(
                    f"{other.folder.path} and {node.folder.path} both hold rank {rank}, so they "
                    "are two runs. Name the folders of one job's nodes, or report each by itself."
                )
    return nodes

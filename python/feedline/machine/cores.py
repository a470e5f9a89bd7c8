"""How many cores are this rank's."""

import contextlib
import math
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from feedline.machine.cgroup import read_cgroup
from feedline.machine.mount_table import read_mount_table

# By torchrun, DeepSpeed, Open MPI, MPICH and Slurm.
_LOCAL_RANKS = (
    *("LOCAL_WORLD_SIZE", "LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"),
    "SLURM_STEP_TASKS_PER_NODE",
)


def local_ranks(environment: Mapping[str, str]) -> int:
    for name in _LOCAL_RANKS:
        if found := re.match(r"[1-9]\d{0,5}", environment.get(name, "")):
            return int(found[0])
    torch = sys.modules.get("torch")
    if not (torch and torch.distributed.is_available() and torch.distributed.is_initialized()):
        return 1
    # Lightning and `spawn` do not say. A node then has a rank for each GPU, or else all of them.
    ranks: int = torch.distributed.get_world_size()
    return min(ranks, torch.cuda.device_count() or ranks)


def share(own: set[int], launcher: set[int], quota: float | None, ranks: int) -> int:
    """A rank that is bound to fewer cores than its launcher has had its share cut out already."""
    in_all = min(len(own | launcher), quota or math.inf)
    return max(1, min(len(own), math.ceil(in_all / ranks - 0.5)))


def default_threads() -> int:
    own = launcher = os.sched_getaffinity(0)
    with contextlib.suppress(OSError):
        launcher = os.sched_getaffinity(os.getppid())
    cgroup = read_cgroup(Path("/"), read_mount_table(Path("/")))
    quota = cgroup.cpu_quota_cores if cgroup else None
    return share(own, launcher, quota, local_ranks(os.environ))

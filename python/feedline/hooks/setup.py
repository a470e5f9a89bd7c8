"""Writes down what a training process is: its rank, its versions and how it keeps in step."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from feedline import _core
from feedline.hooks.imports import when_imported
from feedline.hooks.job import launcher_number, launcher_rank
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import Function, replace

# By module and class: what it means that the job makes one.
_WRAPPERS = {
    ("torch.nn.parallel.distributed", "DistributedDataParallel"): "DDP",
    ("torch.distributed.fsdp.fully_sharded_data_parallel", "FullyShardedDataParallel"): "FSDP",
    ("torch.distributed.fsdp._fully_shard._fsdp_state", "FSDPState"): "FSDP2",
    ("torch.distributed._composable.fsdp._fsdp_state", "FSDPState"): "FSDP2",
    ("deepspeed.runtime.engine", "DeepSpeedEngine"): "DeepSpeed",
}


def process_group() -> Any:
    """torch.distributed, once the job has set it up, and else None."""
    distributed = sys.modules.get("torch.distributed")
    ready = distributed and distributed.is_available() and distributed.is_initialized()
    return distributed if ready else None


class Setup:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._wrappers: set[str] = set()
        self._written: dict[str, Any] = {}
        self._begin()
        os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        self._started_ns = _core.now_ns()
        self._written = {}

    @property
    def reduces_gradients(self) -> bool:
        return bool(self._wrappers)

    def install(self) -> None:
        for (module, name), label in _WRAPPERS.items():

            def hook(found: Any, name: str = name, label: str = label) -> None:
                replace(getattr(found, name), "__init__", lambda f: self._make_init(f, label))

            when_imported(module, f"recognising {label}", hook)

    def _make_init(self, original: Function, label: str) -> Function:
        def init(*args: Any, **kwargs: Any) -> None:
            self._wrappers.add(label)
            original(*args, **kwargs)

        return init

    def rank(self) -> int:
        return int(group.get_rank()) if (group := process_group()) else launcher_rank()

    def world_size(self) -> int:
        return (
            int(group.get_world_size())
            if (group := process_group())
            else launcher_number("WORLD_SIZE")
        )

    def has_peers(self) -> bool:
        return process_group() is not None and self.world_size() > 1

    def announce(self) -> None:
        """Records whatever has changed since the last call."""
        group = process_group()
        line = {
            "rank": self.rank(),
            "wrappers": sorted(self._wrappers),
            "backend": str(group.get_backend()) if group else None,
        }
        if line != self._written and not (self._written.get("backend") and group is None):
            self._written = line
            _core.emit(_core.Kind.RANK, 0, self._started_ns, self.rank() | self.world_size() << 32)
            self.append("setup", line)

    def append(self, topic: str, line: dict[str, Any]) -> None:
        if not self._folder:
            return
        path = Path(self._folder, f"{os.getpid()}.{topic}.jsonl")
        with stepping_aside("describing the job"), open(path, "a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")

"""NVIDIA GPUs and their links, through NVML, which creates no CUDA context."""

import contextlib
import importlib
import itertools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feedline.errors import Error
from feedline.machine.kernel_files import read_count

_DRIVER_FILES = ("proc/driver/nvidia", "dev/nvidiactl", "dev/dxg")
_PEER_KINDS = {0: "gpu", 1: "cpu", 2: "switch"}
# NVML's topology levels, by the names that `nvidia-smi topo` gives them.
_PCIE_PATHS = {0: "board", 10: "PIX", 20: "PXB", 30: "PHB", 40: "NODE", 50: "SYS"}


@dataclass(frozen=True)
class NvLink:
    link: int
    peer_kind: str | None = None
    peer_pci_id: str | None = None


@dataclass(frozen=True)
class Gpu:
    index: int
    name: str | None = None
    uuid: str | None = None
    memory_bytes: int | None = None
    pci_id: str | None = None
    # The most that the GPU and its slot allow: an idle GPU drops to a lower generation.
    pcie_generation: int | None = None
    pcie_width: int | None = None
    pcie_current_width: int | None = None
    numa_node: int | None = None
    nvlinks: tuple[NvLink, ...] = ()


@dataclass(frozen=True)
class GpuLink:
    first: int
    second: int
    # Direct links, and those that both have to a switch.
    nvlinks: int = 0
    pcie_path: str | None = None


@dataclass(frozen=True)
class Gpus:
    devices: tuple[Gpu, ...]
    links: tuple[GpuLink, ...] = ()
    driver_version: str | None = None
    cuda_driver_version: str | None = None


def _ask(nvml: Any, query: str, *arguments: Any) -> Any:
    """None where this GPU, driver or binding does not answer."""
    try:
        answer = getattr(nvml, f"nvml{query}")(*arguments)
    except (nvml.NVMLError, AttributeError):
        return None
    return answer.decode(errors="replace") if isinstance(answer, bytes) else answer


def _pci_id(info: Any) -> str | None:
    """As sysfs writes it. A switch that is hidden from a virtual machine has all bits set."""
    if info is None or info.domain == 0xFFFFFFFF:
        return None
    return f"{info.domain:04x}:{info.bus:02x}:{info.device:02x}.0"


def _gpu(nvml: Any, index: int, handle: Any, root: Path) -> Gpu:
    def ask(query: str, *arguments: Any) -> Any:
        return _ask(nvml, f"DeviceGet{query}", handle, *arguments)

    pci_id, memory = _pci_id(ask("PciInfo")), ask("MemoryInfo")
    return Gpu(
        index=index,
        name=ask("Name"),
        uuid=ask("UUID"),
        memory_bytes=None if memory is None else memory.total,
        pci_id=pci_id,
        pcie_generation=ask("MaxPcieLinkGeneration"),
        pcie_width=ask("MaxPcieLinkWidth"),
        pcie_current_width=ask("CurrPcieLinkWidth"),
        numa_node=read_count(root / f"sys/bus/pci/devices/{pci_id}/numa_node") if pci_id else None,
        nvlinks=tuple(
            NvLink(
                link,
                _PEER_KINDS.get(ask("NvLinkRemoteDeviceType", link)),
                _pci_id(ask("NvLinkRemotePciInfo", link)),
            )
            for link in range(nvml.NVML_NVLINK_MAX_LINKS)
            if ask("NvLinkState", link) == 1
        ),
    )


def _nvlinks_between(first: Gpu, second: Gpu) -> int:
    direct = sum(link.peer_pci_id == second.pci_id for link in first.nvlinks if link.peer_pci_id)
    switched = (sum(link.peer_kind == "switch" for link in gpu.nvlinks) for gpu in (first, second))
    return direct + min(switched)


def _survey(nvml: Any, root: Path) -> Gpus:
    every = {i: _ask(nvml, "DeviceGetHandleByIndex", i) for i in range(nvml.nvmlDeviceGetCount())}
    # A scheduler's device rules refuse the handles of other jobs' GPUs.
    handles = {index: handle for index, handle in every.items() if handle is not None}
    if not handles:
        raise Error("NVML shows no GPU that this process may use")
    devices = tuple(_gpu(nvml, index, handle, root) for index, handle in handles.items())
    links = []
    for a, b in itertools.combinations(devices, 2):
        level = _ask(nvml, "DeviceGetTopologyCommonAncestor", handles[a.index], handles[b.index])
        links.append(GpuLink(a.index, b.index, _nvlinks_between(a, b), _PCIE_PATHS.get(level)))
    cuda = _ask(nvml, "SystemGetCudaDriverVersion")
    return Gpus(
        devices=devices,
        links=tuple(links),
        driver_version=_ask(nvml, "SystemGetDriverVersion"),
        cuda_driver_version=f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else None,
    )


def read_gpus(root: Path) -> Gpus:
    """Raises Error with the reason, where there are none to describe."""
    # Importing the binding takes longer than all the rest of the manifest.
    if not any(os.path.exists(root / path) for path in _DRIVER_FILES):
        raise Error("no NVIDIA driver is loaded")
    try:
        nvml = importlib.import_module("pynvml")
    except ImportError:
        raise Error("nvidia-ml-py is not installed") from None
    try:
        nvml.nvmlInit()
    except nvml.NVMLError as error:
        raise Error(f"NVML did not start: {error}") from None
    try:
        return _survey(nvml, root)
    finally:
        with contextlib.suppress(nvml.NVMLError):
            nvml.nvmlShutdown()

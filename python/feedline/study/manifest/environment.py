"""The environment variables that shape loading. No other is recorded."""

from collections.abc import Mapping

from feedline.redact import redact_value

_NAMES = {
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING"),
    *("PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF", "TOKENIZERS_PARALLELISM", "TMPDIR"),
    *("LD_PRELOAD", "GLIBC_TUNABLES", "PYTHONMALLOC", "PYTHONHASHSEED", "PYTHON_GIL"),
    *("OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY", "KMP_AFFINITY", "KMP_BLOCKTIME"),
    *("OPENCV_FOR_THREADS_NUM", "GLOO_SOCKET_IFNAME", "SLURM_CPUS_PER_TASK", "FI_PROVIDER"),
    *("WDS_CACHE", "WDS_CACHE_SIZE", "WDS_SEED", "GOPEN_BUFFER"),
}
_PREFIXES = ("MALLOC_", "NCCL_", "TORCH_NCCL_", "PILLOW_")
# It holds a host's address.
_LEFT_OUT = "NCCL_COMM_ID"


def loading_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: redact_value(name, value)
        for name, value in sorted(environment.items())
        if name in _NAMES or name.startswith(_PREFIXES) or name.endswith("_NUM_THREADS")
        if name != _LEFT_OUT
    }

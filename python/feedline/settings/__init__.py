"""The settings of --set, --vary and plan.toml. Each is one unit, which applies itself in a job."""

from feedline.settings.accelerate import Accelerate
from feedline.settings.compact_index import CompactIndex
from feedline.settings.in_order import InOrder
from feedline.settings.non_blocking import NonBlocking
from feedline.settings.num_workers import NumWorkers
from feedline.settings.page_cache import PageCache
from feedline.settings.persistent_workers import PersistentWorkers
from feedline.settings.pin_memory import PinMemory
from feedline.settings.prefetch_factor import PrefetchFactor
from feedline.settings.setting import Setting
from feedline.settings.start_method import StartMethod
from feedline.settings.worker_threads import WorkerThreads

# They are applied in this order: several depend on the number of workers.
SETTINGS: dict[str, Setting] = {
    setting.key: setting
    for setting in (
        Accelerate(),
        NumWorkers(),
        PrefetchFactor(),
        WorkerThreads(),
        PersistentWorkers(),
        PinMemory(),
        NonBlocking(),
        InOrder(),
        StartMethod(),
        CompactIndex(),
        PageCache(),
    )
}
DIAGNOSTIC_KEYS = frozenset(key for key, setting in SETTINGS.items() if setting.is_diagnostic)

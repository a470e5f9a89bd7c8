"""The labelled lines of a run's summary. What was not measured has no line."""

import contextlib
from collections.abc import Iterator
from typing import Any

from feedline.study.distribution import Distribution
from feedline.study.inputs import Inputs
from feedline.study.metrics import Metrics
from feedline.study.process_use import ProcessUse
from feedline.study.workload import Workload
from feedline.units import count, duration, join, size, throughput

Rows = Iterator[tuple[str, str]]
# Each with its value, and how that was found.
Terms = Iterator[tuple[str, str, str]]

_MOST_LISTED = 5
# Less than this is the allocator's noise.
_LEAST_GROWTH_BYTES_PER_S = 1 << 20


def _range(spread: Distribution | None) -> str:
    if spread is None:
        return "?"
    usual = f"{round(spread.p50, 2):g}"
    return usual if spread.p50 == spread.max else f"{usual} (up to {round(spread.max, 2):g})"


def _inputs(inputs: Inputs, found: dict[str, str]) -> Terms:
    for form, values in (("stored", inputs.stored), ("batched", inputs.batched)):
        text = {key: _range(spread) for key, spread in values.items()}
        sentences = {
            ("Images", "image_width"): join(
                f"{text['image_width']} x {text['image_height']}",
                values["images_per_sample"] and f"{text['images_per_sample']} a sample",
            ),
            ("Videos", "video_width"): (
                f"{text['video_width']} x {text['video_height']}, {text['video_frames']} frames"
            ),
            ("Sequences", "sequence_length"): f"{text['sequence_length']} long",
        }
        for (label, key), sentence in sentences.items():
            if values[key] is not None:
                yield f"{label}, {form}", sentence, found[f"inputs.{form}.{key}"]


def terms(workload: Workload) -> Terms:
    labels = {
        "step": "A step",
        "loader": "Training loader",
        "world_size": "Ranks",
        "batch_size_per_device": "Batch per device",
        "accumulation_steps": "Accumulation",
        "global_batch_size": "Global batch",
        "sync": "Synchronisation",
        "includes_compute": "With the model",
    }
    for key, label in labels.items():
        value = getattr(workload, key)
        text = ("yes" if value else "no") if isinstance(value, bool) else value
        yield label, f"{text:,}" if isinstance(text, int) else str(text), workload.found[key]
    if workload.inputs is not None:
        yield from _inputs(workload.inputs, workload.found)


def workload(workload: Workload) -> Rows:
    return ((label, f"{value}  [{how}]") for label, value, how in terms(workload))


def rates(metrics: Metrics) -> Rows:
    if (rate := metrics.end_to_end_samples_per_s) is not None:
        evaluation = metrics.step_parts["evaluation"]
        included = evaluation and f"with evaluation for {evaluation.share:.0%} of the time"
        yield "End to end", join(throughput(rate), included)
    if (rate := metrics.pipeline_samples_per_s) is not None:
        how = "an estimate; --data-only measures it" if metrics.pipeline_is_estimate else "no model"
        yield "Pipeline alone", f"{throughput(rate)} ({how})"
    if (rate := metrics.model_samples_per_s) is not None:
        how = "an estimate; --replay measures it" if metrics.model_is_estimate else "a cached batch"
        yield "Model alone", f"{throughput(rate)} ({how})"
    if not any((metrics.end_to_end_samples_per_s, metrics.pipeline_samples_per_s, rate)):
        own = sum(rank.samples_per_s or 0 for rank in metrics.ranks)
        yield "These ranks", throughput(own)
    if (wait := metrics.data_wait_fraction) is not None:
        others = metrics.other_loaders_wait_fraction or 0
        rest = others >= 0.005 and f"{others:.0%} for other loaders"
        yield "Waiting for data", join(f"{wait:.0%} of the trainer's time", rest)
    elif metrics.pipeline_is_estimate and metrics.model_is_estimate:
        yield "Waiting for data", "unknown: batches are taken on a background thread"
    if (idle := metrics.gpu_idle_fraction) is not None:
        yield "GPU idle for data", f"{idle:.0%}"
    times = vars(metrics.step_time_s).items()
    yield "Step time", ", ".join(f"{name} {duration(time_s)}" for name, time_s in times)


def _queue(metrics: Metrics) -> Rows:
    if (queue := metrics.queue) is None or queue.depth is None:
        return
    idle, stuck = queue.worker_idle_fraction, queue.stuck_wait_fraction
    yield (
        "Queue",
        join(
            f"{_range(queue.depth)} ready when asked",
            idle is not None and not metrics.threads and f"workers idle {idle:.0%}",
            stuck is not None and f"{stuck:.0%} of the wait behind a slower batch",
        ),
    )


def _threads(metrics: Metrics) -> Rows:
    if (threads := metrics.threads) is None:
        return
    pools = {"reading": threads.read, "native": threads.make, "Python": threads.python}
    yield (
        "Threads",
        join(
            *(
                f"{pool.threads} {kind} idle {pool.idle_fraction:.0%}"
                for kind, pool in pools.items()
                if pool.busy_s
            ),
            f"starved of reads {threads.starved_fraction:.0%}",
        ),
    )


def python_steps(settings: dict[str, Any]) -> Rows:
    """Of a feedline.Loader, each with the reason."""
    with contextlib.suppress(AttributeError, KeyError, TypeError):  # A damaged description.
        for field, steps in settings.get("fields", {}).items():
            for step in (each for each in steps if not each["native"]):
                yield field, ": ".join(filter(None, (step["step"], step["reason"])))


def _storage(metrics: Metrics) -> Rows:
    if (storage := metrics.storage) is None or not storage.bytes_per_s:
        return
    cached = storage.page_cache_fraction
    yield (
        "Reading",
        join(
            f"{size(storage.bytes_per_s)}/s",
            cached is not None and f"{cached:.0%} from the page cache",
            *(
                f"{name} p99 {duration(reads.latency_s.p99)}"
                for name in ("files", "network", "pipes")
                if (reads := getattr(storage, name)) and reads.latency_s
            ),
        ),
    )


def _largest(uses: list[ProcessUse]) -> str:
    """Of several processes, the largest of each figure."""
    parts = []
    for label, name in (("RSS", "rss_bytes"), ("PSS", "pss_bytes"), ("private", "private_bytes")):
        if levels := [level for use in uses if (level := getattr(use, name))]:
            parts.append(f"{label} {size(max(level.distribution.max for level in levels))}")
    growths = [(level.growth_per_s or 0) for use in uses if (level := use.private_bytes)]
    if (growth := max(growths, default=0)) >= _LEAST_GROWTH_BYTES_PER_S:
        parts.append(f"growing {size(growth)}/s")
    if descriptors := [use.descriptors.distribution.max for use in uses if use.descriptors]:
        parts.append(count(max(descriptors), "descriptor"))
    return join(*parts)


def _memory(metrics: Metrics) -> Rows:
    hosts = [host.resources for host in metrics.hosts if host.resources]
    trainers = [rank.resources for rank in metrics.ranks if rank.resources]
    workers = [w.resources for w in metrics.workers if w.resources and w.number is not None]
    if peak := metrics.host_peak_pss_bytes:
        shared = [host.shared_memory.peak_added_bytes for host in hosts if host.shared_memory]
        pinned = [rank.pinned_bytes.max for rank in metrics.ranks if rank.pinned_bytes]
        yield (
            "A host's peak",
            join(
                f"PSS {size(peak)}",
                shared and f"shared memory {size(max(shared))}",
                pinned and f"pinned {size(max(pinned))} a rank",
            ),
        )
    for label, uses in (("A trainer's peak", trainers), ("A worker's peak", workers)):
        if text := _largest(uses):
            yield label, text


def _processors(metrics: Metrics) -> Rows:
    hosts = [host.resources for host in metrics.hosts if host.resources]
    workers = [w.resources for w in metrics.workers if w.resources and w.number is not None]
    if used := [(host.job_cores.mean, host.usable_cores) for host in hosts if host.job_cores]:
        delays = [use.run_delay_fraction.mean for use in workers if use.run_delay_fraction]
        throttled = [host.throttling.throttled_fraction or 0 for host in hosts if host.throttling]
        yield (
            "CPU",
            join(
                f"{max(used)[0]:.1f} of {count(max(used)[1] or 0, 'core')}",
                delays and f"{sum(delays) / len(delays):.2f} threads of a worker wait for a core",
                throttled and f"throttled in {max(throttled):.0%} of periods",
            ),
        )
    gpus = [gpu for host in hosts for gpu in host.gpus or ()]
    if busy := [gpu.utilization_fraction.mean for gpu in gpus if gpu.utilization_fraction]:
        memory = [gpu.memory_used_bytes.distribution.max for gpu in gpus if gpu.memory_used_bytes]
        yield (
            "GPUs",
            join(f"{sum(busy) / len(busy):.0%} in use", memory and f"up to {size(max(memory))}"),
        )


def effort(metrics: Metrics) -> Rows:
    """The resources other than memory."""
    for rows in (_queue, _threads, _storage, _processors):
        yield from rows(metrics)


def resources(metrics: Metrics) -> Rows:
    for rows in (_queue, _threads, _storage, _memory, _processors):
        yield from rows(metrics)


def other_loaders(metrics: Metrics) -> Rows:
    for loader in metrics.other_loaders[:_MOST_LISTED]:
        yield (
            loader.name,
            join(
                loader.role,
                count(loader.samples, "sample"),
                f"waited for {duration(loader.total_wait_s / loader.ranks)}",
                loader.stages and f"mostly {loader.stages[0].name}",
            ),
        )


def restarts(metrics: Metrics, most_listed: int = _MOST_LISTED) -> Rows:
    found = metrics.restarts
    if found.time_to_first_batch_s is not None:
        yield "First batch", f"after {duration(found.time_to_first_batch_s)}"
    if stall := found.epoch_stall_s:
        times = count(found.epoch_starts, "time")
        yield (
            "A new epoch",
            f"stalls for {duration(stall.p50)} (up to {duration(stall.max)}), {times}",
        )
    for death in found.deaths[:most_listed]:
        who = f"process {death.pid}" if death.rank is None else f"rank {death.rank}"
        if death.worker is not None:
            who = f"worker {death.worker} of {death.loader} on {who}"
        how = death.signal or f"exit status {death.exit_status}"
        yield "Died", f"{who}, with {how}, at {duration(max(death.at_s, 0))}"
    for restart in found.job_restarts[:most_listed]:
        repeated, skipped = restart.samples_repeated, restart.samples_skipped
        yield (
            "Restarted",
            join(
                f"at {duration(max(restart.at_s, 0))}",
                restart.time_lost_s is not None and f"{duration(restart.time_lost_s)} lost",
                repeated is not None and f"{count(repeated, 'sample')} repeated",
                skipped is not None and f"{skipped:,} skipped",
            ),
        )
    if skews := [abs(host.clock_skew_s) for host in metrics.hosts if host.clock_skew_s is not None]:
        yield (
            "Clocks",
            f"aligned by collectives; wall clocks differ by up to {duration(max(skews))}",
        )
    elif len(metrics.hosts) > 1:
        yield "Clocks", "aligned by the wall clocks alone"

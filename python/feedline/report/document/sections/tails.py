"""How far the slowest steps, batches and samples lie from the usual ones."""

from feedline.report.document.model import Blocks, Code, Paragraph, Table, titled
from feedline.study.distribution import Distribution
from feedline.study.summary import Summary
from feedline.units import duration, times


def _over_median(time_s: float, samples: Distribution | None) -> str:
    """What takes longer than every sample is a batch, whose files collate_fn has read."""
    return times(time_s / samples.p50) if samples and samples.p50 and time_s <= samples.max else ""


def blocks(summary: Summary) -> Blocks:
    metrics = summary.metrics
    storage, queue = metrics.storage, metrics.queue
    spreads = {
        "A step": metrics.step_time_s,
        "A wait for a batch": queue.wait_s if queue else None,
        "Making a batch": metrics.batch_time_s,
        "Making a sample": metrics.sample_time_s,
        "A read of a file": storage.files.latency_s if storage else None,
        "A read of the network": storage.network.latency_s if storage and storage.network else None,
    }
    listed = [
        (label, *map(duration, vars(spread).values()), times(p99 / p50) if p50 else "")
        for label, spread in spreads.items()
        if spread and (p50 := spread.p50) is not None and (p99 := spread.p99) is not None
    ]
    if not listed:
        yield Paragraph("No step, batch or sample was timed.")
        return
    yield Table(("Time of", "p50", "p95", "p99", "Longest", "p99 over p50"), listed, range(1, 6))
    slowest = [
        (Code(s.name), duration(s.duration_s), _over_median(s.duration_s, metrics.sample_time_s))
        for s in metrics.slowest_samples
    ]
    columns = ("Sample", "Time", "Over the median")
    yield from titled("The slowest samples", Table(columns, slowest, (1, 2)))
    if slowest:
        text = "A sample that meets a pause of the machine is slow through no fault of its own."
        yield Paragraph(text, quiet=True)

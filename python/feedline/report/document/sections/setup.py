"""The command, the machines, the data and the loaders."""

import json
from collections import Counter
from typing import Any

from feedline.report import manifest, rows
from feedline.report.document import shell, words
from feedline.report.document.model import (
    Blocks,
    Code,
    Details,
    Facts,
    Heading,
    Paragraph,
    Table,
    Text,
    titled,
)
from feedline.study.summary import Summary
from feedline.units import count, join, percent, size

_MOST_LISTED = 8
_ROOM_FOR_A_VALUE = 400


def _run(summary: Summary) -> list[tuple[str, Text]]:
    record = summary.record
    mode = "the pipeline alone" if record.data_only else "the model alone" if record.replay else ""
    statuses = sorted({str(node.record.exit_status) for node in summary.nodes} - {"None"})
    run = join(
        mode,
        f"{count(summary.metrics.steps, 'step')} after {record.warmup} of warm-up",
        record.seed is not None and f"seed {record.seed}",
        statuses and f"exit status {' and '.join(statuses)}",
    )
    settings = " ".join(f"{key}={value}" for key, value in record.settings.items())
    kinds = Counter(manifest.shape(node.host) for node in summary.nodes).most_common()
    names = {manifest.shape(node.host): node.host.name for node in summary.nodes}
    places = list(dict.fromkeys(manifest.place(each) for n in summary.storage for each in n))
    return [
        ("Measured", run),
        ("Settings", "Not known" if "settings" in summary.nodes[0].assumed else Code(settings)),
        *(
            ("Hosts", f"{names[kind] if number == 1 else count(number, 'host')}: {kind}")
            for kind, number in kinds[:_MOST_LISTED]
        ),
        *(
            ("Hosts", f"and {len(kinds) - _MOST_LISTED} more kinds")
            for _ in kinds[_MOST_LISTED:][:1]
        ),
        *(("Storage", place) for place in places[:_MOST_LISTED]),
        ("Software", manifest.headline_versions(summary.versions)),
    ]


def _data(summary: Summary) -> Table:
    settings = {line.name: line.settings for line in reversed(summary.loaders)}
    listed: list[tuple[Text, ...]] = []
    for data in summary.data[:_MOST_LISTED]:
        own, files = settings.get(data.loader, {}), data.files
        # A loader has no batch_size where its stream or a batch sampler makes the batches.
        is_main = data.loader == summary.workload.loader
        seen = summary.workload.batch_size_per_device if is_main else None
        numbers = own.get("samples"), own.get("batch_size") or seen, own.get("num_workers")
        stored = join(
            files and " ".join(filter(None, files.suffixes)),
            files and files.mean_size_bytes and f"{size(files.mean_size_bytes)} each",
            data.estimated_bytes and f"about {size(data.estimated_bytes)} in all",
        )
        cells = (f"{each:,}" if type(each) is int else "unknown" for each in numbers)
        listed.append((Code(data.loader), data.role, stored or "unknown", *cells))
    return Table(("Loader", "Role", "Files", "Samples", "Batch", "Workers"), listed, (3, 4, 5))


def _value(value: Any) -> Code:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return Code(words.shorten(text, _ROOM_FOR_A_VALUE))


def _acceleration(summary: Summary) -> Blocks:
    if (account := summary.account) is None or account.native_fraction is None:
        return
    yield Heading("Acceleration")
    share = percent(int(account.native_fraction * 100) / 100)
    checks = count(account.self_checks + account.video_self_checks, "self-check")
    yield Paragraph(f"{share} of the images and videos took the native path, with {checks}.")
    if fallbacks := account.fallbacks[:_MOST_LISTED]:
        listed = [(Code(each.site), each.reason, f"{each.count:,}") for each in fallbacks]
        yield Table(("Left to the library at", "Why", "Times"), listed, (2,))


def blocks(summary: Summary) -> Blocks:
    if summary.record.command:
        yield shell.command(summary.record.command)
    yield Facts(_run(summary))
    yield from titled("Data and loaders", _data(summary))
    steps = list(rows.python_steps(summary.main_settings))
    yield from titled("Steps that run as Python", Facts(steps))
    yield from _acceleration(summary)
    if settings := [(key, _value(value)) for key, value in summary.main_settings.items()]:
        yield Details("The training loader's settings", [Facts(settings)])
    full = manifest.manifest_rows(
        summary.record.git,
        [summary.nodes[0].host],
        summary.storage[0][:_MOST_LISTED],
        summary.versions,
    )
    title = f"The {'first ' if summary.nodes[1:] else ''}host, the code and the versions in full"
    yield Details(title, [Facts([(label, text or "unknown") for label, text in full])])

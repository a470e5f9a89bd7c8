"""What has to be the same for two runs to be compared."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from feedline.study.plan import Setup
from feedline.study.summary import Summary

Facts = Mapping[str, Any]

_WORKLOAD = ("step", "world_size", "global_batch_size", "accumulation_steps", "includes_compute")


def facts(summary: Summary) -> dict[str, Any]:
    """The parts of the manifest that a run does not change by itself, by path."""
    record, hosts = summary.record, [node.host for node in summary.nodes]
    setups = [Setup.of_host(host) for host in hosts]
    loader = dict(summary.main_settings)
    if isinstance(sampler := loader.get("sampler_settings"), dict):
        # A job that draws its seed is told by its batches.
        loader["sampler_settings"] = {key: v for key, v in sampler.items() if key != "seed"}
    groups: dict[str, Facts] = {
        "run": {
            "mode": record.mode.replace("_", " "),
            "warmup": record.warmup,
            "steps": summary.metrics.steps,
            "seed": record.seed,
            "page_cache": record.settings.get("page_cache", "warm"),
        },
        "machine": {
            "nodes": len(hosts),
            "cpu": sorted({str(each.cpu) for each in setups}),
            "cores": sorted({each.cores or 0 for each in setups}),
            "gpus": sorted({str(each.gpus) for each in setups}),
        },
        "workload": {key: getattr(summary.workload, key) for key in _WORKLOAD},
        "git": asdict(record.git),
        "versions": summary.versions,
        "env": hosts[0].environment,
        "loader": loader,
    }
    return {f"{group}.{key}": v for group, each in groups.items() for key, v in each.items()}


def _shown(value: Any) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return "unset" if value is None else text if len(text) <= 120 else text[:117] + "..."


def changes(before: Facts, after: Facts, but: Collection[str] = ()) -> dict[str, str]:
    """A sentence for each path that differs. `but` holds paths, or the groups that start them."""
    found = {}
    for path in dict.fromkeys((*before, *after)):
        old, new, group = before.get(path), after.get(path), path.partition(".")[0]
        # A version is known only where the training process has imported the library, and the
        # commit only where git has answered in time.
        unknown = group in ("versions", "git") and None in (old, new)
        if old != new and not unknown and path not in but and group not in but:
            found[path] = f"{path} went from {_shown(old)} to {_shown(new)}"
    return found

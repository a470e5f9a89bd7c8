"""Writes the JSON Schema of summary.json, from the classes that the summary is made of."""

import dataclasses
import json
import types
import typing
from pathlib import Path
from typing import Any

from feedline.accelerate.ledger import Fallback
from feedline.study import summary
from feedline.study.capacity.records import Capacity
from feedline.study.comparison.records import Comparison
from feedline.study.decision import Decision
from feedline.study.experiments.records import Experiment
from feedline.study.files import FORMAT
from feedline.study.findings.finding import Finding
from feedline.study.manifest.data import Data
from feedline.study.manifest.host import Host
from feedline.study.manifest.network import Network
from feedline.study.manifest.storage import Storage
from feedline.study.metrics import Metrics
from feedline.study.run_folder import Git
from feedline.study.sources import Source
from feedline.study.tools import Advice
from feedline.study.workload import Workload

Schema = dict[str, Any]

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_MAY_BE_NEGATIVE = ("at_s", "growth_per_s", "clock_skew_s", "numa_node")
_AT_MOST_ONE = ("share", "wait_fraction", "idle_fraction", "cache_fraction", "native_fraction")
_CHOICES = {
    "step": ["optimizer step", "batch", None],
    "mode": ["ordinary", "data_only", "replay"],
    "role": ["training", "evaluation", "other"],
    "phase": ["make", "read", "deliver"],
    "clock": ["reference", "collectives", "wall clock"],
    "status": ["observed", "hypothesis", "confirmed", "refuted"],
    "verdict": ["faster", "slower", "same", "inconclusive"],
    "correctness": ["identical", "same_samples", "close", "different", "not_comparable"],
}
_LOADER = {
    "name": str,
    "rank": int,
    "role": str,
    "dataset": str,
    "samples": int | None,
    "sampler": str,
    "batch_size": int | None,
    "num_workers": int,
}
_SUMMARY = {
    "manifest": {
        "command": list[str],
        "settings": dict[str, str],
        "mode": str,
        "warmup": int,
        "seed": int | None,
        "exit_status": int | None,
        "git": Git,
        "versions": dict[str, str],
        "hosts": list[Host],
        "storage": list[Storage] | None,
        "network": list[Network],
        "loaders": [_LOADER],
        "data": list[Data] | None,
    },
    "workload": Workload,
    "metrics": Metrics,
    "findings": list[Finding],
    "experiments": list[Experiment],
    "decision": Decision | None,
    "comparison": Comparison | None,
    "capacity": Capacity | None,
    "tools": Advice,
    "sources": list[Source],
    "acceleration": {
        **dict.fromkeys(("native_images", "pillow_images", "self_checks"), int | None),
        **dict.fromkeys(("native_videos", "library_videos", "video_self_checks"), int | None),
        "native_fraction": float | None,
        "fallbacks": list[Fallback],
    },
    "warnings": list[str],
    "notes": list[str],
    "not_measured": dict[str, str],
}

# Summaries of format 1 have been written without these.
_ADDED = ("comparison", "capacity")

_definitions: dict[str, Schema] = {}


def _reference(record: type) -> Schema:
    name = f"{record.__module__.rpartition('.')[2]}.{record.__name__}"
    if name not in _definitions:
        _definitions[name] = _schema(typing.get_type_hints(record))
    return {"$ref": f"#/$defs/{name}"}


def _schema(kind: Any, key: str = "") -> Schema:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if key in _CHOICES:
        return {"enum": _CHOICES[key]}
    if isinstance(kind, dict):
        properties = {name: _schema(each, name) for name, each in kind.items()}
        return {"type": "object", "required": list(kind), "properties": properties}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _reference(kind)
    if origin in (list, tuple) or isinstance(kind, list):
        return {"type": "array", "items": _schema((arguments or kind)[0], key)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    if origin in (types.UnionType, typing.Union):
        return {"anyOf": [_schema(each, key) for each in arguments]}
    schema: Schema = {} if kind is Any else {"type": _TYPES[kind]}
    if kind in (int, float) and key not in _MAY_BE_NEGATIVE:
        schema |= {"minimum": 0, "maximum": 1} if key.endswith(_AT_MOST_ONE) else {"minimum": 0}
    return schema


def _text(value: Any, depth: int = 0, inside: str = "") -> str:
    """A line for each property."""
    spreads = isinstance(value, dict) and (
        depth == 0 or inside in ("properties", "$defs") or "properties" in value
    )
    if not spreads:
        return json.dumps(value)
    indent = "  " * depth
    lines = [f'{indent}  "{key}": {_text(each, depth + 1, key)}' for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def main() -> None:
    body = _schema({"format": int, **_SUMMARY})
    body["properties"]["format"] = {"const": FORMAT}
    body["required"] = [key for key in body["required"] if key not in _ADDED]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Feedline summary.json",
        "description": "Later releases may add keys. A null has its reason in not_measured.",
        **body,
        "$defs": dict(sorted(_definitions.items())),
    }
    Path(summary.__file__).with_name("summary.schema.json").write_text(_text(schema) + "\n")


if __name__ == "__main__":
    main()

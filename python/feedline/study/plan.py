"""plan.toml: the settings to run a job with, and the set-up that they were measured on."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from feedline.errors import Error
from feedline.settings import SETTINGS
from feedline.settings.values import FLAG, Count, quoted, suggestion, text_of
from feedline.study.manifest.host import Host
from feedline.study.settings import KEYS, canonical
from feedline.study.summary import Summary
from feedline.study.toml_file import check_format, read_toml, write_toml
from feedline.study.typed_json import rebuild

FORMAT = 1
_PARTS = ("format", "settings", "gain", "made_for")
_GAIN = ("ratio", "low", "high")
_GROUPS = {key.partition(".")[0] for key in KEYS}
_HEADER = """A plan for Feedline. Apply it with: feedline run --plan plan.toml -- COMMAND
[settings] takes the keys of --set. [gain] is the measured throughput over the baseline's,
with its 95% interval. `feedline run` warns where a job differs from [made_for]."""
# The libraries whose releases change the cost of loading.
_LIBRARIES = (
    *("python", "torch", "torchvision", "PIL", "cv2", "av", "decord", "torchcodec"),
    *("torchdata", "webdataset"),
)
# The kernel keeps a little more or less for itself from one boot to the next.
_SAME_MEMORY_WITHIN = 0.05


@dataclass(frozen=True)
class Setup:
    """What is None or empty is unknown, and is not compared."""

    cpu: str | None = None
    cores: float | None = None
    memory_bytes: int | None = None
    # As in "8 x NVIDIA H100", or "none".
    gpus: str | None = None
    world_size: int | None = None
    # Of the main loader.
    dataset: str | None = None
    batch_size: int | None = None
    versions: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of_host(host: Host) -> "Setup":
        limits = (host.memory.ram_bytes, host.cgroup.memory_limit_bytes if host.cgroup else None)
        names = [gpu.name or "GPU" for gpu in host.gpus.devices] if host.gpus else []
        gpus = ", ".join(f"{names.count(name)} x {name}" for name in sorted(set(names)))
        memory_bytes = min(filter(None, limits), default=None)
        return Setup(host.cpu.model, host.cpu_limit, memory_bytes, gpus or "none")

    @staticmethod
    def of(summary: Summary) -> "Setup":
        loader, versions = summary.main_settings, summary.versions
        return dataclasses.replace(
            Setup.of_host(summary.nodes[0].host),
            world_size=summary.workload.world_size,
            dataset=loader.get("dataset"),
            batch_size=loader.get("batch_size"),
            versions={name: versions[name] for name in _LIBRARIES if name in versions},
        )

    def differences_on(self, host: Host) -> list[str]:
        """Of the machine. The rest is known only inside the job."""
        here, found = Setup.of_host(host), []
        for name, label in (("cpu", "CPU"), ("cores", "usable cores"), ("gpus", "GPUs")):
            then, now = getattr(self, name), getattr(here, name)
            if None not in (then, now) and then != now:
                form = "g" if name == "cores" else ""
                found.append(f"{label}: {then:{form}} in the plan, {now:{form}} here")
        then, now = self.memory_bytes, here.memory_bytes
        if then and now and not math.isclose(then, now, rel_tol=_SAME_MEMORY_WITHIN):
            found.append(f"memory: {then / 2**30:.1f} GiB in the plan, {now / 2**30:.1f} GiB here")
        return found


@dataclass(frozen=True)
class Plan:
    settings: dict[str, str]
    made_for: Setup | None = None
    # The ratio of throughputs, and the ends of its interval.
    gain: tuple[float, float, float] | None = None


def _native(key: str, value: str) -> str | int | bool:
    values = SETTINGS[key].values
    return int(value) if isinstance(values, Count) else value == "true" if values is FLAG else value


def write_plan(path: Path, plan: Plan) -> None:
    settings: dict[str, Any] = {}
    for key, value in plan.settings.items():
        group, dot, name = key.partition(".")
        if dot:
            settings.setdefault(group, {})[name] = canonical(key, value)
        else:
            settings[key] = _native(key, canonical(key, value))
    content = {
        "format": FORMAT,
        "settings": settings,
        "gain": plan.gain and {k: round(v, 4) for k, v in zip(_GAIN, plan.gain, strict=True)},
        "made_for": plan.made_for and dataclasses.asdict(plan.made_for),
    }
    write_toml(path, content, _HEADER)


def _flat(table: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and (value or key in ("env", "arg")):
            yield from _flat(value, f"{start}{key}.")
        else:
            yield start + key, value


def _table(content: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(table := content.get(name, {}), dict):
        raise Error(f"{name} is not a table. Write [{name}] on a line, and its keys below.")
    return table


def _settings(content: Mapping[str, Any]) -> dict[str, str]:
    """They may also stand at the top of the file, with no [settings] above them."""
    loose = {key: value for key, value in content.items() if key not in _PARTS}
    for key, value in loose.items():
        if isinstance(value, dict) and key not in ("env", "arg"):
            raise Error(f"There is no table {quoted(key)}. {suggestion(key, (*_PARTS[1:], 'env'))}")
    settings = {}
    for key, value in (*_flat(loose), *_flat(_table(content, "settings"))):
        if key in settings:
            raise Error(f"{key} is given twice. Remove one.")
        if key in _PARTS:
            raise Error(f"{key} stands under [settings]. Move it to the top of the file.")
        if not isinstance(value, str | int) and key.partition(".")[0] in _GROUPS:
            raise Error(
                f'{key} is a {type(value).__name__}. Give it one value, with text in "quotes".'
            )
        settings[key] = canonical(key, text_of(value))
    return settings


def _known(table: dict[str, Any], name: str, keys: tuple[str, ...]) -> dict[str, Any]:
    for key in table.keys() - keys:
        if key.partition(".")[0] in _GROUPS:
            raise Error(f"{key} stands under [{name}]. Move it up, under [settings].")
        raise Error(f"[{name}] has no key {quoted(key)}. {suggestion(key, keys)}")
    return table


def _number(value: Any) -> Any:
    with contextlib.suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def _plan(content: Mapping[str, Any]) -> Plan:
    check_format(content, FORMAT)
    if not content:
        raise Error("It is empty. Write format = 1, and the settings under [settings].")
    fields = tuple(each.name for each in dataclasses.fields(Setup))
    setup = _known(_table(content, "made_for"), "made_for", fields)
    if isinstance(versions := setup.get("versions"), dict):
        strays = {key: 0 for key in versions if key.partition(".")[0] in _GROUPS}
        _known(strays, "made_for.versions", ())
    setup = {key: _number(value) if key == "cores" else value for key, value in setup.items()}
    gain = {key: _number(v) for key, v in _known(_table(content, "gain"), "gain", _GAIN).items()}
    try:
        made_for = rebuild(Setup, setup, "made_for") if setup else None
        ends = [rebuild(float, gain.get(key), f"gain.{key}") for key in _GAIN if gain]
    except (TypeError, ValueError) as error:
        raise Error(f"{error}. Correct it, or remove that table.") from None
    return Plan(_settings(content), made_for, (ends[0], ends[1], ends[2]) if ends else None)


def _read(path: Path) -> dict[str, Any]:
    """A fraction stays as it was typed, so that env.VERSION = 1.10 does not become 1.1."""
    return read_toml(path, parse_float=str)


def read_plan(path: Path) -> Plan:
    content = _read(path)
    try:
        return _plan(content)
    except Error as error:
        raise Error(f"{path}: {error}") from None


def read_arguments(path: Path) -> dict[str, str]:
    """The values of arg.NAME, by name, whatever else is wrong with the plan."""
    keys = ((key.removeprefix("settings."), value) for key, value in _flat(_read(path)))
    return {key[4:]: text_of(value) for key, value in keys if key.startswith("arg.")}

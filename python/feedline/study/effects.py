"""What a setting may do to a job, and whether it did."""

from collections.abc import Mapping

from feedline.settings import SETTINGS
from feedline.settings.outcomes import read_outcomes
from feedline.settings.setting import UNSET, Seen
from feedline.study.summary import Summary


def queue_of(baseline: Summary, settings: Mapping[str, str]) -> tuple[int, int]:
    """With these settings on top: a rank's workers, and the batches that each makes ahead."""
    own = baseline.main_settings
    workers = settings.get("num_workers", own.get("num_workers") or 0)
    return int(workers), int(settings.get("prefetch_factor", own.get("prefetch_factor") or 2))


def _seen(summary: Summary) -> Seen:
    return Seen(
        loaders=[each.settings for each in summary.main_loaders],
        outcomes=read_outcomes(*(node.folder.raw for node in summary.nodes)),
        account=summary.account,
        uses_gpu=any(node.host.gpus for node in summary.nodes)
        or summary.metrics.gpu_idle_fraction is not None,
    )


def may_change(key: str, value: str) -> str | None:
    """Gives "pixels", "order" (which covers other random draws) or None.

    Only a comparison of the batches tells what an env.NAME or an arg.NAME does.
    """
    return SETTINGS[key].may_change(value) if key in SETTINGS else None


def why_incompatible(key: str, value: str, baseline: Summary) -> str | None:
    return SETTINGS[key].why_incompatible(value, _seen(baseline)) if key in SETTINGS else None


def why_no_effect(key: str, value: str, summary: Summary) -> str | None:
    """None if the setting took hold in this run."""
    if key not in summary.record.settings:
        return "the run did not have the setting"
    if key in SETTINGS:
        if (found := summary.record.settings[key]) != SETTINGS[key].values.canonical(key, value):
            return f"the run had {key}={found}"
        return SETTINGS[key].why_no_effect(value, _seen(summary))
    if key.startswith("arg."):
        return None  # A command without its placeholder is never started.
    seen = _seen(summary)
    unseen = None if seen.took_hold(key) else "no Python process of the job saw the variable"
    return seen.refusal(key) or unseen


def current_value(key: str, baseline: Summary) -> str:
    """What was in force in this run: without the setting, the job's own value, or "unset"."""
    given = baseline.record.settings.get(key)
    if key in SETTINGS:
        own = SETTINGS[key].current(_seen(baseline))
        # A loader's description outranks what was asked for.
        return own if SETTINGS[key].described and own != UNSET else given or own
    if given is not None:
        return given
    variables = baseline.nodes[0].host.environment if key.startswith("env.") else {}
    return variables.get(key.removeprefix("env."), UNSET)


def described_keys(key: str) -> frozenset[str]:
    """The keys of a loader's description that the setting may rightly change."""
    if key in SETTINGS:
        return SETTINGS[key].described
    # The script may pass an argument or a variable on to any of its loader's options.
    return frozenset(name for setting in SETTINGS.values() for name in setting.described)

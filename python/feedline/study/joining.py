"""`feedline run` inside a profile: it adds its settings to that job, and to the run's record."""

import contextlib
import dataclasses
from pathlib import Path

from feedline.errors import Error
from feedline.hooks.job import Job
from feedline.hooks.notice import say_once
from feedline.study.files import DAMAGE, read_versioned, write_versioned

_FILE = "joined.json"


def join(outer: Job, inner: Job, shown: dict[str, str]) -> Job:
    """`shown` is the inner command's settings, redacted. They go on top of the outer one's."""
    accelerate = outer.accelerate if "accelerate" not in shown else inner.accelerate
    if outer.profile and outer.folder:
        try:
            write_versioned(Path(outer.folder, _FILE), {"settings": shown})
        except Error as error:
            say_once(f"{error} The profile will not list these settings.")
    return dataclasses.replace(
        outer,
        accelerate=accelerate,
        settings=outer.settings | inner.settings,
        ranks=inner.ranks or outer.ranks,
        made_for=inner.made_for or outer.made_for,
        meters=inner.meters or outer.meters,
    )


def read_settings(raw: Path) -> dict[str, str]:
    """Empty unless a run joined the profile whose raw folder this is."""
    with contextlib.suppress(*DAMAGE):
        return {key: str(v) for key, v in read_versioned(raw / _FILE)["settings"].items()}
    return {}

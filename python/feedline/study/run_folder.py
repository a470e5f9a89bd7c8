"""The layout of a run folder, and the small records in it."""

import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from feedline.errors import Error
from feedline.study.decision import Decision
from feedline.study.experiments.records import Experiment
from feedline.study.files import DAMAGE, read_versioned, storage_error, write_versioned
from feedline.study.typed_json import rebuild


@dataclass(frozen=True)
class Git:
    commit: str | None
    dirty: bool | None


@dataclass(frozen=True)
class RunRecord:
    """What was asked for, and where it ran. Its texts are redacted."""

    command: list[str]
    settings: dict[str, str]
    warmup: int
    steps: int | None
    seed: int | None
    data_only: bool
    git: Git
    feedline_version: str
    host: str
    usable_cores: int
    # None until the command has ended.
    exit_status: int | None = None
    replay: bool = False
    # The user's own values for the workload.
    workload: dict[str, str] = field(default_factory=dict)

    @property
    def mode(self) -> str:
        return "data_only" if self.data_only else "replay" if self.replay else "ordinary"


def make_folder(path: Path, must_be_empty: bool = False) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
        if must_be_empty and any(path.iterdir()):
            raise Error(f"{path} is not empty. Give -o a new folder, or remove that one.")
    except OSError as error:
        message = f"Cannot make the folder {path}: {error.strerror}. Choose another place."
        raise storage_error(error, message) from None
    return path


def make_fresh_folder(path: Path | None) -> Path:
    """A folder that holds anything is refused, so that nothing is lost. None picks a new name."""
    if path is None:
        path = Path("feedline-runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    return make_folder(path, must_be_empty=True)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def raw(self) -> Path:
        """All that the other files are built from."""
        return self.path / "raw"

    @property
    def journal(self) -> Path:
        """Only the folder of a study has one."""
        return self.path / "study.json"

    @property
    def host(self) -> Path:
        return self.raw / "host.json"

    @property
    def samples(self) -> Path:
        return self.raw / "host.samples"

    @property
    def videos(self) -> Path:
        return self.raw / "videos.json"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def trace(self) -> Path:
        return self.path / "trace.json.gz"

    @property
    def html(self) -> Path:
        return self.path / "report.html"

    @property
    def markdown(self) -> Path:
        return self.path / "report.md"

    @property
    def plan(self) -> Path:
        return self.path / "plan.toml"

    @property
    def criteria(self) -> Path:
        return self.path / "criteria.toml"

    @staticmethod
    def claim(path: Path | None) -> "RunFolder":
        folder = RunFolder(make_fresh_folder(path))
        make_fresh_folder(folder.raw)
        return folder

    def write_record(self, record: RunRecord) -> None:
        write_versioned(self.raw / "run.json", asdict(record))

    def write_experiments(
        self, experiments: list[Experiment], decision: Decision | None = None
    ) -> None:
        content = {
            "experiments": [asdict(each) for each in experiments],
            "decision": asdict(decision) if decision else None,
        }
        write_versioned(self.raw / "experiments.json", content)

    def read_experiments(self) -> tuple[list[Experiment], Decision | None]:
        path = self.raw / "experiments.json"
        if not path.exists():
            return [], None
        try:
            content = read_versioned(path)
            return (
                rebuild(list[Experiment], content["experiments"], "experiments"),
                rebuild(Decision | None, content.get("decision"), "decision"),
            )
        except DAMAGE as error:
            raise Error(f"{path} is damaged ({error}). Restore it, or remove it.") from None

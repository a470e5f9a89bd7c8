"""`feedline report` on a damaged run folder gives what can be read, and says what is missing."""

import json
import random
import shutil

import pytest

import summaries
from commands import read_summary
from feedline.cli.main import main
from feedline.report import document
from feedline.study import summary
from feedline.study.run_folder import RunFolder

TRAINER_LOG, WORKER_LOG = f"{summaries.TRAINER}-0.events", f"{summaries.TRAINER + 1}-0.events"
LINES = f"{summaries.TRAINER}.loaders.jsonl"
FILES = [
    "run.json",
    "host.json",
    "experiments.json",
    "host.samples",
    TRAINER_LOG,
    WORKER_LOG,
    LINES,
]


@pytest.fixture(scope="module")
def intact(base, tmp_path_factory):
    folder, tuned = summaries.write_run(tmp_path_factory.mktemp("intact")), summaries.tuned(base)
    experiments = [each if each.ratio else tuned.experiments[0] for each in tuned.experiments]
    folder.write_experiments(experiments, tuned.decision)
    folder.journal.touch()
    assert summary.build(folder, thorough=True).warnings == []
    return folder


@pytest.fixture
def folder(intact, tmp_path):
    return RunFolder(shutil.copytree(intact.path, tmp_path / "run"))


def cut(path, keep=0.9):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * keep)])


def garble(path):
    content = path.read_bytes()
    start = len(content) * 19 // 20 - 4
    path.write_bytes(content[:start] + b"\xff\0\xfe\x01" + content[start + 4 :])


@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), cut, garble], ids=["gone", "cut", "garbled"]
)
@pytest.mark.parametrize("name", FILES)
def test_the_damaged_file_is_named_everywhere(folder, capsys, name, harm):
    harm(folder.raw / name)
    assert main(["report", str(folder.path)]) == 0
    for text in (capsys.readouterr().out, folder.markdown.read_text(), folder.html.read_text()):
        assert any("Left out" in line and name in line for line in text.splitlines())
    if name not in (TRAINER_LOG, "run.json"):
        metrics = json.loads(folder.summary.read_text())["metrics"]
        assert metrics["end_to_end_samples_per_s"] == pytest.approx(320)


@pytest.mark.parametrize("name", ["host.json", "inventory.json", "videos.json"])
def test_a_file_that_nests_without_end_is_left_out(folder, name):
    (folder.raw / name).write_text("[" * 100_000)
    (warning,) = summary.read(folder).warnings
    assert f"{name} is damaged" in warning


def test_readings_that_found_no_room_are_noted(folder):
    assert summary.read(folder).notes == []
    with folder.samples.open("r+b") as log:
        log.seek(32)  # The header's count of dropped events.
        log.write(b"\x07")
    (note,) = summary.read(folder).notes
    assert "peak of memory may be missing" in note


def test_a_cut_record_keeps_its_whole_values(folder):
    path = folder.raw / "run.json"
    path.write_text(path.read_text().partition('"steps": 40')[0] + '"steps": 4')
    result = summary.build(folder)
    assert (result.record.command, result.record.warmup) == (summaries.COMMAND, 2)
    assert result.metrics.steps == summaries.STEPS
    (warning,) = result.warnings
    assert "steps, seed" in warning
    assert read_summary(folder.path)["manifest"]["exit_status"] is None


def test_a_value_of_the_wrong_type_is_not_trusted(folder):
    path = folder.raw / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"warmup": "2"}))
    result = summary.build(folder)
    assert result.record.warmup == 5
    assert "the run's warmup" in result.warnings[0]


def test_a_node_takes_lost_options_from_another(folder, intact, tmp_path):
    other = RunFolder(shutil.copytree(intact.path, tmp_path / "other"))
    for path in [other.raw / "run.json", other.raw / LINES]:
        path.unlink()
    result = summary.build(other, folder)
    assert (result.record.warmup, result.record.steps) == (2, summaries.STEPS)
    assert "another node" in result.warnings[0]


def test_cut_experiments_keep_the_whole_ones_and_lose_the_plan(folder):
    cut(folder.raw / "experiments.json", 0.45)
    result = summary.build(folder)
    assert [each.setting for each in result.experiments] == ["accelerate=exact", "accelerate=fast"]
    assert result.decision is None


def test_a_decision_that_names_no_experiment_is_left_out(folder):
    path = folder.raw / "experiments.json"
    path.write_text(path.read_text().replace('"confirmation": 5', '"confirmation": 6'))
    result = summary.build(folder)
    assert (len(result.experiments), result.decision) == (6, None)
    assert "the decision" in result.warnings[0]


def test_the_summary_from_before_the_damage_is_kept(folder):
    before = folder.summary.read_bytes()
    (folder.raw / TRAINER_LOG).unlink()
    for _ in range(2):
        assert summary.build(folder).metrics.steps == 0
    assert (folder.path / "summary.earlier.json").read_bytes() == before


@pytest.mark.parametrize("seed", range(20))
def test_changed_bytes_never_stop_the_report(folder, seed):
    draw = random.Random(seed)
    for path in draw.sample(sorted(folder.raw.iterdir()), 5):
        content = bytearray(path.read_bytes())
        start = 16384 if len(content) > 16384 and path.suffix != ".json" else 0
        for _ in range(draw.choice([1, 4, 60])):
            content[draw.randrange(start, len(content))] = draw.choice(
                [*b"019-", draw.randrange(256)]
            )
        path.write_bytes(content.replace(b'"format": 0', b"").replace(b'"format": 9', b""))
    document.write(summary.build(folder, thorough=True), folder)
    assert "Left out" in folder.html.read_text()

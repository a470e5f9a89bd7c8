"""The manual's blocks of code run as they stand, each page's from its top."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import torch
from torchvision.transforms import v2

import feedline as fl
from commands import run
from feedline.cli.main import _parser
from feedline.study.criteria_file import read_criteria
from feedline.study.experiments.design import parse_vary
from feedline.study.plan import read_plan
from feedline.study.settings import Settings, split
from manual import PAGES, ROOT, STUDIES, Block, blocks_of, feedline_commands

# The names that the pages leave to the reader.
READERS_NAMES = {
    "transform": v2.Compose([v2.RandomResizedCrop(32), v2.ToImage()]),
    "tokenize": lambda text: list(text.encode()),
}
# A gate's ruling follows from timings, so any ruling will do.
SHELL_PRELUDE = f"""
set -euo pipefail
feedline() {{
  case $1 in
    {"|".join(STUDIES)}) ;;
    gate) command feedline "$@" || [[ $? == [13] ]] ;;
    *) command feedline "$@" ;;
  esac
}}
"""
STUDY = re.compile(rf"^feedline ({'|'.join(STUDIES)}) (.*\\\n)*.*", re.M)
ABSOLUTE_PATH = re.compile(r"""[\s"'=>]/(?!dev/null)\w""")
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    # torchrun's options, so that it meets its ranks on loopback and at a free port.
    "PET_RDZV_BACKEND": "c10d",
    "PET_RDZV_ENDPOINT": "127.0.0.1:0",
    "PET_LOCAL_ADDR": "127.0.0.1",
}


def run_python(block, names):
    before = list(names.values())
    exec(compile("\n" * block.line + block.text, ROOT / block.page, "exec"), names)
    # A loader shows most mistakes only at its first batch.
    for value in names.values():
        if isinstance(value, fl.Loader) and not any(value is each for each in before):
            assert next(iter(value))


def run_shell(block, _):
    done = run("bash", "-c", SHELL_PRELUDE + block.text, env=ENVIRONMENT, stdin=subprocess.DEVNULL)
    assert not re.search("Traceback| is off in this job", done.stderr), done.stderr


def read_toml(block, _):
    Path("example.toml").write_text(block.text)
    (read_plan if "[settings]" in block.text else read_criteria)(Path("example.toml"))


def compile_cpp(block, _):
    import nanobind

    folders = (ROOT / "src", nanobind.include_dir(), sysconfig.get_path("include"))
    options = "-std=c++20", "-fsyntax-only", *(f"-I{folder}" for folder in folders)
    run("g++", *options, "-xc++", "-", input=block.text)


RUNNERS = {"python": run_python, "sh": run_shell, "toml": read_toml, "cpp": compile_cpp}


def runnable(page):
    return [each for each in blocks_of(page) if each.language in RUNNERS and not each.exemption]


def follow(blocks, folder):
    """The exit status of a fork that runs them, so that what they change ends with it."""

    def in_order():
        torch.set_num_threads(1)  # The parent's pool of threads is gone.
        os.chdir(folder)
        os.environ["HOME"] = str(folder)
        names = dict(READERS_NAMES)
        for block in blocks:
            print(block.place, file=sys.stderr, flush=True)
            assert not ABSOLUTE_PATH.search(STUDY.sub("", block.text)), "it leaves its folder"
            RUNNERS[block.language](block, names)

    child = multiprocessing.get_context("fork").Process(target=in_order)
    child.start()
    child.join(600)
    child.kill()
    return child.exitcode


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_reader_can_follow_the_page(page, readers_files, tmp_path, request):
    folder = shutil.copytree(readers_files, tmp_path / "reader")
    text = "".join(block.text for block in runnable(page))
    if "s3://" in text:
        request.getfixturevalue("s3")
        request.getfixturevalue("readers_bucket")
    if re.search(r"\bbase\b", text) and "-o base" not in text:
        shutil.copytree(request.getfixturevalue("readers_baseline"), folder / "base")
    status = follow(runnable(page), folder)
    assert status == 0, "See the last block that standard error names."


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        (
            "python",
            "import feedline as f\nx = f.Loader(f.folder('.'), {'a': f.Image('b')}, 1)",
            "column",
        ),
        ("sh", "ls nothing\ntrue", "nothing"),
        ("toml", "[settings]\nworkers = 2", "num_workers"),
    ],
)
def test_a_wrong_example_fails(language, text, complaint, readers_files, tmp_path, capfd):
    folder = shutil.copytree(readers_files, tmp_path / "reader")
    assert follow([Block("README.md", 1, language, text, None)], folder) == 1
    assert complaint in capfd.readouterr().err


@pytest.mark.parametrize("page", PAGES)
def test_every_block_parses_even_if_it_cannot_run(page):
    for block in blocks_of(page):
        assert block.language in (*RUNNERS, "text"), f"{block.place} needs a known language"
        if block.language == "python":
            compile(block.text, block.place, "exec")
        if block.language != "sh":
            continue
        run("bash", "-n", "-c", block.text)
        for words in feedline_commands(block.text):
            try:
                arguments = vars(_parser().parse_args(words))
            except SystemExit as ending:
                assert ending.code == 0, f"{block.place}: {words}"
                continue
            Settings().with_values(split(arguments.get("set", ())))
            for key, values in map(parse_vary, arguments.get("vary", ())):
                for value in values:
                    Settings().with_values({key: value})


def test_commands_are_found_wherever_they_stand():
    script = "cd feedline && A=1 bin/feedline profile \\\n -- feedline run -- x > log  # feedline"
    inner = ["run", "--", "x"]
    assert list(feedline_commands(script)) == [["profile", "--", "feedline", *inner], inner]

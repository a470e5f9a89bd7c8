import json
import os
import sys
from importlib.metadata import version

from commands import feedline, run
from feedline.study.manifest.host import from_json


def test_json_describes_the_current_folder_without_importing_torch(tmp_path):
    code = "import sys; from feedline.cli.main import main; main(['env', '--json']); "
    code += "assert 'torch' not in sys.modules"
    done = run(sys.executable, "-c", code, cwd=tmp_path, env={"NCCL_A_TOKEN": "s3cr3t"})
    manifest = json.loads(done.stdout)
    assert list(manifest) == ["format", "git", "versions", "hosts", "storage", "network"]
    assert manifest["format"] == 1
    assert manifest["versions"]["torch"].startswith(version("torch"))
    assert from_json(manifest["hosts"][0]).name == manifest["network"][0]["host"]
    assert manifest["storage"][0]["folder"] == os.path.realpath(tmp_path)
    assert "s3cr3t" not in done.stdout + done.stderr


def test_paths_are_followed_and_shown_as_text(tmp_path):
    (tmp_path / "[red]\x1b").mkdir()
    (tmp_path / "link").symlink_to("[red]\x1b")
    done = feedline("env", tmp_path / "link", "https://example.com/a/b.tar?sig=s3cr3t")
    assert r"[red]\x1b" in done.stdout
    assert "https://example.com/a" in done.stdout
    assert "s3cr3t" not in done.stdout


def test_a_missing_path_is_named(tmp_path):
    done = feedline("env", "--json", tmp_path / "gone", status=2)
    assert f"{tmp_path / 'gone'}': No such file or directory" in done.stderr
    assert not done.stdout

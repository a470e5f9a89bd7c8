import os
import subprocess

import pytest

import feedline
from cells import write
from feedline.loader.sources.braces import expand_braces
from feedline.loader.sources.patterns import expand


def test_braces_expand_as_in_bash():
    patterns = ["a{008..011}.t", "{9..11}{x,y}", "{3..1}", "{0..9..4}", "{a,b{1..2},}c", "{a..c}"]
    patterns += ["{}{q}{1,2}", "a{1,2", "{0..010}", "{x{1,2}}", "plain"]
    script = "\n".join(f"echo {pattern}" for pattern in patterns)
    expected = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert [" ".join(expand_braces(each)) for each in patterns] == expected.stdout.splitlines()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ["d/01.tar", "d/00.tar", "d/e/2.TAR", "d/._00.tar", "d/a.json", "[x] {1,2}::*"]:
        write(tmp_path / name)
    return tmp_path


def test_patterns_give_files_in_a_fixed_order(files):
    both = ["d/00.tar", "d/01.tar"]
    assert expand("d/{00..01}.tar") == expand("d/*.tar") == expand(set(both)) == both
    assert expand("d/01.tar::d/00.tar") == expand(reversed(both)) == both[::-1]
    assert expand("**/*.{tar,TAR}") == expand("d", [".tar"]) == [*both, "d/e/2.TAR"]
    assert expand("[x] {1,2}::*") == ["[x] {1,2}::*"]
    whole = [os.path.join(files, name) for name in both]
    assert expand("~/d/0?.tar") == expand(f"file://{files}/d/{{00,01}}.tar") == whole
    assert expand(files / both[0]) == whole[:1]


@pytest.mark.parametrize(
    ("urls", "cause"),
    [
        ("d/*.tgz", r"No file matches d/\*"),
        ("d/{00..02}.tar", r"d/02\.tar, which d/\{00\.\.02\}\.tar names: No such file"),
        ("d", "holds no .parquet file"),
        ([], "empty"),
        ("a\0b", "not a path"),
        ("{0..99999999999999999999}", "more than 1,000,000"),
        ("{a,b}" * 60, "more than 1,000,000"),
        ("{" * 5000, "at most 64 braces"),
    ],
)
def test_a_bad_pattern_is_explained(files, urls, cause):
    with pytest.raises(feedline.StorageError, match=cause):
        expand(urls, [".parquet"])


@pytest.mark.parametrize(
    "url",
    [
        "gs://bucket/a.tar?signature=SECRET",
        "ftp://me:SECRET/x@host.invalid/a.tar",
        "d/00.tar::ftp://host.invalid/a#SECRET",
        "pipe:fetch --token SECRET",
        " gs://bucket/a.tar::pipe:fetch --token SECRET",
    ],
)
def test_another_kind_of_address_is_refused_without_its_secrets(files, url):
    with pytest.raises(feedline.StorageError, match="reads only files") as caught:
        expand(url)
    assert "SECRET" not in str(caught.value)

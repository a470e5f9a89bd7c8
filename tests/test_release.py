"""The audit refuses a wheel that holds, needs or shows what it should not."""

import importlib
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = "feedline/_core.cpython-311-x86_64-linux-gnu.so"
LICENCES = "feedline-1.dist-info/licenses/third-party"


@pytest.fixture
def audit(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts" / "release")
    return importlib.import_module("wheel_audit")


@pytest.fixture
def library(tmp_path):
    def build(name, symbols=(), needs=(), options=()):
        source = "".join(f'extern "C" void {symbol}() {{}}' for symbol in symbols)
        command = ["g++", "-shared", "-nostdlib", "-o", name, f"-Wl,-soname,{name}", *options]
        command += ["-Wl,--no-as-needed", *needs, "-x", "c++", "-"]
        subprocess.run(command, cwd=tmp_path, input=source, text=True, check=True)
        return (tmp_path / name).read_bytes()

    return build


@pytest.fixture
def faults(audit, library, tmp_path):
    """Of a sound wheel with these files changed, where None removes one."""
    library("libavcodec.so.59")
    sound = {
        "feedline/py.typed": "",
        "feedline/_core.pyi": "",
        "feedline.libs/libjpeg-0a1b.so.62": library("libjpeg-0a1b.so.62", ["jpeg_abort"]),
        CORE: library("_core.so", ["PyInit__core"], ["libjpeg-0a1b.so.62"]),
        "feedline/libfeedline_ffmpeg-59.27.so": library(
            "video.so", ["feedline_video_backend"], ["libavcodec.so.59"]
        ),
        **{f"{LICENCES}/{each.file_name}": "text" for each in audit.COMPONENTS},
    }

    def find(changes):
        with zipfile.ZipFile(tmp_path / "wheel.whl", "w") as wheel:
            for name, content in (sound | changes).items():
                if content is not None:
                    wheel.writestr(name, content)
        return "\n".join(audit.faults_of(tmp_path / "wheel.whl"))

    return find


def test_a_sound_wheel_passes_and_one_without_types_does_not(faults):
    assert faults({}) == ""
    assert faults({"feedline/py.typed": None}) == "feedline/py.typed is missing"


def test_whatever_is_bundled_needs_its_licence(faults, library):
    assert "libjpeg-0a1b.so.62 has no licence" in faults({f"{LICENCES}/libjpeg-turbo.txt": None})
    assert faults({f"{LICENCES}/nanobind.txt": ""}) == "the licence of nanobind is missing"
    ffmpeg = {"feedline.libs/libavcodec-0a1b.so.59": library("libavcodec-0a1b.so.59")}
    assert "libavcodec-0a1b.so.59 has no licence" in faults(ffmpeg)


def test_the_core_shows_only_its_entry_point_and_needs_no_ffmpeg(faults, library):
    symbols, needs = ["PyInit__core", "XML_Parse"], ["libavcodec.so.59"]
    found = faults({CORE: library("_core.so", symbols, needs, ["-Wl,-rpath,$ORIGIN:/opt/lib"])})
    assert "exports ['PyInit__core', 'XML_Parse']" in found
    assert "needs libavcodec.so.59" in found
    assert "looks for libraries in /opt/lib" in found


def test_the_manual_lists_each_component(audit):
    page = (ROOT / "docs" / "install.md").read_text()
    for each in audit.COMPONENTS:
        assert f"| {each.name} | {each.licence} | {each.use} |" in page

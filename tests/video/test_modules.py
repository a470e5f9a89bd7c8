"""Of a wheel's video modules, the first that loads is used, and without one the cause is named."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from feedline import _core
from videos import make_video

CORE = Path(_core.__file__)
# The engine looks beside itself, so a copy of it is imported.
PROGRAM = """
import _core, sys
_core.open_video_file(sys.argv[1])
print(open("/proc/self/maps").read())
"""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("modules") / "video.mp4")


@pytest.fixture
def package(tmp_path):
    shutil.copy(CORE, tmp_path)
    return tmp_path


def add_modules(package, *versions):
    for version in versions:
        module = CORE.with_name("libfeedline_ffmpeg.so")
        shutil.copy(module, package / f"libfeedline_ffmpeg-{version}.so")


def compile_library(path, source, *options):
    command = ["g++", "-shared", "-fPIC", "-o", path, *options, "-x", "c++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def open_video(package, video, **variables):
    variables = os.environ | {"FEEDLINE_FFMPEG_MODULE": ""} | variables
    command = [sys.executable, "-S", "-c", PROGRAM, video]
    return subprocess.run(command, cwd=package, env=variables, capture_output=True, text=True)


def versions_mapped(run):
    assert run.returncode == 0, run.stderr
    return set(re.findall(r"/libfeedline_ffmpeg-(.*)\.so", run.stdout))


def test_the_newest_module_that_loads_is_taken(package, video):
    add_modules(package, "99.27", "100.3", "100.16")
    (package / "libfeedline_ffmpeg-101.1.so").write_text("damaged")
    assert versions_mapped(open_video(package, video)) == {"100.16"}


def test_an_ffmpeg_on_the_library_path_comes_before_a_newer_one(package, video):
    add_modules(package, "99.27", "100.3")
    (package / "libavformat.so.99").touch()
    run = open_video(package, video, LD_LIBRARY_PATH=f"/absent:{package}")
    assert versions_mapped(run) == {"99.27"}


def test_without_ffmpeg_each_library_that_would_do_is_named(package, video):
    for version in ("99.27", "100.3", "100.16"):
        library = package / f"libavformat.so.{version.partition('.')[0]}"
        compile_library(library, "", f"-Wl,-soname,{library.name}")
        module = package / f"libfeedline_ffmpeg-{version}.so"
        compile_library(module, "", "-Wl,--no-as-needed", library)
        library.unlink()
    error = open_video(package, video).stderr
    assert "(found none of libavformat.so.100, libavformat.so.99). Install FFmpeg" in error


def test_a_build_without_video_says_so(package, video):
    assert "(it was built without one). Install FFmpeg" in open_video(package, video).stderr


def test_a_module_refuses_an_earlier_release_of_its_ffmpeg(package, video):
    add_modules(package, "59.27")
    ffmpeg_5_0 = 'extern "C" unsigned avcodec_version() { return 59 << 16 | 18 << 8; }'
    compile_library(package / "earlier.so", ffmpeg_5_0)
    run = open_video(package, video, LD_PRELOAD=str(package / "earlier.so"))
    assert "does not suit FFmpeg" in run.stderr

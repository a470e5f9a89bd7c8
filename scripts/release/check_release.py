"""Installs Feedline as a user would, in a fresh environment outside the checkout, and uses it."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from conda_forge import create_prefix
from make_wheel import DIST, ROOT, WORK
from third_party import COMPONENTS

# For each video module of the wheel but that for 5.1, the last release that it serves.
FFMPEG_RELEASES = ("6.0", "6.1", "7.1", "8.1", "9.0")
_PYTHON = "{}.{}".format(*sys.version_info)
_SYSTEM = Path("/usr")
# Through these, the checkout or another environment could show through.
_LEAKS = ("PYTHON", "FEEDLINE_", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_", "MYPY", "MAKE")


@dataclass(frozen=True)
class Home:
    """A user's folder, with a virtual environment in it."""

    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "venv/bin/python"

    @property
    def packages(self) -> Path:
        return self.folder / f"venv/lib/python{_PYTHON}/site-packages"

    def run(self, *command: str | Path, stdout: int | None = None, **variables: str) -> str:
        print("$", *command, flush=True)
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_LEAKS)}
        variables = kept | {"PATH": f"{self.python.parent}:/usr/bin:/bin"} | variables
        done = subprocess.run(command, cwd=self.folder, env=variables, stdout=stdout, text=True)
        if done.returncode:
            raise SystemExit(f"That failed. Its files are left in {self.folder}.")
        return done.stdout


def make_home() -> Home:
    home = Home(Path(tempfile.mkdtemp(prefix="feedline-release-")).resolve())
    for program in Path(__file__).with_name("user").glob("*.py"):
        shutil.copy(program, home.folder)
    home.run(sys.executable, "-m", "venv", "venv")
    # uv links PyTorch's gigabytes from its cache, where pip would unpack them again.
    home.run("pip", "install", "--quiet", "uv")
    home.run("python", ROOT / "scripts/dependencies.py")
    make_video(home)
    return home


def make_video(home: Home) -> None:
    """Its crop, its depth and its rotation each meet something that FFmpeg's releases differ in."""
    ffmpeg = ["ffmpeg", "-v", "error"]
    source = ["-f", "lavfi", "-i", "testsrc2=size=160x96", "-frames:v", "12"]
    coding = ["-c:v", "libx264", "-pix_fmt", "yuv420p10le", "-bsf:v", "h264_metadata=crop_left=6"]
    home.run(*ffmpeg, *source, *coding, "flat.mp4")
    turned = ["-i", "flat.mp4", "-metadata:s:v", "rotate=90"]
    if "-display_rotation" in home.run(*ffmpeg, "-h", "long", stdout=subprocess.PIPE):
        turned = ["-display_rotation", "90", "-i", "flat.mp4"]
    home.run(*ffmpeg, *turned, "-c", "copy", "clip.mp4")


def requirement_for(way: str, home: Home) -> str:
    if way == "git":
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True)
        return f"git+{ROOT.as_uri()}@{commit.strip()}"
    pattern = f"*-cp{_PYTHON.replace('.', '')}-*.whl" if way == "wheel" else "*.tar.gz"
    built = sorted(DIST.glob(pattern), key=os.path.getmtime)
    if not built:
        raise SystemExit(f"{DIST} has no {way}. Run `make wheel`.")
    return str(shutil.copy(built[-1], home.folder))


def check_demo(home: Home, way: str) -> None:
    output = home.folder / f"demo-{way}"
    home.run("feedline", "demo", "--quick", "--repeats", "2", "-o", output)
    experiments = json.loads((output / "summary.json").read_text())["experiments"]
    if not experiments or not (output / "report.html").exists():
        raise SystemExit(f"The demo has left no experiment or no report in {output}.")


def check_wheel_only(home: Home) -> None:
    mypy = [sys.executable, "-m", "mypy", "--strict"]
    home.run(*mypy, "--python-executable", home.python, "typed_program.py")
    # Nothing but conda's own Python leads the loader to these, past the system's FFmpeg.
    for release in FFMPEG_RELEASES:
        name = f"python-{_PYTHON}-ffmpeg-{release}"
        prefix = create_prefix(WORK / name, f"python={_PYTHON}", f"ffmpeg={release}").resolve()
        program = ["load_clip.py", "clip.mp4", str(prefix)]
        home.run(prefix / "bin/python", *program, PYTHONPATH=str(home.packages))


def check(home: Home, way: str) -> None:
    home.run("pip", "install", "--quiet", "--no-cache-dir", requirement_for(way, home))
    home.run("feedline", "--version")
    codecs = home.packages / "feedline.libs" if way == "wheel" else _SYSTEM
    libraries = [library for component in COMPONENTS for library in component.libraries]
    home.run("python", "-I", "load_images.py", codecs, *libraries)
    home.run("python", "-I", "load_clip.py", "clip.mp4", _SYSTEM)
    if way == "wheel":
        check_wheel_only(home)
    check_demo(home, way)
    home.run("pip", "uninstall", "--quiet", "--yes", "feedline")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="+", choices=("wheel", "sdist", "git"))
    ways = parser.parse_args().ways
    home = make_home()
    for way in ways:
        check(home, way)
        print(f"Passed: {way}", flush=True)
    shutil.rmtree(home.folder)


if __name__ == "__main__":
    main()

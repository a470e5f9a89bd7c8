"""Builds an sdist, and from it a repaired and audited wheel, into dist/."""

import platform
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from conda_forge import create_prefix
from third_party import COMPONENTS, text_of
from wheel_audit import FFMPEG, LICENCES, faults_of

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
WORK = ROOT / "build" / "release"
PLATFORM = f"manylinux_2_34_{platform.machine()}"
# A module also serves the later releases of its major, so each is built for the first. 6.1 is the
# exception: see check_release in src/video/ffmpeg/module.cpp.
FFMPEG_HEADERS = ("5.1", "6.0", "6.1", "7.0", "8.0", "9.0")


def run_tool(*arguments: str | Path) -> None:
    subprocess.check_call([sys.executable, "-m", *arguments], cwd=ROOT)


def build_sdist(folder: Path) -> Path:
    run_tool("build", "--sdist", "--no-isolation", "--outdir", folder)
    (sdist,) = folder.glob("*.tar.gz")
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    if strays := sorted(held - {*tracked, "PKG-INFO"}):
        raise SystemExit(f"The sdist would hold files that git does not track: {strays[:10]}")
    return sdist


def build_wheel(sdist: Path, folder: Path) -> Path:
    # Only the headers and the libraries' names are used, so nothing that they depend on is fetched.
    prefixes = [
        create_prefix(WORK / f"headers-{release}", "--no-deps", f"ffmpeg={release}")
        for release in FFMPEG_HEADERS
    ]
    subprocess.check_call(["tar", "--extract", "--file", sdist, "--directory", folder])
    source = folder / sdist.name.removesuffix(".tar.gz")
    settings = [
        "-Ccmake.define.FEEDLINE_PORTABLE=ON",
        f"-Ccmake.define.FEEDLINE_FFMPEG_PREFIXES={';'.join(map(str, prefixes))}",
        f"-Cbuild-dir={folder / 'cmake'}",
    ]
    run_tool("build", "--wheel", "--no-isolation", *settings, "--outdir", folder, source)
    (wheel,) = folder.glob("*.whl")
    return wheel


def add_licences(wheel: Path, texts: dict[str, str]) -> None:
    """The repair, which has to follow, enters them in the wheel's record."""
    info = "-".join(wheel.name.split("-")[:2]) + ".dist-info"
    with zipfile.ZipFile(wheel, "a") as archive:
        for name, text in texts.items():
            entry = zipfile.ZipInfo(f"{info}/{LICENCES}/{name}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, text)


def repair(wheel: Path, folder: Path) -> Path:
    left_out = [f"--exclude={library}.so.*" for library in sorted(FFMPEG)]
    run_tool("auditwheel", "repair", "--plat", PLATFORM, *left_out, "--wheel-dir", folder, wheel)
    (repaired,) = folder.glob("*.whl")
    return repaired


def main() -> None:
    scratch = WORK / "wheel"
    shutil.rmtree(scratch, ignore_errors=True)
    texts = {component.file_name: text_of(component) for component in COMPONENTS}
    sdist = build_sdist(scratch)
    plain = build_wheel(sdist, scratch)
    add_licences(plain, texts)
    wheel = repair(plain, scratch / "repaired")
    if faults := faults_of(wheel):
        raise SystemExit("\n  ".join([f"{wheel} is not fit for release:", *faults]))
    DIST.mkdir(exist_ok=True)
    for file in (sdist, wheel):
        print("Wrote", shutil.copy(file, DIST))


if __name__ == "__main__":
    main()

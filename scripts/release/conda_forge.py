"""Releases of FFmpeg, from conda-forge."""

import shutil
import subprocess
from pathlib import Path


def create_prefix(prefix: Path, *arguments: str) -> Path:
    """Installs the packages that `arguments` name, unless `prefix` has its FFmpeg already."""
    if not (prefix / "bin" / "ffmpeg").exists():
        if not shutil.which("micromamba"):
            raise SystemExit("A release needs micromamba on PATH, to fetch each FFmpeg.")
        command = ["micromamba", "create", "--yes", "--quiet", "--no-pyc", "--prefix", str(prefix)]
        subprocess.check_call(
            [*command, "--override-channels", "--channel=conda-forge", *arguments]
        )
    return prefix

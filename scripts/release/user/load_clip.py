"""Holds load_video against the ffmpeg program of PREFIX, whose libraries have to be the ones used.

Usage: load_clip.py VIDEO PREFIX, with a video of 12 frames that is taller than wide when upright.
"""

import re
import subprocess
import sys
from pathlib import Path

import feedline as fl


def main(video: Path, prefix: Path) -> None:
    clip = fl.load_video(video, list(range(12)))
    assert clip.shape[2] > clip.shape[3], "the frames lie on their side"
    output = ["-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    expected = subprocess.check_output([prefix / "bin/ffmpeg", "-v", "error", "-i", video, *output])
    assert clip.permute(0, 2, 3, 1).numpy().tobytes() == expected, "the pixels are not ffmpeg's"
    maps = Path("/proc/self/maps").read_text()
    libraries = set(re.findall(r" (/.*/libavformat.*)", maps))
    assert len(libraries) == 1 and Path(*libraries).is_relative_to(prefix), libraries
    print("The clip equals ffmpeg's, with", *libraries)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

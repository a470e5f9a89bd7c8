"""What ffprobe says of a video, in the terms of the profile and of `feedline scan`."""

import json
import subprocess
from collections import Counter
from itertools import pairwise

import pytest


def probe(path):
    entries = "stream=codec_name,width,height,pix_fmt,avg_frame_rate:frame=key_frame"
    command = ["ffprobe", "-v", "error", "-select_streams", "v:0", "-show_entries", entries]
    found = json.loads(subprocess.check_output([*command, "-of", "json", path]))
    stream, frames = found["streams"][0], found["frames"]
    keyframes = [number for number, frame in enumerate(frames) if frame["key_frame"]]
    numerator, denominator = map(int, stream["avg_frame_rate"].split("/"))
    return {
        "codecs": stream["codec_name"],
        "resolutions": f"{stream['width']}x{stream['height']}",
        "pixel_formats": stream["pix_fmt"],
        "frames": len(frames),
        "frames_per_s": numerator / denominator,
        "duration_s": len(frames) * denominator / numerator,
        "keyframe_interval_frames": max(b - a for a, b in pairwise([*keyframes, len(frames)])),
    }


def assert_composition(stored, probes):
    assert stored["described"] == len(probes)
    for key in ("codecs", "resolutions"):
        assert stored[key] == Counter(each[key] for each in probes)
    for key in ("frames", "frames_per_s", "duration_s", "keyframe_interval_frames"):
        values = sorted(each[key] for each in probes)
        wanted = values[(len(values) - 1) // 2], values[-1]
        assert (stored[key]["p50"], stored[key]["max"]) == pytest.approx(wanted, rel=0.01), key

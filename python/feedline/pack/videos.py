"""Encodes a video again with the ffmpeg program, small and quick to seek in."""

import contextlib
import errno
import functools
import os
import shutil
import subprocess
import threading
from pathlib import Path

from feedline import _core
from feedline.errors import REPLACE_FILE, DecodeError, Error, StorageError
from feedline.pack.options import PackOptions

# Of a video that is encoded again for its size alone.
USUAL_KEYFRAME_INTERVAL = 16
# The frames of every common rate fall on these.
_TICKS_PER_S = 360_000
_MOST_DRIFT_S = 0.001
# FFmpeg's numbers for the matrices of YUV that its program names.
_MATRICES = {1: "bt709", 4: "fcc", 5: "bt470bg", 6: "smpte170m", 7: "smpte240m", 9: "bt2020nc"}
_FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def ffmpeg_release() -> str | None:
    """None if there is no such program."""
    program = shutil.which("ffmpeg")
    return _release_of(program) if program else None


@functools.cache
def _release_of(program: str) -> str | None:
    try:
        said = subprocess.run([program, "-version"], capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return None
    return said.stdout.decode(errors="replace").partition(" Copyright")[0]


def needs_encoding(traits: _core.VideoTraits, options: PackOptions) -> bool:
    too_large = min(traits.description.size) > (options.short_side or 2**31)
    return too_large or traits.keyframe_interval > (options.keyframe_interval or 2**31)


def _size_for(size: tuple[int, int], short_side: int | None) -> tuple[int, int]:
    """The long side is even, as subsampled colour needs."""
    short, long = sorted(size)
    if short_side is None or short <= short_side:
        return size
    long = max(min(2 * round(long * short_side / short / 2), long), short_side)
    return (short_side, long) if size[0] <= size[1] else (long, short_side)


def _picture_options(stored: _core.VideoDescription, short_side: int | None) -> list[str]:
    width, height = _size_for(stored.size, short_side)
    # RGB, gray and palettes have no matrix, and get the one that decoders assume.
    is_yuv = stored.pixel_format.startswith(("yuv", "nv", "uyvy", "yuyv")) and stored.matrix != 0
    levels = "pc" if is_yuv and stored.full_range else "tv"
    scale = f"scale={width}:{height}:flags=bicubic+accurate_rnd+bitexact:out_range={levels}"
    pixels = "yuv444p" if width % 2 or height % 2 else "yuv420p"
    matrix = _MATRICES.get(stored.matrix if is_yuv else 6)
    named = ["-colorspace", matrix] if matrix else []
    return ["-vf", f"{scale},format={pixels}", "-color_range", levels, *named]


def _command(source: Path, stored: _core.VideoDescription, options: PackOptions) -> list[str]:
    interval = options.keyframe_interval or USUAL_KEYFRAME_INTERVAL
    # No frame refers to these B-frames, so a reader skips those that it does not want.
    tuning = f"keyint={interval}:scenecut=0:bframes=3:b-adapt=0:b-pyramid=none:ref=1"
    audio = ["-map", "0:a?", "-c:a", "aac"] if options.keep_audio else []
    return [
        *("ffmpeg", "-nostdin", "-v", "error", "-xerror", "-filter_threads", "1"),
        *("-protocol_whitelist", "file", "-threads", "1", "-i", f"file:{source}"),
        *(
            "-map",
            f"0:{stored.claims.stream}",
            *audio,
            "-map_metadata",
            "-1",
            "-map_chapters",
            "-1",
        ),
        *_picture_options(stored, options.short_side),
        *("-fps_mode", "passthrough", "-enc_time_base:v", f"1/{_TICKS_PER_S}"),
        # With more threads, x264's bytes would depend on the machine.
        *("-c:v", "libx264", "-threads", "1", "-preset", "fast", "-tune", "fastdecode"),
        *("-crf", str(options.crf), "-x264-params", tuning),
        *("-fflags", "+bitexact", "-flags", "+bitexact", "-movflags", "+faststart"),
        *("-video_track_timescale", str(_TICKS_PER_S), "-f", "mp4"),
    ]


def _times_s(path: Path) -> list[float]:
    video = _core.open_video_file(path)
    ticks, tick = video.ticks(), video.tick
    return [(each - ticks[0]) * tick.numerator / tick.denominator for each in ticks]


def _check_frames(source: Path, target: Path) -> None:
    before, after = _times_s(source), _times_s(target)
    if len(before) != len(after):
        raise DecodeError(
            f"ffmpeg made {len(after):,} frames of its {len(before):,}. {REPLACE_FILE}."
        )
    if max(abs(old - new) for old, new in zip(before, after, strict=True)) > _MOST_DRIFT_S:
        raise DecodeError(f"ffmpeg changed the times of its frames. {REPLACE_FILE}.")


def _failure(status: int, said: str, target: Path) -> Error:
    """Only a DecodeError blames the video."""
    if full := [each for each in map(os.strerror, _FULL_DISK) if each in said]:
        return StorageError(f"Cannot write {target}: {full[0]}. Make room, and run it again.")
    if "Unknown encoder" in said or "Unrecognized option" in said:
        return Error(
            "This ffmpeg program cannot encode H.264 with libx264, or is older than 5.1. Put "
            "another first on PATH, such as Debian's or conda-forge's."
        )
    # ffmpeg gives 255 for a signal that it caught.
    if status < 0 or status == 255:
        return Error("ffmpeg was stopped by a signal. Run the same command again to go on.")
    first_line = said.strip().partition("\n")[0].rpartition("] ")[2].rstrip(".")
    return DecodeError(f"ffmpeg cannot encode it ({first_line}). {REPLACE_FILE}.")


class Encoder:
    """Thread-safe."""

    def __init__(self, options: PackOptions) -> None:
        self._options = options
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False

    def encode(self, source: Path, stored: _core.VideoDescription, target: Path) -> None:
        """Raises DecodeError unless every frame comes through, at its time."""
        process = self._start([*_command(source, stored, self._options), f"file:{target}"])
        said = process.communicate()[1].decode(errors="replace").replace(f"file:{source}: ", "")
        with self._lock:
            self._running.remove(process)
        if process.returncode != 0 or any(os.strerror(each) in said for each in _FULL_DISK):
            raise _failure(process.returncode, said, target)
        _check_frames(source, target)

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for process in self._running:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()

    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_stopped:
                raise Error("The pack was stopped.")
            try:
                quiet = subprocess.DEVNULL
                process = subprocess.Popen(
                    command, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE
                )
            except FileNotFoundError:
                raise Error(
                    "Shrinking videos needs the ffmpeg program, and there is none on PATH. Install "
                    "it, as with `apt-get install ffmpeg`, and run the same command again."
                ) from None
            self._running.add(process)
            return process

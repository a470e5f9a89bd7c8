"""Memory over 10,000 openings, and against a video's length. It needs the ffmpeg program."""

import argparse
import concurrent.futures
import multiprocessing
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

import feedline as fl

SUFFIXES = "mp4", "mkv", "ts"


def make_video(path: Path, seconds: int, size: str = "320x240") -> Path:
    """One second of H.264, repeated."""
    ffmpeg, once = ["ffmpeg", "-nostdin", "-v", "error", "-y"], path.with_name("once.mov")
    source = ["-f", "lavfi", "-i", f"testsrc2=s={size}:r=30:d=1"]
    subprocess.run([*ffmpeg, *source, "-c:v", "libx264", "-crf", "36", once], check=True)
    repeat = ["-stream_loop", str(seconds - 1), "-i", str(once), "-c", "copy"]
    subprocess.run([*ffmpeg, *repeat, path], check=True)
    once.unlink()
    return path


def status_mb(name: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0]) * 1024 / 1e6


def over_openings(paths: list[Path]) -> str:
    seen = []
    for number in range(1, 10_001):
        fl.load_video(paths[number % len(paths)], fl.Window(2, 2))
        if number in (100, 1000, 10_000):
            seen.append(
                f"{number}: {status_mb('VmRSS'):.1f} MB, {psutil.Process().num_fds()} files"
            )
    return "; ".join(seen)


def at_length(warm_up: Path, path: Path) -> str:
    fl.load_video(warm_up, fl.Uniform(8))
    before_mb, times_ms = status_mb("VmRSS"), []
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again.
    for _ in range(2):
        start_s = time.process_time()
        fl.load_video(path, fl.Uniform(8))
        times_ms.append(1000 * (time.process_time() - start_s))
    added_mb = status_mb("VmHWM") - before_mb
    return f"peak {added_mb:.1f} MB more; {times_ms[0]:.0f} ms, and again {times_ms[1]:.0f} ms"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        short = [make_video(Path(folder, f"short.{suffix}"), 2) for suffix in SUFFIXES]
        print(f"After this many openings: {over_openings(short)}", flush=True)
        for warm_up in short:
            for minutes in (1, 60, 600):
                path = make_video(warm_up.with_stem("long"), 60 * minutes)
                with concurrent.futures.ProcessPoolExecutor(1, spawn) as fresh:
                    figures = fresh.submit(at_length, warm_up, path).result()
                size_mb = path.stat().st_size / 1e6
                print(f"{path.suffix}, {minutes} minutes, {size_mb:.0f} MB: {figures}", flush=True)
                path.unlink()


if __name__ == "__main__":
    main()

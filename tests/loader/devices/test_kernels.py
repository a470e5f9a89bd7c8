"""The Triton kernels: run by Triton's interpreter against the CPU's pixels, and compiled."""

import threading
from types import SimpleNamespace

import pytest
from PIL import Image

import feedline as fl
import pictures
from feedline.loader.devices import pixels
from placing import GEOMETRIES, TRAIN, loader_of, placed_like_the_cpu

triton = pytest.importorskip("triton")
kernels = pytest.importorskip("feedline.loader.devices.kernels")


@pytest.fixture
def interpreted(monkeypatch):
    from triton.runtime.interpreter import InterpretedFunction

    for name in ("look_up_kernel", "resample_kernel"):
        monkeypatch.setattr(kernels, name, InterpretedFunction(getattr(kernels, name).fn))
    monkeypatch.setattr(pixels, "_implementation", lambda _: kernels)
    before = set(threading.enumerate())
    yield
    # The interpreter patches Triton while it runs, so no prefetching may outlast the test.
    for thread in set(threading.enumerate()) - before:
        thread.join(20)


# As little as can be is made ahead, only to be dropped.
BLOCKING = {"transfer": fl.Transfer(overlap=False), "prefetch_bytes": 0}


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    """The interpreter is slow. One lies sideways and mirrored, one is tall, and one is no JPEG."""
    folder = tmp_path_factory.mktemp("few") / "class"
    folder.mkdir()
    exif = Image.Exif()
    exif[0x0112] = 7
    pictures.noise(40, 26).save(folder / "a.jpg", exif=exif)
    pictures.noise(21, 50).save(folder / "b.jpg")
    pictures.noise(33, 25).save(folder / "c.png")
    return fl.folder(folder.parent)


@pytest.mark.parametrize(
    ("name", "placement"),
    [
        ("train", "decode"),
        ("enlarge", "transform"),
        ("black margins", "decode"),
        ("bytes", "transform"),
        ("train", "normalize"),
    ],
)
def test_images_equal_the_cpus(few, interpreted, name, placement):
    field = fl.Image("file", GEOMETRIES[name], exif=True)
    assert placed_like_the_cpu(few, field, placement, **BLOCKING).placed["x"][placement] >= 2


@pytest.mark.parametrize("placement", ["normalize", "decode"])
def test_clips_of_several_tiles_equal_the_cpus(videos, interpreted, monkeypatch, placement):
    monkeypatch.setattr(kernels, "LOOKUP_SAMPLES", 256)
    field = fl.Video("file", fl.Window(2, 4), TRAIN)
    loader = placed_like_the_cpu(videos, field, placement, batch_size=1, **BLOCKING)
    assert loader.placed["x"][placement] >= 2
    assert kernels.LANES < 2 * 3 * 22 and kernels.ROWS < 18


@pytest.mark.parametrize(
    ("capability", "name", "placement"),
    [(80, "train", "transform"), (90, "enlarge", "transform"), (90, "train", "normalize")],
)
def test_they_compile_for_a_gpu(few, monkeypatch, tmp_path, capability, name, placement):
    """With a loader's own arguments. All of a launch is done but the call of the driver."""
    from triton.backends.compiler import GPUTarget

    driver = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    compiled = []

    def launcher(kernel, grid):
        return lambda *arguments: compiled.append(kernel.warmup(*arguments, grid=grid))

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("triton.runtime.jit.driver", SimpleNamespace(active=driver))
    monkeypatch.setattr(triton.JITFunction, "__getitem__", launcher)
    monkeypatch.setattr(pixels, "_implementation", lambda _: kernels)
    list(loader_of(few, fl.Image("file", GEOMETRIES[name]), placement=placement, **BLOCKING))
    (kernel,) = compiled
    assert kernel.asm["cubin"] and f"sm_{capability}" in kernel.asm["ptx"]

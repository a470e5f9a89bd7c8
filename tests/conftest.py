import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from feedline import _core

# Tests run side by side, and a thread of torch that spins holds the core that its peer waits for.
os.environ.setdefault("GOMP_SPINCOUNT", "0")
# OpenBLAS's threads would spin for a tenth of a second in every process that imports NumPy.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

pytest_plugins = ["servers.fixtures"]
pytest.register_assert_rewrite("pictures", "commands", "ffprobe")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=2000)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the tests import lives to the end, so the collector need never visit it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """Files that start jobs take longest. They go first, so that no worker is left alone in one."""
    quick = {
        path: "from commands import" not in path.read_text("utf-8")
        for path in {item.path for item in items}
    }
    items.sort(key=lambda item: quick[item.path])


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("it needs a CUDA GPU")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keeps the indexes of the tests, and of the jobs that they start, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEEDLINE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=_core.targets())
def target(request):
    """Runs a test on every instruction set that this machine has."""
    _core.use_target(request.param)
    yield
    _core.use_target(_core.targets()[0])


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Two class folders of twelve JPEGs each."""
    import pictures

    root = tmp_path_factory.mktemp("photos")
    for number in range(24):
        path = root / f"class {number % 2}" / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        image = pictures.textured(120 + 7 * number, 200 - 3 * number, seed=number)
        image.save(path, quality=90, subsampling=number % 3, progressive=number % 5 == 0)
    return root

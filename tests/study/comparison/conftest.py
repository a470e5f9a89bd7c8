"""One warm parent serves all these tests, since importing torch takes longer than their runs."""

import contextlib

import pytest

from feedline.cli import compare
from feedline.study.comparison.forks import Forks


@pytest.fixture(scope="package", autouse=True)
def forks():
    started = []

    def shared():
        started[:] = started or [stack.enter_context(Forks())]
        return contextlib.nullcontext(started[0])

    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(compare, "Forks", shared)
        yield

"""Lets Ctrl-C end the wait for a long native call."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

_Result = TypeVar("_Result")


def interruptibly(call: Callable[[], _Result]) -> _Result:
    """`call` must release the GIL. After an interrupt it runs on, and its result is dropped."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future.result()

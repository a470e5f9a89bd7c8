"""Records how workers and ranks end, as their parents learn it."""

from typing import Any

from feedline import _core
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import Function, replace

_WATCHED = "_feedline_watched"
_hooked: set[type] = set()


def _record(pid: int, code: int) -> None:
    _core.mark(_core.Kind.DEATH, 0, pid | (code if code >= 0 else 128 - code) << 32)


def _make_poll(original: Function) -> Function:
    def poll(child: Any, *args: Any, **kwargs: Any) -> Any:
        code = original(child, *args, **kwargs)
        if code and child.__dict__.pop(_WATCHED, False):
            _record(child.pid, code)
        return code

    return poll


def _make_terminate(original: Function) -> Function:
    # A worker that its own loader ends has not died of anything.
    def terminate(child: Any) -> Any:
        child.poll()
        child.__dict__.pop(_WATCHED, None)
        return original(child)

    return terminate


def watch(worker: Any) -> None:
    """Takes a multiprocessing.Process that has started."""
    child = worker._popen
    if type(child) not in _hooked:
        _hooked.add(type(child))
        replace(type(child), "poll", _make_poll)
        replace(type(child), "terminate", _make_terminate)
    setattr(child, _WATCHED, True)


def hook_torchrun(errors: Any) -> None:
    def make_post_init(original: Function) -> Function:
        def post_init(failure: Any) -> None:
            original(failure)
            with stepping_aside("recording a rank's failure"):
                _record(failure.pid, failure.exitcode)

        return post_init

    replace(errors.ProcessFailure, "__post_init__", make_post_init)

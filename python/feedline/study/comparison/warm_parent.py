"""A process that has imported torch, and forks a child for each run that it is asked for.

It has no hooks, has loaded no data and has not touched a GPU, so no run inherits anything of
another's. It reads a line of JSON for each run, and answers with the child's pid, then its status.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import sys
import traceback
from typing import Any, NoReturn

from feedline import boot, hooks

# The optimizers import torch._dynamo at their first use.
_SLOW = (
    "torch._dynamo",
    "botocore.session",
    "feedline.loader.loader",
    "feedline.study.comparison.job",
)


def _import_ahead() -> None:
    """A hook that is installed after its module was imported takes hold at once."""
    own = [each.name for each in pkgutil.walk_packages(hooks.__path__, "feedline.hooks.")]
    for module in (*_SLOW, *own):
        importlib.import_module(module)


def _run(order: dict[str, Any]) -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        log = os.open(order["log"], os.O_WRONLY | os.O_APPEND)
        for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
            os.dup2(source, target)
        os.environ.clear()
        os.environ.update(order["environment"])
        sys.argv = order["arguments"]
        boot.start()
        importlib.import_module(sys.argv[0]).main()
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else 1
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        # Taking torch apart would last as long as a run.
        os._exit(status)


def _serve(answers: int) -> None:
    # Whoever started it ends it, by closing its input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _import_ahead()
    # A child's collector would otherwise copy every page that holds an object.
    gc.freeze()
    for line in sys.stdin.buffer:
        if (pid := os.fork()) == 0:
            os.close(answers)
            _run(json.loads(line))
        os.write(answers, b"%d\n" % pid)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.write(answers, b"%d\n" % (code if code >= 0 else 128 - code))
    os._exit(0)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))

import os
import subprocess

import psutil

from feedline.machine.processes import families


def test_a_head_below_another_takes_its_descendants_away():
    command = ["sh", "-c", "sh -c 'echo; cat'; true"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        inner = psutil.Process(shell.pid).children()[0].pid
        found = families([os.getpid(), shell.pid])
    assert found[shell.pid][:2] == [shell.pid, inner]
    assert not {shell.pid, inner} & set(found[os.getpid()])

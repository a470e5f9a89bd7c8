"""The reading of a running interpreter's stack, whose layout changes with each Python."""

import argparse
import struct
import subprocess
import sys
import types
from pathlib import Path

from feedline import _core

LINE, TEXT = 16, 14
SCRIPT = """\
import os, sys, time
from feedline import _core
_core.start_recording(sys.argv[1])
_core.start_sampling_lines("/nowhere", os.path.dirname(os.__file__), [])
def größe():
    for _ in range(20000):
        exec(compile("(lambda: [n for n in range(9)])()", "<gone>", "exec"))
    yield time.sleep(0.3)
_core.watch_lines()
list(größe())
"""


def codes_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def test_line_tables_are_read_as_python_reads_them():
    module = compile(Path(argparse.__file__).read_text(), "argparse", "exec")
    places = [(code, *span) for code in codes_in(module) for span in code.co_lines()]
    assert len(places) > 1000
    for code, start, end, line in places:
        for offset in range(start, end, 2):
            assert _core.line_at(code.co_linetable, code.co_firstlineno, offset) == line


def test_lines_are_found_while_code_comes_and_goes(tmp_path):
    script = tmp_path / "数据.py"
    script.write_text(SCRIPT, encoding="utf-8")
    subprocess.run([sys.executable, script, tmp_path], check=True, timeout=100)
    (log,) = tmp_path.glob("*.events")
    events = list(struct.iter_unpack("24s7xB", log.read_bytes()[16384:]))
    texts = b"".join(text.rstrip(b"\0") for text, kind in events if kind == TEXT).decode()
    assert f"{script}:7 in größe" in texts
    assert f"{script}:8 in größe" in texts
    assert sum(kind == LINE for _, kind in events) > 10

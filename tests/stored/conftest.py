"""What format 1 stores. Every later release must read it, so no file in format_1/ ever changes.

The machine and the study in those files are made up. A list in printed/ has only its first item.
"""

import json
from pathlib import Path

import pytest

from feedline.cli.main import main


@pytest.fixture(scope="session")
def format_1():
    return Path(__file__).with_name("format_1")


def _assert_keeps(old, new, place):
    if isinstance(old, dict) and isinstance(new, dict):
        assert not old.keys() - new.keys(), place
        # The keys of `not_measured` come and go with the nulls.
        for key in old.keys() - {"not_measured"}:
            _assert_keeps(old[key], new[key], f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        for before, now in zip(old[:1], new, strict=False):
            _assert_keeps(before, now, f"{place}[0]")
    elif None not in (old, new):
        assert type(old) is type(new) or {type(old), type(new)} == {int, float}, place


@pytest.fixture
def printed(format_1, capsys):
    """Runs a command with --json. That may add to the stored output, and must keep its keys."""

    def run(command, *arguments, status=0):
        assert main([command, *map(str, arguments), "--json"]) == status
        today = json.loads(capsys.readouterr().out)
        stored = json.loads((format_1 / "printed" / f"{command}.json").read_text())
        _assert_keeps(stored, today, command)
        assert today["format"] == 1
        return today

    return run

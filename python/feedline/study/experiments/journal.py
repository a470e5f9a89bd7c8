"""What a study was asked, and has settled so far, so that it can go on after an interruption."""

import fcntl
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from feedline.errors import Error
from feedline.study.files import DAMAGE, read_versioned, write_versioned
from feedline.study.run_folder import RunFolder, make_folder, make_fresh_folder


def _lock(folder: Path) -> None:
    """Until this process ends. A file system that has no locks goes without."""
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Error(f"Another Feedline is at work in {folder}. Wait for it to end.") from None
    except OSError:
        pass


class Journal:
    def __init__(self, folder: Path | None, question: Mapping[str, Any]) -> None:
        """Takes a new folder, or one in which the same redacted `question` was asked."""
        self.is_resumed = folder is not None and os.path.exists(RunFolder(folder).journal)
        self.folder = (
            make_folder(folder) if folder and self.is_resumed else make_fresh_folder(folder)
        )
        _lock(self.folder)
        self._question = json.loads(json.dumps(question))
        self._numbers: dict[str, int] = {}
        if self.is_resumed:
            self._read()
        self._write()

    def _read(self) -> None:
        path = RunFolder(self.folder).journal
        try:
            content = read_versioned(path)
            changed = [k for k, v in self._question.items() if content["question"].get(k) != v]
            self._numbers = {str(key): int(value) for key, value in content["settled"].items()}
        except DAMAGE as error:
            raise Error(f"{path} is damaged ({error}). Give -o a new folder.") from None
        if changed:
            raise Error(
                f"{self.folder} holds a study with another {changed[0]}. To go on with it, repeat "
                f"what {path} lists. For a new one, give -o a new folder."
            )

    def _write(self) -> None:
        content = {"question": self._question, "settled": self._numbers}
        write_versioned(RunFolder(self.folder).journal, content)

    def recall(self, key: str) -> int | None:
        return self._numbers.get(key)

    def settle(self, key: str, number: int) -> int:
        self._numbers[key] = number
        self._write()
        return number

"""The state of the repository around the current folder."""

import subprocess

from feedline.study.run_folder import Git


def _ask_git(*arguments: str) -> str | None:
    try:
        command = ["git", "--no-optional-locks", *arguments]
        answer = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.decode(errors="replace").strip()


def read_git() -> Git:
    """Untracked files do not make it dirty: listing them can mean walking a whole dataset."""
    commit = _ask_git("rev-parse", "HEAD")
    changes = _ask_git("status", "--porcelain", "--untracked-files=no") if commit else None
    return Git(commit, None if changes is None else bool(changes))

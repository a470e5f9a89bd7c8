"""A study's own virtual environment, which borrows torch and Feedline from the running one."""

import os
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from pathlib import Path


def prepare(folder: Path, requirements: Sequence[str]) -> dict[str, str]:
    """Gives the variables under which `python` and `torchrun` start a job in it."""
    python, listed = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "".join(f"{each}\n" for each in requirements)
    if not listed.exists() or listed.read_text() != wanted:
        print(f"Installing {', '.join(requirements)}", flush=True)
        venv.create(folder, clear=True, symlinks=True)
        own = sysconfig.get_path("purelib", vars={"base": str(folder)})
        # A bare path would skip that folder's own .pth files, and an editable install is one.
        borrow = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
        Path(own, "borrowed.pth").write_text(borrow)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        listed.write_text(wanted)
    path = [str(python.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    # torchrun is the lender's program, and starts its ranks with PYTHON_EXEC.
    variables = {**os.environ, "PATH": os.pathsep.join(path), "PYTHON_EXEC": str(python)}
    # Otherwise every run would compile torch again. The first, which is never timed, does it.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return variables | {"HF_HUB_OFFLINE": "1"}

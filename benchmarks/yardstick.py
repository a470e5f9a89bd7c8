"""Builds a C++ file of this folder, which does the least that a job needs."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path


def build(name: str, *packages: str) -> ctypes.CDLL:
    """`packages` are pkg-config's."""
    libraries = subprocess.check_output(["pkg-config", "--cflags", "--libs", *packages], text=True)
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/{name}.so"
        source = Path(__file__).with_name(f"{name}.cpp")
        compiler = os.environ.get("CXX", "c++")
        flags = ["-O3", "-std=c++20", "-shared", "-fPIC", "-o", library]
        subprocess.run([compiler, *flags, source, *libraries.split()], check=True)
        return ctypes.CDLL(library)

"""Writes and reads shards with Python's own tarfile."""

import io
import tarfile


def write_tar(path, members, mode="w"):
    with tarfile.open(path, mode) as tar:
        for name, content in members.items():
            (info := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return path


def samples_in(paths):
    """By key and then by extension, in their stored order."""
    samples = {}
    for path in sorted(paths):
        with tarfile.open(path) as tar:
            for member in tar:
                key, _, extension = member.name.partition(".")
                assert extension not in samples.setdefault(key, {})
                samples[key][extension] = tar.extractfile(member).read()
    return samples

"""Reads a source's cells as plain values, and packs tars for it."""

import io
import tarfile


def _content(cell):
    _, content, _ = cell
    return [_content(item) for item in content] if isinstance(content, list) else content


def reader(source, *names, media=(), places=1):
    """A function from a sample's number to the bytes, or lists of bytes, of its cells."""
    native = source.native().select([(name, name in media) for name in names], places)
    return lambda sample: tuple(_content(cell) for cell in native.read(sample))


def rows(source, *names, media=()):
    return list(map(reader(source, *names, media=media), range(len(source))))


def types(source, *names, media=()):
    """Those of the first sample."""
    cells = source.native().select([(name, name in media) for name in names]).read(0)
    return [kind.name for kind, _, _ in cells]


def tar_bytes(members, dialect=tarfile.USTAR_FORMAT):
    """A member is a name with its bytes, or a TarInfo."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=dialect) as tar:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                tar.addfile(member)
            else:
                info = tarfile.TarInfo(member[0])
                info.size = len(member[1])
                tar.addfile(info, io.BytesIO(member[1]))
    return packed.getvalue()


def write(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path

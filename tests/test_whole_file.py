import os

import pytest

from feedline.whole_file import write_whole


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.json"
    write_whole(path, b"old", memoryview(b" text"))
    with pytest.raises(TypeError):
        write_whole(path, b"new", "no bytes")
    assert os.listdir(tmp_path) == ["a.json"]
    assert path.read_bytes() == b"old text"

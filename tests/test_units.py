import pytest

import feedline as fl
from feedline.cli.options import byte_size


@pytest.mark.parametrize(
    ("text", "size_bytes"),
    [
        ("256M", 256 << 20),
        ("4 gb", 4 * 10**9),
        ("1.5TiB", 3 << 39),
        ("2Gi", 2 << 30),
        ("2097152", 2 << 20),
        ("2097152B", 2 << 20),
    ],
)
def test_a_size_means_the_same_to_a_flag_and_to_a_cache(tmp_path, text, size_bytes):
    assert byte_size(text) == size_bytes
    assert fl.Storage(cache=tmp_path, cache_bytes=text).cache_bytes == size_bytes

import pytest

import feedline as fl
from feedline.cli.options import byte_size


@pytest.mark.parametrize(
    ("text", "as_flag", "as_cache"),
    [
        ("256M", 256 << 20, 256 * 10**6),
        ("4 gb", 4 << 30, 4 * 10**9),
        ("1.5TiB", 3 << 39, 3 << 39),
        ("2097152", 2 << 20, 2 << 20),
    ],
)
def test_a_flag_counts_in_powers_of_1024_and_a_cache_as_disks_do(tmp_path, text, as_flag, as_cache):
    assert byte_size(text) == as_flag
    assert fl.Storage(cache=tmp_path, cache_bytes=text).cache_bytes == as_cache

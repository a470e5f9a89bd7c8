"""Balance and shuffling."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from feedline import _core
from feedline.pack import PackOptions, pack
from tars import samples_in

SIZES = st.lists(st.sampled_from([0, 1, 2, 1000]) | st.integers(0, 10**9), max_size=60).filter(any)


@settings(max_examples=100)
@given(SIZES, st.integers(1, 60), st.none() | st.integers(0, 2**64 - 1))
def test_shards_differ_by_one_sample_in_count_and_in_bytes(sizes, shards, seed):
    present = [sample for sample, size in enumerate(sizes) if size]
    dealt = _core.deal_to_shards(sizes, min(shards, len(present)), seed)
    order = list(itertools.chain(*dealt))
    assert (order if seed is None else sorted(order)) == present
    assert max(map(len, dealt)) - min(map(len, dealt)) <= 1
    loads = [sum(sizes[sample] for sample in shard) for shard in dealt]
    assert seed is None or max(loads) - min(loads) <= max(sizes)


def test_every_shard_is_a_fair_draw_in_a_random_order():
    # Ten classes in a row, whose sizes grow with the class.
    sizes = [100 + sample // 10 for sample in range(20_000)]
    dealt = _core.deal_to_shards(sizes, 16, 0)
    table = [
        [sum(sample // 2000 == label for sample in shard) for label in range(10)] for shard in dealt
    ]
    assert stats.chi2_contingency(table).pvalue > 0.01
    assert all(abs(stats.spearmanr(shard, range(len(shard))).statistic) < 0.1 for shard in dealt)


def test_the_seed_alone_decides_the_bytes(photos, tmp_path):
    def packed(name, **options):
        return pack(photos, tmp_path / name, PackOptions(shard_bytes=100_000, **options)).shards

    one, many, other = packed("one", threads=1), packed("many", threads=5), packed("other", seed=1)
    assert [path.read_bytes() for path in one] == [path.read_bytes() for path in many]
    assert list(samples_in(one)) != list(samples_in(other))
    assert samples_in(one) == samples_in(other)
    total_bytes = sum(path.stat().st_size for path in one)
    assert total_bytes / len(one) <= 100_000 + 1024 < total_bytes / (len(one) - 1)

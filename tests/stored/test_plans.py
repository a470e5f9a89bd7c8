"""The two files that `feedline tune` leaves for a rollout."""

from feedline.study.criteria import Criteria
from feedline.study.criteria_file import read_criteria
from feedline.study.plan import Plan, Setup, read_plan


def test_a_plan(format_1):
    settings = {"accelerate": "exact", "num_workers": "14", "persistent_workers": "true"}
    settings |= {"env.OMP_NUM_THREADS": "1", "arg.size": "224"}
    setup = Setup("A CPU", 16, 64 << 30, "none", 8, "Photos", 32, {"torch": "2.5.1"})
    assert read_plan(format_1 / "plan.toml") == Plan(settings, setup, (1.58, 1.53, 1.63))


def test_criteria(format_1):
    expected = Criteria(1.29, 1.2, 1.1, 12 << 30, 0.1, ("order",), 0.03, 1.4, 90, 0.04)
    assert read_criteria(format_1 / "criteria.toml") == expected

"""The level of a candidate, from how its batches compare with the baseline's."""

from types import SimpleNamespace as Record

import pytest

from feedline.study.descriptions import LoaderDescription
from feedline.study.experiments.correctness import compare
from feedline.study.findings.finding import Finding
from feedline.study.inputs import Field, Shape

EQUAL = {
    **dict.fromkeys(("different_batches", "different_outlines", "unmatched_samples"), 0),
    **dict.fromkeys(("pixel_gap", "pixel_shift", "loss_gap", "loss_shift"), 0.0),
    "batches": 20,
    "samples": 160,
    "whole_passes": 0,
    "same_order": True,
}
REDRAWN = {"different_batches": 20, "pixel_gap": 1.0}
HALF_LOST = {**REDRAWN, "same_order": False, "unmatched_samples": 80}


class Contents:
    """It knows how it differs from the reference."""

    def __init__(self, found):
        self.found = Record(**EQUAL | found)

    def compare(self, other):
        return other.found


def run(workers=2, kind="map", sides=(224,), causes=(), **found):
    shapes = [Shape([8, 3, side, side], 10) for side in sides]
    inputs = Record(fields=[Field("image", "float32", "image", len(shapes), shapes)])
    summary = Record(
        record=Record(seed=0),
        main_loaders=[
            LoaderDescription("Photos", 0, {"num_workers": workers, "dataset_kind": kind})
        ],
        workload=Record(loader="Photos", inputs=inputs),
        findings=[Finding(cause, "observed", "") for cause in causes],
    )
    return Record(summary=summary, contents=Contents(found), is_digested=True)


@pytest.mark.parametrize(
    ("candidate", "level"),
    [
        (run(), "identical"),
        (run(workers=4, **REDRAWN), "same_samples"),
        (run(workers=4, sides=(160,), **REDRAWN), "different"),
        (run(workers=4, sides=(160, 224), **REDRAWN), "same_samples"),
        (run(workers=4, **HALF_LOST), "different"),
        (run(batches=0), "not_comparable"),
        (run(batches=0, loss_shift=float("inf")), "different"),
    ],
)
def test_other_workers_explain_other_draws_and_no_more(candidate, level):
    assert compare([run(), run()], [candidate]).level == level


@pytest.mark.parametrize(
    ("change", "level"),
    [
        ({"workers": 4}, "not_comparable"),
        ({"workers": 4, "whole_passes": 1}, "different"),
        ({"workers": 4, "causes": ["duplicate_samples"]}, "different"),
        ({"workers": 4, "pixel_shift": 0.2}, "different"),
        ({}, "different"),
    ],
)
def test_other_workers_may_start_elsewhere_in_a_stream(change, level):
    baseline = [run(kind="iterable")] * 2
    assert compare(baseline, [run(kind="iterable", **HALF_LOST | change)]).level == level


def test_lost_samples_show_though_the_baselines_pixels_vary():
    baseline = [run(), run(**REDRAWN)]
    assert compare(baseline, [run(**REDRAWN)]).level == "not_comparable"
    assert compare(baseline, [run(**HALF_LOST)]).level == "different"
    assert compare([run(), run(**HALF_LOST)], [run(**HALF_LOST)]).level == "not_comparable"

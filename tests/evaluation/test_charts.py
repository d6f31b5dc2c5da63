import pytest

from spamfilter.evaluation.report.plots import Axis


def test_a_logarithmic_axis_spaces_powers_of_ten_evenly():
    axis = Axis("", {1e-4: "", 1.0: ""}, is_logarithmic=True)
    assert [axis.normalize_value(value) for value in (1e-3, 1e-2, 0.1)] == pytest.approx(
        [0.25, 0.5, 0.75]
    )


def test_zero_is_drawn_at_the_edge_in_either_axis_direction():
    assert Axis("", {1e-4: "", 1.0: ""}, is_logarithmic=True).normalize_value(0) == 0
    assert Axis("", {1.0: "", 1e-4: ""}, is_logarithmic=True).normalize_value(0) == 1

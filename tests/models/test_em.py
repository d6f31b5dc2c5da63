import pytest

from spamfilter.models.em import run_em


@pytest.mark.parametrize(
    ("tolerance", "absolute_tolerance", "expected_iterations"),
    [(0, 0, 20), (0, 1, 5), (0.02, 0, 4), (0.02, 2, 3)],
)
def test_em_stops_within_the_sum_of_both_tolerances(
    tolerance, absolute_tolerance, expected_iterations
):
    result = run_em(
        lambda error: (error / 2, -100 - error),  # the objective rises by 8, 4, 2, 1, ...
        16,
        tolerance=tolerance,
        absolute_tolerance=absolute_tolerance,
        max_iterations=20,
    )
    assert len(result.objectives) == expected_iterations

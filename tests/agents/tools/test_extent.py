import numpy as np
import pytest

from agents.tools.extent import _worth_taking


@pytest.mark.parametrize(
    ("gains", "taken"),
    [([], 0), ([-0.1, -0.1], 0), ([0.3, -0.5, 0.4, 0.4, -1], 4), ([0.3, -0.5, 0.4], 1), ([0.3, -2, 9], 1)],
)
def test_a_shallow_gap_is_crossed_only_for_more_than_it_costs(gains, taken):
    assert _worth_taking(np.array(gains)) == taken

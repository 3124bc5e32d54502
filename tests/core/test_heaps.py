import numpy as np
import pytest

from synthgate.core.heaps import find_heaps

AMOUNTS = np.repeat(np.arange(9.0), [400, 10, 10, 10, 100, 10, 60, 60, 60])


@pytest.mark.parametrize(
    ("settings", "heaps"),
    [
        ({}, [0, 4]),
        ({"least_share": 0.05, "ratio": 0}, [0, 4, 6, 7, 8]),
        ({"fewest": 100, "ratio": 0}, [0, 4]),
        ({"ratio": 8, "mode": True}, [0]),
        ({"ratio": 41, "mode": True}, []),
    ],
)
def test_a_heap_is_common_and_may_have_to_stand_out(settings, heaps):
    assert find_heaps(AMOUNTS, **settings).tolist() == heaps

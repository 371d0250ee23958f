import random

import pytest

from tests.fuzz.constraints import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_quick_run(name):
    for seed in range(200):
        TARGETS[name](random.Random(seed))

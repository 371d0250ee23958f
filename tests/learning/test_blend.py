"""How much the labels' wording counts beside the examples."""

import numpy as np
import pytest

from localgen.learning.blend import fit_blend


@pytest.mark.parametrize(("noise", "uses_wording"), [(0.0, False), (1.0, True)])
def test_wording_is_dropped_unless_it_gets_more_examples_right(noise, uses_wording):
    random = np.random.default_rng(0)
    targets = np.eye(4)[np.arange(80) % 4]
    wording = 3 * targets + random.normal(0, 1, targets.shape)
    held_out = targets + random.normal(0, noise, targets.shape)
    blend = fit_blend("one", wording, held_out, targets, targets.sum(axis=0))
    assert (blend.wording > 0) == uses_wording

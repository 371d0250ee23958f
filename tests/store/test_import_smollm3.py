"""The SmolLM3 import, without torch. test_against_transformers.py has the comparison with the reference."""

import numpy as np
import pytest

from localgen import ModelError, models
from tests.store.checkpoints import SMOLLM3, build_checkpoint
from tests.store.test_import_granite import logits

pytestmark = pytest.mark.usefixtures("home")


@pytest.mark.parametrize(("layers", "is_llama"), [(3, True), (4, False)])
def test_it_is_a_llama_up_to_its_first_unrotated_layer(home, layers, is_llama):
    expected = logits(build_checkpoint(home / "llama", num_hidden_layers=layers))
    found = logits(build_checkpoint(home / "smol", **SMOLLM3 | {"num_hidden_layers": layers}))
    assert np.allclose(found, expected, atol=0.01) == is_llama


@pytest.mark.parametrize(
    "options", [{"no_rope_layers": [1, 0, 1, 0]}, {"no_rope_layer_interval": 2}, {"use_sliding_window": True}]
)
def test_what_llama_cpp_would_run_differently_is_refused(home, options):
    with pytest.raises(ModelError, match=r"every fourth layer|sliding window"):
        models.import_model(build_checkpoint(home / "model", **SMOLLM3 | options))

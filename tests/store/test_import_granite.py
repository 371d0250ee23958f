"""The Granite import, without torch. test_against_transformers.py has the comparison with the reference."""

import numpy as np
import pytest

from localgen import ModelError, models
from tests.llama_oracle import llama_oracle
from tests.store.checkpoints import GRANITE, GRANITE_4, build_checkpoint

pytestmark = pytest.mark.usefixtures("home")
FUSED = "model.layers.1.shared_mlp.input_linear.weight"


def logits(folder):
    with llama_oracle(models.import_model(folder, quantization="F16").path, weights=True) as oracle:
        return oracle.logits(list(range(260, 300)))


def fold_multipliers(tensors):
    """Each of Granite's multipliers can be moved into a Llama's weights."""
    factors = {
        "embed_tokens": GRANITE["embedding_multiplier"],
        "q_proj": GRANITE["attention_multiplier"] * 16**0.5,  # A Llama divides by the root of the head size.
        "o_proj": GRANITE["residual_multiplier"],
        "down_proj": GRANITE["residual_multiplier"],
        "lm_head": 1 / GRANITE["logits_scaling"],
    }
    for name, values in tensors.items():
        values *= factors.get(name.split(".")[-2], 1)


@pytest.mark.parametrize("config", [GRANITE, GRANITE_4, GRANITE_4 | {"dtype": "F16", "shards": 3}])
def test_granite_equals_a_llama_with_the_multipliers_in_its_weights(home, config):
    expected = logits(build_checkpoint(home / "llama", edit=fold_multipliers))
    found = logits(build_checkpoint(home / "granite", **config))
    assert np.sqrt(np.mean((found - expected) ** 2)) < 0.01 * expected.std()
    assert models.show("granite-f16").architecture == "granite"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer_types": ["attention", "mamba"]}, "hybrid with mamba layers.*convert_hf_to_gguf.py"),
        ({"layer_types": None}, "hybrid with mamba layers"),
        ({"num_local_experts": 32}, "mixture of experts"),
        ({"architectures": ["GraniteMoeForCausalLM"], "model_type": "granitemoe"}, "GraniteMoeFor.*dense Granite"),
        ({"position_embedding_type": "nope"}, "no rotary embedding"),
        ({"logits_scaling": 0}, "logits_scaling in config.json must be a positive number"),
        ({"residual_multiplier": "0.2"}, "residual_multiplier in config.json"),
        ({"edit": lambda tensors: tensors.pop(FUSED)}, f"lack the tensor {FUSED}"),
        ({"edit": lambda tensors: tensors.update({FUSED: tensors[FUSED][1:]})}, f"{FUSED} has the shape"),
        ({"edit": lambda tensors: tensors.update(router=tensors[FUSED])}, "router is no part of a Granite model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_kinds_of_granite_are_refused(home, options, message):
    with pytest.raises(ModelError, match=message):
        models.import_model(build_checkpoint(home / "model", **GRANITE_4 | options))

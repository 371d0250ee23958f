"""Chooses how to convert a model, by what its config.json calls it."""

from collections.abc import Mapping
from typing import Any

from localgen.store.conversion.checkpoint import UnsupportedError
from localgen.store.conversion.granite import Granite, Granite4
from localgen.store.conversion.idefics3 import Idefics3
from localgen.store.conversion.llama import Llama
from localgen.store.conversion.smollm3 import SmolLM3

# (model_type, the class in transformers, its conversion)
_KNOWN = [
    ("llama", "LlamaForCausalLM", Llama),
    ("smollm3", "SmolLM3ForCausalLM", SmolLM3),
    ("granite", "GraniteForCausalLM", Granite),
    ("granitemoehybrid", "GraniteMoeHybridForCausalLM", Granite4),
    ("idefics3", "Idefics3ForConditionalGeneration", Idefics3),
]


def conversion_for(config: Mapping[str, Any]) -> Llama:
    classes, model_type = config.get("architectures") or [], config.get("model_type")
    if not classes and not model_type:
        raise UnsupportedError("its config.json names no architecture")
    for known_type, known_class, conversion in _KNOWN:
        if model_type in (None, known_type) and classes in ([], [known_class]):
            return conversion(config)
    found = ", ".join(classes) or model_type
    known = "Llama, SmolLM3, dense Granite and Idefics3"
    raise UnsupportedError(f"its architecture is {found}, and localgen imports only {known}")

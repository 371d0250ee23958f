"""Hugging Face's SmolLM3: a Llama in which every fourth layer has no rotary embedding."""

from collections.abc import Mapping
from typing import Any

from localgen.store.conversion.checkpoint import UnsupportedError
from localgen.store.conversion.llama import Llama

_UNROTATED = 4  # llama.cpp does not read this from the file.


class SmolLM3(Llama):
    architecture = "smollm3"

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        step, layers = config.get("no_rope_layer_interval", _UNROTATED), range(1, self.layers + 1)
        rotated = config.get("no_rope_layers") or [layer % step > 0 for layer in layers]
        if list(map(bool, rotated)) != [layer % _UNROTATED > 0 for layer in layers]:
            raise UnsupportedError("llama.cpp leaves exactly every fourth layer of a SmolLM3 unrotated")
        if config.get("use_sliding_window"):
            raise UnsupportedError("it has a sliding window")

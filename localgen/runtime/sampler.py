"""llama.cpp's sampler chain, with the mask as its first member."""

import ctypes
from typing import Any

import llama_cpp

from localgen.errors import GenerationError
from localgen.kernel import ChainEnds
from localgen.runtime.passes import Logits, Mask
from localgen.runtime.sampler_settings import SamplerSettings

_APPLY = ctypes.cast(llama_cpp.llama_sampler_apply, ctypes.c_void_p).value or 0
_GREEDY_BELOW = 1e-6  # Dividing by less could overflow a logit.


class Sampler:
    def __init__(self, settings: SamplerSettings, seed: int, vocabulary_size: int, window: int) -> None:
        """Penalties count the last `window` accepted tokens."""
        penalties = settings.repeat_penalty, settings.frequency_penalty, settings.presence_penalty
        self._ends = ChainEnds(seed % 2**64)
        members = [self._native(self._ends.mask_interface)]
        self._accepted: list[int] | None = None
        if penalties != (1, 0, 0):
            self._accepted = []
            members.append(llama_cpp.llama_sampler_init_penalties(vocabulary_size, window, *penalties))
        self.takes_favourite = settings.temperature < _GREEDY_BELOW and self._accepted is None
        """Whether it takes the likeliest token wherever that is allowed."""
        if settings.temperature < _GREEDY_BELOW:
            members.append(llama_cpp.llama_sampler_init_greedy())
        else:
            if settings.top_k:
                members.append(llama_cpp.llama_sampler_init_top_k(settings.top_k))
            if settings.top_p < 1:
                members.append(llama_cpp.llama_sampler_init_top_p(settings.top_p, 1))
            if settings.min_p:
                members.append(llama_cpp.llama_sampler_init_min_p(settings.min_p, 1))
            members.append(llama_cpp.llama_sampler_init_temp(settings.temperature))
            members.append(self._native(self._ends.draw_interface))
        self._chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
        for member in members:
            llama_cpp.llama_sampler_chain_add(self._chain, member)
        self._address = ctypes.addressof(self._chain.contents)

    def _native(self, interface: int) -> Any:
        pointer = ctypes.cast(interface, ctypes.POINTER(llama_cpp.llama_sampler_i))
        return llama_cpp.llama_sampler_init(pointer, ctypes.c_void_p(self._ends.address))

    def sample(self, logits: Logits, mask: Mask, position: int) -> int | None:
        """An allowed token; None if the mask is empty. `position` keys the randomness."""
        token, favourite = self._ends.sample(_APPLY, self._address, logits, mask, position)
        if favourite < 0:
            raise GenerationError("the model's logits are not finite numbers; its file may be damaged")
        return token if token >= 0 else None

    def penalize(self, tokens: list[int], count: int) -> None:
        """Makes the first `count` of `tokens` the ones that the penalties count."""
        if self._accepted is None:
            return
        if len(self._accepted) > count or self._accepted != tokens[: len(self._accepted)]:
            llama_cpp.llama_sampler_reset(self._chain)
            self._accepted = []
        for token in tokens[len(self._accepted) : count]:
            llama_cpp.llama_sampler_accept(self._chain, token)
            self._accepted.append(token)

    def close(self) -> None:
        llama_cpp.llama_sampler_free(self._chain)

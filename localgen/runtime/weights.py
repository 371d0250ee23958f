"""A model file, loaded by llama.cpp."""

import contextlib
import ctypes
import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import llama_cpp

from localgen.errors import ModelError
from localgen.runtime import library
from localgen.runtime.log import logged_errors
from localgen.vocabulary import Vocabulary, reconcile

_NO_DEVICES = (ctypes.c_void_p * 1)()
_SAMPLING_KEYS = {
    "temperature": "temp",
    "top_k": "top_k",
    "top_p": "top_p",
    "min_p": "min_p",
    "repeat_penalty": "penalty_repeat",
}


class NoMemoryError(ModelError):
    """llama.cpp could not allocate what a model or its context needs."""


def tell_of_memory(errors: Sequence[str]) -> bool:
    return any(re.search("allocat|out of memory", error, re.IGNORECASE) for error in errors)


def load_error(path: Path, errors: Sequence[str], advice: str = "") -> ModelError:
    reason = errors[0].partition(": ")[2] or errors[0] if errors else "no reason was given"
    message = f"llama.cpp cannot load {path}: {reason}"
    return NoMemoryError(message) if tell_of_memory(errors) else ModelError(message + advice)


@dataclass(frozen=True)
class ModelFacts:
    """What stays known of a model while it is unloaded."""

    description: str
    trained_context: int
    layers: int
    state_layers: int
    """So many give a hidden state for every token. The last, and those with no cache of their own, skip tokens."""
    width: int
    """Of a hidden state."""
    recurrent: bool
    """Its state cannot be wound back. True of hybrid models too."""
    bos: int | None
    wants_bos: bool
    bos_text: str
    eos_text: str
    sampling: Mapping[str, float]
    """The publisher's settings, by the names of the options."""


class Weights:
    def __init__(
        self,
        path: Path,
        *,
        gpu_layers: int = 0,
        go_on: Callable[[float], bool] = lambda _: True,
        vocabulary_only: bool = False,
        header_only: bool = False,
        rearrange: bool = True,
        advice: str = "",
        adapter: Path | None = None,
    ) -> None:
        """`go_on` is told the share that is loaded, and must not raise. `advice` ends the refusal of the file.

        With `rearrange`, llama.cpp keeps a copy of some types of weights in an order that only its own products read.
        """
        library.start()
        params = llama_cpp.llama_model_default_params()
        params.n_gpu_layers = gpu_layers
        if not gpu_layers:  # Otherwise every context would still start the GPU's backend.
            params.devices = ctypes.addressof(_NO_DEVICES)
        params.vocab_only = vocabulary_only
        if header_only:  # Unlike the vocabulary alone, that has the model's settings.
            params.no_alloc, params.load_mode = True, llama_cpp.LLAMA_LOAD_MODE_NONE
        params.use_extra_bufts = rearrange
        # Without a callback, llama.cpp draws dots in its log.
        params.progress_callback = llama_cpp.llama_progress_callback(lambda share, _: go_on(share))
        with logged_errors() as errors:
            handle = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
        if not handle:
            raise load_error(path, errors, advice)
        self.handle = handle
        self.tokens = NativeTokenizer(handle)
        if not vocabulary_only and (
            llama_cpp.llama_model_has_encoder(handle) or llama_cpp.llama_model_is_diffusion(handle)
        ):
            self.close()
            raise ModelError(f"{path} does not write one token after another, so localgen cannot use it")
        self.adapter = None
        """The model frees it."""
        if adapter is not None:
            with logged_errors(loudest=logging.DEBUG) as errors:
                self.adapter = llama_cpp.llama_adapter_lora_init(handle, os.fsencode(adapter))
            if not self.adapter:
                self.close()
                raise load_error(adapter, errors)

    @property
    def width(self) -> int:
        return int(llama_cpp.llama_model_n_embd(self.handle))

    @property
    def recurrent(self) -> bool:
        return bool(llama_cpp.llama_model_is_recurrent(self.handle) or llama_cpp.llama_model_is_hybrid(self.handle))

    def facts(self) -> ModelFacts:
        description = ctypes.create_string_buffer(256)
        llama_cpp.llama_model_desc(self.handle, description, len(description))
        vocab = self.tokens.handle
        bos = llama_cpp.llama_vocab_bos(vocab)
        layers = llama_cpp.llama_model_n_layer(self.handle)
        sharing = self._setting(f"{self._setting('general.architecture')}.attention.shared_kv_layers")
        return ModelFacts(
            description=description.value.decode(errors="replace"),
            trained_context=llama_cpp.llama_model_n_ctx_train(self.handle),
            layers=layers,
            state_layers=layers - max(int(sharing or 0), 1),
            width=self.width,
            recurrent=self.recurrent,
            bos=bos if 0 <= bos < self.tokens.size else None,
            wants_bos=llama_cpp.llama_vocab_get_add_bos(vocab),
            bos_text=self.tokens.piece(bos, special=True).decode(errors="replace"),
            eos_text=self.tokens.piece(llama_cpp.llama_vocab_eos(vocab), special=True).decode(errors="replace"),
            sampling=self._sampling(),
        )

    def _sampling(self) -> dict[str, float]:
        found = {}
        for option, key in _SAMPLING_KEYS.items():
            with contextlib.suppress(ValueError):  # The file may have none.
                found[option] = (int if option == "top_k" else float)(self._setting(f"general.sampling.{key}"))
        return found

    def _setting(self, key: str) -> str:
        text = ctypes.create_string_buffer(64)
        llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), text, len(text))
        return text.value.decode(errors="replace")

    def close(self) -> None:
        llama_cpp.llama_model_free(self.handle)


class NativeTokenizer:
    """The tokenizer inside a loaded model."""

    def __init__(self, model: llama_cpp.llama_model_p) -> None:
        handle = llama_cpp.llama_model_get_vocab(model)
        assert handle is not None
        self.handle = handle
        self.size = llama_cpp.llama_vocab_n_tokens(handle)

    def piece(self, token: int, *, special: bool = False) -> bytes:
        if not 0 <= token < self.size:  # llama.cpp would abort.
            return b""
        size = 64
        while True:
            buffer = ctypes.create_string_buffer(size)
            written = llama_cpp.llama_token_to_piece(self.handle, token, buffer, size, 0, special)
            if written >= 0:
                return buffer.raw[:written]
            size = -written

    def encode(self, text: str, *, special: bool) -> list[int]:
        data = text.encode()
        size = len(data) + 8
        while True:
            buffer = (llama_cpp.llama_token * size)()
            count = llama_cpp.llama_tokenize(self.handle, data, len(data), buffer, size, False, special)
            if count >= 0:
                return buffer[:count]
            size = -count

    def correct(self, vocabulary: Vocabulary) -> Vocabulary:
        """The vocabulary read from the file, with the loaded model given the last word."""
        if len(vocabulary) != self.size:
            raise ModelError(f"the model has {self.size:,} tokens, but its file lists {len(vocabulary):,}")
        return reconcile(vocabulary, self.piece, lambda token: llama_cpp.llama_vocab_is_eog(self.handle, token))

"""One model's native resources, which can be freed and brought back."""

import threading
from collections.abc import Callable
from pathlib import Path

from localgen.errors import ModelError
from localgen.runtime import ggml, library
from localgen.runtime.cache import KVCache
from localgen.runtime.context import Context
from localgen.runtime.passes import PassCosts
from localgen.runtime.sampler import Sampler
from localgen.runtime.weights import ModelFacts, Weights
from localgen.vocabulary import Vocabulary

DEFAULT_CONTEXT = 4096
_DEFAULT_PARALLEL = 16
_DEFAULT_PARALLEL_RECURRENT = 4  # Each sequence has a state of its own, tens of megabytes in a real model.


class Backend:
    """One thread loads, unloads and uses the cache. Any thread may tokenize."""

    facts: ModelFacts
    """Like `context` and `parallel`, known after the first load."""
    context: int
    parallel: int
    sampler = Sampler

    def __init__(
        self, path: Path, *, threads: int | None, context: int | None, gpu_layers: int | None, parallel: int | None
    ) -> None:
        library.start()
        self.path = path
        self.threads = threads or library.default_threads()
        gpu = next((gpu.backend for gpu in ggml.gpus()), None) if gpu_layers != 0 else None
        self.name = gpu or "CPU"
        self.costs = PassCosts(gpu=gpu is not None)
        self.cache: KVCache | None = None
        self._gpu_layers = 0 if gpu is None else -1 if gpu_layers is None else gpu_layers
        self._asked = context, parallel
        self._identity = self._file_identity()
        self._weights: Weights | None = None
        self._weights_lock = threading.Lock()
        self._closed = False

    def load(self, go_on: Callable[[float], bool]) -> KVCache:
        self._check_file()
        weights = Weights(self.path, gpu_layers=self._gpu_layers, go_on=go_on)
        try:
            self.facts = facts = weights.facts()
            self.context = self._asked[0] or min(facts.trained_context or DEFAULT_CONTEXT, DEFAULT_CONTEXT)
            self.parallel = self._asked[1] or (_DEFAULT_PARALLEL_RECURRENT if facts.recurrent else _DEFAULT_PARALLEL)
            sequences = self.parallel + facts.recurrent  # One more, for the cache's checkpoint.
            gpu = self._gpu_layers != 0
            context = Context(weights, size=self.context, sequences=sequences, threads=self.threads, gpu=gpu)
        except BaseException:
            weights.close()
            raise
        self._replace_weights(weights)
        self.cache = KVCache(context, rewindable=not facts.recurrent)
        return self.cache

    def unload(self, *, for_good: bool = False) -> None:
        self._closed |= for_good
        cache, self.cache = self.cache, None
        if cache is not None:
            cache.context.close()
        self._replace_weights(None)

    def encode(self, text: str, special: bool) -> list[int]:
        with self._weights_lock:
            return self._tokenizing_weights().tokens.encode(text, special=special)

    def correct(self, vocabulary: Vocabulary) -> Vocabulary:
        with self._weights_lock:
            return self._tokenizing_weights().tokens.correct(vocabulary)

    def _tokenizing_weights(self) -> Weights:
        if self._closed:
            raise ModelError("the model is closed")
        if self._weights is None:
            # The caller's thread loads only the tokenizer; the weights come back where the wait can be cancelled.
            self._check_file()
            self._weights = Weights(self.path, vocabulary_only=True)
        return self._weights

    def _replace_weights(self, weights: Weights | None) -> None:
        with self._weights_lock:
            if self._weights is not None:
                self._weights.close()
            self._weights = weights

    def _file_identity(self) -> tuple[int, int]:
        try:
            status = self.path.stat()
        except OSError as error:
            raise ModelError(f"cannot read {self.path}: {error.strerror}") from error
        return status.st_size, status.st_mtime_ns

    def _check_file(self) -> None:
        if self._file_identity() != self._identity:
            raise ModelError(f"{self.path} has changed since it was first loaded; load it again")

"""One model's native resources, which can be freed and brought back."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from localgen.errors import GenerationError, ModelError
from localgen.runtime import ggml, library
from localgen.runtime.cache import KVCache
from localgen.runtime.context import Context
from localgen.runtime.cores import Cores
from localgen.runtime.passes import PassCosts
from localgen.runtime.placement import place
from localgen.runtime.products.choice import choose
from localgen.runtime.sampler import Sampler
from localgen.runtime.vision import Vision
from localgen.runtime.weights import ModelFacts, NoMemoryError, Weights
from localgen.store import CheckedModel
from localgen.store.fingerprints import fingerprint
from localgen.store.footprint import sequence_count
from localgen.store.ollama import advice_after_refusal
from localgen.store.prompt_cache import PromptCache
from localgen.vocabulary import Vocabulary

if TYPE_CHECKING:
    from localgen.documents.picture_input import Picture


class Backend:
    """One thread loads, unloads and uses the cache. Any thread may tokenize."""

    facts: ModelFacts
    """Like `parallel` and `costs`, known after the first load."""
    parallel: int
    costs: PassCosts
    sampler = Sampler

    def __init__(
        self,
        model: CheckedModel,
        *,
        threads: int | None,
        context: int | None,
        gpu_layers: int | None,
        parallel: int | None,
        prompt_folder: Path | None = None,
        adapter: Path | None = None,
        projector: Path | None = None,
        image_max_tokens: int | None = None,
    ) -> None:
        library.start()
        self.path, self.adapter = model.file.path, adapter
        self._stamps = {path: _stamp(path) for path in (self.path, adapter) if path}
        self.fingerprint = fingerprint(self.path, adapter)
        self.threads = threads or library.default_threads()
        self._gpus = ggml.gpus() if gpu_layers != 0 else []
        footprint = model.footprint.with_projector(projector)
        self.placement = place(footprint, self._gpus, gpu_layers=gpu_layers, context=context, parallel=parallel)
        self.context = self.placement.context
        self.products = choose(gpu=self.placement.gpu_layers > 0)
        self._layer_bytes = model.footprint.layer_bytes
        self.retreat: tuple[str, ...] = ()
        """A warning, if fewer layers fitted than were planned."""
        self.cache: KVCache | None = None
        self.prompt_folder = prompt_folder
        self._may_offload_less = gpu_layers is None
        self._asked_parallel = parallel
        self._advice = advice_after_refusal(model.file)
        self._weights: Weights | None = None
        self._weights_lock = threading.Lock()
        self._closed = False
        self.cores = Cores()
        self.vision: Vision | None = None
        if projector is not None:
            self.vision = Vision(
                projector,
                self.path,
                self.cores,
                threads=self.threads,
                uses_gpu=lambda: self.placement.gpu_layers > 0,
                products=self.products.name,
                max_tokens=image_max_tokens,
            )

    @property
    def name(self) -> str:
        return self._gpus[0].backend if self.placement.gpu_layers else "CPU"

    def load(self, go_on: Callable[[float], bool]) -> KVCache:
        self._check_files()
        while True:
            try:
                return self._load(go_on)
            except NoMemoryError as error:
                if not (layers := self.placement.gpu_layers):
                    raise
                if not self._may_offload_less:
                    raise ModelError(f"{error}. Lower gpu_layers from {layers}, or leave it unset") from None
                # The placement rests on an estimate, and other programs use the GPU too.
                warning = f"did not fit the GPU's memory, so only {layers // 2} of its layers run there"
                self.placement = self.placement._replace(gpu_layers=layers // 2)
                self.retreat = (warning,)

    def _load(self, go_on: Callable[[float], bool]) -> KVCache:
        layers = self.placement.gpu_layers
        gpu = layers > 0
        weights = Weights(
            self.path,
            gpu_layers=layers,
            go_on=go_on,
            rearrange=not self.products.serves(self._layer_bytes),
            advice=self._advice,
            adapter=self.adapter,
        )
        try:
            self.facts = facts = weights.facts()
            sequences = sequence_count(self._asked_parallel, recurrent=facts.recurrent)
            self.parallel = sequences - facts.recurrent
            context = Context(
                weights,
                size=self.context,
                sequences=sequences,
                threads=self.threads,
                gpu=gpu,
                products=self.products.name,
                pictures=self.vision is not None,
            )
        except BaseException:
            weights.close()
            raise
        self._replace_weights(weights)
        self.costs = PassCosts(self.products.token_cost(self._layer_bytes, gpu=gpu))
        self.cache = KVCache(context, rewindable=not facts.recurrent, on_disk=self._prompt_cache())
        return self.cache

    def _prompt_cache(self) -> PromptCache | None:
        if self.prompt_folder is None:
            return None
        # Some models place tokens differently in a longer context.
        reader = self.fingerprint, self._stamps[self.path], self.name, self.placement.gpu_layers, self.context
        return PromptCache(self.prompt_folder, repr((*reader, self.products.name, library.build())))

    def unload(self, *, for_good: bool = False) -> None:
        self._closed |= for_good
        if self.vision is not None:
            self.vision.unload(for_good=for_good)
        cache, self.cache = self.cache, None
        if cache is not None:
            cache.context.close()
        self._replace_weights(None)

    def encode(self, text: str, special: bool) -> list[int]:
        with self._weights_lock:
            return self._tokenizing_weights().tokens.encode(text, special=special)

    def picture_tokens(self, pictures: Sequence["Picture"]) -> list[list[int]]:
        """Those of each, as far as the context could hold them."""
        if self.vision is None:
            problem = f"{self.path.name} cannot see pictures: no projector (an mmproj file) of its own lies beside it"
            advice = "Use a vision model, such as smolvlm-256m, or name the projector with mmproj= or --mmproj"
            raise GenerationError(f"{problem}. {advice}", option="images")
        self._check_files()
        return self.vision.tokens(pictures, self.context)

    def correct(self, vocabulary: Vocabulary) -> Vocabulary:
        with self._weights_lock:
            return self._tokenizing_weights().tokens.correct(vocabulary)

    def _tokenizing_weights(self) -> Weights:
        if self._closed:
            raise ModelError("the model is closed")
        if self._weights is None:
            # The caller's thread loads only the tokenizer; the weights come back where the wait can be cancelled.
            self._check_files()
            self._weights = Weights(self.path, vocabulary_only=True)
        return self._weights

    def _replace_weights(self, weights: Weights | None) -> None:
        with self._weights_lock:
            if self._weights is not None:
                self._weights.close()
            self._weights = weights

    def _check_files(self) -> None:
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise ModelError(f"{path} has changed since it was first loaded; load it again")


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    return status.st_size, status.st_mtime_ns

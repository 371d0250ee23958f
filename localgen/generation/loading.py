"""Finds, checks and loads a model."""

import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path

from localgen import store
from localgen.decoding.options import whole_number
from localgen.decoding.request import ModelResources
from localgen.errors import GenerationError, ModelError
from localgen.generation.model import Model
from localgen.runtime.quantize import quantize
from localgen.runtime.scheduler import Scheduler
from localgen.store.adapters import adapter_warnings, check_adapter
from localgen.store.cache import Cache
from localgen.store.lookup import news_of_better_default
from localgen.store.preflight import memory_warnings, template_warnings
from localgen.store.projectors import check_projector, find_projector
from localgen.store.settings import cache_folder
from localgen.vocabulary import Vocabulary

_LOG = logging.getLogger("localgen")
_RANGES = {
    "threads": (1, 512),
    "context": (2, 1 << 24),
    "gpu_layers": (-1, 1 << 16),
    "parallel": (1, 128),
    "image_max_tokens": (1, 1 << 16),
}


def load(
    name: str | os.PathLike[str] | None = None,
    *,
    lora: str | os.PathLike[str] | None = None,
    mmproj: str | os.PathLike[str] | None = None,
    image_max_tokens: int | None = None,
    threads: int | None = None,
    context: int | None = None,
    gpu_layers: int | None = None,
    progress: Callable[[store.Progress], object] | None = None,
    cancel: threading.Event | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    download: bool | None = None,
    parallel: int | None = None,
    idle_timeout: float | None = None,
    chat_template: str | None = None,
    prompt_cache: bool = False,
) -> Model:
    """Loads a catalogue name, a .gguf path or a hub reference, fetching it if need be. None is the default model.

    `lora` is the path of a LoRA adapter for that model, as a GGUF file.
    `mmproj` is a vision model's projector, by default the one beside it. `image_max_tokens` bounds each picture.
    `context` is the most tokens of prompt and answer together: by default 4,096, or less if the model was trained on
    less. `gpu_layers` defaults to as many as fit, where there is a GPU. `parallel` is how many calls share a batch.
    After `idle_timeout` seconds without a call the model is unloaded, and the next call brings it back.
    With `prompt_cache`, what the model has read of a long system prompt or of examples is kept on disk for later runs.
    `progress` is called on this thread. Setting `cancel` ends the load with a `ModelError`.
    """
    _check(
        threads=threads, context=context, gpu_layers=gpu_layers, parallel=parallel, image_max_tokens=image_max_tokens
    )
    if idle_timeout is not None and not (isinstance(idle_timeout, int | float) and 0 < idle_timeout < 1e9):
        raise ModelError(f"idle_timeout must be a number of seconds above 0, not {idle_timeout!r}")
    if not isinstance(chat_template, str | None):
        raise ModelError("chat_template must be the text of a Jinja template")
    if not isinstance(prompt_cache, bool):
        raise ModelError(f"prompt_cache must be True or False, not {prompt_cache!r:.40}")
    if progress is not None and not callable(progress):
        raise ModelError(f"progress must be a function that takes a Progress, not {progress!r:.40}")
    if cancel is not None and not hasattr(cancel, "is_set"):
        raise ModelError("cancel must be a threading.Event")
    path = store.resolve(
        name, quantize, progress=progress, cancel=cancel, cache_dir=cache_dir, download=download
    ).absolute()
    checked = store.check_model(path)
    adapter = None if lora is None else check_adapter(lora, checked.file)
    size = checked.footprint.size
    shown = path.stem if name is None or Path(name).suffix.lower() == ".gguf" else os.fspath(name)

    try:
        from localgen.runtime.backend import Backend
    except (ImportError, OSError, RuntimeError) as error:
        raise ModelError(f"cannot start llama.cpp; reinstall llama-cpp-python ({error})") from error

    folder = cache_folder(cache_dir) / "prompts" if prompt_cache else None
    backend = Backend(
        checked,
        threads=threads,
        context=context,
        gpu_layers=gpu_layers,
        parallel=parallel,
        prompt_folder=folder,
        adapter=adapter.path if adapter else None,
        projector=find_projector(checked.file) if mmproj is None else check_projector(mmproj).path,
        image_max_tokens=image_max_tokens,
    )
    warnings: list[str] = []

    def warn(*more: str) -> None:
        for warning in more:
            warnings.append(warning)
            _LOG.warning("%s", warning)

    # Before the load, which a lack of memory may not let end.
    warn(*(f"{shown} {warning}" for warning in backend.placement.warnings))
    if backend.products.is_fault:
        warn(f"localgen's fast matrix products are off, since {backend.products.reason}. Reinstall localgen")
    warn(*memory_warnings(shown, backend.placement.main_memory + (adapter.size if adapter else 0)))
    warn(*adapter_warnings(adapter) if adapter else ())
    warn(*news_of_better_default(Cache(cache_folder(cache_dir))) if name is None else ())
    scheduler = Scheduler(backend, idle_timeout)
    reported = -1

    def report(share: float) -> None:
        nonlocal reported
        if progress is not None and (done := round(share * size)) > reported:
            progress(store.Progress("load", shown, reported := done, size))

    try:
        report(0.0)
        loading = scheduler.load(cancel)
        vocabulary = Vocabulary.from_gguf(checked.file)  # While llama.cpp reads the weights.
        if not loading.settled():
            vocabulary.warmup()
        loading.wait(tick=lambda: report(scheduler.loaded_share))
        if loading.result():
            report(1.0)
        if loading.unwanted or not loading.result():
            raise ModelError(f"the loading of {shown} was cancelled")
        resources = ModelResources(backend, backend.correct(vocabulary), chat_template or checked.file.chat_template)
    except BaseException:
        scheduler.close(wait=False)
        raise
    warn(*(f"{shown} {warning}" for warning in backend.retreat))
    if not chat_template:
        warn(*template_warnings(shown, checked.file))
    if backend.context > (trained := backend.facts.trained_context) > 0:
        warn(f"{shown} was trained on {trained} tokens of context; beyond them its answers get worse")
    return Model(scheduler, resources, name=shown, size=size, warnings=tuple(warnings))


def _check(**numbers: int | None) -> None:
    for name, value in numbers.items():
        try:
            if value is not None:
                whole_number(name, value, *_RANGES[name])
        except GenerationError as error:
            raise ModelError(str(error)) from None

"""Owns the model. Everything slow happens on other threads, and can be stopped."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import localgen
from localgen_tui.faults import describe
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import RunSpec

_READING_SECONDS = 0.1


class ModelHost:
    """Has no callbacks: `activity`, and the run that is being filled, are read at the reader's own pace."""

    def __init__(self) -> None:
        self.model: localgen.Model | None = None
        self.activity = ""
        self._loaded_as: tuple[str, dict[str, Any]] | None = None
        self._turn = asyncio.Lock()
        self._tasks: dict[threading.Event, bool] = {}  # How to cancel each task, and whether it is a run.

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def stop(self) -> None:
        for cancel in self._tasks:
            cancel.set()

    def stop_runs(self) -> None:
        """Lets a model go on loading, since the next run is likely to need it."""
        for cancel, is_run in self._tasks.items():
            if is_run:
                cancel.set()

    def close(self) -> None:
        self.stop()
        model, self.model = self.model, None
        if model:
            model.close()

    async def load(self, spec: RunSpec) -> None:
        """Loads the spec's model ahead of its first run. Being stopped is no error."""
        cancel = threading.Event()
        self._tasks[cancel] = False
        try:
            async with self._turn:
                await self._model_for(spec, cancel)
        except localgen.ModelError:
            if not cancel.is_set():
                raise
        finally:
            self._end(cancel)

    async def generate(self, run: TracedRun) -> None:
        """Fills in `run`. A failure is noted there too."""
        cancel = threading.Event()
        self._tasks[cancel] = True
        try:
            async with self._turn:
                await self._generate(run, cancel)
        except Exception as error:
            run.ending, run.error = ("cancelled", "") if cancel.is_set() else ("failed", describe(error))
        finally:
            self._end(cancel)

    async def lend(
        self, spec: RunSpec, activity: str, work: "Callable[[localgen.Model, threading.Event], None]"
    ) -> bool:
        """Calls `work` on another thread, with the spec's model and the event that stops it. False if it is set."""
        cancel = threading.Event()
        self._tasks[cancel] = True
        try:
            async with self._turn:
                model = await self._model_for(spec, cancel)
                self.activity = activity
                await asyncio.to_thread(work, model, cancel)
            return not cancel.is_set()
        except localgen.LocalgenError:
            if not cancel.is_set():
                raise
            return False
        finally:
            self._end(cancel)

    def _end(self, cancel: threading.Event) -> None:
        cancel.set()  # In case the task itself was cancelled.
        del self._tasks[cancel]
        if not self._tasks:
            self.activity = ""

    async def _generate(self, run: TracedRun, cancel: threading.Event) -> None:
        spec = run.spec
        model = await self._model_for(spec, cancel)
        self.activity = "reading the prompt"
        if (prefix := spec.pinned.get("prefix")) and "logit_bias" not in spec.pinned:
            spec = spec.branched(prefix, model.vocabulary.end_tokens)

        def start() -> "localgen.Stream[Any]":
            constraint = spec.constraint.build(spec.settings)
            options = spec.generate_options()
            return model.stream(spec.model_input(), constraint, **options, trace=True, cancel=cancel)

        async with await asyncio.to_thread(start) as stream:
            run.spec = replace(spec, model=spec.model or model.name).pin(seed=stream.seed)
            run.sent = stream.prompt
            reading = asyncio.create_task(self._follow_reading(stream))
            try:
                async for event in stream:
                    run.add(event)
                    run.usage = stream.usage
                    if stream.prompt_read == 1:
                        self.activity = "thinking" if run.reasoning and not run.text else "writing"
            finally:
                reading.cancel()
            run.finish(await stream)

    async def _follow_reading(self, stream: "localgen.Stream[Any]") -> None:
        size = stream.usage.prompt_tokens
        while (share := stream.prompt_read) < 1:
            self.activity = f"reading {round(share * size):,} of {size:,} tokens"
            await asyncio.sleep(_READING_SECONDS)

    async def _model_for(self, spec: RunSpec, cancel: threading.Event) -> "localgen.Model":
        if cancel.is_set():
            raise localgen.ModelError("stopped")
        self.activity = "loading"
        return await asyncio.to_thread(self._load, spec, cancel)

    def _load(self, spec: RunSpec, cancel: threading.Event) -> "localgen.Model":
        name, options = spec.model or localgen.models.default(), spec.load_options()
        if self.model and self._loaded_as == (name, options):
            return self.model
        previous, self.model = self.model, None
        if previous:
            previous.close()  # First, as two models may not fit in memory.
        model = localgen.load(name, **options, progress=self._note, cancel=cancel, download=False)
        self.model, self._loaded_as = model, (name, options)
        return model

    def _note(self, progress: "localgen.Progress") -> None:
        if progress.total:
            self.activity = f"loading {progress.done / progress.total:.0%}"

"""Owns the model. Everything slow happens on other threads, and can be stopped."""

import asyncio
import threading
from dataclasses import replace
from typing import Any

import localgen
from localgen_tui.faults import describe
from localgen_tui.request import Request
from localgen_tui.run import Run


class Engine:
    """Has no callbacks: the screen reads `activity`, and the run that is being filled, at its own pace."""

    def __init__(self) -> None:
        self.model: localgen.Model | None = None
        self.activity = ""
        self._loaded_as: tuple[str, dict[str, Any]] | None = None
        self._turn = asyncio.Lock()
        self._jobs: dict[threading.Event, bool] = {}  # How to cancel each job, and whether it is a run.

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def stop(self) -> None:
        for cancel in self._jobs:
            cancel.set()

    def stop_runs(self) -> None:
        """Lets a model go on loading, since the next run is likely to need it."""
        for cancel, is_run in self._jobs.items():
            if is_run:
                cancel.set()

    def close(self) -> None:
        self.stop()
        model, self.model = self.model, None
        if model:
            model.close()

    async def load(self, request: Request) -> None:
        """Loads the request's model ahead of its first run. Being stopped is no error."""
        cancel = threading.Event()
        self._jobs[cancel] = False
        try:
            async with self._turn:
                await self._model_for(request, cancel)
        except localgen.ModelError:
            if not cancel.is_set():
                raise
        finally:
            self._end(cancel)

    async def generate(self, run: Run) -> None:
        """Fills in `run`. A failure is recorded there too."""
        cancel = threading.Event()
        self._jobs[cancel] = True
        try:
            async with self._turn:
                await self._generate(run, cancel)
        except Exception as error:
            run.ending, run.error = ("cancelled", "") if cancel.is_set() else ("failed", describe(error))
        finally:
            self._end(cancel)

    def _end(self, cancel: threading.Event) -> None:
        cancel.set()  # In case the task itself was cancelled.
        del self._jobs[cancel]
        if not self._jobs:
            self.activity = ""

    async def _generate(self, run: Run, cancel: threading.Event) -> None:
        request = run.request
        model = await self._model_for(request, cancel)
        self.activity = "reading the prompt"
        if (prefix := request.pinned.get("prefix")) and "logit_bias" not in request.pinned:
            request = request.branched(prefix, model.vocabulary.end_tokens)

        def start() -> "localgen.Stream[Any]":
            constraint = request.shape.build(request.settings)
            options = request.generate_options()
            return model.stream(request.model_input(), constraint, **options, trace=True, cancel=cancel)

        async with await asyncio.to_thread(start) as stream:
            run.request = replace(request, model=request.model or model.name).pin(seed=stream.seed)
            run.sent = stream.prompt
            async for event in stream:
                run.add(event)
                run.usage = stream.usage
                self.activity = "thinking" if run.reasoning and not run.text else "writing"
            run.finish(await stream)

    async def _model_for(self, request: Request, cancel: threading.Event) -> "localgen.Model":
        if cancel.is_set():
            raise localgen.ModelError("stopped")
        self.activity = "loading"
        return await asyncio.to_thread(self._load, request, cancel)

    def _load(self, request: Request, cancel: threading.Event) -> "localgen.Model":
        name, options = request.model or localgen.models.default(), request.load_options()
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

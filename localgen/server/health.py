"""Whether the model can answer, for `/health`."""

import asyncio

import localgen

STUCK_SECONDS = 120
_TRIAL_SECONDS = 2


class Health:
    """After a request has failed, the model counts as failed until it has written one token in a trial."""

    def __init__(self, model: localgen.Model) -> None:
        self._model = model
        self._failure: str | None = None
        self._trial: asyncio.Task[None] | None = None

    def note_failure(self, reason: str) -> None:
        self._failure = reason

    async def report(self) -> dict[str, str]:
        if self._model.closed:
            return {"status": "failed", "reason": "the model is closed"}
        if (seconds := self._model.busy_seconds) > STUCK_SECONDS:
            return {"status": "stuck", "reason": f"the model has made no progress for {seconds:.0f} s"}
        if self._failure is not None:
            if self._trial is None or self._trial.done():
                self._trial = asyncio.create_task(self._try_model())
            await asyncio.wait([self._trial], timeout=_TRIAL_SECONDS)
        return {"status": "ok"} if self._failure is None else {"status": "failed", "reason": self._failure}

    async def _try_model(self) -> None:
        try:
            await asyncio.to_thread(self._model.generate, "a", raw=True, max_tokens=1)
        except localgen.LocalgenError as error:
            self._failure = str(error)
        except Exception as error:
            self._failure = f"the model raised {type(error).__name__}"
        else:
            self._failure = None

"""Progress and cancellation for long work."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from localgen.errors import ModelError

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Progress:
    """`stage` is "download", "convert", "load", "learn" or "extract". `total` is None while it is unknown."""

    stage: str
    name: str
    done: int
    total: int | None


ProgressCallback = Callable[[Progress], object]


@dataclass(frozen=True)
class Reporter:
    """Reports the progress of the work on one model, and stops it on a cancel."""

    name: str
    progress: ProgressCallback | None = None
    cancel: threading.Event | None = None

    def report(self, stage: str, done: int, total: int | None) -> None:
        if self.progress is not None:
            self.progress(Progress(stage, self.name, done, total))
        self.check_cancel()

    def check_cancel(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise ModelError(f"getting {self.name} was cancelled")

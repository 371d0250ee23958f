"""Progress on stderr: a bar on a terminal, an occasional line in a log."""

from __future__ import annotations

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import localgen
from localgen.cli.terminal import note, printable, size

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BEFORE_LOAD_BAR = 1
_VERBS = {"download": "Downloading", "convert": "Converting", "load": "Loading"}


class Meter:
    """Shows one task at a time. `amount` spells a count of its units."""

    def __init__(self, amount: Callable[[float], str], unit: str = "", *, bar: bool = True) -> None:
        self._amount = amount
        self._unit = unit
        self._wants_bar = bar and sys.stderr.isatty()
        self._bar: rich.progress.Progress | None = None
        self._title: str | None = None
        self._started = self._shown = 0.0
        self._first = 0

    def update(self, title: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if title != self._title:
            self.close()
            self._title, self._first, self._started, self._shown = title, done, now, -_SECONDS_BETWEEN_LINES
        status = self._amount(done) + (f" of {self._amount(total)}" if total else "") + self._unit
        if done > self._first and now > self._started:
            rate = (done - self._first) / (now - self._started)
            status += f", {self._amount(rate)}{self._unit}/s"
            if total:
                status += f", {datetime.timedelta(seconds=round((total - done) / rate))} left"
        if self._wants_bar:
            self._bar = self._bar or _start_bar(printable(title))
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, status=status)
        elif now - self._shown >= _SECONDS_BETWEEN_LINES or done == total:
            self._shown = now
            note(f"{title}: {status}")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


def plain_count(count: float) -> str:
    return f"{count:,}" if isinstance(count, int) else f"{count:.2f}"


def _start_bar(title: str) -> rich.progress.Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    bar.add_task(title, status="")
    bar.start()
    return bar


@contextlib.contextmanager
def model_progress() -> Iterator[Callable[[localgen.Progress], None]]:
    """A callback for fetching and loading a model. A quick load shows nothing."""
    started = time.monotonic()
    with contextlib.closing(Meter(size)) as meter:

        def show(progress: localgen.Progress) -> None:
            slow = sys.stderr.isatty() and time.monotonic() - started > _SECONDS_BEFORE_LOAD_BAR
            if progress.stage != "load" or slow:
                meter.update(
                    f"{_VERBS.get(progress.stage, progress.stage)} {progress.name}", progress.done, progress.total
                )

        yield show

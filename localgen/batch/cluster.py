"""Gets the answers from the workers of a Dask cluster. Dask itself reruns the work of a worker that dies."""

import contextlib
import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import localgen
from localgen.batch.answering import Answerer, ModelIdentity, Question, RowPrompt, local_answerer
from localgen.batch.rows import BatchError, RowOutcome

_BATCHES_PER_TASK = 2
_USUAL_PARALLEL = 16
_TASKS_PER_WORKER = 3
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 300  # Workers outlive the job, so they give the model's memory back.

_models: dict[str, "localgen.Model"] = {}
_loading = threading.Lock()


@contextlib.contextmanager
def cluster_answerer(
    address: str, load_options: dict[str, Any], question: Question, note: Callable[[str], None]
) -> Iterator[Answerer]:
    try:
        import distributed
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise BatchError("--cluster needs Dask: pip install 'localgen[cluster]'") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs a traceback for what we report.

    try:
        get_address_host_port(address)  # A client made with a malformed address cannot be closed.
    except ValueError:
        raise BatchError(f"{address!r} is not a Dask scheduler's address, which looks like tcp://HOST:8786") from None
    try:
        client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise BatchError(f"no Dask scheduler answers at {address}: {error}") from None

    def answer(prompts: Iterable[RowPrompt]) -> Generator[RowOutcome, None, None]:
        rows_per_task = _BATCHES_PER_TASK * load_options.get("parallel", _USUAL_PARALLEL)
        remaining = iter(prompts)
        running: deque[tuple[Any, int]] = deque()
        while True:
            with _cluster_faults(address):
                window = _TASKS_PER_WORKER * max(1, len(client.nthreads()))
            while len(running) < window and (chunk := list(itertools.islice(remaining, rows_per_task))):
                with _cluster_faults(address):
                    task = client.submit(_answer_chunk, _Task(load_options, question, chunk), model, pure=False)
                running.append((task, len(chunk)))
            if not running:
                return
            task, size = running.popleft()
            with _cluster_faults(address):
                try:
                    outcomes = task.result()
                except distributed.KilledWorker:
                    outcomes = [RowOutcome.failure("every worker that took this row died")] * size
            yield from outcomes

    with client:
        with _cluster_faults(address):
            if not client.nthreads():
                note(f"waiting for a worker to join {address}")
            if load_options["name"] is None:  # The built-in default depends on what is on the workers' disks.
                load_options = load_options | {"name": client.submit(localgen.models.default, pure=False).result()}
            model = client.submit(_model_identity, _Task(load_options, question, []), pure=False).result()
        yield Answerer(model, answer)


class _Task:
    """Arguments in one object, which Dask does not search for the names of other tasks."""

    def __init__(self, load_options: dict[str, Any], question: Question, prompts: list[RowPrompt]) -> None:
        self.load_options = load_options
        self.question = question
        self.prompts = prompts


@contextlib.contextmanager
def _cluster_faults(address: str) -> Iterator[None]:
    try:
        yield
    except localgen.LocalgenError as error:
        raise BatchError(f"on a worker: {error}") from None
    except Exception as error:
        raise BatchError(
            f"the cluster at {address} failed ({type(error).__name__}: {error}). Check that it is running and that the "
            "scheduler and every worker have this version of localgen, then run the same command"
        ) from None


def _worker_answerer(task: _Task) -> Answerer:
    key = repr(task.load_options)
    with _loading:
        if key not in _models:
            _models[key] = localgen.load(**task.load_options, idle_timeout=_IDLE_SECONDS)
    return local_answerer(_models[key], task.load_options["name"], task.question)


def _model_identity(task: _Task) -> ModelIdentity:
    return _worker_answerer(task).model


def _answer_chunk(task: _Task, model: ModelIdentity) -> list[RowOutcome]:
    answerer = _worker_answerer(task)
    if answerer.model != model:
        raise BatchError("the workers have different files for this model")
    return list(answerer.answer(task.prompts))

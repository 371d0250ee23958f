"""Gets the answers from the workers of a Dask cluster. Dask itself reruns the work of a worker that dies."""

import contextlib
import copy
import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import localgen
from localgen.tasks.answerers import Answerer, Documents, ModelIdentity, Outcomes, local_answerer
from localgen.tasks.journal import BatchError
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.task import Task

T = TypeVar("T")
_Setup = tuple[Task, dict[str, Any]]

_BATCHES_PER_CHUNK = 2
_USUAL_PARALLEL = 16
_CHUNKS_PER_WORKER = 3
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 300  # Workers outlive the job, so they give the model's memory back.

_models: dict[str, "localgen.Model"] = {}
_loading = threading.Lock()


@contextlib.contextmanager
def cluster_answerer(
    task: Task, address: str, load_options: dict[str, Any], note: Callable[[str], None], *, learns: bool
) -> Iterator[tuple[Answerer, Task]]:
    """If it `learns`, one worker fits the examples for all, unless the task's fit holds. Also gives that task."""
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

    def answer(documents: Documents) -> Outcomes:
        rows_per_chunk = _BATCHES_PER_CHUNK * (load_options.get("parallel") or _USUAL_PARALLEL)
        remaining = iter(documents)
        running: deque[tuple[Any, int]] = deque()
        while True:
            with _cluster_faults(address):
                window = _CHUNKS_PER_WORKER * max(1, len(client.nthreads()))
            while len(running) < window and (chunk := list(itertools.islice(remaining, rows_per_chunk))):
                with _cluster_faults(address):
                    future = client.submit(_answer_chunk, shared, _Opaque(chunk), model, pure=False)
                running.append((future, len(chunk)))
            if not running:
                return
            future, size = running.popleft()
            with _cluster_faults(address):
                try:
                    outcomes = future.result()
                except distributed.KilledWorker:
                    outcomes = [RowOutcome.failure("every worker that took this row died")] * size
            yield from outcomes

    with client:
        with _cluster_faults(address):
            if not client.nthreads():
                note(f"waiting for a worker to join {address}")
            if load_options["name"] is None:  # The built-in default depends on what is on the workers' disks.
                load_options = load_options | {"name": client.submit(localgen.models.default, pure=False).result()}
            model, task = client.submit(_prepared, _Opaque((task, load_options)), learns, pure=False).result()
            # A worker fetches this once. If all that have it die, the scheduler still does, so nothing is learnt again.
            shared = client.submit(copy.copy, _Opaque((task, load_options)), pure=False)
        yield Answerer(model, answer), task


class _Opaque(Generic[T]):
    """An argument that Dask does not search for the names of other tasks."""

    def __init__(self, value: T) -> None:
        self.value = value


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


def _loaded(load_options: dict[str, Any]) -> "localgen.Model":
    key = repr(load_options)
    with _loading:
        if key not in _models:
            _models[key] = localgen.load(**load_options, idle_timeout=_IDLE_SECONDS)
    return _models[key]


def _prepared(setup: _Opaque[_Setup], learns: bool) -> tuple[ModelIdentity, Task]:
    task, load_options = setup.value
    model = _loaded(load_options)
    return local_answerer(task, model, load_options["name"]).model, task.learn(model) if learns else task


def _answer_chunk(setup: _Opaque[_Setup], documents: _Opaque[Documents], model: ModelIdentity) -> list[RowOutcome]:
    task, load_options = setup.value
    answerer = local_answerer(task, _loaded(load_options), load_options["name"])
    if answerer.model != model:
        raise BatchError("the workers have different files for this model")
    return list(answerer.answer(documents.value))

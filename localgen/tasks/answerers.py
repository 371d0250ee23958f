"""Where a task's answers come from. This one is a model in this process; `cluster.py` has the other."""

import contextlib
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass

from localgen.decoding.results import Result
from localgen.documents import Document
from localgen.errors import LocalgenError, ModelError
from localgen.generation import Model
from localgen.tasks.outcomes import RowOutcome, outcome_of
from localgen.tasks.task import Task

Documents = Iterable[Document | LocalgenError]
Outcomes = Generator[RowOutcome, None, None]


@dataclass(frozen=True)
class ModelIdentity:
    fingerprint: str
    name: str | None
    """What to load it by."""


@dataclass(frozen=True)
class Answerer:
    model: ModelIdentity
    answer: Callable[[Documents], Outcomes]
    """As `Task.answer`."""


def local_answerer(task: Task, model: Model, name: str, on_prompt: Callable[[str], None] | None = None) -> Answerer:
    """`on_prompt` gets what the model was given for the first row that it answers."""
    if task.image_column and not model.mmproj:  # Every row would fail, and the job would be bound to this model.
        raise ModelError(
            f"{model.name} cannot see pictures: use a vision model, such as smolvlm-256m, or give --mmproj"
        )

    def answer(documents: Documents) -> Outcomes:
        show = on_prompt
        with contextlib.closing(task.answer(model, documents)) as results:
            for result in results:
                if show and isinstance(result, Result):
                    show(result.prompt)
                    show = None
                yield outcome_of(result, task.method)

    return Answerer(ModelIdentity(model.fingerprint, name), answer)

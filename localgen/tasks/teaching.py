"""A larger model labels a varied sample of the user's rows, which then serve as examples."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from localgen.decoding.results import Result
from localgen.documents import Document
from localgen.generation import Model
from localgen.learning.features import gram_counts
from localgen.learning.reading import unit
from localgen.tables.example_files import Example
from localgen.tasks.outcomes import json_value
from localgen.tasks.task import Task

POOL = 10
"""Rows that are looked at for each that is chosen."""
MOST_IN_POOL = 4000


def varied(documents: Iterable[Document], count: int, known: Iterable[str] = ()) -> list[Document]:
    """Each is the text that makes the most others like a chosen one, so neither twins nor oddities fill the sample."""
    taken = set(map(_plain, known))
    pool = list({key: each for each in documents if (key := _plain(each.text)) and key not in taken}.values())
    if len(pool) <= count:
        return pool
    grams = np.array([gram_counts(each.text) for each in pool])
    rarity = np.log((1 + len(pool)) / (1 + np.count_nonzero(grams, axis=0)), dtype=np.float32)
    directions = unit(np.log1p(grams, dtype=np.float32) * rarity)
    likeness, covered, chosen = directions @ directions.T, np.zeros(len(pool), np.float32), list[int]()
    for _ in range(count):
        gains = np.maximum(likeness, covered).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[chosen[-1]])
    return [pool[index] for index in chosen]


def labelled(task: Task, teacher: Model, documents: Sequence[Document]) -> Iterator[Example | None]:
    """None for a row that it could not answer. It learns from the examples that people have labelled."""
    asked = task.replace(examples=[each for each in task.examples if not each.labelled_by])
    with contextlib.closing(asked.answer(teacher, documents)) as results:
        for document, result in zip(documents, results, strict=False):
            if isinstance(result, Result) and result.finish_reason == "complete":
                yield Example(document.text, json_value(result), "", teacher.name)
            else:
                yield None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())

"""Gets the answers to score. They are kept in a journal as they come, so that none is asked for twice."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import localgen
from localgen.batch import Answerer
from localgen.batch.answering import CANCELLED, RowPrompt
from localgen.batch.journal import FinishedRow, Journal
from localgen.batch.rows import InputRow, RowError, RowOutcome
from localgen.batch.template import Prompter


@dataclass(frozen=True)
class Answers:
    outcomes: list[RowOutcome]
    seconds_per_row: float | None
    """Over all runs that added to the journal."""
    reused: int


def prompts_of(rows: Sequence[InputRow], prompter: Prompter, *, extract: bool) -> "list[RowPrompt | RowOutcome]":
    """A row that has no prompt has its failure instead."""
    prompts: list[RowPrompt | RowOutcome] = []
    for row in rows:
        try:
            prompts.append(prompter.document(row) if extract else prompter.prompt(row.fields))
        except RowError as error:
            prompts.append(RowOutcome.failure(error))
    return prompts


def get_answers(
    answerer: Answerer,
    prompts: "Sequence[RowPrompt | RowOutcome]",
    journal_path: Path | None,
    *,
    fresh: bool = False,
    progress: Callable[[int, int], object],
) -> Answers:
    """An answer is found by its prompt, so labels can be corrected, and rows added or moved, at no cost."""
    with contextlib.closing(Journal(journal_path or Path(":memory:"))) as journal:
        if fresh:
            journal.clear()
        known = {entry.input_digest: entry.outcome for entry in journal.entries()}
        asked = {_key(prompt): prompt for prompt in prompts if not isinstance(prompt, RowOutcome)}
        waiting = {key: prompt for key, prompt in asked.items() if key not in known}
        seconds, timed = journal.fact("time") or (0.0, 0)
        saved, started = len(known), time.perf_counter() - seconds
        if waiting:
            progress(0, len(waiting))
            with contextlib.closing(answerer.answer(waiting.values())) as outcomes:
                for done, (key, outcome) in enumerate(zip(waiting, outcomes, strict=False), 1):
                    if outcome == CANCELLED:  # It says nothing of how right the model is.
                        break
                    known[key] = outcome
                    if outcome.finish_reason != "failed" or outcome.value is not None:  # The others are tried again.
                        journal.put(FinishedRow(saved, key, outcome, 0, 0))
                        saved, timed, seconds = saved + 1, timed + 1, time.perf_counter() - started
                        journal.set_facts(time=(seconds, timed))
                    progress(done, len(waiting))
            if waiting.keys() - known.keys():
                raise localgen.GenerationError("the evaluation was cancelled")
    answered = [prompt if isinstance(prompt, RowOutcome) else known[_key(prompt)] for prompt in prompts]
    return Answers(answered, seconds / timed if timed else None, len(asked) - len(waiting))


def _key(prompt: RowPrompt) -> bytes:
    return hashlib.blake2b(ascii(prompt).encode(), digest_size=16).digest()

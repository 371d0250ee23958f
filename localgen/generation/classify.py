"""The probability of each of some whole answers."""

import math
from collections.abc import Sequence

from localgen.errors import GenerationError
from localgen.generation.errors import TooLongError
from localgen.generation.generation import Generation
from localgen.generation.jobs import Load, Steps
from localgen.generation.scores import log_sum
from localgen.runtime.cache import Query

_ROWS_AT_ONCE = 64


class Classification:
    """Scores each option's tokens and then an end token, so that "cat" gets no credit for "cat food"."""

    def __init__(self, generation: Generation, options: Sequence[str]) -> None:
        self._generation = generation
        request = generation.request
        tokenizer, settings = request.call.toolkit.tokenizer, request.call.settings
        if settings.prefix:
            raise GenerationError("classify scores whole options, so it takes no prefix")
        self._ends = sorted(tokenizer.vocabulary.end_tokens)
        lead = ""
        if settings.raw:  # A base model goes on to the next line, and puts a space between words.
            self._ends += tokenizer.continuation(b"a", b"\n")
            lead = "" if request.prompt.text[-1:].isspace() else " "
        self._options = {option: tokenizer.encode_plain(lead + option, continues=settings.raw) for option in options}
        longest = max(map(len, self._options.values()))
        room = request.budget - (request.think_budget if request.prompt.thought else 0)
        if longest > room:
            message = f"the longest option has {longest} tokens, but there is room for {room}"
            raise TooLongError(message, part="answer", needed=longest, available=room)

    def steps(self, load: Load) -> Steps[dict[str, float]]:
        tape = self._generation.tape
        yield from self._generation.think(load)
        first, start = (yield from tape.logits()), len(tape.tokens)
        first_total = log_sum(first)
        scores = {
            option: log_sum(first[tokens[:1] or self._ends]) - first_total for option, tokens in self._options.items()
        }
        waiting = [(option, tokens) for option, tokens in reversed(self._options.items()) if tokens]
        while waiting:
            queries: dict[str, Query] = {}
            while waiting and sum(len(query.rows) for query in queries.values()) < _ROWS_AT_ONCE:
                option, tokens = waiting.pop()
                queries[option] = Query([*tape.tokens, *tokens], range(start, start + len(tokens)))
            yield from tape.ask(list(queries.values()))
            for option, query in queries.items():
                targets = [*([token] for token in self._options[option][1:]), self._ends]
                for row, target in zip(query.logits, targets, strict=True):
                    scores[option] += log_sum(row[target]) - log_sum(row)
        best = max(scores.values())
        total = sum(math.exp(score - best) for score in scores.values())
        return {option: math.exp(score - best) / total for option, score in scores.items()}

    def cancelled(self) -> dict[str, float]:
        raise GenerationError("the classification was cancelled")

"""Spells labels as the model would, and turns their scores into probabilities."""

import math
from collections.abc import Sequence

from localgen.decoding.scoring import Scoring
from localgen.decoding.sequence import SequenceState
from localgen.errors import GenerationError, TooLongError


def label_scoring(sequence: SequenceState, labels: Sequence[str]) -> Scoring:
    request, tokenizer, settings = sequence.request, sequence.tokenizer, sequence.settings
    if settings.prefix:
        raise GenerationError("classify scores whole options, so it takes no prefix", option="prefix")
    ends, lead = sorted(tokenizer.vocabulary.end_tokens), ""
    if settings.raw:  # A base model goes on to the next line, and puts a space between words.
        ends += tokenizer.continuation(b"a", b"\n")
        lead = "" if request.prompt.text[-1:].isspace() else " "
    answers = [tokenizer.encode_plain(lead + label, continues=settings.raw) for label in labels]
    longest = max(map(len, answers))
    room = request.budget - (request.think_budget if request.prompt.thought else 0)
    if longest > room:
        message = f"the longest option has {longest} tokens, but there is room for {room}"
        raise TooLongError(message, part="answer", needed=longest, available=room)
    return Scoring(sequence, answers, ends)


def probabilities(labels: Sequence[str], logprobs: Sequence[float]) -> dict[str, float]:
    best = max(logprobs)
    weights = [math.exp(logprob - best) for logprob in logprobs]
    total = sum(weights)
    return {label: weight / total for label, weight in zip(labels, weights, strict=True)}

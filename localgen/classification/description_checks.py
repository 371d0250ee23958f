"""Asks the model whether a label's description fits a text, for labels such as "yes" that say nothing themselves."""

from localgen.classification.answer_scores import LEAD
from localgen.decoding.logits import log_sum
from localgen.decoding.request import ModelResources
from localgen.decoding.token_sequence import TokenSequence
from localgen.runtime.jobs import Steps

BIAS_SHARE = 0.5
"""Of what a check says of a text with no content, this much is taken for the model's leaning."""


def check_question(description: str) -> str:
    return f'Does this describe the text: "{description}"?'


class DescriptionChecker:
    def __init__(self, resources: ModelResources) -> None:
        def first_tokens(*words: str) -> list[int]:
            # A vocabulary may spell the space apart, so the word starts where "yes" and "no" part.
            return sorted({tokens[0] for word in words if (tokens := spell(f" {word}")[len(space) :])})

        def spell(text: str) -> list[int]:
            return resources.tokenizer.encode_plain(text, continues=True)

        space = spell(" yes")[:1] if spell(" yes")[:1] == spell(" no")[:1] else []
        self._lead = spell(LEAD) + space
        self._yes, self._no = first_tokens("yes", "Yes"), first_tokens("no", "No")

    def log_odds(self, given: TokenSequence) -> Steps[float]:
        """Of the answer yes."""
        given.extend(self._lead)
        row = yield from given.logits()
        return log_sum(row[self._yes]) - log_sum(row[self._no])

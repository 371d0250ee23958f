"""What a part above decoding may add to one sampled answer."""

from collections.abc import Mapping
from typing import Protocol

from localgen.decoding.budget import TokenMatcher
from localgen.decoding.path import Position


class Guide(Protocol):
    """It takes the place of recovery, so no token is ever taken back."""

    def narrow(self, matcher: TokenMatcher) -> TokenMatcher:
        """A matcher that allows less than the constraint's, but all of that one's shortest completion."""

    def bias(self, position: Position) -> Mapping[int, float]:
        """What to add to the logits of a choice."""

    def logprob(self, position: Position, following: Position) -> float:
        """What the token that has just been taken adds to the confidence of its value."""

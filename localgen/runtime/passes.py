"""What a forward pass reads, how it can end, and what it costs."""

import enum
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from localgen.errors import ModelError
from localgen.runtime.tiles import TileRows

Logits: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.uint32]
States: TypeAlias = NDArray[np.float32]
"""By token, layer and dimension."""

ALL_LAYERS = 1 << 30


class StatesWanted(NamedTuple):
    """The outputs of some layers, for the tokens from `start` on. Layers count from 0, up to `state_layers`."""

    layers: tuple[int, ...]
    start: int = 0


class NoStatesError(ModelError):
    """llama.cpp does not show the hidden states of this model."""


class Segment(NamedTuple):
    """Tokens to add to one sequence, from the index `start`, and the indices whose logits are wanted."""

    sequence: int
    start: int
    tokens: list[int]
    rows: list[int]
    layers: tuple[int, ...] = ()
    """Those whose outputs are wanted."""
    depth: int = ALL_LAYERS
    """How many layers it must go through."""
    lag: int = 0
    """By how much the tokens' positions fall short of their indices."""
    tile: TileRows | None = None
    """What the tokens stand for, if they are a picture's. Such a segment has a pass to itself."""


class SegmentOutput(NamedTuple):
    """What a pass gave for one segment."""

    logits: list[Logits]
    states: States | None
    """None if none were wanted, or none could be had."""
    depth: int
    """How many layers the pass went through."""


class Outcome(enum.Enum):
    """Why a pass gave no logits."""

    FULL = enum.auto()
    ABORTED = enum.auto()


class PassCosts:
    """Fits `seconds = fixed + tokens * each` to the recent small passes on this machine.

    A pass over one token is timed apart: llama.cpp has other code for it, which can be twice as fast.
    """

    _LARGEST = 64
    _MEMORY = 0.99
    _PRIOR_WEIGHT = 50.0

    def __init__(self, prior: float) -> None:
        self._prior = prior
        self._weight = self._tokens = self._seconds = self._variance = self._covariance = 0.0
        self._single = 0.0
        self.token_cost = self._prior
        """What one more token costs, as a share of a pass's fixed cost."""

    @property
    def batch_cost(self) -> float:
        """By how much a pass over one token lies below the line, in the same unit."""
        if not (self._single and self._weight):
            return 0.0
        fixed = self._seconds / (1 + self.token_cost * self._tokens)
        return max(1 + self.token_cost - self._single / fixed, 0.0)

    def observe(self, tokens: int, seconds: float) -> None:
        if tokens == 1:
            self._single += 0.1 * (min(seconds, 2 * self._single) - self._single) if self._single else seconds
        if not 1 < tokens <= self._LARGEST:
            return
        if self._weight:  # One stall, such as a page fault or a suspended process, must not bend the line.
            seconds = min(seconds, 2 * self._seconds * self._relative(tokens, self.token_cost))
        self._weight = self._weight * self._MEMORY + 1
        distance = tokens - self._tokens
        self._tokens += distance / self._weight
        self._seconds += (seconds - self._seconds) / self._weight
        self._variance = self._variance * self._MEMORY + distance * (tokens - self._tokens)
        self._covariance = self._covariance * self._MEMORY + distance * (seconds - self._seconds)
        expected = self._seconds * self._prior / (1 + self._prior * self._tokens)
        each = (self._covariance + self._PRIOR_WEIGHT * expected) / (self._variance + self._PRIOR_WEIGHT)
        fixed = self._seconds - each * self._tokens
        self.token_cost = min(max(each / fixed, 0.02), 4.0) if fixed > 0 else 4.0

    def _relative(self, tokens: int, token_cost: float) -> float:
        return (1 + token_cost * tokens) / (1 + token_cost * self._tokens)

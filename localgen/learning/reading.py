"""One pass of the model over a text, and the hidden states that it leaves for the text's words and for the whole."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from localgen.decoding.request import ModelResources
from localgen.errors import ModelError
from localgen.learning.kept import Kept
from localgen.learning.regression import Matrix
from localgen.prompting.builder import Prompt
from localgen.runtime.cache import Query
from localgen.runtime.jobs import BatchStats, Steps
from localgen.runtime.passes import NoStatesError, StatesWanted

T = TypeVar("T")
Offsets: TypeAlias = NDArray[np.intp]
States: TypeAlias = NDArray[np.float16]
"""Of length 1, by row, part and dimension."""

# Layers, as shares of the model's depth. Its middle knows a word's role best, and its top a text's topic.
_FOR_WORDS, _FOR_PEAKS, _FOR_SUMMARY = (0.36, 0.57), (0.29, 0.36), (0.71, 1.0)
SUMMARY = "\nKeywords:"
"""After this the model's state sums up the text."""
_TOKENS_AT_ONCE = 2048


class Run(Protocol):
    """Has the model take the steps, and waits."""

    def __call__(self, steps: Steps[T], /) -> T: ...


class Reader:
    def __init__(
        self, resources: ModelResources, preamble: str | Prompt, *, words: bool, whole: bool, kept: Kept | None = None
    ) -> None:
        """Each text follows `preamble`, which the model reads once. The flags say which states will be asked for."""
        self.resources, self.ending = resources, SUMMARY if whole else "\n"
        self.words, self.whole, self.kept = words, whole, kept
        self.preamble = (
            resources.prompts.build(preamble, raw=True, think=False) if isinstance(preamble, str) else preamble
        )
        self.room = resources.backend.context - len(self.preamble.tokens) - resources.tokenizer.count(self.ending) - 2
        """For a text, in tokens."""
        shares = [*(_FOR_WORDS if words else ()), *(_FOR_PEAKS + _FOR_SUMMARY if whole else ())]
        facts = resources.backend.facts
        self.layers = {share: max(min(round(share * facts.layers), facts.state_layers) - 1, 0) for share in shares}


class TextReading:
    """Work whose outcome is itself, or None if it was cancelled."""

    def __init__(self, reader: Reader, text: str, *, states: bool = True, logits: bool = False) -> None:
        self.text, self.stats, self._reader, self.has_states = text, BatchStats(), reader, states
        self._tokens = reader.resources.tokenizer.encode_plain(f" {text}{reader.ending}", continues=True)
        preamble = reader.preamble
        self.prompt = Prompt(
            f"{preamble.text} {text}{reader.ending}",
            preamble.tokens + self._tokens,
            shared_lengths=lambda: [len(preamble.tokens)],
        )
        self._layers = sorted(set(reader.layers.values()))
        wanted = StatesWanted(tuple(self._layers), len(preamble.tokens)) if states else None
        self.query = Query(self.prompt.tokens, [len(self.prompt.tokens) - 1] if logits else [], states=wanted)

    def steps(self) -> Steps["TextReading | None"]:
        yield [self.query]
        return self

    def cancelled(self) -> "TextReading | None":
        return None

    def words(self, starts: Offsets, ends: Offsets) -> States:
        """For each range of characters: the mean of its tokens in two layers, and the token that follows it."""
        states = self._states(_FOR_WORDS)
        first, last = self._tokens_at(starts, "right"), self._tokens_at(ends, "left")
        sums = np.add.reduceat(np.concatenate([states, states[:1]]), np.stack([first, last + 1], 1).ravel())[::2]
        following = states[np.minimum(last + 1, len(states) - 1), -1:]
        return unit(np.concatenate([sums, following], axis=1)).astype(np.float16)

    def whole(self) -> States:
        """One row, with two layers each of the peaks over the text's tokens and of the state that sums it up."""
        count = self._tokens_at(np.array([len(self.text)]), "left")[0] + 1
        parts = [self._states(_FOR_PEAKS)[:count].max(axis=0), self._states(_FOR_SUMMARY)[-1]]
        return unit(np.concatenate(parts)[None]).astype(np.float16)

    def _states(self, shares: Sequence[float]) -> Matrix:
        states: Matrix = self.query.states[:, [self._layers.index(self._reader.layers[share]) for share in shares]]
        if not np.isfinite(states).all():
            raise ModelError("the model's hidden states are not numbers, so its file is damaged")
        return states

    def _tokens_at(self, characters: Offsets, side: Any) -> Offsets:
        pieces = self._reader.resources.vocabulary.pieces
        data = np.frombuffer(f" {self.text}{self._reader.ending}".encode(), np.uint8)
        ends = np.cumsum([len(pieces[token]) for token in self._tokens])
        ends = ends * len(data) // max(ends[-1], 1)  # A tokenizer that normalises spells a text of another length.
        found: Offsets = np.searchsorted(ends, np.flatnonzero(data >> 6 != 2)[characters + 1], side)
        return np.minimum(found, len(ends) - 1)


def read_all(readings: Iterable[TextReading], run: Run) -> Iterator[TextReading]:
    """Many share a pass. Only one batch of their states is in memory at a time."""

    def steps() -> Steps[None]:
        yield [each.query for each in batch]

    unread = iter(readings)
    while batch := list(islice(unread, 1)):
        size = len(batch[0].prompt.tokens)
        while size < _TOKENS_AT_ONCE and (reading := next(unread, None)):
            batch.append(reading)
            size += len(reading.prompt.tokens) - reading.query.first_wanted
        run(steps())
        yield from batch


def gives_states(resources: ModelResources, run: Run) -> bool:
    """llama.cpp does not show those of every architecture, and only a pass tells."""
    try:
        next(read_all([TextReading(Reader(resources, "Text:", words=True, whole=True), "a")], run))
    except NoStatesError:
        return False
    return True


def widened(states: States) -> Matrix:
    """Exactly `astype(np.float32)` for finite numbers, which NumPy takes three times as long over on x86."""
    bits = np.left_shift(states.view(np.int16), 13, dtype=np.int32)
    bits &= ~0x7000_0000  # The sign was extended into these.
    wide: Matrix = bits.view(np.float32)
    wide *= np.float32(2.0**112)  # The difference of the two formats' exponent biases.
    return wide


def unit(vectors: Matrix, out: Matrix | None = None) -> Matrix:
    """Along the last axis."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors) + np.float32(1e-12))
    scaled: Matrix = np.divide(vectors, lengths[..., None], out=out)
    return scaled

"""Answers queries for logits and hidden states, reading only the tokens that no sequence in memory has read already.

A query names a whole token sequence and never a place in memory. Prompt reuse, shared prefixes, beams, rejected
drafts and eviction then all come down to one step: find the longest prefix in memory, and go on from there.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from localgen.errors import GenerationError
from localgen.runtime.passes import ALL_LAYERS, Logits, Outcome, Segment, SegmentOutput, States, StatesWanted
from localgen.runtime.tiles import PlacedTile, Tile, tiles_in
from localgen.store.prompt_cache import MOST_BYTES, PromptCache

if TYPE_CHECKING:
    from localgen.runtime.context import Context

_WORTH_SHARING = 8  # Tokens of common prefix for which a query waits for another to read them.
WORTH_KEEPING = 128  # Tokens that must be saved for a file to be read or written.
_HEADROOM = 64  # Cells set aside for each sequence to grow into.
_WRITING = 24  # A segment up to this long is an answer being written, which goes before prompts.
_NOTHING = np.empty(0, dtype=np.int64)


class Query:
    """Asks for the logits that follow some positions of a token sequence. The last row is the last token's.

    With `states` it asks for those, and by default for no logits, so that its passes end at the last layer wanted.
    """

    def __init__(
        self,
        tokens: Sequence[int],
        rows: Iterable[int] | None = None,
        *,
        aside: bool = False,
        states: StatesWanted | None = None,
    ) -> None:
        self.tokens = np.array(tokens, dtype=np.int64)
        self.tiles = list(tiles_in(tokens, self.tokens))
        self.rows = list(rows) if rows is not None else [] if states else [len(tokens) - 1]
        """The positions still to be answered, ascending."""
        self.layers = states.layers if states else ()
        self.depth = max(self.layers) + 1 if self.layers and not self.rows else ALL_LAYERS
        self.lacks_states = False
        self._next_state = states.start if states else len(tokens)
        self._states: list[States] = []
        self.aside = aside
        """Its last tokens will be given up, so a state that cannot be wound back is copied first, if there is room."""
        self.logits: list[Logits] = []
        self.lane: _Lane | None = None
        self.has_room = False
        """It continues a sequence that was let in before."""
        self.reused: int | None = None
        self.checkpoint = 0
        self.keep: list[int] = []
        """The lengths, ascending, of starts that later processes are likely to share, and the prompt cache may lack."""
        self.scope = ""
        """It shares tokens only with queries of the same scope."""

    @property
    def pending(self) -> bool:
        return self.first_wanted < len(self.tokens) and not self.lacks_states

    @property
    def first_wanted(self) -> int:
        """All before this position may come from memory."""
        return min(self.rows[0], self._next_state) if self.rows else self._next_state

    @property
    def states(self) -> States:
        """By token, layer and dimension."""
        return np.concatenate(self._states)

    def segment(self, sequence: int, start: int, end: int) -> Segment:
        rows = [row for row in self.rows if row < end]
        tokens, lag, tile = self.tokens[start:end].tolist(), start - self.position(start), self.tile_at(start)
        return Segment(sequence, start, tokens, rows, self.layers, self.depth, lag, tile and tile.part(start, end))

    def tile_at(self, index: int) -> PlacedTile | None:
        return next((each for each in self.tiles if each.start <= index < each.end), None) if self.tiles else None

    def whole(self, length: int) -> int:
        """Cuts back a length that ends inside a tile, whose rows may share positions or have seen each other."""
        return tile.start if (tile := self.tile_at(length)) else length

    def position(self, length: int) -> int:
        """Of the token after a whole length."""
        for _, end, position, tile in reversed(self.tiles):
            if end <= length:
                return position + tile.shape.advance + length - end
        return length

    def run_end(self, start: int) -> int:
        """Where the text or the tile at `start` ends."""
        for tile in self.tiles:
            if tile.end > start:
                return tile.start if tile.start > start else tile.end
        return len(self.tokens)

    def awaited(self) -> list[Tile]:
        """The tiles that it has yet to read, and that are not encoded."""
        read = len(self.lane.tokens) if self.lane else len(self.tokens)
        return [each.tile for each in self.tiles if each.end > read and not each.tile.is_encoded]

    def reusable(self, tokens: NDArray[np.int64]) -> int:
        """How many of its first tokens could come from a sequence with those."""
        return self.whole(_common(self.tokens[: self.first_wanted], tokens))

    def receive(self, segment: Segment, reading: SegmentOutput) -> None:
        self.logits += reading.logits
        del self.rows[: len(reading.logits)]
        self.lacks_states = bool(self.layers) and reading.states is None
        if reading.states is not None and (end := segment.start + len(segment.tokens)) > self._next_state:
            self._states.append(reading.states[self._next_state - segment.start :])
            self._next_state = end


class _Lane:
    """One of llama.cpp's sequences."""

    def __init__(self, sequence: int) -> None:
        self.sequence = sequence
        self.tokens: NDArray[np.int64] = _NOTHING
        self.query: Query | None = None
        self.last_used = 0
        self.scope = ""
        self.depth = ALL_LAYERS
        """How many layers have read all its tokens."""

    def offered_to(self, query: Query) -> NDArray[np.int64]:
        return self.tokens if self.scope == query.scope and self.depth >= query.depth else _NOTHING


def _common(left: NDArray[np.int64], right: NDArray[np.int64]) -> int:
    size = min(len(left), len(right))
    if not size:
        return 0
    differs = left[:size] != right[:size]
    first = int(differs.argmax())
    return first if differs[first] else size


class KVCache:
    def __init__(self, context: "Context", *, rewindable: bool, on_disk: PromptCache | None = None) -> None:
        self.context = context
        self._on_disk = on_disk
        self.rewindable = rewindable
        self._all_lanes = [_Lane(sequence) for sequence in range(context.sequences)]
        # A recurrent state serves only a sequence that extends it, so one lane keeps the state at a shared prefix.
        self._checkpoint = None if rewindable else self._all_lanes[-1]
        self._lanes = [lane for lane in self._all_lanes if lane is not self._checkpoint]
        self._clock = 0
        self._prompts_turn = False

    def place(self, queries: Sequence[Query]) -> None:
        """Gives a lane to as many queries as there is room for. The earlier ones have the priority."""
        waiting = [query for query in queries if query.lane is None]
        # First those that continue an idle lane, so that no other query overwrites it.
        for query in waiting:
            if query.has_room and (self.rewindable or not query.aside):
                self._continue_lane(query)
        for query in sorted(waiting, key=lambda query: not query.has_room):
            if query.lane is None:
                if all(lane.query for lane in self._lanes) or not (query.has_room or self._fits(query)):
                    return
                self._take_lane(query)

    def _continue_lane(self, query: Query) -> None:
        source, length = self._best_source(query)
        ends_here = length == len(source.tokens)
        if length and source.query is None and source is not self._checkpoint and ends_here:
            self._assign(query, source)

    def _take_lane(self, query: Query) -> None:
        source, length = self._best_source(query)
        if self._should_wait(query, length):
            return
        if not self.rewindable:
            shared = max(query.reusable(lane.offered_to(query)) for lane in self._all_lanes)
            query.checkpoint = shared if shared >= length + _WORTH_SHARING else 0
        idle = [lane for lane in self._lanes if lane.query is None]
        # A lane that has little in common with this query holds another conversation, which may well come back.
        if source in idle and 2 * length >= len(source.tokens) and (self.rewindable or not query.aside):
            lane = source
        else:
            lane = min(idle, key=lambda lane: lane.last_used)
        if length and lane is not source:
            self._copy(source, lane, length, query)
        else:
            self._trim(lane, length, query)
        worth_a_file = [each for each in query.keep if not query.scope and each >= len(lane.tokens) + WORTH_KEEPING]
        restored = next((each for each in reversed(worth_a_file) if self._restore(lane, query.tokens[:each])), 0)
        query.keep = [each for each in worth_a_file if each > restored]
        self._assign(query, lane)

    def _restore(self, lane: _Lane, tokens: NDArray[np.int64]) -> bool:
        if self._on_disk is None or (state := self._on_disk.get(tokens.tobytes())) is None:
            return False
        restored = self.context.restore(lane.sequence, state)
        lane.tokens, lane.depth = tokens if restored else _NOTHING, ALL_LAYERS
        return restored

    def _keep(self, lane: _Lane) -> None:
        """A file serves any query, so it is neither of one scope nor of only the first layers."""
        if self._on_disk is None or lane.scope or lane.depth < ALL_LAYERS:
            return
        if state := self.context.state(lane.sequence, at_most=MOST_BYTES // 2):
            self._on_disk.put(lane.tokens.tobytes(), state)

    def _best_source(self, query: Query) -> tuple[_Lane, int]:
        """The lane from which the most tokens can be had, and their number."""
        offers = []
        for lane in self._all_lanes:
            length = query.reusable(offered) if len(offered := lane.offered_to(query)) else 0
            if 0 < length < len(lane.tokens) and not (
                self.rewindable and self.context.remembers(lane.sequence, query.position(length))
            ):
                length = 0
            offers.append((length, lane.query is None, -len(lane.tokens), -lane.sequence))
        length, _, _, sequence = max(offers)
        return self._all_lanes[-sequence], length

    def _should_wait(self, query: Query, available: int) -> bool:
        """Whether another query is about to read a long prefix of this one."""
        for lane in self._lanes:
            if lane.query is not None and lane.scope == query.scope and lane.query.depth >= query.depth:
                shared = query.reusable(lane.query.tokens)
                if shared >= available + _WORTH_SHARING and len(lane.tokens) < shared:
                    if not self.rewindable and lane.query.checkpoint <= len(lane.tokens):
                        lane.query.checkpoint = shared
                    return True
        return False

    def _fits(self, newcomer: Query) -> bool:
        """An estimate: it takes every common prefix to be shared. `forward` deals with a full memory."""
        queries = [lane.query for lane in self._lanes if lane.query is not None] + [newcomer]
        if sum(len(query.tokens) + _HEADROOM for query in queries) <= self.context.cells:
            return True
        cells = 0
        for index, query in enumerate(queries):
            shared = (_common(query.tokens, other.tokens) for other in queries[:index] if other.scope == query.scope)
            cells += len(query.tokens) + _HEADROOM - max(shared, default=0)
        return len(queries) == 1 or cells <= self.context.cells

    def _assign(self, query: Query, lane: _Lane) -> None:
        self._clock += 1
        lane.query, lane.last_used, lane.scope = query, self._clock, query.scope
        query.lane, query.has_room = lane, True
        if query.reused is None:
            query.reused = len(lane.tokens)

    def release(self, query: Query) -> None:
        """Frees the query's lane. What it has read stays in memory for later queries."""
        if query.lane is not None:
            query.lane.query = None
            query.lane = None

    def plan(self, queries: Sequence[Query]) -> dict[Query, Segment]:
        """Fills one pass. It is empty while all queries wait for the encoder."""
        placed, tokens_left = self._next_up([(query, query.lane) for query in queries if query.lane is not None])
        rows_left = self.context.pass_rows
        segments = {}
        for query, lane in placed:
            start = len(lane.tokens)
            end, tile = query.run_end(start), query.tile_at(start)
            if tile is None or tile.tile.shape.is_causal:
                end = min(end, start + tokens_left)
            end = min([end, *(stop for stop in (query.checkpoint, *query.keep) if stop > start)])
            if len(query.rows) > rows_left:
                end = min(end, query.rows[rows_left])
            if end > start:
                segments[query] = segment = query.segment(lane.sequence, start, end)
                tokens_left -= end - start
                rows_left -= len(segment.rows)
        return segments

    def _next_up(self, placed: list[tuple[Query, _Lane]]) -> tuple[list[tuple[Query, _Lane]], int]:
        """Who is in the next pass, and its size. A long prompt or a tile goes alone, in turns with the short ones."""
        shared_size = self.context.shared_pass_tokens
        unread, long, short = {}, list[tuple[Query, _Lane]](), list[tuple[Query, _Lane]]()
        for query, lane in placed:
            start = len(lane.tokens)
            unread[query] = query.run_end(start) - start
            if (tile := query.tile_at(start)) is None:
                (long if unread[query] > shared_size else short).append((query, lane))
            elif tile.tile.is_encoded:
                long.append((query, lane))
        self._prompts_turn = bool(long) and not (short and self._prompts_turn)
        if self._prompts_turn:
            return long[:1], self.context.pass_tokens
        if not self.rewindable and any(query.layers for query, _ in short):
            # llama.cpp deals a recurrent model's sequences out in its own order, and the states would come in that.
            return [min(short, key=lambda pair: pair[1].last_used)], shared_size
        return sorted(short, key=lambda pair: unread[pair[0]] > _WRITING), shared_size

    def forward(self, segments: dict[Query, Segment]) -> Outcome | None:
        """Runs a planned pass. Returns None if it went through; otherwise plan again."""
        answer = self.context.forward(list(segments.values()))
        if isinstance(answer, Outcome):
            if answer is Outcome.ABORTED and self.rewindable:
                for query, segment in segments.items():
                    self._trim(self._lanes[segment.sequence], query.whole(segment.start), query, force=True)
            elif answer is Outcome.ABORTED:
                # A pass also moves the states of other sequences out of its way, and has left them half moved.
                for lane in self._all_lanes:
                    self._trim(lane, 0, force=True)
            return answer
        for (query, segment), reading in zip(segments.items(), answer, strict=True):
            lane = self._lanes[segment.sequence]
            lane.tokens = query.tokens[: segment.start + len(segment.tokens)]
            lane.depth = min(lane.depth, reading.depth)
            if self._checkpoint is not None and len(lane.tokens) == query.checkpoint:
                self._copy(lane, self._checkpoint, len(lane.tokens), query)
            if len(lane.tokens) in query.keep:
                self._keep(lane)
                query.keep.remove(len(lane.tokens))
            query.receive(segment, reading)
            if not query.pending:
                self.release(query)
        return None

    def make_room(self, queries: Sequence[Query]) -> None:
        """Forgets the stalest idle sequence, or else sends the last query back to wait."""
        idle = [lane for lane in self._all_lanes if lane.query is None and len(lane.tokens)]
        placed = [(query, query.lane) for query in queries if query.lane is not None]
        if idle:
            self._trim(min(idle, key=lambda lane: lane.last_used), 0)
        elif len(placed) > 1:
            query, lane = placed[-1]
            self._trim(lane, 0)
            self.release(query)
            query.has_room = False
        else:
            raise GenerationError("llama.cpp found no room for the sequence in an otherwise empty context")

    def clear(self) -> None:
        self.context.clear()
        for lane in self._all_lanes:
            if lane.query is not None:
                self.release(lane.query)
            lane.tokens, lane.last_used, lane.depth = _NOTHING, 0, ALL_LAYERS

    def _copy(self, source: _Lane, target: _Lane, length: int, query: Query) -> None:
        self.context.copy(source.sequence, target.sequence)
        target.tokens, target.scope, target.depth = source.tokens, source.scope, source.depth
        self._trim(target, length, query)
        if not self.context.unpin(target.sequence, query.position(len(target.tokens))):
            self._trim(target, 0)

    def _trim(self, lane: _Lane, length: int, query: Query | None = None, *, force: bool = False) -> None:
        """`query` starts with the tokens that stay, if any do."""
        position = query.position(length) if query else 0
        if (force or length < len(lane.tokens)) and not self.context.trim(lane.sequence, position):
            self.context.trim(lane.sequence, length := 0)
        lane.tokens, lane.depth = lane.tokens[:length], lane.depth if length else ALL_LAYERS

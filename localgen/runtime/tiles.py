"""Pictures as tokens.

A picture is encoded in tiles, and each row of a tile's embeddings stands in a prompt as a negative number, drawn from a
digest of the picture. So whatever compares prompts, in memory or on disk, tells pictures apart without knowing of them.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from localgen.documents.picture_input import Picture

_SIGN = np.iinfo(np.int64).min


@dataclass(eq=False)
class Encoding:
    """What has been encoded of one picture. The encoder's thread fills it."""

    picture: "Picture"
    size: tuple[int, int]
    """At which the projector gets it."""
    key: bytes
    """Of all that decides the embeddings."""
    tiles: dict[int, NDArray[np.float32]] = field(default_factory=dict)
    error: Exception | None = None


class TileShape(NamedTuple):
    positions: NDArray[np.int32]
    """Of each row on four axes, if the tile starts at 0. Only models with M-RoPE read the last three."""
    moves: NDArray[np.int32]
    """1 where that position moves with the tile's start."""
    advance: int
    """How many positions it takes. With M-RoPE they are fewer than its rows."""
    is_causal: bool
    """Otherwise its rows all see each other, and must be in one pass."""


class TileRows(NamedTuple):
    """A part of a tile, ready for a pass."""

    embeddings: NDArray[np.float32]
    positions: NDArray[np.int32]
    is_causal: bool


class Tile(NamedTuple):
    encoding: Encoding
    number: int
    shape: TileShape

    @property
    def rows(self) -> int:
        return len(self.shape.positions)

    @property
    def is_encoded(self) -> bool:
        return self.number in self.encoding.tiles

    def tokens(self) -> list[int]:
        noise = hashlib.shake_256(b"%d %b" % (self.number, self.encoding.key)).digest(8 * self.rows)
        first, *rest = (np.frombuffer(noise, np.int64) | _SIGN).tolist()
        start = _TileStart(first)
        start.tile = self
        return [start, *rest]


class _TileStart(int):
    """The first token of a tile. Through it, any list of tokens holds all that a pass needs."""

    tile: Tile


class PlacedTile(NamedTuple):
    """Its tokens are those from `start` up to `end`."""

    start: int
    end: int
    position: int
    tile: Tile

    def part(self, start: int, end: int) -> TileRows:
        rows, (encoding, number, shape) = slice(start - self.start, end - self.start), self.tile
        positions = shape.positions[rows] + self.position * shape.moves[rows]
        return TileRows(encoding.tiles[number][rows], positions, shape.is_causal)


def tiles_in(tokens: Sequence[int], numbers: NDArray[np.int64]) -> Iterator[PlacedTile]:
    """`numbers` has the same tokens."""
    rows, seen, lag = (numbers < 0).nonzero()[0], 0, 0
    while seen < len(rows):
        first = tokens[start := int(rows[seen])]
        assert isinstance(first, _TileStart)
        yield PlacedTile(start, start + first.tile.rows, start - lag, first.tile)
        seen += first.tile.rows
        lag += first.tile.rows - first.tile.shape.advance

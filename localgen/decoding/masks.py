"""Sets of tokens as packed bits: token t is bit t % 32 of word t // 32."""

import numpy as np
from numpy.typing import NDArray

from localgen.runtime.passes import Mask
from localgen.vocabulary import Vocabulary


def empty_mask(size: int) -> Mask:
    return np.zeros((size + 31) // 32, dtype=np.uint32)


def free_mask(vocabulary: Vocabulary) -> Mask:
    """What free text allows: every text token and every end token."""
    flags = np.zeros((len(vocabulary) + 31) // 32 * 32, dtype=bool)
    flags[: len(vocabulary)] = np.frombuffer(bytes(map(bool, vocabulary.pieces)), dtype=bool)
    flags[list(vocabulary.end_tokens)] = True
    return np.packbits(flags, bitorder="little").view(np.uint32)


def unpack(mask: Mask, size: int) -> NDArray[np.bool_]:
    return np.unpackbits(mask.view(np.uint8), count=size, bitorder="little").view(bool)


def holds(mask: Mask, token: int) -> bool:
    return bool(int(mask[token // 32]) >> token % 32 & 1)


def holds_fewer(mask: Mask, count: int) -> bool:
    words = mask[mask != 0]
    return len(words) < count and sum(map(int.bit_count, words.tolist())) < count


def changed(mask: Mask, token: int, *, allowed: bool) -> Mask:
    copy = mask.copy()
    if holds(mask, token) != allowed:
        copy[token // 32] ^= np.uint32(1 << token % 32)
    return copy

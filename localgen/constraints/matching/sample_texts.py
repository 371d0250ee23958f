"""Accepted texts, made without a model."""

import random
import string

from localgen import kernel
from localgen.errors import ConstraintError

TOO_LONG = "even the shortest way to finish this constraint is over a million characters long"

_FREE_BYTES = 160  # After about this many, a random example takes the shortest way out.
_PLAIN = frozenset((string.ascii_lowercase + string.digits).encode())


def _completion(state: kernel.MatchState) -> bytes:
    if (rest := state.completion()) is None:
        raise ConstraintError(TOO_LONG)
    return rest


def shortest_example(state: kernel.MatchState) -> str:
    return _completion(state).decode()


def random_example(state: kernel.MatchState, seed: int, is_json: bool) -> str:
    """Chooses byte by byte, leaning toward short words and filled containers so that the result is readable."""
    generator = random.Random(seed)
    text = bytearray()
    choices_left = _FREE_BYTES
    while choices_left and (allowed := state.next_bytes()):
        if state.can_finish() and generator.random() < (0.12 if text else 0.03):
            break
        choices_left -= len(allowed) > 1
        byte = generator.choices(allowed, [_weight(byte, len(allowed), is_json) for byte in allowed])[0]
        state.feed(bytes([byte]))
        text.append(byte)
    return (text + _completion(state)).decode()


def _weight(byte: int, rivals: int, is_json: bool) -> float:
    if byte in b'"' or (byte in b",\n" and not (is_json and rivals > 20)):
        return 1 + rivals / 25
    if byte in b"]}" and rivals < 20:
        return 0.7
    if byte in _PLAIN:
        return 1
    return 0.001 if byte < 0x20 or byte >= 0x7F or byte in b"\\" else 0.05 if rivals > 40 else 0.5

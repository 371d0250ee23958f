"""Finds the characters that a constraint asks for and a vocabulary lacks."""

from collections.abc import Sequence

from localgen import kernel
from localgen.constraints.regex import charsets, tree

_MOST_NAMED = 5


def unspellable(mentions: Sequence[str | tree.Expression], index: kernel.TokenIndex) -> str:
    """Names them, or is empty. A class such as `.` does not count as long as some member can be spelled."""
    alphabet = tuple(index.alphabet())
    wanted: set[str] = set()
    for mention in mentions:
        for part in [tree.Text(mention)] if isinstance(mention, str) else tree.walk(mention):
            if isinstance(part, tree.Text):
                wanted.update(part.text)
            elif isinstance(part, tree.Chars) and part.chars and not charsets.intersection(part.chars, alphabet):
                wanted.add(chr(part.chars[0][0]))
    lacking = sorted(character for character in wanted if not charsets.contains(alphabet, ord(character)))
    names = [f"{character!r} (U+{ord(character):04X})" for character in lacking[:_MOST_NAMED]]
    return ", ".join(names) + (f" or {len(lacking) - _MOST_NAMED} more" if len(lacking) > _MOST_NAMED else "")

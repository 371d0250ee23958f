"""The compiled kernel. Its sources are in this folder, and docs/architecture.md explains them."""

from _localgen_kernel import (
    LOG_WARNINGS,
    AbortFlag,
    ChainEnds,
    Cursor,
    Grammar,
    Machine,
    Reader,
    Spelling,
    Terms,
    TokenIndex,
    TooComplex,
    set_allowance,
    spend,
)

# Every store of terms begins with these.
NOTHING, EMPTY_TEXT, ANY_CHAR, ANY_TEXT = range(4)

UNBOUNDED = 2**32 - 1


def as_count(number: int) -> int:
    """A bound that the kernel can hold. No text is long enough to tell the difference."""
    return min(number, UNBOUNDED - 1)


__all__ = [
    "ANY_CHAR",
    "ANY_TEXT",
    "EMPTY_TEXT",
    "LOG_WARNINGS",
    "NOTHING",
    "UNBOUNDED",
    "AbortFlag",
    "ChainEnds",
    "Cursor",
    "Grammar",
    "Machine",
    "Reader",
    "Spelling",
    "Terms",
    "TokenIndex",
    "TooComplex",
    "as_count",
    "set_allowance",
    "spend",
]

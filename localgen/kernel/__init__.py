"""The compiled kernel. Its sources are in this folder, and README.md explains them."""

import os

from _localgen_kernel import (
    LOG_WARNINGS,
    MIRRORED_LAYOUTS,
    TENSOR_LAYOUT,
    AbortFlag,
    ArrayRule,
    ChainEnds,
    Displaced,
    Grammar,
    GraphHook,
    Layout,
    Machine,
    MatchState,
    ObjectRule,
    Reader,
    Slot,
    Spelling,
    Tally,
    Terms,
    TokenIndex,
    TooComplex,
    Variant,
    WorkLimits,
    note_fork,
    return_free_memory,
    runnable_products,
    set_checkpoint,
    spend,
    spend_freely,
    work_done,
)

from localgen.kernel.interruption import checkpoint

set_checkpoint(checkpoint)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=note_fork)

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
    "MIRRORED_LAYOUTS",
    "NOTHING",
    "TENSOR_LAYOUT",
    "UNBOUNDED",
    "AbortFlag",
    "ArrayRule",
    "ChainEnds",
    "Displaced",
    "Grammar",
    "GraphHook",
    "Layout",
    "Machine",
    "MatchState",
    "ObjectRule",
    "Reader",
    "Slot",
    "Spelling",
    "Tally",
    "Terms",
    "TokenIndex",
    "TooComplex",
    "Variant",
    "WorkLimits",
    "as_count",
    "return_free_memory",
    "runnable_products",
    "spend",
    "spend_freely",
    "work_done",
]

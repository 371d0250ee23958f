"""Joins a compiled grammar to a vocabulary."""

import weakref
from collections.abc import Callable
from functools import cached_property, partial

from localgen import kernel
from localgen.constraints.matching.compiled import CompiledGrammar, Linked, Purpose
from localgen.constraints.matching.matcher import Matcher
from localgen.constraints.matching.missing import unspellable
from localgen.constraints.matching.token_sets import resolve_tokens
from localgen.errors import ConstraintError
from localgen.vocabulary import Vocabulary

MASK_CACHE_BYTES = 64 * 2**20  # For each vocabulary, shared by all constraints.


class Automaton:
    """A constraint over one vocabulary's tokens, built as it is used. Safe to share between threads."""

    def __init__(
        self,
        compiled: CompiledGrammar,
        build: Callable[[Purpose], CompiledGrammar],
        vocabulary: Vocabulary,
        has_names: bool,
    ) -> None:
        self._index = vocabulary.index
        # Weakly, so that a constraint's cache of automata does not keep closed models' vocabularies alive.
        self._link = partial(
            _link, weakref.ref(vocabulary), self._index, *resolve_tokens(compiled.token_references, vocabulary)
        )
        self._build, self._has_names, self._size = build, has_names, len(vocabulary)
        self._linked = Linked(compiled, partial(build, "masks"), self._link)
        if not vocabulary.end_tokens:
            raise ConstraintError("this vocabulary has no end token, so it cannot finish any constraint")
        if not self._linked.current[1].can_match(compiled.root):
            lacking = (
                unspellable(compiled.mentions, self._index) or _missing_ascii(vocabulary) or "the text that it needs"
            )
            note = "; a token that the grammar names is not matched as text" if compiled.token_references else ""
            raise ConstraintError(f"this vocabulary cannot finish the constraint: no token spells {lacking}{note}")

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Says so if the constraint names characters that the vocabulary cannot spell."""
        lacking = unspellable(self._linked.current[0].mentions, self._index)
        return (f"no token spells {lacking}, so the model cannot write what needs it",) if lacking else ()

    def matcher(self) -> Matcher:
        compiled, state = self._linked.start()
        return Matcher(state, compiled, self._size, self._start_naming if self._has_names else None)

    @cached_property
    def _naming(self) -> Linked:
        return Linked(self._build("names"), partial(self._build, "names"), self._link)

    def _start_naming(self) -> tuple[CompiledGrammar, kernel.MatchState]:
        return self._naming.start()


def _missing_ascii(vocabulary: Vocabulary) -> str:
    missing = bytes(byte for byte in vocabulary.missing_bytes if 0x20 <= byte < 0x7F).decode()
    return missing and f"any of {missing!r}"


def _link(
    vocabulary: "weakref.ref[Vocabulary]",
    index: kernel.TokenIndex,
    token_sets: list[list[int]],
    banned: list[int],
    compiled: CompiledGrammar,
) -> kernel.Machine:
    shared, key = compiled.store.token_readers, None if banned else vocabulary()
    reader = None if key is None else shared.get(key)
    if reader is None:
        reader = kernel.Reader(compiled.store.terms, index, banned, MASK_CACHE_BYTES)
        if key is not None:
            shared[key] = reader
    return compiled.link(reader, token_sets)

"""Joins a compiled grammar to a vocabulary."""

import weakref
from collections.abc import Callable
from dataclasses import replace

from localgen import kernel
from localgen.constraints.matching.compiled import CompiledGrammar, Linked, Purpose
from localgen.constraints.matching.matcher import Matcher, RuleNames
from localgen.constraints.matching.missing import unspellable
from localgen.constraints.matching.token_sets import resolve_tokens
from localgen.constraints.term_store import TermStore
from localgen.errors import ConstraintError
from localgen.lazy import cached_property
from localgen.vocabulary import Vocabulary

MASK_CACHE_BYTES = 64 * 2**20  # For each vocabulary, shared by all constraints.

_Build = Callable[[TermStore], CompiledGrammar]


class Automaton:
    """A constraint over one vocabulary's tokens, built as it is used. Safe to share between threads."""

    def __init__(
        self,
        text: Linked,
        build: Callable[[TermStore, Purpose], CompiledGrammar],
        vocabulary: Vocabulary,
        has_names: bool,
    ) -> None:
        def build_for(purpose: Purpose) -> _Build:
            return lambda store: build(store, purpose)

        self._index, self._size = vocabulary.index, len(vocabulary)
        link = _Linker(vocabulary)
        self._linked = Linked(build_for("masks"), link, None if has_names else text.current[0])

        def link_names() -> Linked:
            compiled = text.current[0]  # It differs from what is wanted only in its token references.
            return Linked(build_for("names"), link, None if compiled.token_references else compiled)

        self._names = RuleNames(link_names) if has_names else None

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Says so if the constraint names characters that the vocabulary cannot spell."""
        lacking = unspellable(self._linked.current[0].mentions, self._index)
        return (f"no token spells {lacking}, so the model cannot write what needs it",) if lacking else ()

    def matcher(self) -> Matcher:
        return Matcher(self._linked, *self._linked.start(), self._size, self._names)


class _Linker:
    """Makes a machine for one vocabulary of each compilation of one constraint."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        # Weakly, so that a constraint's cache of automata does not keep closed models' vocabularies alive.
        self._vocabulary, self._index = weakref.ref(vocabulary), vocabulary.index
        self._tokens: tuple[list[list[int]], list[int]] | None = None

    def __call__(self, compiled: CompiledGrammar) -> kernel.Machine:
        vocabulary = self._vocabulary()
        if self._tokens is None:
            assert vocabulary is not None, "the caller of `compile` holds it"
            self._tokens = resolve_tokens(compiled.token_references, vocabulary)
        token_sets, banned = self._tokens
        shared, key = compiled.store.token_readers, None if banned else vocabulary
        reader = None if key is None else shared.get(key)
        if reader is None:
            reader = kernel.Reader(compiled.store.terms, self._index, banned, MASK_CACHE_BYTES)
            if key is not None:
                shared[key] = reader
        machine = compiled.link(reader, token_sets)
        if vocabulary is not None:
            _check_finishes(compiled, machine, vocabulary)
            _check_counted_sets(compiled, reader, vocabulary)
        return machine


def _check_finishes(compiled: CompiledGrammar, machine: kernel.Machine, vocabulary: Vocabulary) -> None:
    if not vocabulary.end_tokens:
        raise ConstraintError("this vocabulary has no end token, so it cannot finish any constraint")
    if not machine.can_match(compiled.root):
        lacking = unspellable(compiled.mentions, vocabulary.index) or _missing_ascii(vocabulary)
        note = "; a token that the grammar names is not matched as text" if compiled.token_references else ""
        raise ConstraintError(
            f"this vocabulary cannot finish the constraint: no token spells {lacking or 'the text that it needs'}{note}"
        )


def _check_counted_sets(compiled: CompiledGrammar, reader: kernel.Reader, vocabulary: Vocabulary) -> None:
    """Compiling has counted their values, but with every character at hand."""
    if not compiled.counted_sets:
        return
    if lacking := unspellable(compiled.mentions, vocabulary.index) or _missing_ascii(vocabulary):
        for root in compiled.counted_sets:
            machine = replace(compiled, root=root).link(reader)
            if machine.can_match(root) and kernel.MatchState(machine).completion() is None:
                raise ConstraintError(
                    f"this vocabulary cannot write enough different items for uniqueItems: no token spells {lacking}"
                )


def _missing_ascii(vocabulary: Vocabulary) -> str:
    missing = bytes(byte for byte in vocabulary.missing_bytes if 0x20 <= byte < 0x7F).decode()
    return missing and f"any of {missing!r}"

"""Resolves a grammar's token references against a vocabulary."""

from collections.abc import Sequence

from localgen import kernel
from localgen.constraints.regex.tree import TokenReference
from localgen.vocabulary import Vocabulary


def resolve_tokens(references: Sequence[TokenReference], vocabulary: Vocabulary) -> tuple[list[list[int]], list[int]]:
    """The tokens of each reference, the one to prefer first; and those that character rules must not match."""
    sets, named = [], set()
    for reference in references:
        listed = _listed(reference, vocabulary)
        named.update(listed)
        if reference.negated:
            kernel.spend(len(vocabulary) * 2)
            tokens = [token for token, piece in enumerate(vocabulary.pieces) if piece and token not in listed]
            plain = next((token for token in tokens if vocabulary.pieces[token].isalpha()), None)
            sets.append(tokens if plain is None else [plain, *tokens])
        elif listed <= vocabulary.end_tokens:
            raise reference.error("this is an end token, which comes by itself once the grammar is complete")
        else:
            sets.append(sorted(listed - vocabulary.end_tokens))
    return sets, [token for token in named if vocabulary.pieces[token]]


def _listed(reference: TokenReference, vocabulary: Vocabulary) -> set[int]:
    if reference.spelling is None:
        if reference.ids[-1][1] >= len(vocabulary):
            raise reference.error(f"there is no token {reference.ids[-1][1]}: the vocabulary has {len(vocabulary):,}")
        kernel.spend(sum(high - low for low, high in reference.ids) * 2)
        return {token for low, high in reference.ids for token in range(low, high + 1)}
    if reference.spelling in vocabulary.special:
        return {vocabulary.special[reference.spelling]}
    try:
        return {vocabulary.pieces.index(reference.spelling.encode(errors="replace"))}
    except ValueError:
        raise reference.error(f"{reference.spelling} is not a token of this vocabulary") from None

// The kinds of term and their fields. A term is stored as its kind followed by the cells of its node.
#pragma once

#include <cstdint>
#include <vector>

#include "support/ids.hpp"
#include "support/interner.hpp"
#include "support/lengths.hpp"

namespace localgen {

enum class Term : uint32_t {};
enum class WordId : uint32_t {};      // One literal text.
enum class WordListId : uint32_t {};  // Words in lexicographic order.

using TermList = std::vector<Term>;

enum class TermKind : Cell {
    Nothing,
    EmptyText,
    CharClass,     // Followed by its ranges.
    Union,         // Followed by two or more members, in order of id, none of them a union.
    Intersection,  // Likewise.
    // Each of the others is followed by its struct below.
    Words,
    Concat,
    Complement,
    Repeat,
    Sized,
    Multiple,
    Stride,
    Lookahead,
    Loop,
};

// The words begin..end of a list, less the `offset` characters that they share: a node of a trie that is never built.
struct WordsNode {
    static constexpr TermKind KIND = TermKind::Words;
    WordListId list;
    Index begin, end, offset;
};

struct ConcatNode {
    static constexpr TermKind KIND = TermKind::Concat;
    Term head, tail;
};

struct ComplementNode {
    static constexpr TermKind KIND = TermKind::Complement;
    Term body;
};

// body{least,most}
struct RepeatNode {
    static constexpr TermKind KIND = TermKind::Repeat;
    Term body;
    Count least, most;
};

// The texts of `body` that have from `least` to `most` characters.
struct SizedNode {
    static constexpr TermKind KIND = TermKind::Sized;
    Term body;
    Count least, most;
};

// The digits that complete a multiple of `divisor`, after digits that leave `remainder`.
struct MultipleNode {
    static constexpr TermKind KIND = TermKind::Multiple;
    Count divisor, remainder;
};

// The rest of a numeral whose digits make a multiple of `step` from `low` to `high`.
struct StrideNode {
    static constexpr TermKind KIND = TermKind::Stride;
    enum Phase : Cell { First, Whole, Fraction };

    Size step, low, high;
    Size digits;     // Those read so far, as a number.
    Count decimals;  // Those still to come.
    Phase phase;
};

// (?=body) or (?!body), before it is known what follows.
struct LookaheadNode {
    static constexpr TermKind KIND = TermKind::Lookahead;
    enum Sense : Cell { Positive, Negative };

    Term body;
    Sense sense;
};

// A repeat that holds a lookahead, followed by `rest`. Its rounds are sealed one by one, as they are reached.
struct LoopNode {
    static constexpr TermKind KIND = TermKind::Loop;
    Term repeat, rest;
};

}  // namespace localgen

// The form that every constraint is compiled to: a context-free grammar, with rules of their own for JSON's objects
// and arrays. It depends on no vocabulary.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lexer/lexer.hpp"
#include "regex/terms.hpp"
#include "support/ids.hpp"
#include "support/lengths.hpp"

namespace localgen {

enum class RuleId : uint32_t {};

// One kind of value for a member or an item.
struct Variant {
    RuleId value;
    std::vector<Index> marks;  // The clauses or tallies that choosing it satisfies.
};

// One key of an object, or a class of keys. No key belongs to two slots.
struct Slot {
    Term key;
    Spelling spelling;
    bool many;  // A class of keys. These come after the single keys.
    bool required;
    bool spare;  // Offered only if the object cannot be written without spare slots.
    std::vector<Variant> variants;
    std::vector<Index> absence_marks;  // The clauses that leaving it out satisfies.
};

// {"key": value, ...} in which every clause is marked by some member or absence.
struct ObjectRule {
    std::vector<Slot> slots;
    Count least = 0, most = UNBOUNDED;  // Members.
    Count clauses = 0;
    bool ordered = false;  // Single keys come in the order of their slots.
};

// Bounds on the number of an array's items that carry one mark.
struct Tally {
    Count least, most;
};

// [value, ...] in which every tally is within its bounds.
struct ArrayRule {
    std::vector<std::vector<Variant>> places;  // The last stands for all later ones.
    Count least = 0, most = UNBOUNDED;         // Items.
    std::vector<Tally> tallies;
    // No two items are equal: the array is a *set*. The parser ignores that, and sets/ enforces it. Whoever builds the
    // rule must have shown that it can be finished after any items that differ.
    bool distinct = false;
    bool as_doubles = false;  // Numbers that round to the same double are equal too. All sets of a grammar agree on it.
};

struct Rule {
    enum class Kind { Undefined, Text, Token, Sequence, Choice, Repeat, Object, Array };
    Kind kind = Kind::Undefined;

    Term term = Terms::NOTHING;         // Text
    Spelling spelling = Spelling::Raw;  // Text
    Index token_set = 0;                // Token: which of the sets that the vocabulary resolves
    std::vector<RuleId> parts;          // Sequence, Choice; Repeat has one, its body
    Count least = 0, most = UNBOUNDED;  // Repeat
    ObjectRule object;
    ArrayRule array;

    RuleId body() const { return parts.front(); }
};

// The blanks in objects and arrays. With an indent, that many spaces a level follow `first`, `comma` and `last`.
struct Layout {
    Term first = Terms::EMPTY_TEXT;  // After the opening bracket.
    Term comma = Terms::NOTHING;     // With its blanks.
    Term colon = Terms::NOTHING;     // With its blanks.
    Term last = Terms::EMPTY_TEXT;   // Before the closing bracket.
    Term empty = Terms::EMPTY_TEXT;  // Between the brackets, where nothing else is.
    Count indent = 0;
};

struct Grammar {
    std::shared_ptr<Terms> terms;
    StableTable<RuleId, Rule> rules;
    Layout layout;
};

}  // namespace localgen

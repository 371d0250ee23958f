// The form that every constraint is compiled to. It depends on no vocabulary.
#pragma once

#include "lexer.hpp"

namespace localgen {

using RuleId = Id;

// One kind of value for a member or an item, and the clauses or tallies that choosing it satisfies.
struct Variant {
    RuleId value;
    Ids marks;
};

// One key of a record, or a class of keys. No key belongs to two slots.
struct Slot {
    Term key;
    Spelling spelling;
    bool many;  // A class of keys. These come after the single keys.
    bool required;
    bool spare;  // Offered only if the record cannot be written without spare slots.
    std::vector<Variant> variants;
    Ids absence_marks;
};

struct Rule {
    enum Kind { Undefined, Text, Token, Sequence, Choice, Repeat, Record, List };
    Kind kind = Undefined;

    Term term = Terms::NOTHING;  // Text
    Spelling spelling = Spelling::Raw;
    Id token_set = 0;                // Token: which of the sets that the vocabulary resolves
    Ids parts;                       // Sequence, Choice, Repeat
    Id least = 0, most = UNBOUNDED;  // Repeat, Record, List

    // Record: {"key": value, ...} in which every clause is marked by some member or absence.
    std::vector<Slot> slots;
    Id clauses = 0;
    bool ordered = false;

    // List: [value, ...] in which the number of items with each mark is within that tally's bounds.
    std::vector<std::vector<Variant>> places;  // The last stands for all later ones.
    std::vector<Range> tallies;
    bool distinct = false;
    bool plentiful = false;  // Distinct items never run out.
    bool textual = false;    // Items are equal only if their characters are, so the kernel can tell by itself.
};

// The blanks in records and lists. With an indent, that many spaces a level follow `first`, `comma` and `last`.
struct Layout {
    Term first = Terms::EMPTY_TEXT, comma = Terms::NOTHING, colon = Terms::NOTHING;
    Term last = Terms::EMPTY_TEXT, hollow = Terms::EMPTY_TEXT;
    Id indent = 0;
};

struct Grammar {
    std::shared_ptr<Terms> terms;
    std::deque<Rule> rules;  // Distinct lists add rules while a text is being matched.
    Layout layout;
};

}  // namespace localgen

// Regular languages over code points, closed under intersection and complement.
//
// Equal terms have equal ids in every constraint, so whatever is cached for a term serves them all. A term is
// also a state of its own automaton: its edges lead to what remains after one character (its derivatives).
#pragma once

#include <unordered_map>

#include "unicode.hpp"

namespace localgen {

using Term = Id;

struct Edge {
    Id low, high;
    Term target;
};

using Edges = std::vector<Edge>;

class Terms {
  public:
    static constexpr Term NOTHING = 0, EMPTY_TEXT = 1, ANY_CHAR = 2, ANY_TEXT = 3;

    Terms();

    // terms.cpp
    Term chars(const CharSet &set);
    Term words(const std::vector<Ids> &texts);
    Term with_word(Term word_set, const Ids &text);
    Term concat(Term head, Term tail);
    Term either(Ids options);
    Term both(Ids parts);
    Term complement(Term term);
    Term repeat(Term body, Id least, Id most);
    Term sized(Term term, Id least, Id most);
    // Numerals whose digits, read past any sign or point, make a multiple of `divisor`.
    Term multiple(Id divisor, Id remainder = 0);
    // A lookahead. Terms that hold one mean nothing until `seal` says what follows them, and
    // a repeated body that holds one must consume a character.
    Term ahead(Term term, bool negated);
    Term seal(Term term, Term rest = EMPTY_TEXT);

    // strides.cpp. Numerals with that many decimals whose digits make a multiple of `step` from `low` to `high`.
    Term stride(Size step, Size low, Size high, Id decimals);

    // derivatives.cpp. Targets may match nothing; `shortest` tells.
    const Edges &edges(Term term);
    bool matches(Term term, const Ids &text);

    // term_analysis.cpp
    Size shortest(Term term);
    Size count(Term term, Size enough);
    Term within(Term term, Term alphabet);
    // Splits a term into (endless, finite exceptions) where that is possible, else gives (term, NOTHING).
    std::pair<Term, Term> split_exceptions(Term term);
    // A term without counters that behaves the same for the next `horizon` characters, up to `reach`.
    Term relax(Term term, Id reach, Id &horizon, int depth = 0);

    bool nullable(Term term) const { return facts[term].nullable; }
    bool usable(Term term) const { return term < facts.size() && !facts[term].looks_ahead; }
    size_t size() const { return facts.size(); }
    size_t bytes() const;

    size_t lexer_bytes = 0;  // What lexers have built on these terms. It can only be freed with them.

  private:
    enum Kind : Id {
        Nothing,
        EmptyText,
        Chars,
        Words,
        Concat,
        Either,
        Both,
        Not,
        Repeat,
        Sized,
        Multiple,
        Stride,
        Ahead,
        Loop
    };
    static constexpr Size UNSOLVED = NEVER + 1;

    struct Facts {
        bool nullable = false, looks_ahead = false, derived = false;
        Size shortest = UNSOLVED;
        Edges edges;
    };

    // What holds for every state that a term can reach.
    struct Survey {
        Size slack = NEVER;    // No state is further from an end.
        bool endless = false;  // Every state can go on.
    };

    Kind kind(Term term) const { return Kind(nodes[term][0]); }
    Span args(Term term) const { return nodes[term].from(1); }
    Term make(const Id *node, size_t size);
    Term make(std::initializer_list<Id> node) { return make(node.begin(), node.size()); }
    Term make_set(Kind set_kind, Ids members, Term neutral);
    Facts describe(Term term) const;
    Ids flatten(Kind set_kind, const Ids &members) const;
    void drop_shorter_repeats(Ids &options) const;
    Term word_list(Ids spelling_ids);
    Term word_range(Id list, Id begin, Id end, Id offset);
    bool is_word_set(Term term) const;
    CharSet char_set(Term term) const;

    Edges derive(Term term);
    Edges derive_words(Span node);
    Edges derive_stride(Span node);
    static Size stride_length(Span node);
    Edges derive_concat(Term term);
    Edges derive_complement(Term inner);
    Edges merge_either(const Edges &all);
    Edges merge_both(const Edges &a, const Edges &b);

    void solve(Term root);
    Size shortest_from(Term term, Id least);
    Survey survey(Term root);

    Interner nodes, spellings, word_lists;
    std::deque<Facts> facts;
    PairMap sealed, restricted;
    std::unordered_map<Term, Survey> surveys;
    size_t edge_bytes = 0;
};

}  // namespace localgen

// Regular expressions over code points, closed under intersection and complement.
//
// Equal terms have equal ids in every constraint, so whatever is cached for a term serves them all. A term is also a
// state of a lazily built DFA: its edges lead to what remains after one character (its Brzozowski derivatives).
#pragma once

#include <array>
#include <cassert>
#include <cstddef>
#include <cstring>
#include <unordered_map>
#include <utility>
#include <vector>

#include "regex/nodes.hpp"
#include "support/descent.hpp"
#include "support/disposal.hpp"
#include "support/id_maps.hpp"
#include "support/ids.hpp"
#include "support/interner.hpp"
#include "support/lengths.hpp"
#include "support/turn.hpp"
#include "support/unicode.hpp"

namespace localgen {

struct Edge {
    Char low, high;
    Term target;
};

// In order of their characters, with no overlap.
using Edges = std::vector<Edge>;

class Terms {
  public:
    static constexpr Term NOTHING{0}, EMPTY_TEXT{1}, ANY_CHAR{2}, ANY_TEXT{3};

    // The texts of `allowed` less those of `excluded`.
    struct Difference {
        Term allowed, excluded;
    };

    Terms();
    ~Terms() { dispose(facts); }

    // terms.cpp
    Term chars(const CharSet &set);
    Term words(const std::vector<Chars> &texts);
    // Adds a text to NOTHING, or to an earlier result of this function.
    Term with_word(Term word_set, const Chars &text);
    Term concat(Term head, Term tail);
    Term either(TermList options);
    Term both(TermList parts);
    Term complement(Term term);
    Term repeat(Term body, Count least, Count most);
    Term sized(Term term, Count least, Count most);
    // Numerals whose digits, read past any sign or point, make a multiple of `divisor`.
    Term multiple(Count divisor, Count remainder = 0);
    // Terms that hold a lookahead mean nothing until `seal` says what follows them, and a repeated body that holds one
    // must consume a character.
    Term lookahead(Term term, bool negated);
    Term seal(Term term, Term rest = EMPTY_TEXT);

    // strides.cpp. Numerals with that many decimals whose digits make a multiple of `step` from `low` to `high`.
    Term stride(Size step, Size low, Size high, Count decimals);

    // derivatives.cpp. Targets may match nothing; `shortest` tells. The reference stays valid: `facts` is a deque.
    const Edges &edges(Term term);
    bool matches(Term term, const Chars &text);

    // analysis.cpp
    // The length of the shortest text, or NEVER.
    Size shortest(Term term);
    // The same, for a term that is known to have few states: it leaves them to be explored while matching.
    Size shortest_lazily(Term term);
    // The number of texts, or `enough` if that is less.
    Size count(Term term, Size enough);
    // The texts that use only the characters of the class `alphabet`.
    Term within(Term term, Term alphabet);
    // Splits a term into an endless one and finitely many exceptions where that is possible, else excludes NOTHING.
    Difference split_exceptions(Term term);
    // A term without counters that behaves the same for the next `horizon` characters, which this lowers. No token has
    // more than `reach` characters.
    Term relax(Term term, Count reach, Count &horizon, int depth = 0);

    bool has(Term term) const { return facts.has(term); }
    bool nullable(Term term) const { return facts[term].nullable; }
    bool is_sealed(Term term) const { return !facts[term].looks_ahead; }
    size_t bytes() const;
    // Frees every term. Nothing but destruction may follow.
    void clear();

    Turn turn;
    size_t lexer_bytes = 0;  // What lexers have built on these terms. It can only be freed with them.

  private:
    struct Facts {
        bool nullable = false, looks_ahead = false, derived = false;
        Size shortest = UNSOLVED;
        Edges edges;

        bool solved() const { return shortest != UNSOLVED; }
    };

    // What holds for every state that a term can reach.
    struct Survey {
        Size slack = NEVER;    // No state is further from an end.
        bool endless = false;  // Every state can go on.
    };

    // Views of a stored term. These and `make` are all that know how one is laid out.
    TermKind kind(Term term) const { return TermKind(nodes[term].front()); }
    template <class Node> Node as(Term term) const {
        assert(kind(term) == Node::KIND);
        Node node;
        std::memcpy(&node, nodes[term].from(1).data, sizeof(Node));
        return node;
    }
    template <class T> Span<T> elements(Term term) const {
        const Span<Cell> cells = nodes[term].from(1);
        return {reinterpret_cast<const T *>(cells.data), Index(cells.size / cells_in<T>())};
    }
    Span<Term> members(Term term) const {
        assert(kind(term) == TermKind::Union || kind(term) == TermKind::Intersection);
        return elements<Term>(term);
    }
    Span<Range> ranges(Term term) const {
        assert(kind(term) == TermKind::CharClass);
        return elements<Range>(term);
    }
    // What is left of one of a node's words.
    Span<Char> suffix(const WordsNode &node, Index word) const {
        return word_texts[word_lists[node.list][word]].from(node.offset);
    }

    template <class Node> Term make(const Node &node) {
        std::array<Cell, 1 + cells_in<Node>()> cells{Cell(Node::KIND)};
        std::memcpy(cells.data() + 1, &node, sizeof(Node));
        return store(cells.data(), cells.size());
    }
    template <class T> Term make(TermKind list_kind, const std::vector<T> &list) {
        const Cells cells = pack(Cell(list_kind), list);
        return store(cells.data(), cells.size());
    }

    // terms.cpp
    Term store(const Cell *cells, size_t size);
    Facts describe(Term term) const;
    Term make_set(TermKind set_kind, TermList terms, Term neutral);
    TermList flatten(TermKind set_kind, const TermList &terms) const;
    void unite_repeats(TermList &options);
    Term seal_parts(Term term, Term rest);
    Term word_list(std::vector<WordId> ids);
    Term word_range(const WordsNode &node);
    bool is_word_set(Term term) const;
    CharSet char_set(Term term) const;

    // strides.cpp
    static Size stride_length(const StrideNode &node);
    Edges derive_stride(const StrideNode &node);

    // derivatives.cpp
    void find_edges(Term term);
    Edges derive(Term term);
    Edges derive_words(const WordsNode &node);
    Edges derive_concat(Term term);
    Edges derive_complement(Term body);
    Edges derive_multiple(Term term);
    Edges derive_loop(const LoopNode &loop);
    Edges merge_either(const Edges &all);
    Edges merge_both(const Edges &a, const Edges &b);

    // analysis.cpp
    void find_shortest(Term term);
    void solve(Term root);
    Size shortest_from(Term term, Count least);
    Term restrict(Term term, Term alphabet);
    Survey survey(Term root);

    Interner<Term, Cell> nodes;
    Interner<WordId, Char> word_texts;
    Interner<WordListId, WordId> word_lists;
    StableTable<Term, Facts> facts;
    PairMap<Term, Term, Term> sealed, restricted;  // The results of `seal` and `within`.
    std::unordered_map<Term, Survey> surveys;
    size_t edge_bytes = 0;
    // A chain of lookaheads makes a term as deep as the chain is long.
    Descent<Term> deriving, solving;
    Descent<std::pair<Term, Term>> sealing, restricting;
};

}  // namespace localgen

// Turns terms over characters into one lazily built DFA over bytes, by putting a decoder in front of them.
//
// Patterns, lengths and key comparisons thus see decoded characters, and no escape can dodge them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "lexer/char_kinds.hpp"
#include "regex/terms.hpp"
#include "support/bits.hpp"
#include "support/disposal.hpp"
#include "support/ids.hpp"
#include "support/interner.hpp"
#include "support/lengths.hpp"
#include "support/unicode.hpp"

namespace localgen {

enum class Spelling : Cell {
    Raw,        // UTF-8. The others are JSON strings.
    Canonical,  // One spelling: only what must be escaped is.
    Portable,   // Characters beyond ASCII may be escaped as well.
    Free,       // Every escape that JSON has.
};

// A state whose term matches nothing is DEAD.
enum class DfaState : uint32_t {};
constexpr DfaState DEAD{0};

// The texts that `state` accepts and `excluded` does not. Apart, the first keeps its cached masks.
struct Lexeme {
    DfaState state = DEAD, excluded = DEAD;
};

// Whether a JSON string's lexeme starts before or after its opening quote.
enum class OpeningQuote { Included, AlreadyRead };

class Lexer {
  public:
    struct ByteEdge {
        uint8_t low, high;
        DfaState target;
    };

    struct State {
        Size rest = NEVER;  // The fewest characters after the one being read.
        Count owed = 0;     // The fewest bytes that finish this character and the quotes.
        bool accepting = false, expanded = false;
        std::vector<ByteEdge> edges{};
        std::unique_ptr<DfaState[]> table{};  // By byte. Only where edges are too many to scan.
        ByteSet first{};                      // The bytes that have an edge.
        CharKinds loops{};                    // Characters that lead back to this state.

        DfaState step(uint8_t byte) const {
            if (!first.has(byte)) return DEAD;
            if (table) return table[byte];
            const ByteEdge *edge = edges.data();
            while (edge->high < byte) edge++;
            return edge->target;
        }
    };

    // Only texts that can be written in `alphabet` are matched, so missing bytes lead to no dead end.
    Lexer(std::shared_ptr<Terms> terms, const CharSet &alphabet);
    ~Lexer() { dispose(states); }

    Lexeme lexeme(Term term, Spelling spelling, OpeningQuote quote, Term used_words = Terms::NOTHING);
    Lexeme raw_lexeme(Term term) { return {between(spellable(term, Spelling::Raw), Spelling::Raw), DEAD}; }
    // The texts of a term that the alphabet can write in that spelling.
    Term spellable(Term term, Spelling spelling);
    // The one state that does the work of both, where they stand between characters.
    DfaState joined(Lexeme lexeme);
    // See Terms::relax.
    DfaState relax(DfaState state, Count reach, Count &horizon);
    // The first byte of a shortest way to the end.
    uint8_t shortest_byte(DfaState state);

    // The reference stays valid while more states are added: `states` is a deque.
    const State &operator[](DfaState id) {
        const State &state = states[id];
        return state.expanded ? state : expand(id);
    }
    bool between_chars(DfaState state) const {
        const Mode mode = keys.one(state).mode;
        return mode == Mode::Between || mode == Mode::Opening;
    }
    bool accepting(DfaState state) const { return states[state].accepting; }
    Size distance(DfaState state) const { return plus(states[state].rest, states[state].owed); }

    const std::shared_ptr<Terms> terms;

  private:
    // Where the decoder stands.
    enum class Mode : Cell {
        Dead,
        Opening,    // Before the opening quote.
        Between,    // Between characters.
        Closed,     // After the closing quote.
        InChar,     // Inside a UTF-8 sequence.
        SkipChar,   // Inside one whose remaining bytes make no difference. The term is the one after it.
        Escape,     // After a backslash.
        Hex,        // Among the four digits of a hex escape.
        PairSlash,  // After a high surrogate, before the backslash of the low one.
        PairU,      // After that backslash.
    };

    // What makes a state the one that it is. Fields that its mode does not use stay 0.
    struct Key {
        Mode mode;
        Term term = Terms::NOTHING;
        Spelling spelling = Spelling::Raw;
        PartialChar partial{};  // In a hex escape, `missing` counts digits.
        Char high_surrogate = 0;
    };

    // How each character can be written in one spelling.
    struct Forms {
        CharSet raw, hex, escaped;  // `escaped` is `hex` and the meanings of `short_escapes`.
        std::vector<ShortEscape> short_escapes;
        Term writable;  // The class of all of them.
    };

    const Forms &forms_of(Spelling spelling) const { return forms[raw(spelling)]; }
    Forms find_forms(const CharSet &alphabet, Spelling spelling);
    DfaState make(const Key &key, Size rest, Count owed, bool accepting = false);
    DfaState between(Term term, Spelling spelling);
    DfaState opening(Term term, Spelling spelling);
    DfaState in_char(Term term, Spelling spelling, PartialChar partial);
    DfaState skip_char(Term target, Spelling spelling, Count missing);
    DfaState in_hex(Term term, Spelling spelling, Char base, Count missing, Char high_surrogate);
    Size rest_after(Term term, const CharSet &set, Char low, Char high);
    const Edge *edge_from(Term term, Char c);
    const State &expand(DfaState id);
    void add_edges(DfaState id, State &state);
    void add_edges_between(DfaState id, State &state);

    std::array<Forms, 4> forms;
    bool has_quote;
    Interner<DfaState, Key> keys;
    StableTable<DfaState, State> states;
};

}  // namespace localgen

// Turns terms over characters into automata over bytes, by putting a decoder in front of them.
//
// Patterns, lengths and key comparisons thus see decoded characters, and no escape can dodge them.
#pragma once

#include "terms.hpp"
#include "token_index.hpp"

namespace localgen {

enum class Spelling : Id {
    Raw,        // UTF-8. The others are JSON strings.
    Canonical,  // One spelling: only what must be escaped is.
    Portable,   // Characters beyond ASCII may be escaped as well.
    Free,       // Every escape that JSON has.
};

using LexState = Id;
constexpr LexState DEAD = 0;

// An automaton, and another for texts to refuse all the same. Apart, the first keeps its cached masks.
struct Lexeme {
    LexState state = DEAD, veto = DEAD;
};

class Lexer {
  public:
    struct ByteEdge {
        uint8_t low, high;
        LexState target;
    };

    struct State {
        Size rest;  // The fewest characters after the one being read.
        Id owed;    // The fewest bytes that finish this character and the quotes.
        bool accepting, expanded = false;
        std::vector<ByteEdge> edges;
        std::unique_ptr<LexState[]> table;  // Only where edges are too many to scan.
        ByteSet first;
        CharKinds loops;  // Characters that lead back to this state.

        LexState step(uint8_t byte) const {
            if (!first.has(byte)) return DEAD;
            if (table) return table[byte];
            const ByteEdge *edge = edges.data();
            while (edge->high < byte) edge++;
            return edge->target;
        }
    };

    // Only texts that can be written in `alphabet` are matched, so missing bytes lead to no dead end.
    Lexer(std::shared_ptr<Terms> terms, const CharSet &alphabet);

    Lexeme lexeme(Term term, Spelling spelling, bool opening_quote, Term used_words = Terms::NOTHING);
    Term spellable(Term term, Spelling spelling);
    // The one state that does the work of both, where they stand between characters.
    LexState joined(Lexeme lexeme);
    LexState relax(LexState state, Id reach, Id &horizon);
    // The first byte of a shortest way to the end.
    uint8_t shortest_byte(LexState state);

    const State &operator[](LexState state) { return states[state].expanded ? states[state] : expand(state); }
    bool between_chars(LexState state) const { return keys[state][0] == Between || keys[state][0] == Opening; }
    bool accepting(LexState state) const { return states[state].accepting; }
    Size distance(LexState state) const { return plus(states[state].rest, states[state].owed); }

    const std::shared_ptr<Terms> terms;

  private:
    enum Mode : Id { Dead, Opening, Between, Closed, InChar, SkipChar, Escape, Hex, PairSlash, PairU };

    // How each character can be written.
    struct Forms {
        CharSet raw, hex, escaped;
        std::vector<ShortEscape> short_escapes;
        Term usable;
    };

    LexState make(std::initializer_list<Id> key, Size rest, Id owed, bool accepting = false);
    LexState between(Term term, Spelling spelling);
    LexState opening(Term term, Spelling spelling);
    LexState in_char(Term term, Spelling spelling, PartialChar partial);
    LexState skip_char(Term target, Spelling spelling, Id missing);
    LexState in_hex(Term term, Spelling spelling, Id base, Id missing, Id high_surrogate);
    Size rest_after(Term term, const CharSet &set, Id low, Id high);
    const Edge *edge_at(Term term, Id c);
    const State &expand(LexState state);
    void expand_between(LexState self, Term term, Spelling spelling, State &state);

    std::array<Forms, 4> forms;
    bool has_quote;
    Interner keys;
    std::deque<State> states;
};

}  // namespace localgen

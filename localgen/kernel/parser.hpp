// An Earley parser whose sets are interned, and so behave like the states of a lazily built automaton over bytes.
//
// It takes any context-free grammar: left-recursive, ambiguous or nullable. States never change, so a fork is free.
#pragma once

#include "positions.hpp"

namespace localgen {

using StateId = Id;
// The rules that began to wait at one place in the text, each as (callee, next position, own origin).
using OriginId = Id;

// A lexeme being read, or a token being awaited, and where its rule goes on afterwards.
struct Item {
    LexState state, veto;  // DEAD for a token.
    RuleId rule;
    PositionId next;
    OriginId origin;
};

class Parser {
  public:
    static constexpr StateId REJECTED = 0;
    static constexpr StateId UNDECIDED = 0x7FFFFFFE;  // Only the real text can tell.

    struct State {
        bool accepting, awaits_token;
        Blindness blindness;
        ByteSet first;
        std::vector<Item> items;
    };

    Parser(Positions &positions, RuleId root);

    const State &operator[](StateId state) const { return states[state]; }
    // A step in ignorance of the text so far.
    StateId guess(StateId state, uint8_t byte) {
        const Id known = steps.find(state, byte);
        return (known == NONE ? learn(state, byte) : known) & ~NEEDS_TEXT;
    }
    // A step over the last byte of `text`.
    StateId step(StateId state, const std::string &text);
    // The state just after an item's lexeme ends, in ignorance of the text.
    StateId after(const Item &item);
    // The items of `state`, joined by whatever follows the `finished` ones.
    StateId resume(StateId state, const std::vector<Item> &finished);
    // About how far the end of the text is once an item's lexeme has ended.
    Size distance_after(const Item &item);
    size_t bytes() const;

    StateId initial = REJECTED;

  private:
    static constexpr Id NEEDS_TEXT = 0x80000000;
    static constexpr OriginId TOP = 0, HERE = NONE;

    struct Row;

    Id learn(StateId state, uint8_t byte);
    StateId scan(StateId state, uint8_t byte, Row &row);
    StateId close(Row &row);
    void add_waiter(Row &row, RuleId callee, PositionId next, OriginId origin);
    template <class Visit> void each_waiter(OriginId origin, RuleId callee, Visit visit) const;
    StateId intern(Row &row);
    Size distance_above(OriginId origin, RuleId rule) const;
    void measure(OriginId origin);

    Positions &positions;
    Lexer &lexer;
    Interner keys, origins;
    std::deque<State> states;
    PairMap steps, afters;
    std::unordered_map<OriginId, std::vector<Size>> origin_distances;
    size_t item_bytes = 0;
};

}  // namespace localgen

// An Earley parser whose sets are interned, and so behave like the states of a lazily built DFA over bytes.
//
// It takes any context-free grammar: left-recursive, ambiguous or nullable. States never change, so a fork is free.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "lexer/lexer.hpp"
#include "parser/positions.hpp"
#include "support/bits.hpp"
#include "support/disposal.hpp"
#include "support/id_maps.hpp"
#include "support/ids.hpp"
#include "support/interner.hpp"

namespace localgen {

enum class StateId : uint32_t {};
// The rules that began to wait at one place in the text. A textbook item has the offset of that place instead, which
// would make every set differ from all before it.
enum class OriginId : uint32_t {};

// A lexeme being read, or a token being awaited, and where its rule goes on afterwards.
struct Item {
    Lexeme lexeme;
    RuleId rule;
    PositionId next;
    OriginId origin;

    bool awaits_token() const { return lexeme.state == DEAD; }
    auto order() const { return std::tie(next, origin, lexeme.state, lexeme.excluded, rule); }
    bool operator<(const Item &other) const { return order() < other.order(); }
    bool operator==(const Item &other) const { return order() == other.order(); }
};

class Parser {
  public:
    static constexpr StateId REJECTED{0};
    static constexpr StateId UNDECIDED{0x7FFFFFFE};  // Only the real text can tell. There is no State for it.
    static constexpr OriginId TOP{0};                // The root rule's origin: nothing waits for it.

    // A position in a rule that began at `origin`.
    struct Continuation {
        PositionId position;
        OriginId origin;
    };

    // The item on a shortest way to the end, or null, and about how long that way is.
    struct Nearest {
        const Item *item;
        Size distance;
    };

    struct State {
        bool accepting, awaits_token;
        bool needs_text;  // See Position.
        // An item of a set may start here; one may have ended here; a set's comma may be on its way.
        bool starts_item, ends_item, separates_items;
        ByteSet first;  // No other byte can come next.
        std::vector<Item> items;
    };

    Parser(Positions &positions, RuleId root);
    ~Parser() { dispose(states); }

    // The reference stays valid while more states are added: `states` is a deque.
    const State &operator[](StateId state) const { return states[state]; }
    // A step in ignorance of the text so far.
    StateId guess(StateId state, uint8_t byte) {
        const Transition known = transitions.find(state, byte);
        return target(known == none<Transition> ? learn(state, byte) : known);
    }
    // A step over the last byte of `text`.
    StateId step(StateId state, const std::string &text);
    // The state just after an item's lexeme ends, in ignorance of the text.
    StateId after(const Item &item);
    // The items of `state`, joined by whatever follows the `finished` ones.
    StateId resume(StateId state, const std::vector<Item> &finished);
    // The state that has only these items.
    StateId of_items(std::vector<Item> items);
    // Where the rules go on that called `rule` at `origin`.
    std::vector<Continuation> callers(OriginId origin, RuleId rule) const;
    Nearest nearest(StateId state);
    // About how far the end of the text is once an item's lexeme has ended.
    Size distance_after(const Item &item);
    size_t bytes() const;

    StateId initial = REJECTED;

  private:
    static constexpr OriginId HERE = none<OriginId>;  // The set being built; among waiters, the origin that holds them.

    // A target state, and a flag for one that is only a guess: with the text, the step would lead elsewhere.
    enum class Transition : uint32_t {};
    static constexpr uint32_t GUESSED = 0x80000000;
    static Transition transition(StateId to, bool guessed) { return Transition(raw(to) | (guessed ? GUESSED : 0)); }
    static StateId target(Transition step) { return StateId(raw(step) & ~GUESSED); }
    static bool is_guessed(Transition step) { return raw(step) & GUESSED; }

    // A rule that has called another, and where it goes on when that ends.
    struct Waiter {
        RuleId callee;
        Continuation then;

        auto order() const { return std::tie(callee, then.position, then.origin); }
        bool operator<(const Waiter &other) const { return order() < other.order(); }
        bool operator==(const Waiter &other) const { return order() == other.order(); }
    };

    struct EarleySet;

    Transition learn(StateId state, uint8_t byte);
    StateId scan(StateId state, uint8_t byte, EarleySet &set);
    StateId close(EarleySet &set);
    void predict(EarleySet &set, const Position &position, OriginId origin);
    void add_waiter(EarleySet &set, const Waiter &waiter);
    template <class Visit> void each_waiter(OriginId origin, RuleId callee, Visit visit) const;
    StateId intern(EarleySet &set);
    Size distance_above(OriginId origin, RuleId rule) const;
    void measure_with_ancestors(OriginId origin);
    void measure(OriginId origin);

    Positions &positions;
    Lexer &lexer;
    Interner<StateId, Cell> keys;
    StableTable<StateId, State> states;
    Interner<OriginId, Waiter> origins;                  // Sorted.
    PairMap<StateId, uint32_t, Transition> transitions;  // By state and byte.
    PairMap<PositionId, OriginId, StateId> afters;
    std::unordered_map<OriginId, std::vector<Size>> origin_distances;  // For each waiter.
    size_t item_bytes = 0;
};

}  // namespace localgen

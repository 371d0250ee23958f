// The parser, held to the one thing that no context-free grammar can say: the items of a set differ.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "parser/parser.hpp"
#include "parser/positions.hpp"
#include "sets/plenty.hpp"
#include "sets/seen_values.hpp"
#include "support/id_maps.hpp"
#include "support/lengths.hpp"

namespace localgen {

// All that decides what may follow a text.
struct Cursor {
    StateId state;
    SeenValues seen;
};

class SetParser {
  public:
    // The parser's own shortest way to the end, which knows nothing of repeats.
    struct Way {
        uint8_t byte = 0;
        Size rest = UNSOLVED;       // Its length after that byte.
        Size least_detour = NEVER;  // By how much any other byte makes it longer.
    };

    SetParser(Positions &rules, Parser &earley) : positions(rules), parser(earley), plenty(rules, earley) {}

    // A step over the last byte of `text`. It refuses a repeat, but may lead where only repeats can follow.
    // False leaves the cursor spoilt.
    bool step(Cursor &cursor, const std::string &text);
    // True only if the text can be finished.
    bool is_safe(const Cursor &cursor);
    // Whether a blank can decide what follows: in a string, or where indentation tells a bracket from an item.
    bool blanks_choose(const Cursor &cursor) const {
        return cursor.seen.in_string() || positions.grammar->layout.indent > 0;
    }
    Way shortest_way(StateId state);
    // By how much a byte makes that way longer. It builds no state.
    Size detour(StateId state, uint8_t byte);
    // At the start of a key. Where keys come in any order, one order stands for all: a required key goes first.
    StateId with_one_key_order(StateId state);
    // In a fraction: whether a further zero could lead only to values that can be written without it.
    bool zero_is_padding(StateId state);
    size_t bytes() const { return plenty.bytes() + paddings.bytes() + narrowed.bytes() + ways.size() * sizeof(Way); }

    Positions &positions;
    Parser &parser;
    Plenty plenty;

  private:
    enum class Narrowing : uint32_t { WithoutSets, OneKeyOrder };

    StateId without_sets(StateId state);
    Size rest_after(StateId state, uint8_t byte);
    bool only_pads(DfaState number);

    PairMap<StateId, Narrowing, StateId> narrowed;
    PairMap<DfaState, Index, Index> paddings;
    Table<StateId, Way> ways;
};

}  // namespace localgen

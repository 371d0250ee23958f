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
    // The length of the parser's own shortest way to the end, which knows nothing of repeats, and its first byte.
    struct Way {
        Size length = UNSOLVED;
        uint8_t byte = 0;
    };

    SetParser(Positions &rules, Parser &earley) : positions(rules), parser(earley), plenty(rules, earley) {}

    // A step over the last byte of `text`. It refuses a repeat, but may lead where only repeats can follow.
    // False leaves the cursor spoilt.
    bool step(Cursor &cursor, const std::string &text);
    // True only if the text can be finished.
    bool is_safe(const Cursor &cursor);
    Way shortest_way(StateId state);
    // At the start of a key. Where keys come in any order, one order stands for all: a required key goes first.
    StateId with_one_key_order(StateId state);
    size_t bytes() const { return plenty.bytes() + narrowed.bytes() + ways.size() * sizeof(Way); }

    Positions &positions;
    Parser &parser;
    Plenty plenty;

  private:
    enum class Narrowing : uint32_t { WithoutSets, OneKeyOrder };

    StateId without_sets(StateId state);

    PairMap<StateId, Narrowing, StateId> narrowed;
    Table<StateId, Way> ways;
};

}  // namespace localgen

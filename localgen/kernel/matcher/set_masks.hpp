// Takes from the parser's mask the tokens that finish a repeat, or leave no other way to go on.
//
// It walks the trie only as far as an item may still repeat, which is along values that the text already has. Tokens
// that go on into a later item are the parser's to find: see `Machine::walk`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "matcher/token_index.hpp"
#include "sets/set_parser.hpp"
#include "sets/way_out.hpp"
#include "support/id_maps.hpp"

namespace localgen {

class SetMasks {
  public:
    explicit SetMasks(SetParser &parser) : sets(parser) {}

    void forbid_repeats(const TokenIndex &index, const Cursor &start, std::string &text, WayOut &way_out,
                        uint32_t *mask);
    size_t bytes() const { return harmless.bytes(); }

  private:
    // A lexeme, as far as it matters to which tokens are harmless.
    struct Reader {
        Plenty::Reading reading;
        bool plenty_after;
    };

    bool all_harmless(const TokenIndex &index, const Cursor &cursor, TrieNode node);
    bool stays_in_plenty(const TokenIndex &index, DfaState state, Reader reader, TrieNode node);

    SetParser &sets;
    PairMap<DfaState, uint64_t, Index> harmless;  // By lexeme, and by node and reader.
};

}  // namespace localgen

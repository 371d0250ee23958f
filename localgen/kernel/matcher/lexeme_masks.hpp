// What a vocabulary can do within one lexeme. This is the costly part of a mask, and every constraint shares it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lexer/lexer.hpp"
#include "matcher/token_index.hpp"
#include "matcher/token_set.hpp"

namespace localgen {

struct LexemeMask {
    // A trie node one byte past an end of the lexeme, and that byte.
    struct Exit {
        uint8_t byte;
        TrieNode node;
    };

    TokenSet inside;          // Tokens that the lexeme takes whole.
    std::vector<Exit> exits;  // In order of their bytes.
};

class LexemeMasks {
  public:
    LexemeMasks(std::shared_ptr<Terms> terms, std::shared_ptr<const TokenIndex> index, Tokens banned, size_t capacity);

    // Exits are left out where nothing can follow the lexeme, which makes wide masks far cheaper.
    // Any call may empty the cache, so a caller keeps the pointer for as long as it uses the mask.
    std::shared_ptr<const LexemeMask> of(DfaState state, bool with_exits);
    // Appends the trie nodes, at or below `node`, at which a JSON string closes.
    void find_closings(DfaState state, TrieNode node, std::vector<TrieNode> &closings);
    size_t cached_bytes() const { return used; }

    const std::shared_ptr<const TokenIndex> index;
    const Tokens banned;  // Sorted. Tokens that a grammar names, and which are therefore no text to it.
    const size_t capacity;
    const std::shared_ptr<Lexer> lexer;

  private:
    std::shared_ptr<const LexemeMask> compute(DfaState state, bool with_exits);
    std::shared_ptr<const LexemeMask> narrow(const LexemeMask &relaxed, DfaState state, Count horizon);
    void walk(TrieNode node, DfaState state, bool with_exits, std::vector<LexemeMask::Exit> &exits);
    DfaState run(DfaState state, std::string_view bytes);

    std::unordered_map<uint64_t, std::shared_ptr<const LexemeMask>> cache;
    size_t used = 0;
    Tokens found;  // The result of `walk`, kept for its capacity.
};

}  // namespace localgen

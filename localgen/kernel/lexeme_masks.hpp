// What a vocabulary can do within one lexeme. This is the costly part of a mask, and every constraint shares it.
#pragma once

#include <unordered_map>

#include "lexer.hpp"

namespace localgen {

inline void allow(uint32_t *mask, Id token) { mask[token / 32] |= uint32_t(1) << token % 32; }
inline void forbid(uint32_t *mask, Id token) { mask[token / 32] &= ~(uint32_t(1) << token % 32); }

// A list of tokens while it is short, a bit set after that.
class TokenSet {
  public:
    TokenSet() = default;
    TokenSet(const Ids &tokens, size_t mask_words);
    void add_to(uint32_t *mask) const;
    template <class Test> void remove_long(const TokenIndex &index, Id horizon, Test keep);
    size_t bytes() const { return (listed.size() + bits.size()) * sizeof(Id); }

  private:
    Ids listed, bits;
};

struct LexemeMask {
    struct Exit {
        uint8_t byte;
        Id node;
    };

    TokenSet inside;          // Tokens that the lexeme takes whole.
    std::vector<Exit> exits;  // Trie nodes one byte past an end of the lexeme, in order of that byte.
};

class LexemeMasks {
  public:
    LexemeMasks(std::shared_ptr<Terms> terms, std::shared_ptr<const TokenIndex> index, Ids banned, size_t capacity);

    // Exits are left out where nothing can follow the lexeme, which makes wide masks far cheaper.
    std::shared_ptr<const LexemeMask> of(LexState state, bool with_exits);
    // The trie nodes at which a JSON string closes.
    void closings(LexState state, Id node, Ids &nodes);
    size_t cached_bytes() const { return used; }

    const std::shared_ptr<const TokenIndex> index;
    const Ids banned;  // Tokens that a grammar names, and which are therefore no text to it.
    const size_t capacity;
    const std::shared_ptr<Lexer> lexer;

  private:
    std::shared_ptr<const LexemeMask> compute(LexState state, bool with_exits);
    std::shared_ptr<const LexemeMask> narrow(const LexemeMask &relaxed, LexState state, Id horizon);
    void walk(Id node, LexState state, bool with_exits, std::vector<LexemeMask::Exit> &exits);
    LexState run(LexState state, std::string_view bytes);

    std::unordered_map<uint64_t, std::shared_ptr<const LexemeMask>> cache;
    size_t used = 0;
    Ids found;
};

}  // namespace localgen

// Masks, and sets of tokens to add to them. A mask has one bit for each token, 32 to a word.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "matcher/token_index.hpp"

namespace localgen {

inline uint32_t mask_bit(Token token) { return uint32_t(1) << (raw(token) % 32); }
inline bool is_allowed(const uint32_t *mask, Token token) { return mask[raw(token) / 32] & mask_bit(token); }
inline void allow(uint32_t *mask, Token token) { mask[raw(token) / 32] |= mask_bit(token); }
inline void forbid(uint32_t *mask, Token token) { mask[raw(token) / 32] &= ~mask_bit(token); }

// A list of tokens while it is short, a mask after that.
class TokenSet {
  public:
    TokenSet() = default;
    TokenSet(const Tokens &tokens, size_t mask_words) {
        if (tokens.size() * WORDS_PER_LISTED_TOKEN <= mask_words) {
            listed = tokens;
            return;
        }
        bits.resize(mask_words);
        for (Token token : tokens) allow(bits.data(), token);
    }

    void add_to(uint32_t *mask) const {
        for (Token token : listed) allow(mask, token);
        const uint32_t *words = bits.data();
        for (size_t i = 0, size = bits.size(); i < size; i++) mask[i] |= words[i];
    }

    // Drops the tokens longer than `horizon` characters that fail the test.
    template <class Test> void remove_long(const TokenIndex &index, Count horizon, Test keep) {
        const auto fails = [&](Token token) { return index.pieces[token].size() > horizon && !keep(token); };
        listed.erase(std::remove_if(listed.begin(), listed.end(), fails), listed.end());
        if (bits.empty()) return;
        for (const auto &[chars, token] : index.by_length) {
            if (chars <= horizon) break;
            if (is_allowed(bits.data(), token) && !keep(token)) forbid(bits.data(), token);
        }
    }

    size_t bytes() const { return listed.size() * sizeof(Token) + bits.size() * sizeof(uint32_t); }

  private:
    static constexpr size_t WORDS_PER_LISTED_TOKEN = 8;

    Tokens listed;
    std::vector<uint32_t> bits;
};

}  // namespace localgen

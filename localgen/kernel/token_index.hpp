// A vocabulary as a trie of bytes.
#pragma once

#include "unicode.hpp"

namespace localgen {

// The kinds of character in some tokens: one bit for each ASCII character, but for the two named here.
using CharKinds = Bits<2>;
constexpr unsigned IRREGULAR = 0;  // NUL, 0x01, or bytes that are not the start of a UTF-8 text.
constexpr unsigned NON_ASCII = 1;

class TokenIndex {
  public:
    static constexpr size_t LONGEST_TOKEN = 1024;  // Walks recurse once a byte. Longer tokens are never offered.

    struct Node {
        Id first_child;
        Id begin, end;  // The tokens at and below this node, as places in `sorted`.
        Id own;         // The first `own` of them end here.
        uint16_t children, depth;
    };

    TokenIndex(std::vector<std::string> pieces, Ids end_tokens);

    Id child(Id node, uint8_t byte) const;
    std::string_view path(Id node) const { return {pieces[sorted[nodes[node].begin]].data(), nodes[node].depth}; }
    size_t mask_words() const { return (pieces.size() + 31) / 32; }
    bool is_end(Id token) const { return std::binary_search(end_tokens.begin(), end_tokens.end(), token); }
    // The characters that can be written with tokens of one byte or one character, leaving out `banned`.
    CharSet alphabet(const Ids &banned) const;
    // The fewest tokens that spell `text`, or false if none do.
    bool spell(std::string_view text, const Ids &banned, Ids &tokens) const;

    std::vector<std::string> pieces;
    Ids end_tokens, sorted;
    std::vector<Node> nodes;
    std::vector<uint8_t> labels;               // The byte that leads to each node. Siblings are adjacent and in order.
    std::vector<CharKinds> below;              // What follows each node in any token.
    std::vector<std::pair<Id, Id>> by_length;  // (characters, token), longest first.

  private:
    void drop_unusable_pieces();
    void branch(Id node, const std::vector<bool> &irregular);
    Id token_at(Id node, const Ids &banned) const;

    ByteSet single_bytes;
};

}  // namespace localgen

// A vocabulary as a trie of bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lexer/char_kinds.hpp"
#include "support/bits.hpp"
#include "support/ids.hpp"
#include "support/interner.hpp"
#include "support/lengths.hpp"
#include "support/unicode.hpp"

namespace localgen {

enum class Token : uint32_t {};  // The model's own number.
enum class TrieNode : uint32_t {};

using Tokens = std::vector<Token>;

inline bool contains(const Tokens &sorted, Token token) {
    return std::binary_search(sorted.begin(), sorted.end(), token);
}

// It never changes once it is built.
class TokenIndex {
  public:
    static constexpr size_t LONGEST_TOKEN = 1024;  // Walks recurse once a byte. Longer tokens are never offered.
    static constexpr TrieNode ROOT{0};

    struct Node {
        TrieNode first_child;  // Siblings are adjacent, in order of their labels.
        Index begin, end;      // The tokens at and below this node, as places in `sorted`.
        Count own;             // The first `own` of them end here.
        uint16_t child_count, depth;

        IdRange<TrieNode> children() const { return {first_child, TrieNode(raw(first_child) + child_count)}; }
    };

    struct TokenLength {
        Count chars;
        Token token;
    };

    TokenIndex(std::vector<std::string> pieces, Tokens end_tokens);

    // Gives none<TrieNode> if there is no such child.
    TrieNode child(TrieNode node, uint8_t byte) const;
    // The children whose labels are `byte` or higher.
    IdRange<TrieNode> children_from(const Node &node, uint8_t byte) const {
        const IdRange<TrieNode> all = node.children();
        const uint8_t *found = std::lower_bound(labels.data() + raw(all.first), labels.data() + raw(all.last), byte);
        return {TrieNode(found - labels.data()), all.last};
    }
    std::string_view path(TrieNode node) const { return {pieces[sorted[nodes[node].begin]].data(), nodes[node].depth}; }

    // The tokens that end at a node, those that go on, and both.
    Span<Token> own_tokens(const Node &node) const { return {sorted.data() + node.begin, node.own}; }
    Span<Token> longer_tokens(const Node &node) const { return all_tokens(node).from(node.own); }
    Span<Token> all_tokens(const Node &node) const { return {sorted.data() + node.begin, node.end - node.begin}; }

    size_t mask_words() const { return (pieces.size() + 31) / 32; }
    bool is_end(Token token) const { return contains(end_tokens, token); }
    // The characters that can be written with tokens of one byte or one character, leaving out `banned`.
    CharSet alphabet(const Tokens &banned) const { return banned.empty() ? whole_alphabet : find_alphabet(banned); }
    // Appends the fewest tokens that spell `text`, or gives false if none do.
    bool spell(std::string_view text, const Tokens &banned, Tokens &tokens) const;

    Table<Token, std::string> pieces;  // Empty for a token that is never offered as text.
    Tokens end_tokens;
    Table<TrieNode, Node> nodes;
    Table<TrieNode, uint8_t> labels;     // The byte that leads to each node.
    Table<TrieNode, CharKinds> below;    // What follows each node in any token.
    std::vector<TokenLength> by_length;  // Longest first.

  private:
    void drop_unusable_pieces();
    void find_single_bytes();
    bool is_irregular(const std::string &piece, Chars &scratch) const;
    CharSet find_alphabet(const Tokens &banned) const;
    void sort_tokens();
    void add_node(Index begin, Index end, uint16_t depth, uint8_t label);
    void branch(TrieNode node, const Table<Token, bool> &irregular);
    Token token_at(TrieNode node, const Tokens &banned) const;

    Tokens sorted;         // By their bytes.
    ByteSet single_bytes;  // Those that are a token by themselves.
    CharSet whole_alphabet;
};

}  // namespace localgen

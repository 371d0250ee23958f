#include "matcher/token_index.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t LONGEST_CHAR = 4;  // In bytes.

bool has_every_continuation(const ByteSet &bytes) { return bytes.has_block(FIRST_CONTINUATION); }

void add_spelled(const PartialChar &partial, const ByteSet &bytes, CharSet &result) {
    if (partial.missing == 0 || has_every_continuation(bytes)) {
        if (partial.low() <= partial.high()) result.push_back({partial.low(), partial.high()});
        return;
    }
    for (unsigned byte = FIRST_CONTINUATION; byte <= LAST_CONTINUATION; byte++)
        if (bytes.has(byte)) add_spelled(partial.after(uint8_t(byte)), bytes, result);
}

// The characters whose UTF-8 has no other bytes.
CharSet spelled_by(const ByteSet &bytes) {
    CharSet result;
    bytes.each([&](uint8_t byte) {
        if (byte <= LAST_ASCII) result.push_back({byte, byte});
        if (byte >= FIRST_LEAD && byte <= LAST_LEAD) add_spelled(PartialChar::after_lead(byte), bytes, result);
    });
    return normalized(result);
}

// The first eight bytes, as a number that sorts as they do.
uint64_t sort_prefix(const std::string &piece) {
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof(prefix); i++) prefix = (prefix << 8) | (i < piece.size() ? uint8_t(piece[i]) : 0);
    return prefix;
}

}  // namespace

TokenIndex::TokenIndex(std::vector<std::string> all, Tokens ends)
    : pieces(std::move(all)), end_tokens(std::move(ends)) {
    sort_unique(end_tokens);
    if (!end_tokens.empty() && !pieces.has(end_tokens.back())) throw std::invalid_argument("no such end token");
    drop_unusable_pieces();

    Table<Token, bool> irregular;
    irregular.resize(pieces.size());
    Chars scratch;
    for (Token token : pieces.ids()) {
        const std::string &piece = pieces[token];
        if (piece.empty()) continue;
        irregular[token] = is_irregular(piece, scratch);
        const size_t continuations = std::count_if(piece.begin(), piece.end(), is_continuation);
        by_length.push_back({Count(piece.size() - continuations), token});
    }
    std::sort(by_length.begin(), by_length.end(), [](TokenLength a, TokenLength b) { return a.chars > b.chars; });

    sort_tokens();
    add_node(0, Index(sorted.size()), 0, 0);
    branch(ROOT, irregular);
    whole_alphabet = find_alphabet({});
}

void TokenIndex::find_single_bytes() {
    single_bytes = {};
    for (const std::string &piece : pieces)
        if (piece.size() == 1) single_bytes.add(uint8_t(piece.front()));
}

// A token that stops inside a character is a dead end if that character exists only as a whole token.
void TokenIndex::drop_unusable_pieces() {
    for (Token token : end_tokens) pieces[token].clear();
    for (std::string &piece : pieces)
        if (piece.size() > LONGEST_TOKEN) piece.clear();
    find_single_bytes();

    const CharSet bytewise = spelled_by(single_bytes);
    Chars chars;
    const auto only_whole = [&](const std::string &piece) {
        chars.clear();
        return piece.size() <= LONGEST_CHAR && decode_utf8(piece, chars) == Utf8::Whole && chars.size() == 1 &&
               !covers(bytewise, chars.front(), chars.front());
    };
    if (std::none_of(pieces.begin(), pieces.end(), only_whole)) return;
    for (std::string &piece : pieces) {
        chars.clear();
        if (decode_utf8(piece, chars) != Utf8::Unfinished) continue;
        size_t lead = piece.size() - 1;
        while (is_continuation(piece[lead])) lead--;
        if (!has_every_continuation(single_bytes) || !single_bytes.has(uint8_t(piece[lead]))) piece.clear();
    }
    find_single_bytes();
}

// Whether a token may hold something other than characters of the alphabet, so that only a walk can judge it.
bool TokenIndex::is_irregular(const std::string &piece, Chars &scratch) const {
    const auto doubtful = [&](uint8_t byte) {
        return byte > LAST_ASCII && (!single_bytes.has(byte) || !has_every_continuation(single_bytes));
    };
    scratch.clear();
    return decode_utf8(piece, scratch) == Utf8::Malformed || std::any_of(piece.begin(), piece.end(), doubtful);
}

void TokenIndex::sort_tokens() {
    struct Entry {
        uint64_t prefix;  // Settles most comparisons.
        Token token;
    };
    std::vector<Entry> entries;
    for (Token token : pieces.ids())
        if (!pieces[token].empty()) entries.push_back({sort_prefix(pieces[token]), token});
    std::sort(entries.begin(), entries.end(), [&](const Entry &a, const Entry &b) {
        if (a.prefix != b.prefix) return a.prefix < b.prefix;
        const int difference = pieces[a.token].compare(pieces[b.token]);
        return difference != 0 ? difference < 0 : a.token < b.token;
    });
    for (const Entry &entry : entries) sorted.push_back(entry.token);
}

void TokenIndex::add_node(Index begin, Index end, uint16_t depth, uint8_t label) {
    nodes.push_back({ROOT, begin, end, 0, 0, depth});
    labels.push_back(label);
    below.push_back({});
}

// Builds all that lies below a node.
void TokenIndex::branch(TrieNode id, const Table<Token, bool> &irregular) {
    Node node = nodes[id];  // A copy, since `add_node` moves the nodes.
    CharKinds kinds;
    for (Token token : all_tokens(node)) {
        if (pieces[token].size() != node.depth) break;
        node.own++;
        if (irregular[token]) kinds.add(IRREGULAR);
    }
    node.first_child = nodes.next_id();
    for (Index begin = node.begin + node.own; begin < node.end;) {
        const char byte = pieces[sorted[begin]][node.depth];
        Index end = begin;
        while (end < node.end && pieces[sorted[end]][node.depth] == byte) end++;
        assert(node.child_count == 0 || labels.data()[labels.size() - 1] < uint8_t(byte));
        add_node(begin, end, uint16_t(node.depth + 1), uint8_t(byte));
        node.child_count++;
        begin = end;
    }
    nodes[id] = node;
    for (TrieNode next : node.children()) {
        branch(next, irregular);
        kinds.add(below[next]);
        kinds.add(kind_of_byte(labels[next]));
    }
    below[id] = kinds;
}

TrieNode TokenIndex::child(TrieNode id, uint8_t byte) const {
    const Node &node = nodes[id];
    const void *found = std::memchr(labels.data() + raw(node.first_child), byte, node.child_count);
    return found ? TrieNode(static_cast<const uint8_t *>(found) - labels.data()) : none<TrieNode>;
}

// Among equal pieces the last is the ordinary one: byte fallback tokens come first in a vocabulary.
Token TokenIndex::token_at(TrieNode node, const Tokens &banned) const {
    const Span<Token> equals = own_tokens(nodes[node]);
    for (Index i = equals.size; i-- > 0;)
        if (!contains(banned, equals[i])) return equals[i];
    return none<Token>;
}

CharSet TokenIndex::find_alphabet(const Tokens &banned) const {
    ByteSet bytes;
    single_bytes.each([&](uint8_t byte) {
        if (token_at(child(ROOT, byte), banned) != none<Token>) bytes.add(byte);
    });
    CharSet result = spelled_by(bytes);
    Chars chars;
    for (auto entry = by_length.rbegin(); entry != by_length.rend() && entry->chars <= 1; ++entry) {
        chars.clear();
        if (decode_utf8(pieces[entry->token], chars) == Utf8::Whole && !contains(banned, entry->token))
            result.push_back({chars.front(), chars.front()});
    }
    return normalized(result);
}

// Dynamic programming from the end of the text. Of equally short spellings, the one with the longer first token wins.
bool TokenIndex::spell(std::string_view text, const Tokens &banned, Tokens &tokens) const {
    std::vector<Count> needed(text.size() + 1, UNBOUNDED);  // For the text from each offset.
    Tokens first(text.size());
    needed.back() = 0;
    for (size_t start = text.size(); start-- > 0;) {
        spend_freely(2);
        TrieNode node = ROOT;
        for (size_t end = start + 1; end <= text.size(); end++) {
            node = child(node, uint8_t(text[end - 1]));
            if (node == none<TrieNode>) break;
            const Token token = token_at(node, banned);
            if (token == none<Token> || needed[end] == UNBOUNDED || needed[end] + 1 > needed[start]) continue;
            needed[start] = needed[end] + 1;
            first[start] = token;
        }
    }
    if (needed.front() == UNBOUNDED) return false;
    for (size_t at = 0; at < text.size(); at += pieces[first[at]].size()) tokens.push_back(first[at]);
    return true;
}

}  // namespace localgen

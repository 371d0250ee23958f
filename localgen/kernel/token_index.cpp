#include "token_index.hpp"

namespace localgen {
namespace {

void add_spelled(const PartialChar &partial, const ByteSet &bytes, bool every_continuation, CharSet &result) {
    if (partial.missing == 0 || every_continuation) {
        if (partial.low() <= partial.high()) result.push_back({partial.low(), partial.high()});
        return;
    }
    for (unsigned byte = 0x80; byte < 0xC0; byte++)
        if (bytes.has(byte)) add_spelled(partial.after(uint8_t(byte)), bytes, false, result);
}

CharSet spelled_by(const ByteSet &bytes) {
    CharSet result;
    bytes.each([&](uint8_t byte) {
        if (byte < 0x80) result.push_back({byte, byte});
        if (byte >= 0xC2 && byte <= 0xF4)
            add_spelled(PartialChar::after_lead(byte), bytes, bytes.words[2] == ~uint64_t(0), result);
    });
    return tidy(result);
}

}  // namespace

TokenIndex::TokenIndex(std::vector<std::string> all, Ids ends) : pieces(std::move(all)), end_tokens(std::move(ends)) {
    sort_unique(end_tokens);
    if (!end_tokens.empty() && end_tokens.back() >= pieces.size()) throw std::invalid_argument("no such end token");
    drop_unusable_pieces();

    std::vector<std::pair<uint64_t, Id>> order;  // The first eight bytes settle most comparisons.
    std::vector<bool> irregular(pieces.size());
    Ids chars;
    for (Id token = 0; token < pieces.size(); token++) {
        const std::string &piece = pieces[token];
        if (piece.empty()) continue;
        uint64_t start = 0;
        for (size_t i = 0; i < 8; i++) start = start << 8 | (i < piece.size() ? uint8_t(piece[i]) : 0);
        order.push_back({start, token});
        chars.clear();
        const auto doubtful = [&](uint8_t byte) {
            return byte >= 0x80 && (!single_bytes.has(byte) || single_bytes.words[2] != ~uint64_t(0));
        };
        irregular[token] =
            decode_utf8(piece, chars) == Utf8::Malformed || std::any_of(piece.begin(), piece.end(), doubtful);
        by_length.push_back({Id(piece.size() - std::count_if(piece.begin(), piece.end(), is_continuation)), token});
    }
    std::sort(order.begin(), order.end(), [&](const auto &a, const auto &b) {
        if (a.first != b.first) return a.first < b.first;
        const int difference = pieces[a.second].compare(pieces[b.second]);
        return difference ? difference < 0 : a.second < b.second;
    });
    std::sort(by_length.begin(), by_length.end(), [](const auto &a, const auto &b) { return a.first > b.first; });
    for (const auto &entry : order) sorted.push_back(entry.second);

    nodes.push_back({0, 0, Id(sorted.size()), 0, 0, 0});
    labels.push_back(0);
    below.emplace_back();
    branch(0, irregular);
}

// A token that stops inside a character is a dead end if that character exists only as a whole token.
void TokenIndex::drop_unusable_pieces() {
    for (Id token : end_tokens) pieces[token].clear();
    for (std::string &piece : pieces) {
        if (piece.size() > LONGEST_TOKEN) piece.clear();
        if (piece.size() == 1) single_bytes.add(uint8_t(piece[0]));
    }
    const CharSet bytewise = spelled_by(single_bytes);
    Ids chars;
    const auto only_whole = [&](const std::string &piece) {
        chars.clear();
        return piece.size() <= 4 && decode_utf8(piece, chars) == Utf8::Whole && chars.size() == 1 &&
               !covers(bytewise, chars[0], chars[0]);
    };
    if (std::none_of(pieces.begin(), pieces.end(), only_whole)) return;
    for (std::string &piece : pieces) {
        chars.clear();
        if (decode_utf8(piece, chars) != Utf8::Unfinished) continue;
        size_t lead = piece.size() - 1;
        while (is_continuation(piece[lead])) lead--;
        if (single_bytes.words[2] != ~uint64_t(0) || !single_bytes.has(uint8_t(piece[lead]))) piece.clear();
    }
    single_bytes = {};
    for (const std::string &piece : pieces)
        if (piece.size() == 1) single_bytes.add(uint8_t(piece[0]));
}

void TokenIndex::branch(Id id, const std::vector<bool> &irregular) {
    Node node = nodes[id];
    CharKinds kinds;
    for (; node.begin + node.own < node.end && pieces[sorted[node.begin + node.own]].size() == node.depth; node.own++)
        if (irregular[sorted[node.begin + node.own]]) kinds.add(IRREGULAR);
    node.first_child = Id(nodes.size());
    for (Id begin = node.begin + node.own, end = begin; begin < node.end; begin = end, node.children++) {
        const char byte = pieces[sorted[begin]][node.depth];
        while (end < node.end && pieces[sorted[end]][node.depth] == byte) end++;
        nodes.push_back({0, begin, end, 0, 0, uint16_t(node.depth + 1)});
        labels.push_back(uint8_t(byte));
        below.emplace_back();
    }
    nodes[id] = node;
    for (Id next = node.first_child; next < node.first_child + node.children; next++) {
        branch(next, irregular);
        kinds.add(below[next]);
        kinds.add(labels[next] >= 0x80 ? NON_ASCII : labels[next] <= NON_ASCII ? IRREGULAR : labels[next]);
    }
    below[id] = kinds;
}

Id TokenIndex::child(Id node, uint8_t byte) const {
    const void *found = std::memchr(labels.data() + nodes[node].first_child, byte, nodes[node].children);
    return found ? Id(static_cast<const uint8_t *>(found) - labels.data()) : NONE;
}

// Among equal pieces the last is the ordinary one: byte fallback tokens come first in a vocabulary.
Id TokenIndex::token_at(Id node, const Ids &banned) const {
    for (Id i = nodes[node].own; i--;) {
        const Id token = sorted[nodes[node].begin + i];
        if (!std::binary_search(banned.begin(), banned.end(), token)) return token;
    }
    return NONE;
}

CharSet TokenIndex::alphabet(const Ids &banned) const {
    ByteSet bytes;
    single_bytes.each([&](uint8_t byte) {
        if (token_at(child(0, byte), banned) != NONE) bytes.add(byte);
    });
    CharSet result = spelled_by(bytes);
    Ids chars;
    for (size_t i = by_length.size(); i-- && by_length[i].first <= 1;) {
        const Id token = by_length[i].second;
        chars.clear();
        if (decode_utf8(pieces[token], chars) == Utf8::Whole &&
            !std::binary_search(banned.begin(), banned.end(), token))
            result.push_back({chars[0], chars[0]});
    }
    return tidy(result);
}

bool TokenIndex::spell(std::string_view text, const Ids &banned, Ids &tokens) const {
    Ids cost(text.size() + 1, NONE), first(text.size());
    cost[text.size()] = 0;
    for (size_t start = text.size(); start--;) {
        Id node = 0;
        for (size_t end = start; end < text.size() && (node = child(node, uint8_t(text[end++]))) != NONE;) {
            const Id token = token_at(node, banned);
            if (token == NONE || cost[end] == NONE || cost[end] + 1 > cost[start]) continue;
            cost[start] = cost[end] + 1;
            first[start] = token;
        }
    }
    if (cost[0] == NONE) return false;
    for (size_t at = 0; at < text.size(); at += pieces[first[at]].size()) tokens.push_back(first[at]);
    return true;
}

}  // namespace localgen

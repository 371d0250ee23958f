#include "lexeme_masks.hpp"

namespace localgen {

TokenSet::TokenSet(const Ids &tokens, size_t mask_words) {
    if (tokens.size() * 8 <= mask_words) {
        listed = tokens;
        return;
    }
    bits.resize(mask_words);
    for (Id token : tokens) allow(bits.data(), token);
}

void TokenSet::add_to(uint32_t *mask) const {
    for (Id token : listed) allow(mask, token);
    const Id *words = bits.data();
    for (size_t i = 0, size = bits.size(); i < size; i++) mask[i] |= words[i];
}

// Drops the tokens longer than `horizon` characters that fail the test.
template <class Test> void TokenSet::remove_long(const TokenIndex &index, Id horizon, Test keep) {
    const auto fails = [&](Id token) { return index.pieces[token].size() > horizon && !keep(token); };
    listed.erase(std::remove_if(listed.begin(), listed.end(), fails), listed.end());
    if (bits.empty()) return;
    for (const auto &[length, token] : index.by_length) {
        if (length <= horizon) break;
        if (bits[token / 32] >> token % 32 & 1 && !keep(token)) forbid(bits.data(), token);
    }
}

LexemeMasks::LexemeMasks(std::shared_ptr<Terms> terms, std::shared_ptr<const TokenIndex> tokens, Ids named,
                         size_t bytes)
    : index(std::move(tokens)), banned(std::move(named)), capacity(bytes),
      lexer(std::make_shared<Lexer>(std::move(terms), index->alphabet(banned))) {}

std::shared_ptr<const LexemeMask> LexemeMasks::of(LexState state, bool with_exits) {
    const uint64_t key = pair_key(state, with_exits);
    if (const auto known = cache.find(key); known != cache.end()) return known->second;

    const Id reach = index->by_length.empty() ? 0 : index->by_length[0].first;
    Id horizon = UNBOUNDED;
    const LexState relaxed = lexer->relax(state, reach, horizon);
    std::shared_ptr<const LexemeMask> mask = relaxed == state ? compute(state, with_exits) : of(relaxed, with_exits);
    if (relaxed != state && horizon < reach) mask = narrow(*mask, state, horizon);

    size_t size = 160;
    if (mask.use_count() == 1) size += mask->inside.bytes() + mask->exits.size() * sizeof(LexemeMask::Exit);
    if (used + size > capacity) {
        cache.clear();
        used = 0;
    }
    used += size;
    return cache[key] = mask;
}

std::shared_ptr<const LexemeMask> LexemeMasks::compute(LexState state, bool with_exits) {
    auto mask = std::make_shared<LexemeMask>();
    found.clear();
    walk(0, state, with_exits, mask->exits);
    mask->inside = TokenSet(found, index->mask_words());
    std::sort(mask->exits.begin(), mask->exits.end(), [](const auto &a, const auto &b) { return a.byte < b.byte; });
    return mask;
}

// Only tokens longer than the horizon can tell a counted lexeme from its relaxed twin.
std::shared_ptr<const LexemeMask> LexemeMasks::narrow(const LexemeMask &relaxed, LexState state, Id horizon) {
    auto mask = std::make_shared<LexemeMask>(relaxed);
    mask->inside.remove_long(*index, horizon, [&](Id token) { return run(state, index->pieces[token]) != DEAD; });
    const auto overshoots = [&](const LexemeMask::Exit &exit) {
        const size_t inside = index->nodes[exit.node].depth - 1;
        return inside > horizon && !lexer->accepting(run(state, index->path(exit.node).substr(0, inside)));
    };
    mask->exits.erase(std::remove_if(mask->exits.begin(), mask->exits.end(), overshoots), mask->exits.end());
    return mask;
}

LexState LexemeMasks::run(LexState state, std::string_view bytes) {
    for (size_t i = 0; i < bytes.size() && state != DEAD; i++) state = (*lexer)[state].step(uint8_t(bytes[i]));
    return state;
}

void LexemeMasks::walk(Id id, LexState state, bool with_exits, std::vector<LexemeMask::Exit> &exits) {
    const TokenIndex::Node &node = index->nodes[id];
    const Id *tokens = index->sorted.data();
    for (Id i = 0; i < node.own; i++) found.push_back(tokens[node.begin + i]);
    if (!node.children) return;

    const Lexer::State &here = (*lexer)[state];
    const Id end = node.first_child + node.children;
    if (with_exits && here.accepting && id != 0) {
        for (Id child = node.first_child; child < end; child++) exits.push_back({index->labels[child], child});
    } else if (index->below[id].within(here.loops)) {
        found.insert(found.end(), tokens + node.begin + node.own, tokens + node.end);
        return;
    }
    if (node.children > 8 && !here.table) {
        for (const Lexer::ByteEdge &edge : here.edges) {
            const uint8_t *labels = index->labels.data();
            Id child = Id(std::lower_bound(labels + node.first_child, labels + end, edge.low) - labels);
            for (; child < end && labels[child] <= edge.high; child++) walk(child, edge.target, with_exits, exits);
        }
        return;
    }
    for (Id child = node.first_child; child < end; child++)
        if (const LexState next = here.step(index->labels[child]); next != DEAD) walk(child, next, with_exits, exits);
}

void LexemeMasks::closings(LexState state, Id node, Ids &nodes) {
    if (lexer->accepting(state)) return nodes.push_back(node);
    if (!index->below[node].has('"')) return;
    (*lexer)[state].first.each([&](uint8_t byte) {
        if (const Id child = index->child(node, byte); child != NONE)
            closings((*lexer)[state].step(byte), child, nodes);
    });
}

}  // namespace localgen

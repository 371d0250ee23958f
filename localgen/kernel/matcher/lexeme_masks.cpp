#include "matcher/lexeme_masks.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "support/id_maps.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t ENTRY_BYTES = 160;  // One entry of the cache, less its tokens and exits.
constexpr size_t MOST_SCANNED_CHILDREN = 8;

}  // namespace

LexemeMasks::LexemeMasks(std::shared_ptr<Terms> terms, std::shared_ptr<const TokenIndex> tokens, Tokens named,
                         size_t bytes)
    : index(std::move(tokens)), banned(std::move(named)), capacity(bytes),
      lexer(std::make_shared<Lexer>(std::move(terms), index->alphabet(banned))) {
    assert(std::is_sorted(banned.begin(), banned.end()));
}

std::shared_ptr<const LexemeMask> LexemeMasks::of(DfaState state, bool with_exits) {
    assert(state != DEAD);
    const uint64_t key = pair_key(state, with_exits);
    if (const auto known = cache.find(key); known != cache.end()) return known->second;

    const Count reach = index->by_length.empty() ? 0 : index->by_length.front().chars;
    Count horizon = UNBOUNDED;
    const DfaState relaxed = lexer->relax(state, reach, horizon);
    std::shared_ptr<const LexemeMask> mask = relaxed == state ? compute(state, with_exits) : of(relaxed, with_exits);
    if (relaxed != state && horizon < reach) mask = narrow(*mask, state, horizon);

    const bool counted_already = mask.use_count() > 1;  // As the relaxed state's own.
    size_t size = ENTRY_BYTES;
    if (!counted_already) size += mask->inside.bytes() + mask->exits.size() * sizeof(LexemeMask::Exit);
    if (used + size > capacity) {
        cache.clear();
        used = 0;
    }
    used += size;
    cache[key] = mask;
    return mask;
}

std::shared_ptr<const LexemeMask> LexemeMasks::compute(DfaState state, bool with_exits) {
    auto mask = std::make_shared<LexemeMask>();
    found.clear();
    walk(TokenIndex::ROOT, state, with_exits, mask->exits);
    spend(10 + found.size() / 4 + mask->exits.size());
    mask->inside = TokenSet(found, index->mask_words());
    std::sort(mask->exits.begin(), mask->exits.end(), [](const auto &a, const auto &b) { return a.byte < b.byte; });
    return mask;
}

// Only tokens longer than the horizon can tell a counted lexeme from its relaxed twin.
std::shared_ptr<const LexemeMask> LexemeMasks::narrow(const LexemeMask &relaxed, DfaState state, Count horizon) {
    spend(10 + relaxed.inside.bytes() / 16 + relaxed.exits.size() / 4);
    auto mask = std::make_shared<LexemeMask>(relaxed);
    mask->inside.remove_long(*index, horizon, [&](Token token) { return run(state, index->pieces[token]) != DEAD; });
    const auto overshoots = [&](const LexemeMask::Exit &exit) {
        const size_t inside = index->nodes[exit.node].depth - 1;
        return inside > horizon && !lexer->accepting(run(state, index->path(exit.node).substr(0, inside)));
    };
    mask->exits.erase(std::remove_if(mask->exits.begin(), mask->exits.end(), overshoots), mask->exits.end());
    return mask;
}

DfaState LexemeMasks::run(DfaState state, std::string_view bytes) {
    for (size_t i = 0; i < bytes.size() && state != DEAD; i++) state = (*lexer)[state].step(uint8_t(bytes[i]));
    return state;
}

// Walks the trie and the DFA in step. `state` is where the path to the node leads.
void LexemeMasks::walk(TrieNode id, DfaState state, bool with_exits, std::vector<LexemeMask::Exit> &exits) {
    const TokenIndex &trie = *index;
    const TokenIndex::Node &node = trie.nodes[id];
    for (Token token : trie.own_tokens(node)) found.push_back(token);
    if (node.child_count == 0) return;

    const Lexer::State &here = (*lexer)[state];  // Survives the states that deeper calls add.
    if (with_exits && here.accepting && id != TokenIndex::ROOT) {
        for (TrieNode child : node.children()) exits.push_back({trie.labels[child], child});
    } else if (trie.below[id].within(here.loops)) {  // Nothing below leaves this state.
        const Span<Token> longer = trie.longer_tokens(node);
        found.insert(found.end(), longer.begin(), longer.end());
        return;
    }
    if (node.child_count > MOST_SCANNED_CHILDREN && !here.table) {  // Few edges and many children.
        for (const Lexer::ByteEdge &edge : here.edges) {
            for (TrieNode child : trie.children_from(node, edge.low)) {
                if (trie.labels[child] > edge.high) break;
                walk(child, edge.target, with_exits, exits);
            }
        }
        return;
    }
    for (TrieNode child : node.children()) {
        const DfaState next = here.step(trie.labels[child]);
        if (next != DEAD) walk(child, next, with_exits, exits);
    }
}

void LexemeMasks::find_closings(DfaState state, TrieNode node, std::vector<TrieNode> &closings) {
    if (lexer->accepting(state)) {
        closings.push_back(node);
        return;
    }
    if (!index->below[node].has('"')) return;
    const Lexer::State &here = (*lexer)[state];
    here.first.each([&](uint8_t byte) {
        const TrieNode child = index->child(node, byte);
        if (child != none<TrieNode>) find_closings(here.step(byte), child, closings);
    });
}

}  // namespace localgen

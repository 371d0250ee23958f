#include "matcher/set_masks.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "lexer/char_kinds.hpp"
#include "matcher/token_set.hpp"
#include "parser/json_text.hpp"
#include "support/unicode.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr Count DEEPEST_LOOK = 64;  // In bytes of a token. It bounds the recursion of `stays_in_plenty`.
constexpr Count FEW_DIGITS = 3;     // Twice as many leave room for Plenty::NUMBER_REACH in a double.
constexpr Index FEW_TOKENS = 16;    // An answer for no more than these is not worth keeping.

}  // namespace

void SetMasks::forbid_repeats(const TokenIndex &index, const Cursor &start, std::string &text, WayOut &way_out,
                              uint32_t *mask) {
    struct Visit {
        Cursor cursor;
        TrieNode node;
        IdRange<TrieNode> children;  // Those that are left.
        bool can_finish;             // As far as is known.
    };
    const auto visit = [&](Cursor cursor, TrieNode node, bool can_finish) {
        IdRange<TrieNode> children = index.nodes[node].children();
        if (all_harmless(index, cursor, node)) children.first = children.last;
        return Visit{std::move(cursor), node, children, can_finish};
    };
    const auto forbid_all = [&](Span<Token> tokens) {
        for (Token token : tokens) forbid(mask, token);
    };
    CharKinds blanks;
    for (unsigned blank : {' ', '\t', '\n', '\r'}) blanks.add(blank);

    const Rewind rewind{text};
    std::vector<Visit> path{visit(start, TokenIndex::ROOT, true)};
    while (!path.empty()) {
        Visit &here = path.back();
        const TokenIndex::Node &node = index.nodes[here.node];
        text.resize(rewind.size + node.depth);
        if (here.children.first == here.children.last) {
            bool can_finish = here.can_finish;
            if (!can_finish && node.own > 0) {
                can_finish = way_out.exists(here.cursor, text);
                if (!can_finish) forbid_all(index.own_tokens(node));
            }
            path.pop_back();
            if (can_finish && !path.empty()) path.back().can_finish = true;
            continue;
        }
        const TrieNode child = here.children.first;
        here.children.first = TrieNode(raw(child) + 1);
        if (!sets.parser[here.cursor.state].first.has(index.labels[child])) continue;
        text.push_back(char(index.labels[child]));
        Cursor next = here.cursor;
        if (!sets.step(next, text) || way_out.is_known_dead_end(next)) {
            forbid_all(index.all_tokens(index.nodes[child]));
        } else if (!next.seen.may_repeat()) {
            here.can_finish = true;
        } else if (!is_blank(index.labels[child]) || sets.blanks_choose(next)) {
            path.push_back(visit(std::move(next), child, false));
        } else if ((here.can_finish && !here.cursor.seen.in_word()) || way_out.exists(next, text)) {
            here.can_finish = true;  // And more blanks change nothing.
            if (!index.below[child].within(blanks)) path.push_back(visit(std::move(next), child, true));
        } else {
            forbid_all(index.all_tokens(index.nodes[child]));
        }
    }
}

// Whether no token below the node can be at fault, whatever values have been seen.
bool SetMasks::all_harmless(const TokenIndex &index, const Cursor &cursor, TrieNode node) {
    if (cursor.seen.digits_at_risk() > FEW_DIGITS) return false;
    const std::vector<Item> &items = sets.parser[cursor.state].items;
    return std::all_of(items.begin(), items.end(), [&](const Item &item) {
        const Plenty::Reading reading = sets.plenty.reading(item);
        const bool plenty_after = reading != Plenty::Reading::Fixed && sets.plenty.after(item);
        return stays_in_plenty(index, item.lexeme.state, {reading, plenty_after}, node);
    });
}

// Whether each token below the node is either refused by the lexeme, or ends inside it with plenty to come.
bool SetMasks::stays_in_plenty(const TokenIndex &index, DfaState state, Reader reader, TrieNode id) {
    const TokenIndex::Node &node = index.nodes[id];
    if (node.child_count == 0) return true;
    const auto has_plenty = [&](DfaState at) {
        return reader.plenty_after || sets.plenty.in_lexeme(at, reader.reading);
    };
    const Lexer::State &here = (*sets.positions.lexer)[state];  // Survives the states that deeper calls add.
    const bool in_word = reader.reading == Plenty::Reading::Word;
    if (reader.reading == Plenty::Reading::String) {
        if (index.below[id].has('"')) return false;
        if (index.below[id].within(here.loops)) return has_plenty(state);
    }

    const bool worth_keeping = node.end - node.begin > FEW_TOKENS;
    const uint64_t key = pair_key(id, uint32_t(reader.reading) * 2 + (reader.plenty_after ? 1 : 0));
    if (const Index known = worth_keeping ? harmless.find(state, key) : none<Index>; known != none<Index>)
        return known != 0;
    spend(node.child_count);
    bool result = true;
    for (TrieNode child : node.children()) {
        const uint8_t byte = index.labels[child];
        const DfaState next = here.step(byte);
        const bool may_leave = here.accepting && !(in_word && byte >= '0' && byte <= '9');
        const bool too_deep = node.depth >= (in_word && !reader.plenty_after ? FEW_DIGITS : DEEPEST_LOOK);
        result = !may_leave &&
                 (next == DEAD || (!too_deep && has_plenty(next) && stays_in_plenty(index, next, reader, child)));
        if (!result) break;
    }
    if (worth_keeping) harmless.set(state, key, result);
    return result;
}

}  // namespace localgen

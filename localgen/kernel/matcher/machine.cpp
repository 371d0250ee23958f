#include "matcher/machine.hpp"

#include <algorithm>
#include <cassert>
#include <initializer_list>
#include <utility>

#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t STATE_ENTRY_BYTES = 64;  // What one entry of the cache costs beside its StateMask and tokens.
constexpr size_t CACHE_SHARE = 4;         // A machine caches up to this fraction of what its lexeme masks may.

std::vector<bool> nonempty(const std::vector<TokenChoice> &sets) {
    std::vector<bool> result;
    for (const TokenChoice &set : sets) result.push_back(!set.sorted.empty());
    return result;
}

bool starts_later_item(const Parser::State &state, uint8_t byte) { return state.separates_items && byte == ','; }

bool is_one_lexeme(const Grammar &grammar, RuleId root) {
    const Rule &top = grammar.rules[root];
    return top.kind == Rule::Kind::Sequence && top.parts.size() == 1 &&
           grammar.rules[top.parts.front()].kind == Rule::Kind::Text;
}

}  // namespace

Machine::Machine(std::shared_ptr<Grammar> grammar, RuleId root, std::shared_ptr<Lexer> lexer,
                 std::shared_ptr<LexemeMasks> shared_masks, std::vector<TokenChoice> choices)
    : masks(std::move(shared_masks)), token_sets(std::move(choices)),
      positions(grammar, std::move(lexer), nonempty(token_sets)), parser(positions, root), sets(positions, parser),
      set_masks(sets), with_exits(!is_one_lexeme(*grammar, root)) {
    assert(!masks || masks->lexer == positions.lexer);
}

const TokenChoice &Machine::awaited(const Item &item) const {
    const Rule &rule = positions.grammar->rules[item.rule];
    assert(item.awaits_token() && rule.kind == Rule::Kind::Token);
    return token_sets[rule.token_set];
}

std::shared_ptr<const Machine::StateMask> Machine::fill(StateId id, uint32_t *mask) {
    std::shared_ptr<const StateMask> parts = cache.has(id) ? cache[id] : nullptr;
    if (!parts) {
        parts = compute(id);
        remember(id, parts);
    }
    std::fill_n(mask, masks->index->mask_words(), 0);
    for (DfaState lexeme : parts->lexemes) {
        const std::shared_ptr<const LexemeMask> part = masks->of(lexeme, with_exits);
        spend(1 + part->inside.bytes() / 256);
        part->inside.add_to(mask);
    }
    parts->crossing.add_to(mask);
    for (Token token : parts->excluded) forbid(mask, token);
    for (Token token : masks->banned) forbid(mask, token);

    const Parser::State &state = parser[id];
    if (state.awaits_token) {
        for (const Item &item : state.items) {
            if (!item.awaits_token()) continue;
            for (Token token : awaited(item).sorted) allow(mask, token);
        }
    }
    if (state.accepting)
        for (Token token : masks->index->end_tokens) allow(mask, token);
    return parts;
}

std::shared_ptr<const Machine::StateMask> Machine::compute(StateId state) {
    auto mask = std::make_shared<StateMask>();
    std::vector<DfaState> exclusions;
    std::vector<std::pair<DfaState, StateId>> handovers;  // A lexeme, and the state after its end.
    for (const Item &item : parser[state].items) {        // These survive the states that `after` adds.
        if (item.awaits_token()) continue;
        spend(2);
        const Lexeme lexeme = item.lexeme;
        mask->lexemes.push_back(lexeme.state);
        if (lexeme.excluded != DEAD) exclusions.push_back(lexeme.excluded);
        if (!masks->of(lexeme.state, with_exits)->exits.empty())
            handovers.push_back({lexeme.state, parser.after(item)});
    }
    sort_unique(mask->lexemes);
    sort_unique(handovers);
    sort_unique(exclusions);

    Tokens crossing;
    for (const auto &[lexeme, after] : handovers) cross(lexeme, after, crossing, mask->undecided);
    mask->crossing = TokenSet(crossing, masks->index->mask_words());
    for (DfaState excluded : exclusions) exclude(state, excluded, *mask);
    if (parser[state].separates_items) find_later_items(state, mask->undecided);
    sort_unique(mask->undecided);
    return mask;
}

void Machine::remember(StateId state, const std::shared_ptr<const StateMask> &mask) {
    const size_t size = sizeof(StateMask) + STATE_ENTRY_BYTES + mask->lexemes.size() * sizeof(DfaState) +
                        mask->crossing.bytes() + (mask->excluded.size() + mask->undecided.size()) * sizeof(Token);
    if (cached_bytes + size > masks->capacity / CACHE_SHARE) {
        cache.clear();
        cached_bytes = 0;
    }
    cached_bytes += size;
    if (!cache.has(state)) cache.resize(raw(state) + 1);
    cache[state] = mask;
}

// Walks on with the parser from each exit of a lexeme whose byte the state `after` it can take.
void Machine::cross(DfaState lexeme, StateId after, Tokens &allowed, Tokens &undecided) {
    const std::shared_ptr<const LexemeMask> mask = masks->of(lexeme, with_exits);
    const size_t before = allowed.size() + undecided.size();
    auto exit = mask->exits.begin();
    const auto end = mask->exits.end();
    parser[after].first.each([&](uint8_t byte) {
        exit = std::partition_point(exit, end, [&](const LexemeMask::Exit &other) { return other.byte < byte; });
        if (exit == end || exit->byte != byte) return;
        const StateId next = parser.guess(after, byte);
        const bool in_later_item = starts_later_item(parser[after], byte);
        for (; exit != end && exit->byte == byte; ++exit) walk(exit->node, next, in_later_item, allowed, undecided);
    });
    spend(4 + allowed.size() + undecided.size() - before);
}

// Where a set's comma is itself the lexeme being read, `cross` does not see it.
void Machine::find_later_items(StateId state, Tokens &undecided) {
    Tokens allowed;
    for (uint8_t byte : {',', ' ', '\t', '\n', '\r'}) {
        const TrieNode node = masks->index->child(TokenIndex::ROOT, byte);
        if (node != none<TrieNode>) walk(node, parser.guess(state, byte), byte == ',', allowed, undecided);
    }
}

// Walks the trie and the parser in step, and adds tokens in the order of the trie. Past a set's comma, the values seen
// have a say wherever there are not plenty of others.
void Machine::walk(TrieNode id, StateId state, bool in_later_item, Tokens &allowed, Tokens &undecided) {
    if (state == Parser::REJECTED) return;
    const TokenIndex &index = *masks->index;
    const TokenIndex::Node &node = index.nodes[id];
    if (state == Parser::UNDECIDED || (in_later_item && (parser[state].ends_item || !sets.plenty.at(state)))) {
        const Span<Token> tokens = index.all_tokens(node);
        undecided.insert(undecided.end(), tokens.begin(), tokens.end());
        return;
    }
    for (Token token : index.own_tokens(node)) allowed.push_back(token);
    const Parser::State &here = parser[state];  // Survives the states that `guess` adds.
    for (TrieNode child : node.children()) {
        const uint8_t byte = index.labels[child];
        if (!here.first.has(byte)) continue;
        walk(child, parser.guess(state, byte), in_later_item || starts_later_item(here, byte), allowed, undecided);
    }
}

// Tokens that close an excluded string are judged again by the whole state, as another item may want them.
void Machine::exclude(StateId state, DfaState excluded, StateMask &mask) {
    const TokenIndex &index = *masks->index;
    std::vector<TrieNode> closings;
    masks->find_closings(excluded, TokenIndex::ROOT, closings);
    Tokens allowed;
    for (TrieNode node : closings) {
        spend(2 + index.all_tokens(index.nodes[node]).size / 4);
        StateId reached = state;
        for (char byte : index.path(node))
            if (reached != Parser::UNDECIDED) reached = parser.guess(reached, uint8_t(byte));
        allowed.clear();
        walk(node, reached, false, allowed, mask.undecided);
        auto next_allowed = allowed.begin();
        for (Token token : index.all_tokens(index.nodes[node])) {
            if (next_allowed != allowed.end() && *next_allowed == token)
                ++next_allowed;
            else
                mask.excluded.push_back(token);
        }
        assert(next_allowed == allowed.end() && "both lists are in the order of the trie");
    }
}

}  // namespace localgen

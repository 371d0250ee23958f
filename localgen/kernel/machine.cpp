#include "machine.hpp"

namespace localgen {
namespace {

std::vector<bool> nonempty(const std::vector<Ids> &sets) {
    std::vector<bool> result;
    for (const Ids &set : sets) result.push_back(!set.empty());
    return result;
}

}  // namespace

Machine::Machine(std::shared_ptr<Grammar> grammar, RuleId root, std::shared_ptr<Lexer> lexer,
                 std::shared_ptr<LexemeMasks> shared_masks, std::vector<Ids> sets, Excluder excluder)
    : masks(std::move(shared_masks)), token_sets(std::move(sets)),
      positions(grammar, std::move(lexer), nonempty(token_sets), std::move(excluder)), parser(positions, root) {
    const Rule &top = grammar->rules[root];
    with_exits = top.kind != Rule::Sequence || top.parts.size() != 1 || grammar->rules[top.parts[0]].kind != Rule::Text;
}

std::shared_ptr<const Machine::StateMask> Machine::fill(StateId state, uint32_t *mask) {
    std::shared_ptr<const StateMask> parts = state < cache.size() ? cache[state] : nullptr;
    if (!parts) parts = compute(state);

    std::fill_n(mask, masks->index->mask_words(), 0);
    for (LexState lexeme : parts->lexemes) masks->of(lexeme, with_exits)->inside.add_to(mask);
    parts->crossing.add_to(mask);
    for (Id token : parts->vetoed) forbid(mask, token);
    for (Id token : masks->banned) forbid(mask, token);
    if (parser[state].awaits_token)
        for (const Item &item : parser[state].items)
            if (item.state == DEAD)
                for (Id token : token_set(item)) allow(mask, token);
    if (parser[state].accepting)
        for (Id token : masks->index->end_tokens) allow(mask, token);
    return parts;
}

std::shared_ptr<const Machine::StateMask> Machine::compute(StateId state) {
    auto mask = std::make_shared<StateMask>();
    Ids crossing, vetoes;
    std::vector<std::pair<LexState, StateId>> handovers;
    for (const Item &item : parser[state].items) {
        if (item.state == DEAD) continue;
        mask->lexemes.push_back(item.state);
        if (item.veto != DEAD) vetoes.push_back(item.veto);
        if (!masks->of(item.state, with_exits)->exits.empty()) handovers.push_back({item.state, parser.after(item)});
    }
    sort_unique(mask->lexemes);
    sort_unique(handovers);
    sort_unique(vetoes);
    for (const auto &handover : handovers) {
        const auto lexeme = masks->of(handover.first, with_exits);
        auto exit = lexeme->exits.begin();
        const auto end = lexeme->exits.end();
        parser[handover.second].first.each([&](uint8_t byte) {
            exit = std::partition_point(exit, end, [&](const LexemeMask::Exit &e) { return e.byte < byte; });
            if (exit == end || exit->byte != byte) return;
            const StateId next = parser.guess(handover.second, byte);
            for (; exit != end && exit->byte == byte; ++exit) walk(exit->node, next, crossing, mask->undecided);
        });
    }
    mask->crossing = TokenSet(crossing, masks->index->mask_words());
    for (LexState veto : vetoes) apply_veto(state, veto, *mask);
    sort_unique(mask->undecided);

    const size_t size = sizeof(StateMask) + 64 + mask->crossing.bytes() +
                        (mask->lexemes.size() + mask->vetoed.size() + mask->undecided.size()) * sizeof(Id);
    if (cached_bytes + size > masks->capacity / 4) {
        cache.clear();
        cached_bytes = 0;
    }
    cached_bytes += size;
    if (state >= cache.size()) cache.resize(state + 1);
    return cache[state] = mask;
}

// Adds tokens in the order of the trie.
void Machine::walk(Id id, StateId state, Ids &allowed, Ids &undecided) {
    if (state == Parser::REJECTED) return;
    const TokenIndex &index = *masks->index;
    const TokenIndex::Node &node = index.nodes[id];
    const Id *tokens = index.sorted.data();
    if (state == Parser::UNDECIDED) {
        undecided.insert(undecided.end(), tokens + node.begin, tokens + node.end);
        return;
    }
    for (Id i = 0; i < node.own; i++) allowed.push_back(tokens[node.begin + i]);
    const ByteSet &first = parser[state].first;
    for (Id child = node.first_child; child < node.first_child + node.children; child++)
        if (first.has(index.labels[child])) walk(child, parser.guess(state, index.labels[child]), allowed, undecided);
}

// Tokens that close a vetoed string are judged again by the whole state, as another item may want them.
void Machine::apply_veto(StateId state, LexState veto, StateMask &mask) {
    const TokenIndex &index = *masks->index;
    Ids closings, allowed;
    masks->closings(veto, 0, closings);
    for (Id node : closings) {
        StateId reached = state;
        for (char byte : index.path(node))
            if (reached != Parser::UNDECIDED) reached = parser.guess(reached, uint8_t(byte));
        allowed.clear();
        walk(node, reached, allowed, mask.undecided);
        auto next = allowed.begin();
        for (Id i = index.nodes[node].begin; i < index.nodes[node].end; i++) {
            if (next != allowed.end() && *next == index.sorted[i])
                ++next;
            else
                mask.vetoed.push_back(index.sorted[i]);
        }
    }
}

}  // namespace localgen

// The positions of an array: which items may come next, and when it may close.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <vector>

#include "parser/array_state.hpp"
#include "parser/positions.hpp"
#include "support/work.hpp"

namespace localgen {

// With no progress, the state before the opening bracket.
Positions::ArrayState Positions::array_state(RuleId id, ProgressId progress) const {
    assert(grammar->rules[id].kind == Rule::Kind::Array);
    ArrayState state(grammar->rules[id].array);
    if (progress != none<ProgressId>) state.load(progresses[progress]);
    return state;
}

Size Positions::array_length(RuleId id) {
    const ArrayRule &rule = grammar->rules[id].array;
    if (rule.least > rule.most) return NEVER;
    if (rule.distinct && rule.least > 1 && rule.places.size() == 1 && rule.places.front().size() == 1) {
        // This vocabulary may spell too few of them.
        const Rule &item = grammar->rules[rule.places.front().front().value];
        if (item.kind == Rule::Kind::Text &&
            grammar->terms->count(lexer->spellable(item.term, item.spelling), rule.least) < rule.least)
            return NEVER;
    }
    decltype(array_rests) provisional;  // Lengths are still falling, so these results must not be kept.
    array_rests.swap(provisional);
    const Size contents = array_rest(id, none<ProgressId>);
    array_rests.swap(provisional);
    return container_length(Rule::Kind::Array, contents);
}

Size Positions::array_rest(RuleId id, ProgressId progress) { return array_rest(id, array_state(id, progress)); }

// The length of the items that are still needed, each with a comma, or NEVER.
Size Positions::array_rest(RuleId id, const ArrayState &state) {
    if (state.can_close()) return 0;
    const ArrayRule &rule = state.rule;
    const Size comma = length(punctuation(Rule::Kind::Array, 0).comma);

    if (rule.tallies.empty()) {  // Each place takes its cheapest variant.
        Size total = 0;
        spend_freely(rule.places.size() / 4);
        for (Index index = state.items(); index < rule.least; index++) {
            const bool last = index + 1 >= rule.places.size();
            Size cheapest = NEVER;
            for (const Variant &variant : last ? rule.places.back() : rule.places[index])
                cheapest = std::min(cheapest, length(variant.value));
            total = plus(total, times(plus(comma, cheapest), last ? rule.least - index : 1));
            if (last) break;
        }
        return total;
    }

    if (state.in_tail() && state.tallies_met()) {  // A variant that no tally limits can fill the rest.
        const auto capped = [&](Index tally) { return rule.tallies[tally].most != UNBOUNDED; };
        Size best = NEVER;
        for (const Variant &variant : state.choices())
            if (std::none_of(variant.marks.begin(), variant.marks.end(), capped))
                best = std::min(best, times(plus(comma, length(variant.value)), rule.least - state.items()));
        if (best != NEVER) return best;
    }
    const ProgressId progress = progresses.intern(state.cells());
    if (const auto known = array_rests.find(pair_key(id, progress)); known != array_rests.end()) return known->second;
    planning.run({id, progress}, [this](const auto &pair) { search_array_rest(pair.first, pair.second); });
    return array_rests.at(pair_key(id, progress));
}

// Tries each variant for the next item, with the results memoized.
void Positions::search_array_rest(RuleId id, ProgressId progress) {
    const uint64_t key = pair_key(id, progress);
    if (array_rests.count(key)) return;
    const ArrayState state = array_state(id, progress);
    const Size comma = length(punctuation(Rule::Kind::Array, 0).comma);
    spend_freely(state.choices().size() * 2);
    spend(cost::ARRAY_SEARCH_STEP);

    // Order is free in the tail, so the items that a tally lacks can be planned first.
    const bool lacking_first = state.in_tail() && !state.tallies_met();
    const auto lacking = [&](Index tally) { return state.lacks(tally); };
    Size best = NEVER;
    for (const Variant &variant : state.choices()) {
        if (lacking_first && std::none_of(variant.marks.begin(), variant.marks.end(), lacking)) continue;
        ArrayState next = state;
        if (length(variant.value) == NEVER || !next.add(variant)) continue;
        best = std::min(best, plus(plus(comma, length(variant.value)), array_rest(id, next)));
    }
    array_rests[key] = best;
}

// The moves over an item after which the array can still be finished.
std::vector<Move> Positions::next_items(const Position &position, const ArrayState &state) {
    std::vector<Move> items;
    if (length(punctuation(Rule::Kind::Array, 0).close) == NEVER) return items;
    for (const Variant &variant : state.choices()) {
        ArrayState next = state;
        if (length(variant.value) == NEVER || !next.add(variant) || array_rest(position.rule, next) == NEVER) continue;
        items.push_back(move_over(variant.value, moved(position, Phase::AfterValue, progresses.intern(next.cells()))));
    }
    return items;
}

Prospects Positions::array_prospects(const Position &position) {
    const ArrayState state = array_state(position.rule, position.progress);
    const ArrayRule &rule = state.rule;
    const Punctuation &signs = punctuation(Rule::Kind::Array, position.depth);
    Prospects result;
    if (signs.open.state == DEAD || signs.comma.state == DEAD) return result;
    for (const Move &move : next_items(position, state)) result.values.push_back(move.rule);
    result.endless =
        !rule.distinct && rule.most == UNBOUNDED && rule.tallies.empty() && state.in_tail() && !result.values.empty();
    return result;
}

void Positions::expand_array(Position &position) {
    const ArrayState state = array_state(position.rule, position.progress);
    if (position.phase == Phase::BeforeValue) {
        position.moves = next_items(position, state);
        return;
    }

    assert(position.phase == Phase::Start || position.phase == Phase::AfterValue);
    const bool starting = position.phase == Phase::Start;
    const Punctuation &signs = punctuation(Rule::Kind::Array, position.depth);
    if (state.can_close()) add_text(position, starting ? signs.empty : signs.close, ended(position));
    if (!next_items(position, state).empty()) {
        const PositionId before_value = moved(position, Phase::BeforeValue, progresses.intern(state.cells()));
        add_text(position, starting ? signs.open : signs.comma, before_value);
    }
}

}  // namespace localgen

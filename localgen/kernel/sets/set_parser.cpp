#include "sets/set_parser.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "support/work.hpp"

namespace localgen {
namespace {

constexpr Size STEP_COST = 2;
constexpr Count SURVIVING_DIGITS = 15;

}  // namespace

bool SetParser::step(Cursor &cursor, const std::string &text) {
    const uint8_t byte = uint8_t(text.back());
    spend(STEP_COST);
    if (!parser[cursor.state].first.has(byte)) return false;
    if (cursor.seen.end_word(text)) cursor.state = without_sets(cursor.state);
    cursor.state = parser.step(cursor.state, text);
    if (cursor.state == Parser::REJECTED) return false;
    if (cursor.seen.take(byte)) cursor.state = without_sets(cursor.state);
    if (parser[cursor.state].starts_item) cursor.seen.enter_set(positions.compares_doubles());
    return cursor.state != Parser::REJECTED;
}

// After a repeat, the array can go on only under those alternatives of the schema in which it is no set.
StateId SetParser::without_sets(StateId state) {
    if (const StateId known = narrowed.find(state, Narrowing::WithoutSets); known != none<StateId>) return known;
    std::vector<Item> kept;
    for (const Item &item : parser[state].items)
        if (!positions.is_set(item.rule)) kept.push_back(item);
    const StateId result = parser.of_items(std::move(kept));
    narrowed.set(state, Narrowing::WithoutSets, result);
    return result;
}

// Compiling has shown that a set can be finished after any new item. So only the items under way can be at fault.
bool SetParser::is_safe(const Cursor &cursor) {
    if (!cursor.seen.may_repeat()) return true;
    const bool awaits_verdict = parser[cursor.state].ends_item && cursor.seen.in_word();
    if (!awaits_verdict && plenty.at(cursor.state)) return true;
    return cursor.seen.digits_at_risk() + Plenty::NUMBER_REACH <= SURVIVING_DIGITS && plenty.in_number(cursor.state);
}

SetParser::Way SetParser::shortest_way(StateId state) {
    if (!ways.has(state)) ways.resize(raw(state) + 1);
    if (ways[state].length != UNSOLVED) return ways[state];
    if (parser[state].accepting) return ways[state] = {0, 0};
    Lexer &lexer = *positions.lexer;
    const auto [item, length] = parser.nearest(state);
    const bool is_text = item && !item->awaits_token();
    return ways[state] = {length, is_text ? lexer.shortest_byte(lexer.joined(item->lexeme)) : uint8_t(0)};
}

StateId SetParser::with_one_key_order(StateId state) {
    if (const StateId known = narrowed.find(state, Narrowing::OneKeyOrder); known != none<StateId>) return known;
    const std::vector<Item> &items = parser[state].items;
    spend(cost::SEARCH_LEVEL * items.size());
    const auto object_of = [&](const Item &item) {
        return std::make_tuple(item.rule, positions.peek(item.next).progress, item.origin);
    };
    std::map<std::tuple<RuleId, ProgressId, OriginId>, Index> first_required;
    for (const Item &item : items) {
        const ObjectRule &object = positions.grammar->rules[item.rule].object;
        const Index slot = positions.peek(item.next).index;
        if (object.ordered || slot >= object.slots.size() || !object.slots[slot].required) continue;
        Index &first = first_required.emplace(object_of(item), slot).first->second;
        first = std::min(first, slot);
    }
    std::vector<Item> kept;
    for (const Item &item : items) {
        const auto first = first_required.find(object_of(item));
        if (first == first_required.end() || first->second == positions.peek(item.next).index) kept.push_back(item);
    }
    const StateId result = kept.size() == items.size() ? state : parser.of_items(std::move(kept));
    narrowed.set(state, Narrowing::OneKeyOrder, result);
    return result;
}

}  // namespace localgen

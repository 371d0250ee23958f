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
constexpr Count MOST_ZEROS = 400;  // No number that a schema allows is as long.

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
    return cursor.seen.digits_at_risk() + Plenty::NUMBER_REACH <= Mantissa::SURVIVING_DIGITS &&
           plenty.in_number(cursor.state);
}

SetParser::Way SetParser::shortest_way(StateId state) {
    if (!ways.has(state)) ways.resize(raw(state) + 1);
    if (ways[state].rest != UNSOLVED) return ways[state];
    Lexer &lexer = *positions.lexer;
    Way way;
    const Item *nearest = parser.nearest(state).item;
    if (nearest && !nearest->awaits_token()) way.byte = lexer.shortest_byte(lexer.joined(nearest->lexeme));
    way.rest = rest_after(state, way.byte);
    for (const Item &item : parser[state].items) {
        const Size after = parser.distance_after(item);
        for (const Lexer::ByteEdge &edge : lexer[item.lexeme.state].edges) {
            if (edge.low == way.byte && edge.high == way.byte) continue;
            const Size rest = plus(lexer.distance(edge.target), after);
            way.least_detour = std::min(way.least_detour, rest - std::min(rest, way.rest));
        }
    }
    return ways[state] = way;
}

Size SetParser::rest_after(StateId state, uint8_t byte) {
    Lexer &lexer = *positions.lexer;
    spend(parser[state].items.size());
    Size best = NEVER;
    for (const Item &item : parser[state].items)
        if (const DfaState next = lexer[item.lexeme.state].step(byte); next != DEAD)
            best = std::min(best, plus(lexer.distance(next), parser.distance_after(item)));
    return best;
}

Size SetParser::detour(StateId state, uint8_t byte) {
    const Way way = shortest_way(state);
    const Size rest = byte == way.byte ? way.rest : rest_after(state, byte);
    return rest - std::min(rest, way.rest);
}

bool SetParser::zero_is_padding(StateId state) {
    const std::vector<Item> &items = parser[state].items;
    return std::all_of(items.begin(), items.end(), [&](const Item &item) { return only_pads(item.lexeme.state); });
}

// True if any run of zeros opens no way that is not open now.
bool SetParser::only_pads(DfaState number) {
    if (const Index known = paddings.find(number, 0); known != none<Index>) return known != 0;
    Lexer &lexer = *positions.lexer;
    const Lexer::State &now = lexer[number];
    bool result = true;
    Count zeros = 0;
    for (DfaState later = now.step('0'); result && later != DEAD; later = lexer[later].step('0')) {
        spend(cost::SEARCH_LEVEL);
        const Lexer::State &then = lexer[later];
        result = ++zeros < MOST_ZEROS && then.first.within(now.first) && (now.accepting || !then.accepting);
        for (unsigned digit = '1'; digit <= '9'; digit++) result &= !then.first.has(digit);
    }
    paddings.set(number, 0, result);
    return result;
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

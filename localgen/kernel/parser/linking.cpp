// Finds the length of each rule's shortest text, and thereby the rules that have none.
#include <algorithm>
#include <deque>
#include <vector>

#include "parser/positions.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

std::vector<RuleId> dependencies(const Rule &rule) {
    std::vector<RuleId> result = rule.parts;
    for (const Slot &slot : rule.object.slots)
        for (const Variant &variant : slot.variants) result.push_back(variant.value);
    for (const auto &place : rule.array.places)
        for (const Variant &variant : place) result.push_back(variant.value);
    return result;
}

bool has_spares(const ObjectRule &object) {
    return std::any_of(object.slots.begin(), object.slots.end(), [](const Slot &slot) { return slot.spare; });
}

}  // namespace

// A rule's length, from the lengths that its parts have so far.
Size Positions::measure(RuleId id) {
    const Rule &rule = grammar->rules[id];
    spend(cost::RULE_LENGTH + rule.parts.size() + rule.object.slots.size());
    switch (rule.kind) {
    case Rule::Kind::Undefined: break;
    case Rule::Kind::Text: return length(links[id].lexeme);
    case Rule::Kind::Repeat: return rule.least > rule.most ? NEVER : times(length(rule.body()), rule.least);
    case Rule::Kind::Object: return object_length(id);
    case Rule::Kind::Array: return array_length(id);
    case Rule::Kind::Token: {
        const bool usable = rule.token_set < usable_token_sets.size() && usable_token_sets[rule.token_set];
        return usable ? 1 : NEVER;
    }
    case Rule::Kind::Sequence: {
        Size total = 0;
        for (RuleId part : rule.parts) total = plus(total, length(part));
        return total;
    }
    case Rule::Kind::Choice: {
        Size best = NEVER;
        for (RuleId part : rule.parts) best = std::min(best, length(part));
        return best;
    }
    }
    return NEVER;
}

// A least fixed point, by a worklist.
void Positions::link_rules() {
    const size_t count = grammar->rules.size();
    links.resize(count);
    std::vector<std::vector<RuleId>> users(count);
    std::vector<bool> queued(count, true);
    std::deque<RuleId> queue;
    std::vector<RuleId> with_spares;
    for (RuleId id : grammar->rules.ids()) {
        const Rule &rule = grammar->rules[id];
        if (rule.kind == Rule::Kind::Text)
            links[id].lexeme = lexer->lexeme(rule.term, rule.spelling, OpeningQuote::Included);
        if (rule.kind == Rule::Kind::Object) link_object(id);
        if (has_spares(rule.object)) with_spares.push_back(id);
        any_set |= rule.array.distinct;
        any_set_of_doubles |= rule.array.as_doubles;
        for (RuleId part : dependencies(rule)) users[raw(part)].push_back(id);
        queue.push_front(id);
    }
    while (!queue.empty()) {
        for (; !queue.empty(); queue.pop_front()) {
            const RuleId id = queue.front();
            queued[raw(id)] = false;
            const Size shorter = measure(id);
            if (shorter >= length(id)) continue;
            links[id].length = shorter;
            for (RuleId user : users[raw(id)]) {
                if (queued[raw(user)]) continue;
                queued[raw(user)] = true;
                queue.push_back(user);
            }
        }
        // An object that is still impossible gets its spare slots, if they help.
        for (RuleId id : with_spares) {
            if (length(id) != NEVER) continue;
            links[id].uses_spares = true;
            if (measure(id) == NEVER)
                links[id].uses_spares = false;
            else
                queue.push_back(id);
        }
    }
}

}  // namespace localgen

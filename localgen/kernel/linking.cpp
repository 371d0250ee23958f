// Finds the length of each rule's shortest text, and thereby the rules that have none.
#include "positions.hpp"

namespace localgen {
namespace {

Ids dependencies(const Rule &rule) {
    Ids result = rule.parts;
    for (const Slot &slot : rule.slots)
        for (const Variant &variant : slot.variants) result.push_back(variant.value);
    for (const auto &place : rule.places)
        for (const Variant &variant : place) result.push_back(variant.value);
    return result;
}

}  // namespace

Size Positions::measure(RuleId id) {
    const Rule &rule = grammar->rules[id];
    spend(4 + rule.parts.size() + rule.slots.size());
    Size result = rule.kind == Rule::Sequence ? 0 : NEVER;
    switch (rule.kind) {
    case Rule::Undefined: break;
    case Rule::Text: return span(links[id].lexeme);
    case Rule::Token: return rule.token_set < usable_token_sets.size() && usable_token_sets[rule.token_set] ? 1 : NEVER;
    case Rule::Repeat: return rule.least > rule.most ? NEVER : times(length(rule.parts[0]), rule.least);
    case Rule::Record: return record_length(id);
    case Rule::List: return list_length(id);
    case Rule::Sequence:
        for (RuleId part : rule.parts) result = plus(result, length(part));
        break;
    case Rule::Choice:
        for (RuleId part : rule.parts) result = std::min(result, length(part));
    }
    return result;
}

// A least fixed point. Old rules never refer to new ones, so they keep their lengths.
void Positions::link_new_rules() {
    const RuleId first = RuleId(links.size()), end = RuleId(grammar->rules.size());
    links.resize(end);
    std::vector<Ids> users(end - first);
    std::deque<RuleId> queue;
    std::vector<bool> queued(end - first, true);
    Ids with_spares;
    for (RuleId id = first; id < end; id++) {
        const Rule &rule = grammar->rules[id];
        if (rule.kind == Rule::Text) links[id].lexeme = lexer->lexeme(rule.term, rule.spelling, true);
        if (rule.kind == Rule::Record) link_record(id);
        if (std::any_of(rule.slots.begin(), rule.slots.end(), [](const Slot &slot) { return slot.spare; }))
            with_spares.push_back(id);
        for (RuleId part : dependencies(rule))
            if (part >= first) users[part - first].push_back(id);
        queue.push_front(id);
    }
    do {
        for (; !queue.empty(); queue.pop_front()) {
            const RuleId id = queue.front();
            queued[id - first] = false;
            const Size shorter = measure(id);
            if (shorter >= length(id)) continue;
            links[id].length = shorter;
            for (RuleId user : users[id - first])
                if (!queued[user - first]) queued[user - first] = true, queue.push_back(user);
        }
        for (RuleId id : with_spares) {
            if (length(id) != NEVER) continue;
            links[id].spares = true;
            links[id].spares = measure(id) != NEVER;
            if (links[id].spares) queue.push_back(id);
        }
    } while (!queue.empty());
}

}  // namespace localgen

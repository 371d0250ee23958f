#include "sets/plenty.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/lengths.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr Size PLENTY = 1 << 22;
constexpr Count STRING_REACH = 32;    // In bytes.
constexpr size_t MOST_FOLLOWED = 24;  // States at one length. Dropping the others can only lower the count.

Plenty::Reading reading_of(const Rule &text) {
    return text.spelling == Spelling::Raw ? Plenty::Reading::Word : Plenty::Reading::String;
}

// Texts of one length that are made of such bytes spell different values: they hold no escape and no exponent.
bool has_one_spelling(unsigned byte, Plenty::Reading reading) {
    if (reading == Plenty::Reading::String) return byte != '\\';
    return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-';
}

template <class Map, class A, class B, class Find> bool remembered(Map &answers, A a, B b, Find find) {
    if (const Index known = answers.find(a, b); known != none<Index>) return known != 0;
    const bool answer = find();
    answers.set(a, b, answer);
    return answer;
}

}  // namespace

Plenty::Reading Plenty::reading(const Item &item) const {
    const Rule &rule = positions.grammar->rules[item.rule];
    if (rule.kind == Rule::Kind::Text) return reading_of(rule);
    return positions.peek(item.next).phase == Phase::Capture ? Reading::String : Reading::Fixed;
}

bool Plenty::at(StateId state) {
    return remembered(states, state, Index(0), [&] {
        const std::vector<Item> &items = parser[state].items;
        return std::any_of(items.begin(), items.end(), [&](const Item &item) { return in_item(item); });
    });
}

bool Plenty::in_item(const Item &item) {
    const Reading kind = reading(item);
    const bool begun_word = kind == Reading::Word && item.lexeme.state != positions.lexeme(item.rule).state;
    return after(item) || (!begun_word && in_lexeme(item.lexeme.state, kind));
}

bool Plenty::in_number(StateId state) {
    const std::vector<Item> &items = parser[state].items;
    return std::any_of(items.begin(), items.end(), [&](const Item &item) {
        return reading(item) == Reading::Word && in_lexeme(item.lexeme.state, Reading::Word);
    });
}

bool Plenty::in_lexeme(DfaState state, Reading kind) {
    return kind != Reading::Fixed && remembered(lexemes, state, kind, [&] { return count_endings(state, kind); });
}

// Every live state can be finished, so it is enough to count the ways to go on.
bool Plenty::count_endings(DfaState start, Reading kind) {
    std::vector<std::pair<DfaState, Size>> ways{{start, 1}};
    for (Count left = kind == Reading::String ? STRING_REACH : NUMBER_REACH; left > 0 && !ways.empty(); left--) {
        std::vector<std::pair<DfaState, Size>> longer;  // In the order of their bytes, which no history changes.
        Size total = 0;
        for (const auto &[state, count] : ways) {
            const std::vector<Lexer::ByteEdge> &edges = lexer[state].edges;
            spend(cost::SEARCH_LEVEL + edges.size());
            for (const Lexer::ByteEdge &edge : edges) {
                Size more = 0;
                for (unsigned byte = edge.low; byte <= edge.high; byte++)
                    if (has_one_spelling(byte, kind)) more += count;
                total += more;
                const auto same = std::find_if(longer.begin(), longer.end(),
                                               [&](const auto &way) { return way.first == edge.target; });
                if (same != longer.end())
                    same->second += more;
                else if (more > 0 && longer.size() < MOST_FOLLOWED)
                    longer.push_back({edge.target, more});
            }
        }
        if (total >= PLENTY) return true;
        ways.swap(longer);
    }
    return false;
}

// Looks for a part with plenty of values, at any depth.
bool Plenty::in_rule(RuleId root) {
    std::vector<RuleId> found{root};
    IdSet<RuleId> met;
    met.insert(root);
    for (size_t i = 0; i < found.size(); i++) {
        const RuleId id = found[i];
        const Index known = rules.find(id, 0);
        if (known == 0) continue;
        const Rule &rule = positions.grammar->rules[id];
        Prospects prospects;
        if (known != none<Index>)
            prospects.endless = true;
        else if (rule.kind == Rule::Kind::Text)
            prospects.endless = in_lexeme(positions.lexeme(id).state, reading_of(rule));
        else if (rule.kind != Rule::Kind::Token)
            prospects = positions.prospects(positions.start(id, 0));
        if (prospects.endless) {
            rules.set(root, 0, true);
            return true;
        }
        spend(cost::SEARCH_LEVEL + prospects.values.size());
        for (RuleId value : prospects.values)
            if (met.insert(value)) found.push_back(value);
    }
    for (RuleId id : found) rules.set(id, 0, false);
    return false;
}

bool Plenty::in_rest(PositionId position) {
    const Prospects prospects = positions.prospects(position);
    return prospects.endless ||
           std::any_of(prospects.values.begin(), prospects.values.end(), [&](RuleId id) { return in_rule(id); });
}

// Looks through the rules that wait, outwards, up to the end of the innermost item of a set.
bool Plenty::after(const Item &item) {
    return remembered(continuations, item.next, item.origin, [&] {
        std::vector<Parser::Continuation> found{{item.next, item.origin}};
        PairSet<PositionId, OriginId> met;
        for (size_t i = 0; i < found.size(); i++) {
            const auto [id, origin] = found[i];
            const PositionKey &position = positions.peek(id);
            const Index known = continuations.find(id, origin);
            const bool in_set = position.phase != Phase::End && positions.is_set(position.rule);
            if (known == 0 || (in_set && position.phase == Phase::AfterValue)) continue;
            if (known != none<Index> || origin == Parser::TOP || in_rest(id)) return true;  // No set holds the root.
            if (in_set) continue;
            spend(cost::SEARCH_LEVEL);
            for (const Parser::Continuation &caller : parser.callers(origin, position.rule))
                if (met.insert(caller.position, caller.origin)) found.push_back(caller);
        }
        for (const Parser::Continuation &each : found) continuations.set(each.position, each.origin, false);
        return false;
    });
}

}  // namespace localgen

#include "parser.hpp"

#include <tuple>

namespace localgen {
namespace {

constexpr Id WAITER_WORDS = 3;

auto fields(const Item &item) { return std::tie(item.next, item.origin, item.state, item.veto, item.rule); }

}  // namespace

// One Earley set while it is being built.
struct Parser::Row {
    const std::string *text = nullptr;
    bool accepting = false, needs_text = false;
    Blindness blindness = Sighted;
    std::vector<Item> items;
    std::vector<std::pair<PositionId, OriginId>> pending;
    std::vector<std::array<Id, WAITER_WORDS>> waiters;
};

Parser::Parser(Positions &rules, RuleId root) : positions(rules), lexer(*rules.lexer) {
    origins.intern(nullptr, 0);
    Row row;
    intern(row);
    if (positions.length(root) == NEVER) return;
    row.pending.push_back({positions.start(root, 0), TOP});
    initial = close(row);
}

size_t Parser::bytes() const {
    return keys.bytes() + origins.bytes() + states.size() * sizeof(State) + item_bytes + steps.bytes() + afters.bytes();
}

Id Parser::learn(StateId state, uint8_t byte) {
    const Blindness blindness = states[state].blindness;
    Id result = UNDECIDED;
    if (blindness == Sighted || (blindness == PastBlanks && is_blank(byte))) {
        Row row;
        result = scan(state, byte, row);
        if (row.needs_text) result |= NEEDS_TEXT;
    }
    steps.set(state, byte, result);
    return result;
}

StateId Parser::step(StateId state, const std::string &text) {
    const uint8_t byte = uint8_t(text.back());
    if (!states[state].first.has(byte)) return REJECTED;
    Id known = steps.find(state, byte);
    if (known != NONE && !(known & NEEDS_TEXT)) return known;
    Row row;
    row.text = &text;
    known = scan(state, byte, row);
    if (!row.needs_text) steps.set(state, byte, known);
    return known;
}

StateId Parser::scan(StateId state, uint8_t byte, Row &row) {
    for (Item item : states[state].items) {
        item.state = lexer[item.state].step(byte);
        if (item.state == DEAD) continue;
        item.veto = lexer[item.veto].step(byte);
        if (lexer.accepting(item.veto)) continue;
        if (lexer.accepting(item.state)) {
            row.pending.push_back({item.next, item.origin});
            if (lexer[item.state].edges.empty()) continue;
        }
        row.items.push_back(item);
    }
    return row.pending.empty() ? intern(row) : close(row);
}

StateId Parser::after(const Item &item) {
    if (const StateId known = afters.find(item.next, item.origin); known != NONE) return known;
    const StateId result = resume(REJECTED, {item});
    afters.set(item.next, item.origin, result);
    return result;
}

StateId Parser::resume(StateId state, const std::vector<Item> &finished) {
    Row row;
    row.accepting = states[state].accepting;
    row.items = states[state].items;
    for (const Item &item : finished) row.pending.push_back({item.next, item.origin});
    return close(row);
}

template <class Visit> void Parser::each_waiter(OriginId origin, RuleId callee, Visit visit) const {
    const Span words = origins[origin];
    Id low = 0, high = words.size / WAITER_WORDS;
    while (low < high) {
        const Id middle = (low + high) / 2;
        words[middle * WAITER_WORDS] < callee ? low = middle + 1 : high = middle;
    }
    for (Id at = low * WAITER_WORDS; at < words.size && words[at] == callee; at += WAITER_WORDS)
        visit(at / WAITER_WORDS, words[at + 1], words[at + 2] == HERE ? origin : words[at + 2]);
}

// A call that ends its rule returns straight to that rule's callers, so right recursion needs no stack.
void Parser::add_waiter(Row &row, RuleId callee, PositionId next, OriginId origin) {
    const auto is_tail = [&](PositionId position, OriginId from) {
        return from != HERE && from != TOP && positions.peek(position).phase == Position::End;
    };
    if (!is_tail(next, origin)) return row.waiters.push_back({callee, next, origin});
    std::vector<std::pair<PositionId, OriginId>> tails{{next, origin}};
    PairMap met;
    while (!tails.empty()) {
        const auto [position, from] = tails.back();
        tails.pop_back();
        if (!met.insert(position, from)) continue;
        if (!is_tail(position, from))
            row.waiters.push_back({callee, position, from});
        else
            each_waiter(from, positions.peek(position).rule,
                        [&](Id, PositionId p, OriginId o) { tails.push_back({p, o}); });
    }
}

StateId Parser::close(Row &row) {
    const Grammar &grammar = *positions.grammar;
    PairMap met;
    while (!row.pending.empty()) {
        auto [id, origin] = row.pending.back();
        row.pending.pop_back();
        if (positions.peek(id).phase == Position::Capture) {
            row.needs_text = true;
            id = positions.capture(id, row.text);
        }
        if (!met.insert(id, origin)) continue;
        const Position &position = positions[id];
        row.blindness = std::max(row.blindness, position.blindness);
        // A rule that began here and is already final was skipped when it was called.
        if (position.final && origin == TOP) row.accepting = true;
        if (position.final && origin != HERE)
            each_waiter(origin, position.rule,
                        [&](Id, PositionId next, OriginId from) { row.pending.push_back({next, from}); });
        for (const Move &move : position.moves) {
            if (move.kind == Move::Call) {
                const bool nests = grammar.layout.indent && position.phase == Position::BeforeValue;
                add_waiter(row, move.rule, move.next, origin);
                row.pending.push_back({positions.start(move.rule, position.depth + nests), HERE});
            } else if (!lexer.accepting(move.lexeme.state) || !lexer[move.lexeme.state].edges.empty()) {
                row.items.push_back({move.lexeme.state, move.lexeme.veto, move.rule, move.next, origin});
            }
            if (move.skippable) row.pending.push_back({move.next, origin});
        }
    }
    if (!row.waiters.empty()) {
        sort_unique(row.waiters);
        Ids words;
        for (const auto &waiter : row.waiters) words.insert(words.end(), waiter.begin(), waiter.end());
        const OriginId here = origins.intern(words);
        for (Item &item : row.items)
            if (item.origin == HERE) item.origin = here;
    }
    return intern(row);
}

StateId Parser::intern(Row &row) {
    std::vector<Item> &items = row.items;
    std::sort(items.begin(), items.end(), [](const Item &a, const Item &b) { return fields(a) < fields(b); });
    const auto same = [](const Item &a, const Item &b) { return fields(a) == fields(b); };
    items.erase(std::unique(items.begin(), items.end(), same), items.end());
    Ids key;
    key.reserve(1 + items.size() * 5);
    key.push_back(row.blindness * 2 + row.accepting);
    for (const Item &item : items) key.insert(key.end(), {item.state, item.veto, item.rule, item.next, item.origin});

    State state{row.accepting, false, row.blindness, {}, {}};
    for (const Item &item : items) {
        state.first.add(lexer[item.state].first);
        state.awaits_token |= item.state == DEAD;
    }
    if (row.blindness != Sighted) state.first.words.fill(~uint64_t(0));
    const StateId id = keys.intern(key);
    if (id < states.size()) return id;
    item_bytes += 16 + items.capacity() * sizeof(Item);
    state.items = std::move(items);
    states.push_back(std::move(state));
    return id;
}

Size Parser::distance_after(const Item &item) {
    measure(item.origin);
    return plus(positions.distance(item.next), distance_above(item.origin, positions.peek(item.next).rule));
}

Size Parser::distance_above(OriginId origin, RuleId rule) const {
    if (origin == TOP) return 0;
    const std::vector<Size> &distances = origin_distances.at(origin);
    Size best = NEVER;
    each_waiter(origin, rule, [&](Id index, PositionId, OriginId) { best = std::min(best, distances[index]); });
    return best;
}

// Works out how far the end is behind each waiter. Texts nest too deeply for this to recurse.
void Parser::measure(OriginId wanted) {
    const auto known = [&](OriginId origin) {
        return origin == TOP || origin == HERE || origin_distances.count(origin);
    };
    for (Ids stack{wanted}; !stack.empty();) {
        const OriginId origin = stack.back();
        if (known(origin)) {
            stack.pop_back();
            continue;
        }
        const Span words = origins[origin];
        for (Id at = 0; at < words.size; at += WAITER_WORDS)
            if (!known(words[at + 2])) stack.push_back(words[at + 2]);
        if (stack.back() != origin) continue;

        std::vector<Size> own;
        for (Id at = 0; at < words.size; at += WAITER_WORDS) own.push_back(positions.distance(words[at + 1]));
        std::vector<Size> &distances = origin_distances[origin] = std::vector<Size>(own.size(), NEVER);
        item_bytes += 64 + own.size() * sizeof(Size);
        for (bool changed = true; changed;) {
            changed = false;
            for (Id i = 0; i < own.size(); i++) {
                const OriginId from = words[i * WAITER_WORDS + 2];
                const RuleId rule = positions.peek(words[i * WAITER_WORDS + 1]).rule;
                const Size distance = plus(own[i], distance_above(from == HERE ? origin : from, rule));
                if (distance < distances[i]) distances[i] = distance, changed = true;
            }
        }
    }
}

}  // namespace localgen

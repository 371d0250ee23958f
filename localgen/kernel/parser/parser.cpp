#include "parser/parser.hpp"

#include <algorithm>
#include <cassert>
#include <functional>
#include <map>
#include <queue>
#include <utility>

#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t DISTANCES_BYTES = 64;  // One entry of `origin_distances`, with the map's own overhead.

}  // namespace

// A set while it is being built.
struct Parser::EarleySet {
    const std::string *text = nullptr;  // Null while guessing.
    bool accepting = false;
    bool captured = false;  // A key ended, so the result depends on `text`.
    bool needs_text = false, starts_item = false, ends_item = false;
    std::vector<Item> items;
    std::vector<Continuation> pending;
    std::vector<Waiter> waiters;
};

Parser::Parser(Positions &rules, RuleId root) : positions(rules), lexer(*rules.lexer) {
    origins.intern({});  // TOP
    EarleySet set;
    intern(set);  // REJECTED
    if (positions.length(root) == NEVER) return;
    set.pending.push_back({positions.start(root, 0), TOP});
    initial = close(set);
}

size_t Parser::bytes() const {
    return keys.bytes() + origins.bytes() + states.size() * sizeof(State) + item_bytes + transitions.bytes() +
           afters.bytes();
}

Parser::Transition Parser::learn(StateId state, uint8_t byte) {
    Transition result = transition(UNDECIDED, false);
    if (!states[state].needs_text) {
        EarleySet set;
        const StateId next = scan(state, byte, set);
        result = transition(next, set.captured);
    }
    transitions.set(state, byte, result);
    return result;
}

StateId Parser::step(StateId state, const std::string &text) {
    assert(!states[state].needs_text && "only guesses lead to states that lack the text");
    const uint8_t byte = uint8_t(text.back());
    if (!states[state].first.has(byte)) return REJECTED;
    const Transition known = transitions.find(state, byte);
    if (known != none<Transition> && !is_guessed(known)) return target(known);
    EarleySet set;
    set.text = &text;
    const StateId next = scan(state, byte, set);
    if (!set.captured) transitions.set(state, byte, transition(next, false));
    return next;
}

// Earley's scan: moves every lexeme over one byte.
StateId Parser::scan(StateId state, uint8_t byte, EarleySet &set) {
    spend(states[state].items.size() / 2);
    for (Item item : states[state].items) {
        Lexeme &lexeme = item.lexeme;
        lexeme.state = lexer[lexeme.state].step(byte);
        if (lexeme.state == DEAD) continue;
        lexeme.excluded = lexer[lexeme.excluded].step(byte);
        if (lexer.accepting(lexeme.excluded)) continue;
        if (lexer.accepting(lexeme.state)) {
            set.pending.push_back({item.next, item.origin});
            if (lexer[lexeme.state].edges.empty()) continue;
        }
        set.items.push_back(item);
    }
    return set.pending.empty() ? intern(set) : close(set);
}

StateId Parser::after(const Item &item) {
    if (const StateId known = afters.find(item.next, item.origin); known != none<StateId>) return known;
    const StateId result = resume(REJECTED, {item});
    afters.set(item.next, item.origin, result);
    return result;
}

StateId Parser::resume(StateId state, const std::vector<Item> &finished) {
    EarleySet set;
    set.accepting = states[state].accepting;
    set.items = states[state].items;
    for (const Item &item : finished) set.pending.push_back({item.next, item.origin});
    return close(set);
}

StateId Parser::of_items(std::vector<Item> items) {
    EarleySet set;
    set.items = std::move(items);
    return intern(set);
}

// Visits the index and the continuation of each waiter for `callee`.
template <class Visit> void Parser::each_waiter(OriginId origin, RuleId callee, Visit visit) const {
    const Span<Waiter> waiters = origins[origin];
    const Waiter *waiter =
        std::partition_point(waiters.begin(), waiters.end(), [&](const Waiter &w) { return w.callee < callee; });
    for (; waiter != waiters.end() && waiter->callee == callee; waiter++) {
        const OriginId from = waiter->then.origin == HERE ? origin : waiter->then.origin;
        visit(Index(waiter - waiters.begin()), Continuation{waiter->then.position, from});
    }
}

std::vector<Parser::Continuation> Parser::callers(OriginId origin, RuleId rule) const {
    std::vector<Continuation> result;
    each_waiter(origin, rule, [&](Index, Continuation then) { result.push_back(then); });
    return result;
}

// A call that ends its rule returns straight to that rule's callers, so right recursion needs no stack.
void Parser::add_waiter(EarleySet &set, const Waiter &waiter) {
    const auto is_tail = [&](Continuation then) {
        return then.origin != HERE && then.origin != TOP && positions.peek(then.position).phase == Phase::End;
    };
    if (!is_tail(waiter.then)) {
        set.waiters.push_back(waiter);
        return;
    }
    std::vector<Continuation> tails{waiter.then};
    PairSet<PositionId, OriginId> met;
    while (!tails.empty()) {
        const Continuation then = tails.back();
        tails.pop_back();
        spend(1);
        if (!met.insert(then.position, then.origin)) continue;
        if (is_tail(then))
            each_waiter(then.origin, positions.peek(then.position).rule,
                        [&](Index, Continuation caller) { tails.push_back(caller); });
        else
            set.waiters.push_back({waiter.callee, then});
    }
}

// Earley's predict: starts whatever may follow a position. A move that can be empty is also passed at once.
void Parser::predict(EarleySet &set, const Position &position, OriginId origin) {
    spend(1 + position.moves.size());
    for (const Move &move : position.moves) {
        if (move.kind == Move::Kind::Call) {
            const bool nests = positions.grammar->layout.indent > 0 && position.phase == Phase::BeforeValue;
            add_waiter(set, {move.rule, {move.next, origin}});
            set.pending.push_back({positions.start(move.rule, position.depth + (nests ? 1 : 0)), HERE});
        } else {
            const bool only_empty = lexer.accepting(move.lexeme.state) && lexer[move.lexeme.state].edges.empty();
            if (!only_empty) set.items.push_back({move.lexeme, move.rule, move.next, origin});
        }
        if (move.skippable) set.pending.push_back({move.next, origin});
    }
}

// Completes and predicts until nothing is pending.
StateId Parser::close(EarleySet &set) {
    PairSet<PositionId, OriginId> met;
    while (!set.pending.empty()) {
        auto [id, origin] = set.pending.back();
        set.pending.pop_back();
        spend(1);
        if (positions.peek(id).phase == Phase::Capture) {
            set.captured = true;
            id = positions.capture(id, set.text);
        }
        if (!met.insert(id, origin)) continue;
        const Position &position = positions[id];  // Survives the positions that `predict` adds.
        set.needs_text |= position.needs_text;
        if (positions.is_set(position.rule)) {
            set.starts_item |= position.phase == Phase::BeforeValue;
            set.ends_item |= position.phase == Phase::AfterValue;
        }
        if (position.final && origin == TOP) set.accepting = true;
        // Earley's complete. A rule that began here and is already final was skipped when it was called.
        if (position.final && origin != HERE)
            each_waiter(origin, position.rule, [&](Index, Continuation then) { set.pending.push_back(then); });
        predict(set, position, origin);
    }
    if (!set.waiters.empty()) {
        sort_unique(set.waiters);
        const OriginId here = origins.intern(set.waiters);
        for (Item &item : set.items)
            if (item.origin == HERE) item.origin = here;
    }
    return intern(set);
}

StateId Parser::intern(EarleySet &set) {
    spend(cost::EARLEY_SET + 2 * set.items.size());
    sort_unique(set.items);
    State state{set.accepting, false, set.needs_text, set.starts_item, set.ends_item, false, {}, {}};
    for (const Item &item : set.items) {
        assert(item.origin != HERE && "`close` names every origin");
        const Lexer::State &reading = lexer[item.lexeme.state];
        assert((item.awaits_token() || !reading.edges.empty()) && "an item is no dead end");
        state.first.add(reading.first);
        state.awaits_token |= item.awaits_token();
        state.separates_items |= positions.is_set(item.rule) && positions.peek(item.next).phase == Phase::BeforeValue;
    }
    if (set.needs_text) state.first.add_all();

    const Cell flags =
        Cell(set.ends_item) << 3 | Cell(set.starts_item) << 2 | Cell(set.needs_text) << 1 | Cell(set.accepting);
    const StateId id = keys.intern(pack(flags, set.items));
    if (states.has(id)) return id;
    assert(id == states.next_id() && id < UNDECIDED);
    item_bytes += ALLOCATION_BYTES + set.items.capacity() * sizeof(Item);
    state.items = std::move(set.items);
    states.push_back(std::move(state));
    return id;
}

// An item whose lexeme could stop here is covered by its successors.
Parser::Nearest Parser::nearest(StateId state) {
    Nearest best{nullptr, NEVER};
    spend(2 * states[state].items.size());
    for (const Item &item : states[state].items) {
        const Size own = item.awaits_token() ? 1 : lexer.distance(lexer.joined(item.lexeme));
        if (own == 0) continue;
        const Size total = plus(own, distance_after(item));
        if (total < best.distance) best = {&item, total};
    }
    return best;
}

Size Parser::distance_after(const Item &item) {
    measure_with_ancestors(item.origin);
    return plus(positions.distance(item.next), distance_above(item.origin, positions.peek(item.next).rule));
}

// How far the end of the text is once a rule that began at a measured origin has ended.
Size Parser::distance_above(OriginId origin, RuleId rule) const {
    if (origin == TOP) return 0;
    const std::vector<Size> &distances = origin_distances.at(origin);
    Size best = NEVER, visited = 0;
    each_waiter(origin, rule, [&](Index waiter, Continuation) {
        best = std::min(best, distances[waiter]);
        visited++;
    });
    spend(1 + visited / 8);
    return best;
}

// Texts nest too deeply for this to recurse.
void Parser::measure_with_ancestors(OriginId wanted) {
    const auto known = [&](OriginId origin) {
        return origin == TOP || origin == HERE || origin_distances.count(origin) > 0;
    };
    std::vector<OriginId> stack{wanted};
    while (!stack.empty()) {
        const OriginId origin = stack.back();
        if (known(origin)) {
            stack.pop_back();
            continue;
        }
        spend(1 + origins[origin].size);
        for (const Waiter &waiter : origins[origin]) {
            assert((waiter.then.origin == HERE || waiter.then.origin < origin) && "origins refer only to older ones");
            if (!known(waiter.then.origin)) stack.push_back(waiter.then.origin);
        }
        if (stack.back() == origin) measure(origin);
    }
}

// Works out how far the end is behind each waiter. They may wait for each other, so this is Dijkstra's algorithm.
void Parser::measure(OriginId origin) {
    const Span<Waiter> waiters = origins[origin];
    std::vector<Size> distances(waiters.size, NEVER);
    std::multimap<RuleId, Index> unreached;  // The waiters whose own rule began here too, by that rule.
    using Entry = std::pair<Size, Index>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<Entry>> nearest;
    const auto reach = [&](Index waiter, Size above) {
        distances[waiter] = plus(positions.distance(waiters[waiter].then.position), above);
        nearest.push({distances[waiter], waiter});
    };
    for (Index i = 0; i < waiters.size; i++) {
        const Continuation then = waiters[i].then;
        const RuleId rule = positions.peek(then.position).rule;
        if (then.origin == HERE)
            unreached.emplace(rule, i);
        else
            reach(i, distance_above(then.origin, rule));
    }
    while (!nearest.empty() && !unreached.empty()) {
        const auto [distance, waiter] = nearest.top();
        nearest.pop();
        spend(2);
        const auto [first, last] = unreached.equal_range(waiters[waiter].callee);
        for (auto inner = first; inner != last; ++inner) reach(inner->second, distance);
        unreached.erase(first, last);
    }
    item_bytes += DISTANCES_BYTES + waiters.size * sizeof(Size);
    origin_distances.emplace(origin, std::move(distances));
}

}  // namespace localgen

// The positions of a list: which items may come next, and when it may close.
#include "json_text.hpp"
#include "positions.hpp"

namespace localgen {
namespace {

constexpr Id DEEPEST_SEARCH = 1200;  // Items planned one by one; the rest are counted.

}  // namespace

struct Positions::ListState {
    enum Field : Id { Count, Seen, Unseen, FIELDS };

    explicit ListState(const Rule &rule) : data(FIELDS + rule.tallies.size()) {}
    explicit ListState(Span stored) : data(stored.begin(), stored.end()) {}

    const std::vector<Variant> &choices(const Rule &rule) const {
        return rule.places[std::min<size_t>(data[Count], rule.places.size() - 1)];
    }

    bool lacks(const Rule &rule, Id tally) const { return data[FIELDS + tally] < rule.tallies[tally].low; }

    bool tallies_met(const Rule &rule) const {
        for (Id tally = 0; tally < rule.tallies.size(); tally++)
            if (lacks(rule, tally)) return false;
        return true;
    }

    // Counts stop where more would change nothing, so that long lists come back to known states.
    bool add(const Rule &rule, const Variant &variant) {
        if (data[Count] == rule.most) return false;
        data[Count] += rule.most != UNBOUNDED || data[Count] < std::max<size_t>(rule.least, rule.places.size() - 1);
        for (Id tally : variant.marks) {
            if (data[FIELDS + tally] == rule.tallies[tally].high) return false;
            data[FIELDS + tally] += rule.tallies[tally].high != UNBOUNDED || lacks(rule, tally);
        }
        return true;
    }

    Ids data;
};

Size Positions::list_length(RuleId id) {
    const Rule &rule = grammar->rules[id];
    if (rule.least > rule.most) return NEVER;
    if (rule.distinct && rule.least > 1 && rule.places.size() == 1 && rule.places[0].size() == 1) {
        const Rule &item = grammar->rules[rule.places[0][0].value];  // This vocabulary may spell too few of them.
        if (item.kind == Rule::Text &&
            grammar->terms->count(lexer->spellable(item.term, item.spelling), rule.least) < rule.least)
            return NEVER;
    }
    decltype(rests) provisional;  // Lengths are still falling, so these results must not be kept.
    rests.swap(provisional);
    const Size contents = list_rest(id, ListState(rule));
    rests.swap(provisional);
    return container_length(Rule::List, contents);
}

Size Positions::list_rest(RuleId id, Id progress) { return list_rest(id, ListState(progresses[progress])); }

Size Positions::list_rest(RuleId id, const ListState &state, Id depth) {
    const Rule &rule = grammar->rules[id];
    const Id count = state.data[ListState::Count];
    const bool tallies_met = state.tallies_met(rule), in_tail = count + 1 >= rule.places.size();
    if (tallies_met && count >= rule.least) return 0;
    const Size comma = span(punctuation(Rule::List, 0).comma);

    if (rule.tallies.empty()) {
        Size total = 0;
        for (Id index = count; index < rule.least; index++) {
            Size cheapest = NEVER;
            const bool last = index + 1 >= rule.places.size();
            for (const Variant &variant : last ? rule.places.back() : rule.places[index])
                cheapest = std::min(cheapest, length(variant.value));
            total = plus(total, times(plus(comma, cheapest), last ? rule.least - index : 1));
            if (last) break;
        }
        return total;
    }

    Size best = NEVER;
    if (in_tail && tallies_met) {
        const auto capped = [&](Id tally) { return rule.tallies[tally].high != UNBOUNDED; };
        for (const Variant &variant : state.choices(rule))
            if (std::none_of(variant.marks.begin(), variant.marks.end(), capped))
                best = std::min(best, times(plus(comma, length(variant.value)), rule.least - count));
        if (best != NEVER) return best;
    }

    ListState anonymous = state;
    anonymous.data[ListState::Seen] = anonymous.data[ListState::Unseen] = 0;
    const uint64_t key = pair_key(id, progresses.intern(anonymous.data));
    if (const auto known = rests.find(key); known != rests.end()) return known->second;
    spend(depth > DEEPEST_SEARCH ? VAST : 16);
    for (const Variant &variant : state.choices(rule)) {
        // Order is free in the tail, so the items that a tally lacks can be planned first.
        const auto lacking = [&](Id tally) { return state.lacks(rule, tally); };
        if (in_tail && !tallies_met && std::none_of(variant.marks.begin(), variant.marks.end(), lacking)) continue;
        ListState next = anonymous;
        if (length(variant.value) != NEVER && next.add(rule, variant))
            best = std::min(best, plus(plus(comma, length(variant.value)), list_rest(id, next, depth + 1)));
    }
    return rests[key] = best;
}

std::vector<Move> Positions::next_items(const Position &position, const ListState &state, bool exclude_seen) {
    const Rule &rule = grammar->rules[position.rule];
    const Id seen = exclude_seen ? state.data[ListState::Seen] : 0;
    std::vector<Move> items;
    if (span(punctuation(Rule::List, 0).close) == NEVER) return items;
    for (const Variant &variant : state.choices(rule)) {
        ListState next = state;
        if (length(variant.value) == NEVER || !next.add(rule, variant) || list_rest(position.rule, next) == NEVER)
            continue;
        const PositionId after =
            moved(position, rule.distinct ? Position::Capture : Position::AfterValue, progresses.intern(next.data));
        const Rule &item = grammar->rules[variant.value];
        if (seen && rule.textual && item.kind == Rule::Text) {
            const Lexeme rest = lexer->lexeme(item.term, item.spelling, true, seen_words[seen]);
            if (rest.state != DEAD) items.push_back({Move::Text, variant.value, rest, after});
        } else if (const RuleId value = unseen(variant.value, seen); length(value) != NEVER) {
            items.push_back(move_over(value, after));
        }
    }
    return items;
}

RuleId Positions::unseen(RuleId value, Id seen) {
    if (seen == 0) return value;
    if (const RuleId known = excluded.find(value, seen); known != NONE) return known;
    std::vector<std::string> texts;
    for (Id item = seen; item != 0; item = seen_items[item][0]) {
        const Span bytes = seen_items[item].from(1);
        texts.emplace_back(bytes.begin(), bytes.end());
    }
    const RuleId result = excluder(value, texts);
    link_new_rules();
    excluded.set(value, seen, result);
    return result;
}

Id Positions::remember_item(Id progress, const std::string *text) {
    ListState state(progresses[progress]);
    if (text) {
        Ids item{state.data[ListState::Seen]};
        for (char byte : last_value(*text)) item.push_back(uint8_t(byte));
        state.data[ListState::Seen] = seen_items.intern(item);
        if (state.data[ListState::Seen] == seen_words.size()) {
            const Ids word = text->back() == '"' ? last_string(*text) : Ids(item.begin() + 1, item.end());
            seen_words.push_back(grammar->terms->with_word(seen_words[item[0]], word));
        }
    } else {
        state.data[ListState::Unseen] = true;
    }
    return progresses.intern(state.data);
}

void Positions::expand_list(Position &position) {
    const Rule &rule = grammar->rules[position.rule];
    const bool starting = position.phase == Position::Start;
    const ListState state = starting ? ListState(rule) : ListState(progresses[position.progress]);
    const bool unsure = state.data[ListState::Unseen];

    if (position.phase == Position::BeforeValue && unsure) {
        position.blindness = PastBlanks;
    } else if (position.phase == Position::BeforeValue) {
        position.moves = next_items(position, state, true);
    } else {
        const Punctuation &marks = punctuation(Rule::List, position.depth);
        if (state.tallies_met(rule) && state.data[ListState::Count] >= rule.least)
            add_text(position, starting ? marks.hollow : marks.close, moved(position, Position::End, 0));
        if (unsure && !rule.plentiful) position.blindness = PastBlanks;
        if (!next_items(position, state, !unsure && !rule.plentiful).empty())
            add_text(position, starting ? marks.open : marks.comma,
                     moved(position, Position::BeforeValue, progresses.intern(state.data)));
    }
}

}  // namespace localgen

// Questions about the language of a term: how short, how many, and what can stand in for it.
#include <map>
#include <queue>

#include "terms.hpp"

namespace localgen {
namespace {

constexpr size_t SURVEY_STATES = 3000;
constexpr Id SHORTEST_USEFUL_HORIZON = 12;  // Below it, so many tokens are longer that a plain walk is quicker.
constexpr int RELAX_DEPTH = 8;

}  // namespace

Size Terms::shortest(Term term) {
    if (facts[term].shortest != UNSOLVED) return facts[term].shortest;
    if (kind(term) != Sized) {
        solve(term);
        return facts[term].shortest;
    }
    const Span node = args(term);
    const Size length = shortest_from(node[0], node[1]);
    return facts[term].shortest = node[2] == UNBOUNDED || length <= node[2] ? length : NEVER;
}

// Explores every unsolved state behind `root`, so that matching later finds them all solved.
void Terms::solve(Term root) {
    Ids found{root};
    PairMap places;
    places.set(root, 0, 0);
    std::vector<Ids> sources(1);
    std::vector<Size> lengths;
    using Entry = std::pair<Size, Id>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<Entry>> nearest;
    for (Id i = 0; i < found.size(); i++) {
        Size length = nullable(found[i]) ? 0 : NEVER;
        for (const Edge &edge : edges(found[i])) {
            if (facts[edge.target].shortest != UNSOLVED || kind(edge.target) == Sized) {
                length = std::min(length, plus(shortest(edge.target), 1));
                continue;
            }
            Id place = places.find(edge.target, 0);
            if (place == NONE) {
                places.set(edge.target, 0, place = Id(found.size()));
                found.push_back(edge.target);
                sources.emplace_back();
            }
            if (sources[place].empty() || sources[place].back() != i) sources[place].push_back(i);
        }
        lengths.push_back(length);
        if (length != NEVER) nearest.push({length, i});
    }
    while (!nearest.empty()) {
        const auto [length, place] = nearest.top();
        nearest.pop();
        if (length != lengths[place]) continue;
        for (Id source : sources[place])
            if (plus(length, 1) < lengths[source]) nearest.push({lengths[source] = plus(length, 1), source});
    }
    for (Id i = 0; i < found.size(); i++) facts[found[i]].shortest = lengths[i];
}

// The shortest match of at least `least` characters. The sets of states at each length soon repeat.
Size Terms::shortest_from(Term term, Id least) {
    if (shortest(term) >= least) return shortest(term);
    Ids states{term};
    std::map<Ids, Id> met;
    for (Id left = least; left > 0 && !states.empty(); left--) {
        if (const auto [earlier, fresh] = met.emplace(states, left); !fresh) {
            left %= earlier->second - left;
            met.clear();
            if (left == 0) break;
        }
        Ids next;
        for (Term state : states)
            for (const Edge &edge : edges(state))
                if (shortest(edge.target) != NEVER) next.push_back(edge.target);
        spend(8 + next.size());
        sort_unique(next);
        states.swap(next);
    }
    Size rest = NEVER;
    for (Term state : states) rest = std::min(rest, shortest(state));
    return plus(least, rest);
}

Size Terms::count(Term term, Size enough) {
    std::map<Term, Size> prefixes;
    if (shortest(term) != NEVER) prefixes[term] = 1;
    Size finished = 0;
    std::map<std::map<Term, Size>, Size> met;
    while (!prefixes.empty()) {
        Size unfinished = 0;
        for (const auto &[state, ways] : prefixes) unfinished = plus(unfinished, ways);
        // Each prefix leads to a text of its own, and live prefixes that come round again never run out.
        if (plus(finished, unfinished) >= enough || !met.emplace(prefixes, 0).second) return enough;
        std::map<Term, Size> next;
        for (const auto &[state, ways] : prefixes) {
            if (nullable(state)) finished += ways;
            for (const Edge &edge : edges(state))
                if (shortest(edge.target) != NEVER)
                    next[edge.target] = plus(next[edge.target], times(ways, edge.high - edge.low + 1));
        }
        spend(8 + next.size());
        prefixes.swap(next);
    }
    return finished;
}

Term Terms::within(Term term, Term alphabet) {
    if (alphabet == ANY_CHAR || term <= EMPTY_TEXT) return term;
    if (const Term known = restricted.find(term, alphabet); known != NONE) return known;
    const Span node = args(term);
    Ids parts;
    Term result = NOTHING;
    switch (kind(term)) {
    case Chars: result = chars(common(char_set(term), char_set(alphabet))); break;
    case Words: {
        const CharSet allowed = char_set(alphabet);
        std::vector<Ids> kept;
        for (Id i = node[1]; i < node[2]; i++) {
            const Span text = spellings[word_lists[node[0]][i]].from(node[3]);
            if (std::all_of(text.begin(), text.end(), [&](Id c) { return covers(allowed, c, c); }))
                kept.emplace_back(text.begin(), text.end());
        }
        result = kept.size() == node[2] - node[1] ? term : words(kept);
        break;
    }
    case Concat:
        for (result = term; kind(result) == Concat; result = args(result)[1]) parts.push_back(args(result)[0]);
        result = within(result, alphabet);
        for (size_t i = parts.size(); i--;) result = concat(within(parts[i], alphabet), result);
        break;
    case Either:
    case Both:
        for (Term part : node) parts.push_back(within(part, alphabet));
        result = kind(term) == Either ? either(parts) : both(parts);
        break;
    case Repeat: result = repeat(within(node[0], alphabet), node[1], node[2]); break;
    case Sized: result = sized(within(node[0], alphabet), node[1], node[2]); break;
    case Stride: result = covers(char_set(alphabet), '.', '9') ? term : NOTHING; break;
    default: result = both({term, repeat(alphabet, 0, UNBOUNDED)});
    }
    restricted.set(term, alphabet, result);
    return result;
}

Terms::Survey Terms::survey(Term root) {
    if (const auto known = surveys.find(root); known != surveys.end()) return known->second;
    Survey result{0, true};
    Ids found{root};
    PairMap met;
    met.insert(root, 0);
    for (size_t i = 0; i < found.size(); i++) {
        if (found.size() > SURVEY_STATES) {
            result = {};
            break;
        }
        bool goes_on = false;
        for (const Edge &edge : edges(found[i])) {
            if (shortest(edge.target) == NEVER) continue;
            goes_on = true;
            if (met.insert(edge.target, 0)) found.push_back(edge.target);
        }
        result.endless &= goes_on;
        result.slack = std::max(result.slack, shortest(found[i]));
    }
    for (Term state : found) surveys.emplace(state, result);
    return result;
}

std::pair<Term, Term> Terms::split_exceptions(Term term) {
    Ids kept, exceptions;
    for (Term part : flatten(Both, {term})) {
        if (kind(part) == Not && is_word_set(args(part)[0]))
            exceptions.push_back(args(part)[0]);
        else
            kept.push_back(part);
    }
    if (exceptions.empty()) return {term, NOTHING};
    const Term rest = both(kept);
    const bool counted = (kind(rest) == Repeat || kind(rest) == Sized) && args(rest)[2] != UNBOUNDED;
    if (counted || !survey(rest).endless) return {term, NOTHING};
    return {rest, either(exceptions)};
}

Term Terms::relax(Term term, Id reach, Id &horizon, int depth) {
    if (depth > RELAX_DEPTH) return term;
    const Span node = args(term);
    switch (kind(term)) {
    case Concat: {
        const Term head = relax(node[0], reach, horizon, depth + 1);
        return concat(head, relax(node[1], reach, horizon, depth + 1));
    }
    case Either: {
        if (depth > 1) return term;
        Ids options;
        for (Term option : node) options.push_back(relax(option, reach, horizon, depth + 1));
        return either(options);
    }
    case Repeat:
        if (node[2] < SHORTEST_USEFUL_HORIZON || (node[1] == node[2] && node[1] <= reach)) return term;
        horizon = std::min(horizon, node[2]);
        return repeat(node[0], std::min(node[1], reach + 1), UNBOUNDED);
    case Sized: {
        const Survey inner = survey(node[0]);
        if (plus(inner.slack, std::max(node[1], SHORTEST_USEFUL_HORIZON)) > node[2]) return term;
        horizon = std::min(horizon, Id(node[2] - inner.slack));
        return sized(node[0], inner.endless ? std::min(node[1], reach + 1) : node[1], UNBOUNDED);
    }
    default: return term;
    }
}

}  // namespace localgen

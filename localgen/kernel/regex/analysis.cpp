// Questions about the language of a term: how short, how many, and what can stand in for it.
#include <algorithm>
#include <cassert>
#include <cstddef>
#include <functional>
#include <map>
#include <queue>
#include <set>
#include <utility>
#include <vector>

#include "regex/terms.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t SURVEY_STATES = 3000;
constexpr Count SHORTEST_USEFUL_HORIZON = 12;  // Below it, so many tokens are longer that a plain walk is quicker.
constexpr int RELAX_DEPTH = 8;

// Dijkstra's algorithm, backwards from the ends: each state is at most one longer than any state that it leads to.
void propagate_lengths(std::vector<Size> &lengths, const std::vector<std::vector<Index>> &sources) {
    using Entry = std::pair<Size, Index>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<Entry>> nearest;
    for (Index state = 0; state < lengths.size(); state++)
        if (lengths[state] != NEVER) nearest.push({lengths[state], state});
    while (!nearest.empty()) {
        const auto [length, state] = nearest.top();
        nearest.pop();
        spend_freely(2 + sources[state].size() / 2);
        if (length != lengths[state]) continue;
        const Size longer = plus(length, 1);
        for (Index source : sources[state]) {
            if (longer >= lengths[source]) continue;
            lengths[source] = longer;
            nearest.push({longer, source});
        }
    }
}

}  // namespace

Size Terms::shortest(Term term) {
    const Facts &known = facts[term];  // Survives the terms that solving adds.
    if (!known.solved()) solving.run(term, [this](Term each) { find_shortest(each); });
    return known.shortest;
}

void Terms::find_shortest(Term term) {
    Facts &known = facts[term];
    if (known.solved()) return;
    if (kind(term) == TermKind::Sized) {
        const auto node = as<SizedNode>(term);
        const Size length = shortest_from(node.body, node.least);
        known.shortest = node.most == UNBOUNDED || length <= node.most ? length : NEVER;
    } else {
        solve(term);
    }
    assert(known.solved() && known.nullable == (known.shortest == 0));
}

// Breadth first, up to the nearest end. The states further on are solved when a text reaches them.
Size Terms::shortest_lazily(Term term) {
    const bool is_capped = kind(term) == TermKind::Sized && as<SizedNode>(term).least == 0;
    const Term root = is_capped ? as<SizedNode>(term).body : term;
    TermList level{root};
    IdSet<Term> met;
    for (Size length = 0; !level.empty() && !facts[root].solved(); length++) {
        TermList next;
        if (std::any_of(level.begin(), level.end(), [&](Term state) { return nullable(state); })) {
            facts[root].shortest = length;
            break;
        }
        for (Term state : level)
            for (const Edge &edge : edges(state))
                if (met.insert(edge.target)) next.push_back(edge.target);
        spend(cost::SEARCH_LEVEL + next.size());
        level.swap(next);
    }
    return shortest(term);
}

// Explores every unsolved state behind `root`, so that matching later finds them all solved.
void Terms::solve(Term root) {
    TermList found{root};
    IdMap<Term, Index> places;  // In `found`.
    places.set(root, 0);
    std::vector<std::vector<Index>> sources(1);
    std::vector<Size> lengths;
    for (Index i = 0; i < found.size(); i++) {
        Size length = nullable(found[i]) ? 0 : NEVER;
        spend_freely(1 + edges(found[i]).size());
        for (const Edge &edge : edges(found[i])) {
            // A counter would unfold into a state for each count, so it is solved by itself.
            if (facts[edge.target].solved() || kind(edge.target) == TermKind::Sized) {
                length = std::min(length, plus(shortest(edge.target), 1));
                continue;
            }
            Index place = places.find(edge.target);
            if (place == none<Index>) {
                place = Index(found.size());
                places.set(edge.target, place);
                found.push_back(edge.target);
                sources.emplace_back();
            }
            if (sources[place].empty() || sources[place].back() != i) sources[place].push_back(i);
        }
        lengths.push_back(length);
    }
    propagate_lengths(lengths, sources);
    for (Index i = 0; i < found.size(); i++) facts[found[i]].shortest = lengths[i];
}

// The shortest match of at least `least` characters. The sets of states at each length soon repeat.
Size Terms::shortest_from(Term term, Count least) {
    if (shortest(term) >= least) return shortest(term);
    TermList states{term};
    std::map<TermList, Count> met;
    for (Count left = least; left > 0 && !states.empty(); left--) {
        if (const auto [earlier, fresh] = met.emplace(states, left); !fresh) {
            const Count period = earlier->second - left;
            left %= period;
            met.clear();
            if (left == 0) break;
        }
        TermList next;
        for (Term state : states)
            for (const Edge &edge : edges(state))
                if (shortest(edge.target) != NEVER) next.push_back(edge.target);
        spend(cost::SEARCH_LEVEL + next.size());
        sort_unique(next);
        states.swap(next);
    }
    Size rest = NEVER;
    for (Term state : states) rest = std::min(rest, shortest(state));
    return plus(least, rest);
}

Size Terms::count(Term term, Size enough) {
    using Prefixes = std::map<Term, Size>;  // How many prefixes of one length lead to each live state.
    Prefixes prefixes;
    if (shortest(term) != NEVER) prefixes[term] = 1;
    Size finished = 0;
    std::set<Prefixes> met;
    while (!prefixes.empty()) {
        Size unfinished = 0;
        for (const auto &[state, ways] : prefixes) unfinished = plus(unfinished, ways);
        // Each prefix leads to a text of its own, and live prefixes that come round again never run out.
        if (plus(finished, unfinished) >= enough || !met.insert(prefixes).second) return enough;
        Prefixes next;
        for (const auto &[state, ways] : prefixes) {
            if (nullable(state)) finished += ways;
            for (const Edge &edge : edges(state))
                if (shortest(edge.target) != NEVER)
                    next[edge.target] = plus(next[edge.target], times(ways, edge.high - edge.low + 1));
        }
        spend(cost::SEARCH_LEVEL + next.size());
        prefixes.swap(next);
    }
    return finished;
}

Term Terms::within(Term term, Term alphabet) {
    if (alphabet == ANY_CHAR || term == NOTHING || term == EMPTY_TEXT) return term;
    if (const Term known = restricted.find(term, alphabet); known != none<Term>) return known;
    restricting.run({term, alphabet}, [this](const auto &pair) {
        if (restricted.find(pair.first, pair.second) == none<Term>)
            restricted.set(pair.first, pair.second, restrict(pair.first, pair.second));
    });
    return restricted.find(term, alphabet);
}

// Pushes the alphabet down to the leaves where it can, which keeps the term's counters visible to `relax`.
Term Terms::restrict(Term term, Term alphabet) {
    switch (kind(term)) {
    case TermKind::CharClass: return chars(common(char_set(term), char_set(alphabet)));
    case TermKind::Stride: return covers(char_set(alphabet), '.', '9') ? term : NOTHING;
    case TermKind::Words: {
        const auto node = as<WordsNode>(term);
        const CharSet allowed = char_set(alphabet);
        std::vector<Chars> kept;
        for (Index word = node.begin; word < node.end; word++) {
            const Span<Char> text = suffix(node, word);
            spend_freely(1 + text.size / 4);
            if (std::all_of(text.begin(), text.end(), [&](Char c) { return covers(allowed, c, c); }))
                kept.emplace_back(text.begin(), text.end());
        }
        return kept.size() == node.end - node.begin ? term : words(kept);
    }
    case TermKind::Concat: {
        TermList heads;
        Term last = term;
        for (; kind(last) == TermKind::Concat; last = as<ConcatNode>(last).tail)
            heads.push_back(as<ConcatNode>(last).head);
        Term result = within(last, alphabet);
        for (auto head = heads.rbegin(); head != heads.rend(); ++head) result = concat(within(*head, alphabet), result);
        return result;
    }
    case TermKind::Union:
    case TermKind::Intersection: {
        TermList parts;
        for (Term part : members(term)) parts.push_back(within(part, alphabet));
        return kind(term) == TermKind::Union ? either(std::move(parts)) : both(std::move(parts));
    }
    case TermKind::Repeat: {
        const auto node = as<RepeatNode>(term);
        return repeat(within(node.body, alphabet), node.least, node.most);
    }
    case TermKind::Sized: {
        const auto node = as<SizedNode>(term);
        return sized(within(node.body, alphabet), node.least, node.most);
    }
    default: return both({term, repeat(alphabet, 0, UNBOUNDED)});
    }
}

// A term with too many states gets the default survey, which promises nothing.
Terms::Survey Terms::survey(Term root) {
    if (const auto known = surveys.find(root); known != surveys.end()) return known->second;
    Survey result{0, true};
    TermList found{root};
    IdSet<Term> met;
    met.insert(root);
    for (size_t i = 0; i < found.size(); i++) {
        if (found.size() > SURVEY_STATES) {
            result = {};
            break;
        }
        bool goes_on = false;
        spend_freely(1 + edges(found[i]).size() / 2);
        for (const Edge &edge : edges(found[i])) {
            if (shortest(edge.target) == NEVER) continue;
            goes_on = true;
            if (met.insert(edge.target)) found.push_back(edge.target);
        }
        result.endless &= goes_on;
        result.slack = std::max(result.slack, shortest(found[i]));
    }
    for (Term state : found) surveys.emplace(state, result);
    return result;
}

// Finitely many exceptions cannot use up an endless term, so they make no dead end and can be checked apart.
Terms::Difference Terms::split_exceptions(Term term) {
    TermList kept, exceptions;
    for (Term part : flatten(TermKind::Intersection, {term})) {
        if (kind(part) == TermKind::Complement && is_word_set(as<ComplementNode>(part).body))
            exceptions.push_back(as<ComplementNode>(part).body);
        else
            kept.push_back(part);
    }
    if (exceptions.empty()) return {term, NOTHING};
    const Term rest = both(kept);
    const bool counted = (kind(rest) == TermKind::Repeat && as<RepeatNode>(rest).most != UNBOUNDED) ||
                         (kind(rest) == TermKind::Sized && as<SizedNode>(rest).most != UNBOUNDED);
    if (counted || !survey(rest).endless) return {term, NOTHING};
    return {rest, either(exceptions)};
}

Term Terms::relax(Term term, Count reach, Count &horizon, int depth) {
    if (depth > RELAX_DEPTH) return term;
    switch (kind(term)) {
    case TermKind::Concat: {
        const auto node = as<ConcatNode>(term);
        const Term head = relax(node.head, reach, horizon, depth + 1);
        return concat(head, relax(node.tail, reach, horizon, depth + 1));
    }
    case TermKind::Union: {
        if (depth > 1) return term;
        TermList options;
        for (Term option : members(term)) options.push_back(relax(option, reach, horizon, depth + 1));
        return either(options);
    }
    case TermKind::Repeat: {
        const auto node = as<RepeatNode>(term);
        if (node.most < SHORTEST_USEFUL_HORIZON || (node.least == node.most && node.least <= reach)) return term;
        horizon = std::min(horizon, node.most);
        return repeat(node.body, std::min(node.least, reach + 1), UNBOUNDED);
    }
    case TermKind::Sized: {
        const auto node = as<SizedNode>(term);
        const Survey body = survey(node.body);
        if (plus(body.slack, std::max(node.least, SHORTEST_USEFUL_HORIZON)) > node.most) return term;
        horizon = std::min(horizon, Count(node.most - body.slack));
        return sized(node.body, body.endless ? std::min(node.least, reach + 1) : node.least, UNBOUNDED);
    }
    default: return term;
    }
}

}  // namespace localgen

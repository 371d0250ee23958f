// The edges of a term: its derivatives, for all characters at once.
#include <algorithm>
#include <cassert>
#include <cstddef>
#include <utility>

#include "regex/terms.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

void append(Edges &edges, Char low, Char high, Term target) {
    if (target == Terms::NOTHING || low > high) return;
    if (!edges.empty() && edges.back().target == target && edges.back().high + 1 == low)
        edges.back().high = high;
    else
        edges.push_back({low, high, target});
}

// The same edges with changed targets. A run of equal targets is changed once.
template <class Change> Edges retarget(const Edges &edges, Change change) {
    Edges result;
    result.reserve(edges.size());
    Term before = none<Term>, after = none<Term>;
    for (const Edge &edge : edges) {
        if (edge.target != before) {
            before = edge.target;
            after = change(before);
        }
        append(result, edge.low, edge.high, after);
    }
    return result;
}

[[maybe_unused]] bool is_deterministic(const Edges &edges) {
    const auto out_of_order = [](const Edge &a, const Edge &b) { return a.high >= b.low; };
    return std::adjacent_find(edges.begin(), edges.end(), out_of_order) == edges.end();
}

}  // namespace

const Edges &Terms::edges(Term term) {
    assert(is_sealed(term));
    const Facts &known = facts[term];  // Survives the terms that deriving adds.
    if (!known.derived) deriving.run(term, [this](Term each) { find_edges(each); });
    return known.edges;
}

void Terms::find_edges(Term term) {
    Facts &known = facts[term];
    if (known.derived) return;
    Edges result = derive(term);
    assert(is_deterministic(result));
    spend(cost::DERIVATIVE + result.size());
    edge_bytes += ALLOCATION_BYTES + result.capacity() * sizeof(Edge);
    known.edges = std::move(result);
    known.derived = true;
}

bool Terms::matches(Term term, const Chars &text) {
    for (Char c : text) {
        spend_freely(1);
        const Edges &all = edges(term);
        const auto edge = first_reaching(all, c);
        if (edge == all.end() || edge->low > c) return false;
        term = edge->target;
    }
    return nullable(term);
}

Edges Terms::derive(Term term) {
    Edges result;
    switch (kind(term)) {
    case TermKind::Nothing:
    case TermKind::EmptyText:
    case TermKind::Lookahead: break;
    case TermKind::Words: return derive_words(as<WordsNode>(term));
    case TermKind::Stride: return derive_stride(as<StrideNode>(term));
    case TermKind::Concat: return derive_concat(term);
    case TermKind::Complement: return derive_complement(as<ComplementNode>(term).body);
    case TermKind::Multiple: return derive_multiple(term);
    case TermKind::Loop: return derive_loop(as<LoopNode>(term));
    case TermKind::CharClass:
        for (const Range &range : ranges(term)) result.push_back({range.low, range.high, EMPTY_TEXT});
        break;
    case TermKind::Union:
        for (Term option : members(term)) {
            const Edges &more = edges(option);
            spend_freely(1 + more.size() / 4);
            result.insert(result.end(), more.begin(), more.end());
        }
        return merge_either(result);
    case TermKind::Intersection: {
        const Span<Term> parts = members(term);
        const Edges &second = edges(parts[1]);
        result = merge_both(edges(parts.front()), second);
        for (Term part : parts.from(2)) result = merge_both(result, edges(part));
        break;
    }
    case TermKind::Repeat: {
        const auto node = as<RepeatNode>(term);
        const Term rest = repeat(node.body, one_less(node.least), one_less(node.most));
        return retarget(edges(node.body), [&](Term target) { return concat(target, rest); });
    }
    case TermKind::Sized: {
        const auto node = as<SizedNode>(term);
        const Count least = one_less(node.least), most = one_less(node.most);
        return retarget(edges(node.body), [&](Term target) { return sized(target, least, most); });
    }
    }
    return result;
}

Edges Terms::derive_words(const WordsNode &node) {
    const Span<WordId> list = word_lists[node.list];
    Index begin = node.begin;
    if (suffix(node, begin).size == 0) begin++;  // A word that ends here sorts first.
    Edges result;
    while (begin < node.end) {
        const Char c = suffix(node, begin).front();
        const auto goes_on_alike = [&](WordId word) { return word_texts[word][node.offset] == c; };
        const WordId *last = std::partition_point(list.begin() + begin, list.begin() + node.end, goes_on_alike);
        const Index end = Index(last - list.begin());
        append(result, c, c, word_range({node.list, begin, end, node.offset + 1}));
        begin = end;
    }
    return result;
}

Edges Terms::derive_concat(Term term) {
    Edges all;
    for (bool first = true;; first = false) {  // A loop, since a chain of optional parts can be very long.
        const bool last = kind(term) != TermKind::Concat;
        const ConcatNode node = last ? ConcatNode{term, EMPTY_TEXT} : as<ConcatNode>(term);
        Edges more = retarget(edges(node.head), [&](Term target) { return concat(target, node.tail); });
        if (first && !nullable(node.head)) return more;
        spend_freely(1 + more.size() / 4);
        all.insert(all.end(), more.begin(), more.end());
        if (last || !nullable(node.head)) return merge_either(all);
        term = node.tail;
    }
}

Edges Terms::derive_complement(Term body) {
    Edges result;
    Char next = 0;
    // After a character that the body refuses, anything goes.
    const auto fill_until = [&](Char end) {
        if (next >= end) return;
        for (const Range &range : EVERY_CHAR)
            append(result, std::max(next, range.low), std::min(end - 1, range.high), ANY_TEXT);
    };
    for (const Edge &edge : edges(body)) {
        fill_until(edge.low);
        append(result, edge.low, edge.high, complement(edge.target));
        next = edge.high + 1;
    }
    fill_until(LAST_CHAR + 1);
    return result;
}

Edges Terms::derive_multiple(Term term) {
    const auto node = as<MultipleNode>(term);
    Edges result;
    append(result, '-', '.', term);
    for (Char digit = 0; digit < 10; digit++) {
        const Count remainder = Count((Size(node.remainder) * 10 + digit) % node.divisor);
        append(result, '0' + digit, '0' + digit, multiple(node.divisor, remainder));
    }
    return result;
}

// Unrolls one round.
Edges Terms::derive_loop(const LoopNode &loop) {
    const auto rounds = as<RepeatNode>(loop.repeat);
    const Term later_rounds = seal(repeat(rounds.body, one_less(rounds.least), one_less(rounds.most)), loop.rest);
    const Term entered = seal(rounds.body, later_rounds);
    const Term skipped = rounds.least == 0 ? loop.rest : NOTHING;
    return edges(either({entered, skipped}));
}

// Makes overlapping edges deterministic: a sweep over the characters, which unites the targets of the active edges.
Edges Terms::merge_either(const Edges &all) {
    Chars cuts;
    cuts.reserve(all.size() * 2);
    for (const Edge &edge : all) cuts.insert(cuts.end(), {edge.low, edge.high + 1});
    sort_unique(cuts);
    Edges waiting = all, active, result;
    std::sort(waiting.begin(), waiting.end(), [](const Edge &a, const Edge &b) { return a.low > b.low; });
    TermList targets;
    for (size_t i = 0; i + 1 < cuts.size(); i++) {
        const auto passed = [&](const Edge &edge) { return edge.high < cuts[i]; };
        active.erase(std::remove_if(active.begin(), active.end(), passed), active.end());
        while (!waiting.empty() && waiting.back().low == cuts[i]) {
            active.push_back(waiting.back());
            waiting.pop_back();
        }
        if (active.empty()) continue;
        spend(active.size());
        targets.clear();
        for (const Edge &edge : active) targets.push_back(edge.target);
        append(result, cuts[i], cuts[i + 1] - 1, targets.size() == 1 ? targets.front() : either(targets));
    }
    return result;
}

Edges Terms::merge_both(const Edges &a, const Edges &b) {
    spend_freely((a.size() + b.size()) / 4);
    Edges result;
    each_overlap(a, b, [&](const Edge &x, const Edge &y, Range overlap) {
        append(result, overlap.low, overlap.high, both({x.target, y.target}));
    });
    return result;
}

}  // namespace localgen

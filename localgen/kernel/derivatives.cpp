// The edges of a term, for all characters at once.
#include "terms.hpp"

namespace localgen {
namespace {

void append(Edges &edges, Id low, Id high, Term target) {
    if (target == Terms::NOTHING || low > high) return;
    if (!edges.empty() && edges.back().target == target && edges.back().high + 1 == low)
        edges.back().high = high;
    else
        edges.push_back({low, high, target});
}

template <class Change> Edges retarget(const Edges &edges, Change change) {
    Edges result;
    result.reserve(edges.size());
    Term before = NONE, after = NONE;
    for (const Edge &edge : edges) {
        if (edge.target != before) after = change(before = edge.target);
        append(result, edge.low, edge.high, after);
    }
    return result;
}

}  // namespace

const Edges &Terms::edges(Term term) {
    if (!facts[term].derived) {
        Edges result = derive(term);
        spend(24 + result.size());
        edge_bytes += 16 + result.capacity() * sizeof(Edge);
        facts[term].edges = std::move(result);
        facts[term].derived = true;
    }
    return facts[term].edges;
}

bool Terms::matches(Term term, const Ids &text) {
    for (Id c : text) {
        const Edges &all = edges(term);
        const auto edge = std::partition_point(all.begin(), all.end(), [&](const Edge &e) { return e.high < c; });
        if (edge == all.end() || edge->low > c) return false;
        term = edge->target;
    }
    return nullable(term);
}

Edges Terms::derive(Term term) {
    const Span node = args(term);
    Edges result;
    switch (kind(term)) {
    case Nothing:
    case EmptyText:
    case Ahead: break;
    case Chars:
        for (Id i = 0; i < node.size; i += 2) result.push_back({node[i], node[i + 1], EMPTY_TEXT});
        break;
    case Words: return derive_words(node);
    case Stride: return derive_stride(node);
    case Concat: return derive_concat(term);
    case Not: return derive_complement(node[0]);
    case Either:
        for (Term option : node) {
            const Edges &more = edges(option);
            result.insert(result.end(), more.begin(), more.end());
        }
        return merge_either(result);
    case Both:
        result = merge_both(edges(node[0]), edges(node[1]));
        for (Term part : node.from(2)) result = merge_both(result, edges(part));
        break;
    case Repeat: {
        const Term rest = repeat(node[0], one_less(node[1]), one_less(node[2]));
        return retarget(edges(node[0]), [&](Term t) { return concat(t, rest); });
    }
    case Sized: return retarget(edges(node[0]), [&](Term t) { return sized(t, one_less(node[1]), one_less(node[2])); });
    case Multiple:
        append(result, '-', '.', term);
        for (Id digit = 0; digit < 10; digit++)
            append(result, '0' + digit, '0' + digit, multiple(node[0], Id((Size(node[1]) * 10 + digit) % node[0])));
        break;
    case Loop: {
        const Span loop = args(node[0]);
        const Term again = seal(repeat(loop[0], one_less(loop[1]), one_less(loop[2])), node[1]);
        return edges(either({seal(loop[0], again), loop[1] ? NOTHING : node[1]}));
    }
    }
    return result;
}

Edges Terms::derive_words(Span node) {
    const Span list = word_lists[node[0]];
    const Id offset = node[3];
    Edges result;
    for (Id begin = node[1] + (spellings[list[node[1]]].size == offset); begin < node[2];) {
        const Id c = spellings[list[begin]][offset];
        const auto same = [&](Id word) { return spellings[word][offset] == c; };
        const Id end = Id(std::partition_point(list.begin() + begin, list.begin() + node[2], same) - list.begin());
        append(result, c, c, word_range(node[0], begin, end, offset + 1));
        begin = end;
    }
    return result;
}

Edges Terms::derive_concat(Term term) {
    Edges all;
    for (bool first = true;; first = false) {  // A loop, since a chain of optional parts can be very long.
        const bool joined = kind(term) == Concat;
        const Term head = joined ? args(term)[0] : term, tail = joined ? args(term)[1] : EMPTY_TEXT;
        Edges more = retarget(edges(head), [&](Term t) { return concat(t, tail); });
        if (first && !nullable(head)) return more;
        all.insert(all.end(), more.begin(), more.end());
        if (!joined || !nullable(head)) return merge_either(all);
        term = tail;
    }
}

Edges Terms::derive_complement(Term inner) {
    Edges result;
    Id next = 0;
    const auto fill_until = [&](Id end) {
        if (next >= end) return;
        for (const Range &range : EVERY_CHAR)
            append(result, std::max(next, range.low), std::min(end - 1, range.high), ANY_TEXT);
    };
    for (const Edge &edge : edges(inner)) {
        fill_until(edge.low);
        append(result, edge.low, edge.high, complement(edge.target));
        next = edge.high + 1;
    }
    fill_until(LAST_CHAR + 1);
    return result;
}

Edges Terms::merge_either(const Edges &all) {
    Ids cuts;
    cuts.reserve(all.size() * 2);
    for (const Edge &edge : all) cuts.insert(cuts.end(), {edge.low, edge.high + 1});
    sort_unique(cuts);
    Edges waiting = all, active, result;
    std::sort(waiting.begin(), waiting.end(), [](const Edge &a, const Edge &b) { return a.low > b.low; });
    Ids targets;
    for (size_t i = 0; i + 1 < cuts.size(); i++) {
        const auto passed = [&](const Edge &edge) { return edge.high < cuts[i]; };
        active.erase(std::remove_if(active.begin(), active.end(), passed), active.end());
        for (; !waiting.empty() && waiting.back().low == cuts[i]; waiting.pop_back()) active.push_back(waiting.back());
        if (active.empty()) continue;
        spend(active.size());
        targets.clear();
        for (const Edge &edge : active) targets.push_back(edge.target);
        append(result, cuts[i], cuts[i + 1] - 1, targets.size() == 1 ? targets[0] : either(targets));
    }
    return result;
}

Edges Terms::merge_both(const Edges &a, const Edges &b) {
    Edges result;
    for (size_t i = 0, j = 0; i < a.size() && j < b.size(); a[i].high < b[j].high ? i++ : j++) {
        const Id low = std::max(a[i].low, b[j].low), high = std::min(a[i].high, b[j].high);
        if (low <= high) append(result, low, high, both({a[i].target, b[j].target}));
    }
    return result;
}

}  // namespace localgen

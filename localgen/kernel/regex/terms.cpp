// Builds terms in a normal form, which keeps the number of their derivatives finite and small.
#include "regex/terms.hpp"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t SURVEY_BYTES = 48;  // One entry of `surveys`, with the map's own overhead.
constexpr Index FEW_MEMBERS = 32;    // Copying and sorting no more is covered by the charge for the result.

// An option of a union, seen as: before body{least,most} after.
struct CountedOption {
    Term before, body, after;
    Count least, most;
    Index option;

    auto context() const { return std::tie(before, body, after); }
    // Of those that start alike, the widest comes first.
    auto order() const { return std::make_tuple(before, body, after, least, UNBOUNDED - most); }
    bool operator<(const CountedOption &other) const { return order() < other.order(); }
};

}  // namespace

Terms::Terms() {
    make(TermKind::Nothing, Cells{});
    make(TermKind::EmptyText, Cells{});
    [[maybe_unused]] const Term any_text = repeat(chars(EVERY_CHAR), 0, UNBOUNDED);
    assert(any_text == ANY_TEXT);
}

size_t Terms::bytes() const {
    return nodes.bytes() + word_texts.bytes() + word_lists.bytes() + facts.size() * sizeof(Facts) + edge_bytes +
           sealed.bytes() + restricted.bytes() + surveys.size() * SURVEY_BYTES + lexer_bytes;
}

void Terms::clear() {
    nodes = {};
    word_texts = {};
    word_lists = {};
    facts = {};
    sealed = restricted = {};
    surveys = {};
}

Term Terms::store(const Cell *cells, size_t size) {
    spend(size);
    const Term term = nodes.intern(cells, size);
    if (term == facts.next_id()) facts.push_back(describe(term));
    assert(has(term));
    return term;
}

// What follows from a node and the facts of its children. Where the shortest length does not, it stays UNSOLVED.
Terms::Facts Terms::describe(Term term) const {
    Facts result;
    const auto set_shortest = [&](Size length) {
        result.shortest = length;
        result.nullable = length == 0;
    };
    switch (kind(term)) {
    case TermKind::Nothing: set_shortest(NEVER); break;
    case TermKind::EmptyText: set_shortest(0); break;
    case TermKind::CharClass: set_shortest(1); break;
    case TermKind::Stride: set_shortest(stride_length(as<StrideNode>(term))); break;
    case TermKind::Words: {
        const auto node = as<WordsNode>(term);
        Size length = NEVER;
        for (Index word = node.begin; word < node.end; word++) length = std::min<Size>(length, suffix(node, word).size);
        set_shortest(length);
        break;
    }
    case TermKind::Concat: {
        const auto node = as<ConcatNode>(term);
        const Facts &head = facts[node.head], &tail = facts[node.tail];
        result.nullable = head.nullable && tail.nullable;
        result.looks_ahead = head.looks_ahead || tail.looks_ahead;
        if (head.solved() && tail.solved()) result.shortest = plus(head.shortest, tail.shortest);
        break;
    }
    case TermKind::Union: {
        Size length = NEVER;
        bool solved = true;
        for (Term member : members(term)) {
            const Facts &option = facts[member];
            result.nullable |= option.nullable;
            result.looks_ahead |= option.looks_ahead;
            solved &= option.solved();
            length = std::min(length, option.shortest);
        }
        if (solved) result.shortest = length;
        break;
    }
    case TermKind::Repeat: {
        const auto node = as<RepeatNode>(term);
        const Facts &body = facts[node.body];
        assert((node.least == 0 || !body.nullable || body.looks_ahead) && "`repeat` gives a nullable body no minimum");
        result.nullable = node.least == 0;
        result.looks_ahead = body.looks_ahead;
        if (body.solved()) result.shortest = times(body.shortest, node.least);
        break;
    }
    case TermKind::Intersection: {
        const Span<Term> parts = members(term);
        result.nullable = std::all_of(parts.begin(), parts.end(), [&](Term part) { return nullable(part); });
        break;
    }
    case TermKind::Complement: result.nullable = !nullable(as<ComplementNode>(term).body); break;
    case TermKind::Sized: {
        const auto node = as<SizedNode>(term);
        result.nullable = node.least == 0 && nullable(node.body);
        break;
    }
    case TermKind::Multiple: result.nullable = as<MultipleNode>(term).remainder == 0; break;
    case TermKind::Lookahead: result.looks_ahead = true; break;
    case TermKind::Loop: {
        const auto node = as<LoopNode>(term);
        result.nullable = as<RepeatNode>(node.repeat).least == 0 && nullable(node.rest);
        break;
    }
    }
    assert(!result.solved() || result.nullable == (result.shortest == 0));
    return result;
}

Term Terms::chars(const CharSet &set) { return set.empty() ? NOTHING : make(TermKind::CharClass, set); }

CharSet Terms::char_set(Term term) const {
    const Span<Range> set = ranges(term);
    return CharSet(set.begin(), set.end());
}

Term Terms::words(const std::vector<Chars> &texts) {
    std::vector<WordId> ids;
    for (const Chars &text : texts) {
        spend_freely(2 + text.size() / 16);
        ids.push_back(word_texts.intern(text));
    }
    return word_list(std::move(ids));
}

Term Terms::word_list(std::vector<WordId> ids) {
    std::sort(ids.begin(), ids.end(), [&](WordId a, WordId b) {
        spend_freely(1);
        const Span<Char> x = word_texts[a], y = word_texts[b];
        return std::lexicographical_compare(x.begin(), x.end(), y.begin(), y.end());
    });
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return word_range({word_lists.intern(ids), 0, Index(ids.size()), 0});
}

Term Terms::word_range(const WordsNode &node) {
    if (node.begin == node.end) return NOTHING;
    if (node.end - node.begin == 1 && suffix(node, node.begin).size == 0) return EMPTY_TEXT;
    spend_freely((node.end - node.begin) / 4);
    return make(node);
}

// Merges lists of like size only, so that adding n words one by one copies n log n of them.
Term Terms::with_word(Term word_set, const Chars &text) {
    assert(word_set == NOTHING || is_word_set(word_set));
    if (text.empty()) return either({word_set, EMPTY_TEXT});
    TermList lists = flatten(TermKind::Union, {word_set});
    std::vector<WordId> merged{word_texts.intern(text)};
    const auto is_no_longer = [&](Term list) {
        return kind(list) == TermKind::Words && as<WordsNode>(list).end <= merged.size();
    };
    while (true) {
        const auto peer = std::find_if(lists.begin(), lists.end(), is_no_longer);
        if (peer == lists.end()) break;
        const Span<WordId> more = word_lists[as<WordsNode>(*peer).list];
        merged.insert(merged.end(), more.begin(), more.end());
        lists.erase(peer);
    }
    lists.push_back(word_list(std::move(merged)));
    return either(std::move(lists));
}

bool Terms::is_word_set(Term term) const {
    const TermList options = flatten(TermKind::Union, {term});
    return std::all_of(options.begin(), options.end(),
                       [&](Term option) { return kind(option) == TermKind::Words || option == EMPTY_TEXT; });
}

Term Terms::concat(Term head, Term tail) {
    if (head == NOTHING || tail == NOTHING) return NOTHING;
    if (head == EMPTY_TEXT) return tail;
    if (tail == EMPTY_TEXT) return head;
    const auto is_optional = [&](Term term) { return nullable(term) && is_sealed(term); };
    if ((head == ANY_TEXT && is_optional(tail)) || (tail == ANY_TEXT && is_optional(head))) return ANY_TEXT;
    return make(ConcatNode{head, tail});
}

// Replaces each term of that kind with its members.
TermList Terms::flatten(TermKind set_kind, const TermList &terms) const {
    TermList flat;
    flat.reserve(terms.size() + 1);
    for (Term term : terms) {
        if (kind(term) == set_kind) {
            if (members(term).size > FEW_MEMBERS) spend(members(term).size);
            flat.insert(flat.end(), members(term).begin(), members(term).end());
        } else {
            flat.push_back(term);
        }
    }
    return flat;
}

Term Terms::make_set(TermKind set_kind, TermList terms, Term neutral) {
    terms.erase(std::remove(terms.begin(), terms.end(), neutral), terms.end());
    sort_unique(terms);
    if (terms.empty()) return neutral;
    if (terms.size() == 1) return terms.front();
    assert(std::none_of(terms.begin(), terms.end(), [&](Term term) { return kind(term) == set_kind; }));
    return make(set_kind, terms);
}

// a x{0,3} b | a x{2,5} b is a x{0,5} b. Without this, searching for a counted pattern keeps a state for every
// start, and counting words one for every way to split them.
void Terms::unite_repeats(TermList &options) {
    std::vector<CountedOption> repeats;
    const auto note = [&](Index option, Term before, Term part, Term after) {
        if (kind(part) != TermKind::Repeat) return;
        const auto node = as<RepeatNode>(part);
        repeats.push_back({before, node.body, after, node.least, node.most, option});
    };
    for (Index i = 0; i < options.size(); i++) {
        note(i, EMPTY_TEXT, options[i], EMPTY_TEXT);
        if (kind(options[i]) != TermKind::Concat) continue;
        const auto node = as<ConcatNode>(options[i]);
        note(i, EMPTY_TEXT, node.head, node.tail);
        note(i, node.head, node.tail, EMPTY_TEXT);
    }
    std::sort(repeats.begin(), repeats.end());
    for (size_t begin = 0, end = 0; begin < repeats.size(); begin = end) {
        const CountedOption &first = repeats[begin];
        Count most = first.most;
        for (end = begin + 1; end < repeats.size(); end++) {
            const CountedOption &next = repeats[end];
            if (next.context() != first.context() || one_less(next.least) > most) break;
            most = std::max(most, next.most);
        }
        for (size_t i = begin; i < end; i++)
            if (repeats[i].least != first.least || repeats[i].most != most) options[repeats[i].option] = NOTHING;
        if (most != first.most)
            options.push_back(concat(first.before, concat(repeat(first.body, first.least, most), first.after)));
    }
}

Term Terms::either(TermList options) {
    if (options.size() == 1) return options.front();
    options = flatten(TermKind::Union, options);
    unite_repeats(options);
    if (std::find(options.begin(), options.end(), ANY_TEXT) != options.end()) return ANY_TEXT;
    return make_set(TermKind::Union, std::move(options), NOTHING);
}

Term Terms::both(TermList parts) {
    // Bounds on the length move outward, where they stay counters.
    Count least = 0, most = UNBOUNDED;
    const auto lift_bounds = [&](const auto &node) {
        least = std::max(least, node.least);
        most = std::min(most, node.most);
    };
    for (Term &part : parts) {
        assert(is_sealed(part));
        if (kind(part) == TermKind::Sized) {
            lift_bounds(as<SizedNode>(part));
            part = as<SizedNode>(part).body;
        } else if (kind(part) == TermKind::Repeat && as<RepeatNode>(part).body == ANY_CHAR) {
            lift_bounds(as<RepeatNode>(part));
            part = ANY_TEXT;
        }
    }
    parts = flatten(TermKind::Intersection, parts);
    std::sort(parts.begin(), parts.end());
    const auto is_part = [&](Term term) { return std::binary_search(parts.begin(), parts.end(), term); };
    if (is_part(NOTHING)) return NOTHING;
    for (Term part : parts)
        if (kind(part) == TermKind::Complement && is_part(as<ComplementNode>(part).body)) return NOTHING;
    if (is_part(EMPTY_TEXT)) {
        const bool all_nullable = std::all_of(parts.begin(), parts.end(), [&](Term part) { return nullable(part); });
        return least == 0 && all_nullable ? EMPTY_TEXT : NOTHING;
    }
    return sized(make_set(TermKind::Intersection, std::move(parts), ANY_TEXT), least, most);
}

Term Terms::complement(Term term) {
    assert(is_sealed(term));
    if (term == NOTHING) return ANY_TEXT;
    if (term == ANY_TEXT) return NOTHING;
    if (kind(term) == TermKind::Complement) return as<ComplementNode>(term).body;
    return make(ComplementNode{term});
}

Term Terms::repeat(Term body, Count least, Count most) {
    if (least > most) return NOTHING;
    if (most == 0 || body == EMPTY_TEXT) return EMPTY_TEXT;
    if (body == NOTHING) return least == 0 ? EMPTY_TEXT : NOTHING;
    const bool optional = nullable(body) && is_sealed(body);
    if (optional) least = 0;
    if (most == 1 && (least == 1 || optional)) return body;
    if (kind(body) == TermKind::Repeat && is_sealed(body)) {
        const auto inner = as<RepeatNode>(body);
        if (inner.least <= 1) {  // (x{1,b}){c,d} is x{c,bd}.
            const Size total = std::min<Size>(Size(inner.most) * most, UNBOUNDED);
            return repeat(inner.body, least, Count(total));
        }
    }
    return make(RepeatNode{body, least, most});
}

Term Terms::sized(Term term, Count least, Count most) {
    assert(is_sealed(term));
    if (least == 0 && most == UNBOUNDED) return term;
    if (least > most || term == NOTHING) return NOTHING;
    if (most == 0 || term == EMPTY_TEXT) return least == 0 && nullable(term) ? EMPTY_TEXT : NOTHING;
    if (kind(term) == TermKind::Sized) {
        const auto inner = as<SizedNode>(term);
        return sized(inner.body, std::max(least, inner.least), std::min(most, inner.most));
    }
    if (kind(term) == TermKind::Repeat) {
        const auto inner = as<RepeatNode>(term);
        if (kind(inner.body) == TermKind::CharClass)
            return repeat(inner.body, std::max(least, inner.least), std::min(most, inner.most));
    }
    if (least > 0 && facts[term].solved() && facts[term].shortest >= least) return sized(term, 0, most);
    return make(SizedNode{term, least, most});
}

Term Terms::multiple(Count divisor, Count remainder) {
    assert(remainder < divisor);
    return make(MultipleNode{divisor, remainder});
}

Term Terms::lookahead(Term term, bool negated) {
    return make(LookaheadNode{term, negated ? LookaheadNode::Negative : LookaheadNode::Positive});
}

// A lookahead becomes an intersection with all that follows it.
Term Terms::seal(Term term, Term rest) {
    assert(is_sealed(rest));
    if (is_sealed(term) || rest == NOTHING) return concat(term, rest);
    if (const Term known = sealed.find(term, rest); known != none<Term>) return known;
    sealing.run({term, rest}, [this](const auto &pair) {
        if (sealed.find(pair.first, pair.second) == none<Term>)
            sealed.set(pair.first, pair.second, seal_parts(pair.first, pair.second));
    });
    return sealed.find(term, rest);
}

Term Terms::seal_parts(Term term, Term rest) {
    Term result = rest;
    if (kind(term) == TermKind::Lookahead) {
        const auto node = as<LookaheadNode>(term);
        const Term demand = seal(node.body, ANY_TEXT);
        result = both({node.sense == LookaheadNode::Negative ? complement(demand) : demand, rest});
    } else if (kind(term) == TermKind::Union) {
        TermList options;
        spend_freely(members(term).size);
        for (Term option : members(term)) options.push_back(seal(option, rest));
        result = either(std::move(options));
    } else if (kind(term) == TermKind::Concat) {
        TermList chain;  // A loop, since a chain can be too long to recurse over.
        Term link = term;
        for (; kind(link) == TermKind::Concat && !is_sealed(link); link = as<ConcatNode>(link).tail)
            chain.push_back(as<ConcatNode>(link).head);
        chain.push_back(link);
        spend_freely(chain.size());
        for (auto part = chain.rbegin(); part != chain.rend(); ++part) result = seal(*part, result);
    } else {
        result = make(LoopNode{term, rest});
    }
    assert(is_sealed(result));
    return result;
}

}  // namespace localgen

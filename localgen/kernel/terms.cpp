// Builds terms in a normal form, which keeps the number of their derivatives finite and small.
#include "terms.hpp"

namespace localgen {

Terms::Terms() {
    make({Nothing});
    make({EmptyText});
    repeat(chars(EVERY_CHAR), 0, UNBOUNDED);
}

size_t Terms::bytes() const {
    return nodes.bytes() + spellings.bytes() + word_lists.bytes() + facts.size() * sizeof(Facts) + edge_bytes +
           sealed.bytes() + restricted.bytes() + surveys.size() * 48 + lexer_bytes;
}

Term Terms::make(const Id *node, size_t size) {
    spend(size);
    const Term term = nodes.intern(node, size);
    if (term == facts.size()) facts.push_back(describe(term));
    return term;
}

Terms::Facts Terms::describe(Term term) const {
    const Span node = args(term);
    Facts result;
    bool solved = true;
    const auto part = [&](Term child) {
        result.looks_ahead |= facts[child].looks_ahead;
        solved &= facts[child].shortest != UNSOLVED;
        return std::min(facts[child].shortest, NEVER);
    };
    Size length = NEVER;
    switch (kind(term)) {
    case Nothing: break;
    case EmptyText: length = 0; break;
    case Chars: length = 1; break;
    case Words:
        for (Id i = node[1]; i < node[2]; i++)
            length = std::min<Size>(length, spellings[word_lists[node[0]][i]].size - node[3]);
        break;
    case Concat: length = plus(part(node[0]), part(node[1])); break;
    case Either:
        for (Term option : node) length = std::min(length, part(option));
        break;
    case Repeat: length = times(part(node[0]), node[1]); break;
    case Both:
        solved = false, length = !std::all_of(node.begin(), node.end(), [&](Term t) { return nullable(t); });
        break;
    case Not: solved = false, length = nullable(node[0]); break;
    case Sized: solved = false, length = node[1] > 0 || !nullable(node[0]); break;
    case Multiple: solved = false, length = node[1]; break;
    case Stride: length = stride_length(node); break;
    case Ahead: solved = false, result.looks_ahead = true; break;
    case Loop: solved = false, length = args(node[0])[1] > 0 || !nullable(node[1]); break;
    }
    result.nullable = length == 0;
    if (!solved && kind(term) == Concat) result.nullable = nullable(node[0]) && nullable(node[1]);
    if (!solved && kind(term) == Either)
        result.nullable = std::any_of(node.begin(), node.end(), [&](Term t) { return nullable(t); });
    if (solved) result.shortest = length;
    return result;
}

Term Terms::chars(const CharSet &set) {
    if (set.empty()) return NOTHING;
    Ids node{Chars};
    for (const Range &range : set) node.insert(node.end(), {range.low, range.high});
    return make(node.data(), node.size());
}

CharSet Terms::char_set(Term term) const {
    CharSet set;
    const Span node = args(term);
    for (Id i = 0; i < node.size; i += 2) set.push_back({node[i], node[i + 1]});
    return set;
}

Term Terms::words(const std::vector<Ids> &texts) {
    Ids ids;
    for (const Ids &text : texts) ids.push_back(spellings.intern(text));
    return word_list(std::move(ids));
}

Term Terms::word_list(Ids ids) {
    std::sort(ids.begin(), ids.end(), [&](Id a, Id b) {
        const Span x = spellings[a], y = spellings[b];
        return std::lexicographical_compare(x.begin(), x.end(), y.begin(), y.end());
    });
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return word_range(word_lists.intern(ids), 0, Id(ids.size()), 0);
}

// The words begin..end of a sorted list, less the `offset` characters that they share: a trie, never built.
Term Terms::word_range(Id list, Id begin, Id end, Id offset) {
    if (begin == end) return NOTHING;
    if (end - begin == 1 && spellings[word_lists[list][begin]].size == offset) return EMPTY_TEXT;
    return make({Words, list, begin, end, offset});
}

// Merges lists of like size only, so that adding n words one by one copies n log n of them.
Term Terms::with_word(Term word_set, const Ids &text) {
    if (text.empty()) return either({word_set, EMPTY_TEXT});
    Ids lists = flatten(Either, {word_set}), merged{spellings.intern(text)};
    for (;;) {
        const auto peer = std::find_if(lists.begin(), lists.end(), [&](Term list) {
            return kind(list) == Words && args(list)[2] <= merged.size();
        });
        if (peer == lists.end()) break;
        const Span members = word_lists[args(*peer)[0]];
        merged.insert(merged.end(), members.begin(), members.end());
        lists.erase(peer);
    }
    lists.push_back(word_list(std::move(merged)));
    return either(std::move(lists));
}

bool Terms::is_word_set(Term term) const {
    const Ids options = flatten(Either, {term});
    return std::all_of(options.begin(), options.end(), [&](Term t) { return kind(t) == Words || t == EMPTY_TEXT; });
}

Term Terms::concat(Term head, Term tail) {
    if (head == NOTHING || tail == NOTHING) return NOTHING;
    if (head == EMPTY_TEXT) return tail;
    if (tail == EMPTY_TEXT) return head;
    if ((head == ANY_TEXT || tail == ANY_TEXT) && nullable(head) && nullable(tail) && usable(head) && usable(tail))
        return ANY_TEXT;
    return make({Concat, head, tail});
}

Ids Terms::flatten(Kind set_kind, const Ids &members) const {
    Ids flat;
    flat.reserve(members.size() + 1);
    for (Term member : members) {
        if (kind(member) == set_kind)
            flat.insert(flat.end(), args(member).begin(), args(member).end());
        else
            flat.push_back(member);
    }
    return flat;
}

Term Terms::make_set(Kind set_kind, Ids members, Term neutral) {
    members.erase(std::remove(members.begin(), members.end(), neutral), members.end());
    sort_unique(members);
    if (members.size() <= 1) return members.empty() ? neutral : members[0];
    members.insert(members.begin(), set_kind);
    return make(members.data(), members.size());
}

// a x{0,3} b adds nothing to a x{0,5} b. Without this, searching for a counted pattern keeps a state for every
// start, and counting words one for every way to split them.
void Terms::drop_shorter_repeats(Ids &options) const {
    std::vector<std::array<Id, 5>> repeats;  // before, body, after, most, index
    const auto note = [&](Id index, Term before, Term part, Term after) {
        if (kind(part) == Repeat && args(part)[1] == 0)
            repeats.push_back({before, args(part)[0], after, args(part)[2], index});
    };
    for (Id i = 0; i < options.size(); i++) {
        note(i, EMPTY_TEXT, options[i], EMPTY_TEXT);
        if (kind(options[i]) != Concat) continue;
        const Span parts = args(options[i]);
        note(i, EMPTY_TEXT, parts[0], parts[1]);
        note(i, parts[0], parts[1], EMPTY_TEXT);
    }
    std::sort(repeats.begin(), repeats.end());
    for (size_t i = 1; i < repeats.size(); i++) {
        const auto &shorter = repeats[i - 1], &longer = repeats[i];
        if (std::equal(shorter.begin(), shorter.begin() + 3, longer.begin()) && shorter[3] < longer[3])
            options[shorter[4]] = NOTHING;
    }
}

Term Terms::either(Ids options) {
    if (options.size() == 1) return options[0];
    options = flatten(Either, options);
    if (std::count(options.begin(), options.end(), ANY_TEXT)) return ANY_TEXT;
    drop_shorter_repeats(options);
    return make_set(Either, std::move(options), NOTHING);
}

Term Terms::both(Ids parts) {
    Id least = 0, most = UNBOUNDED;
    for (Term &part : parts) {  // Lengths move outward, where they stay counters.
        if (kind(part) != Sized && !(kind(part) == Repeat && args(part)[0] == ANY_CHAR)) continue;
        least = std::max(least, args(part)[1]);
        most = std::min(most, args(part)[2]);
        part = kind(part) == Sized ? args(part)[0] : ANY_TEXT;
    }
    parts = flatten(Both, parts);
    const auto has = [&](Term term) { return std::count(parts.begin(), parts.end(), term) > 0; };
    if (has(NOTHING)) return NOTHING;
    for (Term part : parts)
        if (kind(part) == Not && has(args(part)[0])) return NOTHING;
    if (has(EMPTY_TEXT))
        return least == 0 && std::all_of(parts.begin(), parts.end(), [&](Term t) { return nullable(t); }) ? EMPTY_TEXT
                                                                                                          : NOTHING;
    return sized(make_set(Both, std::move(parts), ANY_TEXT), least, most);
}

Term Terms::complement(Term term) {
    if (term == NOTHING) return ANY_TEXT;
    if (term == ANY_TEXT) return NOTHING;
    return kind(term) == Not ? args(term)[0] : make({Not, term});
}

Term Terms::repeat(Term body, Id least, Id most) {
    if (least > most) return NOTHING;
    if (most == 0 || body == EMPTY_TEXT) return EMPTY_TEXT;
    if (body == NOTHING) return least ? NOTHING : EMPTY_TEXT;
    if (nullable(body) && usable(body)) least = 0;
    if (most == 1 && (least == 1 || (nullable(body) && usable(body)))) return body;
    if (kind(body) == Repeat && usable(body) && args(body)[1] <= 1) {  // (x{1,b}){c,d} is x{c,bd}.
        const Size total = std::min<Size>(Size(args(body)[2]) * most, UNBOUNDED);
        return repeat(args(body)[0], least, Id(total));
    }
    return make({Repeat, body, least, most});
}

Term Terms::sized(Term term, Id least, Id most) {
    if (least == 0 && most == UNBOUNDED) return term;
    if (least > most || term == NOTHING) return NOTHING;
    if (most == 0 || term == EMPTY_TEXT) return least == 0 && nullable(term) ? EMPTY_TEXT : NOTHING;
    const Span node = args(term);
    if (kind(term) == Sized) return sized(node[0], std::max(least, node[1]), std::min(most, node[2]));
    if (kind(term) == Repeat && kind(node[0]) == Chars)
        return repeat(node[0], std::max(least, node[1]), std::min(most, node[2]));
    if (least && facts[term].shortest != UNSOLVED && facts[term].shortest >= least) return sized(term, 0, most);
    return make({Sized, term, least, most});
}

Term Terms::multiple(Id divisor, Id remainder) { return make({Multiple, divisor, remainder}); }

Term Terms::ahead(Term term, bool negated) { return make({Ahead, term, negated}); }

Term Terms::seal(Term term, Term rest) {
    if (usable(term) || rest == NOTHING) return concat(term, rest);
    if (const Term known = sealed.find(term, rest); known != NONE) return known;
    const Span node = args(term);
    Term result = rest;
    if (kind(term) == Ahead) {
        const Term demand = seal(node[0], ANY_TEXT);
        result = both({node[1] ? complement(demand) : demand, rest});
    } else if (kind(term) == Either) {
        Ids options;
        for (Term option : node) options.push_back(seal(option, rest));
        result = either(std::move(options));
    } else if (kind(term) == Concat) {
        Ids chain;
        Term link = term;
        for (; kind(link) == Concat && !usable(link); link = args(link)[1]) chain.push_back(args(link)[0]);
        chain.push_back(link);
        for (size_t i = chain.size(); i--;) result = seal(chain[i], result);
    } else {
        result = make({Loop, term, rest});
    }
    sealed.set(term, rest, result);
    return result;
}

}  // namespace localgen

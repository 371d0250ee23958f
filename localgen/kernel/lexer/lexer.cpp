#include "lexer/lexer.hpp"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <tuple>
#include <utility>

#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t MOST_SCANNED_EDGES = 5;
constexpr size_t KEY_BYTES = 64;  // A state's entry in `keys`.

constexpr Count QUOTE = 1;  // Its length, which every state inside a string owes.
constexpr Count HEX_DIGITS = 4;
constexpr Count HEX_ESCAPE = 2 + HEX_DIGITS;  // With its backslash and its letter.

const CharSet UNESCAPED = {{0x20, 0x21}, {0x23, 0x5B}, {0x5D, LAST_CHAR}};
const CharSet HEX_ONLY = {{0x00, 0x07}, {0x0B, 0x0B}, {0x0E, 0x1F}};

void add_edge(Lexer::State &state, unsigned low, unsigned high, DfaState target) {
    if (target != DEAD && low <= high) state.edges.push_back({uint8_t(low), uint8_t(high), target});
}

void add_edge(Lexer::State &state, unsigned byte, DfaState target) { add_edge(state, byte, byte, target); }

// Examples read best in letters and digits.
int awkwardness(uint8_t byte) {
    if (byte >= 'a' && byte <= 'z') return 0;
    if (byte >= '0' && byte <= '9') return 1;
    if (byte >= 'A' && byte <= 'Z') return 2;
    if (byte > ' ' && byte != LAST_ASCII) return 3;
    if (byte == ' ') return 4;
    return byte == '\n' ? 5 : 6;
}

}  // namespace

Lexer::Lexer(std::shared_ptr<Terms> shared_terms, const CharSet &alphabet)
    : terms(std::move(shared_terms)), has_quote(covers(alphabet, '"', '"')) {
    for (Spelling spelling : {Spelling::Raw, Spelling::Canonical, Spelling::Portable, Spelling::Free})
        forms[raw(spelling)] = find_forms(alphabet, spelling);
    keys.intern_one({Mode::Dead});
    states.push_back({});
    states[DEAD].expanded = true;
}

Lexer::Forms Lexer::find_forms(const CharSet &alphabet, Spelling spelling) {
    const auto has = [&](Char c) { return covers(alphabet, c, c); };
    const bool has_escapes = spelling != Spelling::Raw && has('\\');
    Forms result;
    result.raw = spelling == Spelling::Raw ? alphabet : common(alphabet, UNESCAPED);
    if (has_escapes && has('u') && covers(alphabet, '0', '9') && covers(alphabet, 'a', 'f')) {
        result.hex = spelling == Spelling::Free ? EVERY_CHAR : HEX_ONLY;
        if (spelling == Spelling::Portable) result.hex.push_back({LAST_ASCII, LAST_CHAR});
        result.hex = normalized(result.hex);
    }
    result.escaped = result.hex;
    for (const ShortEscape &escape : SHORT_ESCAPES) {
        if (!has_escapes || !has(escape.letter)) continue;
        if (escape.letter == '/' && spelling != Spelling::Free) continue;
        result.short_escapes.push_back(escape);
        result.escaped.push_back({escape.meaning, escape.meaning});
    }
    result.escaped = normalized(result.escaped);
    CharSet writable = result.escaped;
    writable.insert(writable.end(), result.raw.begin(), result.raw.end());
    result.writable = terms->chars(normalized(writable));
    return result;
}

DfaState Lexer::make(const Key &key, Size rest, Count owed, bool accepting) {
    if (rest == NEVER) return DEAD;
    const DfaState state = keys.intern_one(key);
    if (states.has(state)) return state;
    assert(state == states.next_id());
    states.push_back({rest, owed, accepting});
    terms->lexer_bytes += sizeof(State) + KEY_BYTES;
    return state;
}

Term Lexer::spellable(Term term, Spelling spelling) {
    if (spelling != Spelling::Raw && !has_quote) return Terms::NOTHING;
    const Term writable = forms_of(spelling).writable;
    return writable == Terms::NOTHING ? terms->both({term, Terms::EMPTY_TEXT}) : terms->within(term, writable);
}

Lexeme Lexer::lexeme(Term term, Spelling spelling, OpeningQuote quote, Term used_words) {
    term = spellable(term, spelling);
    if (used_words != Terms::NOTHING) term = terms->both({term, terms->complement(used_words)});
    if (spelling == Spelling::Raw) return {between(term, spelling), DEAD};
    const auto [allowed, excluded] = terms->split_exceptions(term);
    if (quote == OpeningQuote::Included) return {opening(allowed, spelling), opening(excluded, spelling)};
    return {between(allowed, spelling), between(excluded, spelling)};
}

DfaState Lexer::joined(Lexeme lexeme) {
    if (lexeme.excluded == DEAD || !between_chars(lexeme.state)) return lexeme.state;
    const Key &key = keys.one(lexeme.state), &excluded = keys.one(lexeme.excluded);
    assert(excluded.mode == key.mode && "both have read the same bytes");
    const Term term = terms->both({key.term, terms->complement(excluded.term)});
    return key.mode == Mode::Between ? between(term, key.spelling) : opening(term, key.spelling);
}

DfaState Lexer::relax(DfaState state, Count reach, Count &horizon) {
    const Key &key = keys.one(state);
    if (key.mode != Mode::Between) return state;
    return between(terms->relax(key.term, reach, horizon), key.spelling);
}

DfaState Lexer::between(Term term, Spelling spelling) {
    const Key key{Mode::Between, term, spelling};
    if (spelling == Spelling::Raw) return make(key, terms->shortest(term), 0, terms->nullable(term));
    return make(key, terms->shortest(term), QUOTE);
}

DfaState Lexer::opening(Term term, Spelling spelling) {
    return make({Mode::Opening, term, spelling}, terms->shortest(term), 2 * QUOTE);
}

// The first edge that ends at or after `c`, if any.
const Edge *Lexer::edge_from(Term term, Char c) {
    const Edges &edges = terms->edges(term);
    const auto found = first_reaching(edges, c);
    return found == edges.end() ? nullptr : &*found;
}

// The fewest characters that finish a term after one character of `set` from `low` to `high`.
Size Lexer::rest_after(Term term, const CharSet &set, Char low, Char high) {
    const Edges &edges = terms->edges(term);
    Size rest = NEVER;
    for (auto edge = first_reaching(edges, low); edge != edges.end() && edge->low <= high; ++edge)
        if (overlaps(set, std::max(low, edge->low), std::min(high, edge->high)))
            rest = std::min(rest, terms->shortest(edge->target));
    return rest;
}

DfaState Lexer::skip_char(Term target, Spelling spelling, Count missing) {
    if (missing == 0) return between(target, spelling);
    return make({Mode::SkipChar, target, spelling, {0, missing, 0}}, terms->shortest(target), missing + QUOTE);
}

DfaState Lexer::in_char(Term term, Spelling spelling, PartialChar partial) {
    const CharSet &unescaped = forms_of(spelling).raw;
    const Char low = partial.low(), high = partial.high();
    const Edge *edge = edge_from(term, low);
    if (!edge || low > high) return DEAD;
    const bool none_overlong = low == partial.base;
    if (none_overlong && edge->low <= low && high <= edge->high && covers(unescaped, low, high))
        return skip_char(edge->target, spelling, partial.missing);
    const Size rest = rest_after(term, unescaped, low, high);
    return make({Mode::InChar, term, spelling, partial}, rest, partial.missing + QUOTE);
}

// Inside a hex escape whose digits so far make `base`. A surrogate is only ever half of a pair.
DfaState Lexer::in_hex(Term term, Spelling spelling, Char base, Count missing, Char high_surrogate) {
    const CharSet &hex = forms_of(spelling).hex;
    const Char top = base + (Char(1) << (4 * missing)) - 1;
    Size single = NEVER;  // The rest, if this escape ends a character.
    Size pair = NEVER;    // The rest, if it is the first of two.
    if (high_surrogate == 0) {
        single = rest_after(term, hex, base, top);
        if (top >= FIRST_HIGH_SURROGATE && base <= LAST_HIGH_SURROGATE)
            pair = rest_after(term, hex, join_surrogates(std::max(base, FIRST_HIGH_SURROGATE), FIRST_LOW_SURROGATE),
                              join_surrogates(std::min(top, LAST_HIGH_SURROGATE), LAST_LOW_SURROGATE));
    } else if (top >= FIRST_LOW_SURROGATE && base <= LAST_LOW_SURROGATE) {
        single = rest_after(term, hex, join_surrogates(high_surrogate, std::max(base, FIRST_LOW_SURROGATE)),
                            join_surrogates(high_surrogate, std::min(top, LAST_LOW_SURROGATE)));
    }
    if (missing > 0) {
        const Count owed = missing + (pair < single ? HEX_ESCAPE : 0) + QUOTE;
        return make({Mode::Hex, term, spelling, {base, missing, 0}, high_surrogate}, std::min(single, pair), owed);
    }
    if (single == NEVER) return make({Mode::PairSlash, term, spelling, {}, base}, pair, HEX_ESCAPE + QUOTE);
    const Char c = high_surrogate == 0 ? base : join_surrogates(high_surrogate, base);
    return between(edge_from(term, c)->target, spelling);
}

void Lexer::add_edges_between(DfaState id, State &state) {
    const Term term = keys.one(id).term;
    const Spelling spelling = keys.one(id).spelling;
    const Forms &form = forms_of(spelling);
    const Edges &edges = terms->edges(term);

    CharSet looping;
    for (const Edge &edge : edges) {
        if (edge.target == term) looping.push_back({edge.low, edge.high});
        if (edge.low > LAST_ASCII) continue;
        const DfaState target = between(edge.target, spelling);
        for (const Range &range : form.raw) {
            if (range.low > LAST_ASCII) break;
            add_edge(state, std::max(edge.low, range.low), std::min({edge.high, range.high, LAST_ASCII}), target);
        }
    }
    for (const ByteEdge &edge : state.edges) {
        if (edge.target != id) continue;
        for (unsigned c = std::max<unsigned>(edge.low, FIRST_OWN_KIND); c <= edge.high; c++) state.loops.add(c);
    }

    if (!edges.empty() && edges.back().high > LAST_ASCII) {
        for (unsigned lead = FIRST_LEAD; lead <= LAST_LEAD; lead++)
            add_edge(state, lead, in_char(term, spelling, PartialChar::after_lead(uint8_t(lead))));
        const auto loops_beyond_ascii = [&](const Range &range) {
            return range.high <= LAST_ASCII || covers(looping, std::max(range.low, LAST_ASCII + 1), range.high);
        };
        if (std::all_of(form.raw.begin(), form.raw.end(), loops_beyond_ascii)) state.loops.add(NON_ASCII);
    }

    if (spelling == Spelling::Raw) return;
    if (terms->nullable(term)) add_edge(state, '"', make({Mode::Closed}, 0, 0, true));
    const Size rest = rest_after(term, form.escaped, 0, LAST_CHAR);
    add_edge(state, '\\', make({Mode::Escape, term, spelling}, rest, HEX_ESCAPE - 1 + QUOTE));
}

void Lexer::add_edges(DfaState id, State &state) {
    const auto [mode, term, spelling, partial, high_surrogate] = keys.one(id);
    switch (mode) {
    case Mode::Dead:
    case Mode::Closed: break;
    case Mode::Opening: add_edge(state, '"', between(term, spelling)); break;
    case Mode::Between: add_edges_between(id, state); break;
    case Mode::SkipChar:
        add_edge(state, FIRST_CONTINUATION, LAST_CONTINUATION, skip_char(term, spelling, partial.missing - 1));
        break;
    case Mode::InChar:
        for (unsigned byte = FIRST_CONTINUATION; byte <= LAST_CONTINUATION; byte++)
            add_edge(state, byte, in_char(term, spelling, partial.after(uint8_t(byte))));
        break;
    case Mode::Escape:
        for (const ShortEscape &escape : forms_of(spelling).short_escapes) {
            const Edge *edge = edge_from(term, escape.meaning);
            if (edge && edge->low <= escape.meaning) add_edge(state, escape.letter, between(edge->target, spelling));
        }
        add_edge(state, 'u', in_hex(term, spelling, 0, HEX_DIGITS, 0));
        break;
    case Mode::Hex:
        for (Char digit = 0; digit < 16; digit++) {
            const Count left = partial.missing - 1;
            const DfaState target = in_hex(term, spelling, partial.base | (digit << (4 * left)), left, high_surrogate);
            const uint8_t lower = "0123456789abcdef"[digit], upper = "0123456789ABCDEF"[digit];
            add_edge(state, lower, target);
            if (upper != lower && spelling != Spelling::Canonical) add_edge(state, upper, target);
        }
        break;
    case Mode::PairSlash: {
        const Key key{Mode::PairU, term, spelling, {}, high_surrogate};
        add_edge(state, '\\', make(key, state.rest, HEX_ESCAPE - 1 + QUOTE));
        break;
    }
    case Mode::PairU: add_edge(state, 'u', in_hex(term, spelling, 0, HEX_DIGITS, high_surrogate)); break;
    }
}

const Lexer::State &Lexer::expand(DfaState id) {
    State &state = states[id];  // Survives the states that `add_edges` adds.
    state.edges.clear();        // An earlier try may have run out of work.
    add_edges(id, state);
    spend(cost::DFA_STATE + 2 * state.edges.size());
    std::sort(state.edges.begin(), state.edges.end(),
              [](const ByteEdge &a, const ByteEdge &b) { return a.low < b.low; });

    terms->lexer_bytes += ALLOCATION_BYTES + state.edges.capacity() * sizeof(ByteEdge);
    if (state.edges.size() > MOST_SCANNED_EDGES) {
        state.table.reset(new DfaState[256]);  // Only the bytes in `first` are ever read.
        terms->lexer_bytes += 256 * sizeof(DfaState);
    }
    for (const ByteEdge &edge : state.edges) {
        for (unsigned byte = edge.low; byte <= edge.high; byte++) {
            assert(!state.first.has(byte) && "one edge a byte");
            state.first.add(byte);
            if (state.table) state.table[byte] = edge.target;
        }
    }
    state.expanded = true;
    return state;
}

uint8_t Lexer::shortest_byte(DfaState state) {
    std::tuple<Size, Count, int, uint8_t> best{NEVER, 0, 0, 0};
    for (const ByteEdge &edge : (*this)[state].edges) {
        const State &target = states[edge.target];
        for (uint8_t wish : {'a', '0', 'A', '!', '\n'}) {
            const uint8_t byte = std::clamp(wish, edge.low, edge.high);
            best = std::min(best, {target.rest, target.owed, awkwardness(byte), byte});
        }
    }
    return std::get<uint8_t>(best);
}

}  // namespace localgen

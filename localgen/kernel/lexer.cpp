#include "lexer.hpp"

namespace localgen {
namespace {

constexpr size_t MOST_SCANNED_EDGES = 5;

const CharSet UNESCAPED = {{0x20, 0x21}, {0x23, 0x5B}, {0x5D, LAST_CHAR}};
const CharSet HEX_ONLY = {{0x00, 0x07}, {0x0B, 0x0B}, {0x0E, 0x1F}};

void add_edge(Lexer::State &state, unsigned low, unsigned high, LexState target) {
    if (target != DEAD && low <= high) state.edges.push_back({uint8_t(low), uint8_t(high), target});
}

// Examples read best in letters and digits.
int awkwardness(uint8_t byte) {
    if (byte >= 'a' && byte <= 'z') return 0;
    if (byte >= '0' && byte <= '9') return 1;
    if (byte >= 'A' && byte <= 'Z') return 2;
    return byte > ' ' && byte != 0x7F ? 3 : byte == ' ' ? 4 : byte == '\n' ? 5 : 6;
}

}  // namespace

Lexer::Lexer(std::shared_ptr<Terms> shared, const CharSet &alphabet) : terms(std::move(shared)) {
    const auto has = [&](Id c) { return covers(alphabet, c, c); };
    const bool has_hex = has('\\') && has('u') && covers(alphabet, '0', '9') && covers(alphabet, 'a', 'f');
    has_quote = has('"');
    for (Spelling spelling : {Spelling::Raw, Spelling::Canonical, Spelling::Portable, Spelling::Free}) {
        Forms &form = forms[Id(spelling)];
        form.raw = spelling == Spelling::Raw ? alphabet : common(alphabet, UNESCAPED);
        if (spelling != Spelling::Raw && has_hex) {
            form.hex = spelling == Spelling::Free ? EVERY_CHAR : HEX_ONLY;
            if (spelling == Spelling::Portable) form.hex.push_back({0x7F, LAST_CHAR});
            form.escaped = form.hex = tidy(form.hex);
        }
        for (const ShortEscape &escape : SHORT_ESCAPES) {
            if (spelling == Spelling::Raw || !has('\\') || !has(escape.letter)) continue;
            if (escape.letter == '/' && spelling != Spelling::Free) continue;
            form.short_escapes.push_back(escape);
            form.escaped.push_back({escape.meaning, escape.meaning});
        }
        CharSet usable = form.escaped = tidy(form.escaped);
        usable.insert(usable.end(), form.raw.begin(), form.raw.end());
        form.usable = terms->chars(tidy(usable));
    }
    keys.intern({Dead, 0, 0});
    states.push_back({NEVER, 0, false, true, {}, {}, {}, {}});
}

LexState Lexer::make(std::initializer_list<Id> key, Size rest, Id owed, bool accepting) {
    if (rest == NEVER) return DEAD;
    const LexState state = keys.intern(key);
    if (state < states.size()) return state;
    states.push_back({rest, owed, accepting, false, {}, {}, {}, {}});
    terms->lexer_bytes += sizeof(State) + 64;
    return state;
}

Term Lexer::spellable(Term term, Spelling spelling) {
    if (spelling != Spelling::Raw && !has_quote) return Terms::NOTHING;
    const Term usable = forms[Id(spelling)].usable;
    return usable == Terms::NOTHING ? terms->both({term, Terms::EMPTY_TEXT}) : terms->within(term, usable);
}

Lexeme Lexer::lexeme(Term term, Spelling spelling, bool opening_quote, Term used_words) {
    term = spellable(term, spelling);
    if (used_words != Terms::NOTHING) term = terms->both({term, terms->complement(used_words)});
    if (spelling == Spelling::Raw) return {between(term, spelling), DEAD};
    const auto [allowed, refused] = terms->split_exceptions(term);
    if (opening_quote) return {opening(allowed, spelling), opening(refused, spelling)};
    return {between(allowed, spelling), between(refused, spelling)};
}

LexState Lexer::joined(Lexeme lexeme) {
    const Span key = keys[lexeme.state];
    if (lexeme.veto == DEAD || !between_chars(lexeme.state)) return lexeme.state;
    const Term term = terms->both({key[1], terms->complement(keys[lexeme.veto][1])});
    return key[0] == Between ? between(term, Spelling(key[2])) : opening(term, Spelling(key[2]));
}

LexState Lexer::relax(LexState state, Id reach, Id &horizon) {
    const Span key = keys[state];
    if (key[0] != Between) return state;
    return between(terms->relax(key[1], reach, horizon), Spelling(key[2]));
}

LexState Lexer::between(Term term, Spelling spelling) {
    const bool raw = spelling == Spelling::Raw;
    return make({Between, term, Id(spelling)}, terms->shortest(term), !raw, raw && terms->nullable(term));
}

LexState Lexer::opening(Term term, Spelling spelling) {
    return make({Opening, term, Id(spelling)}, terms->shortest(term), 2);
}

// The first edge that ends at or after `c`.
const Edge *Lexer::edge_at(Term term, Id c) {
    const Edges &edges = terms->edges(term);
    const auto found = std::partition_point(edges.begin(), edges.end(), [&](const Edge &e) { return e.high < c; });
    return found == edges.end() ? nullptr : &*found;
}

Size Lexer::rest_after(Term term, const CharSet &set, Id low, Id high) {
    Size rest = NEVER;
    const Edge *edge = edge_at(term, low);
    if (!edge) return rest;
    for (const Edge *last = &terms->edges(term).back(); edge <= last && edge->low <= high; edge++)
        if (overlaps(set, std::max(low, edge->low), std::min(high, edge->high)))
            rest = std::min(rest, terms->shortest(edge->target));
    return rest;
}

LexState Lexer::skip_char(Term target, Spelling spelling, Id missing) {
    if (missing == 0) return between(target, spelling);
    return make({SkipChar, target, Id(spelling), missing}, terms->shortest(target), missing + 1);
}

LexState Lexer::in_char(Term term, Spelling spelling, PartialChar partial) {
    const CharSet &raw = forms[Id(spelling)].raw;
    const Id low = partial.low(), high = partial.high();
    const Edge *edge = edge_at(term, low);
    if (!edge || low > high) return DEAD;
    if (edge->low <= partial.base && high <= edge->high && low == partial.base && covers(raw, low, high))
        return skip_char(edge->target, spelling, partial.missing);
    return make({InChar, term, Id(spelling), partial.base, partial.missing, partial.floor},
                rest_after(term, raw, low, high), partial.missing + 1);
}

// Inside \uXXXX. A surrogate is only ever half of a pair.
LexState Lexer::in_hex(Term term, Spelling spelling, Id base, Id missing, Id high_surrogate) {
    const CharSet &hex = forms[Id(spelling)].hex;
    const Id top = base + (Id(1) << 4 * missing) - 1;
    Size single = NEVER, pair = NEVER;
    if (high_surrogate && top >= 0xDC00 && base <= 0xDFFF)
        single = rest_after(term, hex, join_surrogates(high_surrogate, std::max<Id>(base, 0xDC00)),
                            join_surrogates(high_surrogate, std::min<Id>(top, 0xDFFF)));
    if (!high_surrogate) single = rest_after(term, hex, base, top);
    if (!high_surrogate && top >= 0xD800 && base <= 0xDBFF)
        pair = rest_after(term, hex, join_surrogates(std::max<Id>(base, 0xD800), 0xDC00),
                          join_surrogates(std::min<Id>(top, 0xDBFF), 0xDFFF));
    if (missing)
        return make({Hex, term, Id(spelling), base, missing, high_surrogate}, std::min(single, pair),
                    missing + (pair < single ? 7 : 1));
    if (single == NEVER) return make({PairSlash, term, Id(spelling), base}, pair, 7);
    return between(edge_at(term, high_surrogate ? join_surrogates(high_surrogate, base) : base)->target, spelling);
}

void Lexer::expand_between(LexState self, Term term, Spelling spelling, State &state) {
    const Forms &form = forms[Id(spelling)];
    const Edges &edges = terms->edges(term);
    CharSet looping;
    for (const Edge &edge : edges) {
        if (edge.target == term) looping.push_back({edge.low, edge.high});
        if (edge.low >= 0x80) continue;
        const LexState target = between(edge.target, spelling);
        for (size_t i = 0; i < form.raw.size() && form.raw[i].low < 0x80; i++)
            add_edge(state, std::max(edge.low, form.raw[i].low), std::min({edge.high, form.raw[i].high, Id(0x7F)}),
                     target);
    }
    for (const ByteEdge &edge : state.edges)
        for (unsigned c = std::max<unsigned>(edge.low, NON_ASCII + 1); edge.target == self && c <= edge.high; c++)
            state.loops.add(c);
    if (!edges.empty() && edges.back().high >= 0x80) {
        for (unsigned lead = 0xC2; lead <= 0xF4; lead++)
            add_edge(state, lead, lead, in_char(term, spelling, PartialChar::after_lead(uint8_t(lead))));
        const auto loops_on = [&](const Range &r) {
            return r.high < 0x80 || covers(looping, std::max<Id>(r.low, 0x80), r.high);
        };
        if (std::all_of(form.raw.begin(), form.raw.end(), loops_on)) state.loops.add(NON_ASCII);
    }
    if (spelling == Spelling::Raw) return;
    if (terms->nullable(term)) add_edge(state, '"', '"', make({Closed, 0, 0}, 0, 0, true));
    add_edge(state, '\\', '\\', make({Escape, term, Id(spelling)}, rest_after(term, form.escaped, 0, LAST_CHAR), 6));
}

const Lexer::State &Lexer::expand(LexState self) {
    const Span key = keys[self];
    const Term term = key[1];
    const Spelling spelling = Spelling(key[2]);
    State &state = states[self];
    state.edges.clear();
    switch (Mode(key[0])) {
    case Dead:
    case Closed: break;
    case Opening: add_edge(state, '"', '"', between(term, spelling)); break;
    case Between: expand_between(self, term, spelling, state); break;
    case SkipChar: add_edge(state, 0x80, 0xBF, skip_char(term, spelling, key[3] - 1)); break;
    case InChar:
        for (unsigned byte = 0x80; byte < 0xC0; byte++)
            add_edge(state, byte, byte,
                     in_char(term, spelling, PartialChar{key[3], key[4], key[5]}.after(uint8_t(byte))));
        break;
    case Escape:
        for (const ShortEscape &escape : forms[Id(spelling)].short_escapes)
            if (const Edge *edge = edge_at(term, escape.meaning); edge && edge->low <= escape.meaning)
                add_edge(state, escape.letter, escape.letter, between(edge->target, spelling));
        add_edge(state, 'u', 'u', in_hex(term, spelling, 0, 4, 0));
        break;
    case Hex:
        for (Id digit = 0; digit < 16; digit++) {
            const LexState target = in_hex(term, spelling, key[3] | digit << 4 * (key[4] - 1), key[4] - 1, key[5]);
            const uint8_t lower = "0123456789abcdef"[digit], upper = "0123456789ABCDEF"[digit];
            add_edge(state, lower, lower, target);
            if (upper != lower && spelling != Spelling::Canonical) add_edge(state, upper, upper, target);
        }
        break;
    case PairSlash: add_edge(state, '\\', '\\', make({PairU, term, key[2], key[3]}, state.rest, 6)); break;
    case PairU: add_edge(state, 'u', 'u', in_hex(term, spelling, 0, 4, key[3])); break;
    }
    std::sort(state.edges.begin(), state.edges.end(),
              [](const ByteEdge &a, const ByteEdge &b) { return a.low < b.low; });
    if (state.edges.size() > MOST_SCANNED_EDGES) state.table.reset(new LexState[256]);
    for (const ByteEdge &edge : state.edges)
        for (unsigned byte = edge.low; byte <= edge.high; byte++) {
            state.first.add(byte);
            if (state.table) state.table[byte] = edge.target;
        }
    terms->lexer_bytes += 16 + state.edges.capacity() * sizeof(ByteEdge) + (state.table ? 256 * sizeof(LexState) : 0);
    state.expanded = true;
    return state;
}

uint8_t Lexer::shortest_byte(LexState state) {
    std::tuple<Size, Id, int, uint8_t> best{NEVER, 0, 0, 0};
    for (const ByteEdge &edge : (*this)[state].edges) {
        const State &target = states[edge.target];
        for (uint8_t wish : {'a', '0', 'A', '!', '\n'}) {
            const uint8_t byte = std::clamp(wish, edge.low, edge.high);
            best = std::min(best, {target.rest, target.owed, awkwardness(byte), byte});
        }
    }
    return std::get<3>(best);
}

}  // namespace localgen

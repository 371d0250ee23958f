#include "positions.hpp"

namespace localgen {

Positions::Positions(std::shared_ptr<Grammar> rules, std::shared_ptr<Lexer> shared_lexer, std::vector<bool> token_sets,
                     Excluder exclude)
    : grammar(std::move(rules)), lexer(std::move(shared_lexer)), usable_token_sets(std::move(token_sets)),
      excluder(std::move(exclude)) {
    colon = lexer->lexeme(grammar->layout.colon, Spelling::Raw, false);
    seen_items.intern(nullptr, 0);
    link_new_rules();
}

size_t Positions::bytes() const {
    return keys.bytes() + progresses.bytes() + seen_items.bytes() + all.size() * sizeof(Position) + move_bytes +
           rests.size() * 40;
}

PositionId Positions::at(RuleId rule, Position::Phase phase, Id progress, Id slot, Id depth) {
    const PositionId id = keys.intern({rule, phase, progress, slot, depth});
    if (id == all.size()) all.push_back({rule, phase, progress, slot, depth});
    return id;
}

PositionId Positions::moved(const Position &from, Position::Phase phase, Id progress, Id slot) {
    return at(from.rule, phase, progress, slot, from.depth);
}

const Position &Positions::expand(PositionId id) {
    Position &position = all[id];
    position.moves.clear();
    const Rule::Kind kind = grammar->rules[position.rule].kind;
    if (position.phase == Position::End)
        position.final = true;
    else if (kind == Rule::Record)
        expand_record(position);
    else if (kind == Rule::List)
        expand_list(position);
    else
        expand_plain(position);
    move_bytes += position.moves.capacity() * sizeof(Move);
    position.expanded = true;
    return position;
}

void Positions::expand_plain(Position &position) {
    const Rule &rule = grammar->rules[position.rule];
    const Id done = position.progress;
    const PositionId end = moved(position, Position::End, 0);
    if (rule.kind == Rule::Choice) {
        for (RuleId option : rule.parts) add_symbol(position, option, end);
    } else if (rule.kind == Rule::Sequence) {
        position.final = rule.parts.empty();
        if (position.final) return;
        add_symbol(position, rule.parts[done],
                   done + 1 == rule.parts.size() ? end : moved(position, Position::Step, done + 1));
    } else {
        // Empty rounds make up any minimum, and need no counting.
        const Id least = length(rule.parts[0]) == 0 ? 0 : rule.least;
        position.final = done >= least;
        if (done == rule.most) return;
        const Id next = rule.most == UNBOUNDED ? std::min(done + 1, least) : done + 1;
        add_symbol(position, rule.parts[0], next == rule.most ? end : moved(position, Position::Step, next), false);
    }
}

Move Positions::move_over(RuleId symbol, PositionId next, bool may_skip) const {
    const Rule::Kind kind = grammar->rules[symbol].kind;
    const Move::Kind move = kind == Rule::Text ? Move::Text : kind == Rule::Token ? Move::Token : Move::Call;
    return {move, symbol, links[symbol].lexeme, next, may_skip && length(symbol) == 0};
}

void Positions::add_symbol(Position &position, RuleId symbol, PositionId next, bool may_skip) {
    if (length(symbol) != NEVER) position.moves.push_back(move_over(symbol, next, may_skip));
}

void Positions::add_text(Position &position, Lexeme lexeme, PositionId next) {
    if (lexeme.state != DEAD) position.moves.push_back({Move::Text, position.rule, lexeme, next});
}

// A record's `open` and `comma` take the quote of the next key too, which saves a step of the parser.
const Positions::Punctuation &Positions::punctuation(Rule::Kind kind, Id depth) {
    if (const auto known = punctuations.find(pair_key(kind, depth)); known != punctuations.end()) return known->second;
    Terms &terms = *grammar->terms;
    const Layout &layout = grammar->layout;
    const auto mark = [&](Id c) { return terms.chars({{c, c}}); };
    const auto margin = [&](Id level) { return terms.repeat(mark(' '), level * layout.indent, level * layout.indent); };
    const auto text = [&](Term a, Term b, Term c) {
        return lexer->lexeme(terms.concat(a, terms.concat(b, c)), Spelling::Raw, false);
    };
    const bool record = kind == Rule::Record;
    const Term open = mark(record ? '{' : '['), close = mark(record ? '}' : ']');
    const Term lead = terms.concat(margin(depth + 1), record ? mark('"') : Terms::EMPTY_TEXT);
    const Punctuation result{text(open, layout.first, lead), text(layout.comma, lead, Terms::EMPTY_TEXT),
                             text(layout.last, margin(depth), close), text(open, layout.hollow, close)};
    return punctuations[pair_key(kind, depth)] = result;
}

// `contents` counts a separator before every member, the first included.
Size Positions::container_length(Rule::Kind kind, Size contents) {
    const Punctuation &marks = punctuation(kind, 0);
    if (contents == 0) return span(marks.hollow);
    if (contents == NEVER) return NEVER;
    return plus(contents - span(marks.comma), plus(span(marks.open), span(marks.close)));
}

PositionId Positions::capture(PositionId id, const std::string *text) {
    const Position &position = all[id];
    if (grammar->rules[position.rule].kind == Rule::Record)
        return moved(position, Position::AfterKey, remember_key(position.rule, position.progress, text), position.slot);
    return moved(position, Position::AfterValue, remember_item(position.progress, text));
}

Size Positions::distance(PositionId id) {
    Position &position = all[id];
    if (position.distance <= NEVER) return position.distance;
    const Rule &rule = grammar->rules[position.rule];
    Size result = NEVER;
    if (position.phase == Position::End) {
        result = 0;
    } else if (position.phase == Position::Capture) {
        result = distance(capture(id, nullptr));
    } else if (position.phase == Position::AfterValue) {
        const Size rest = rule.kind == Rule::Record ? record_rest(position.rule, position.progress)
                                                    : list_rest(position.rule, position.progress);
        result = plus(rest, span(punctuation(rule.kind, 0).close));
    } else if (rule.kind == Rule::Sequence) {
        result = 0;
        for (Id i = position.progress; i < rule.parts.size(); i++) result = plus(result, length(rule.parts[i]));
    } else if (rule.kind == Rule::Repeat) {
        result = times(length(rule.parts[0]), rule.least - std::min(rule.least, position.progress));
    } else {
        for (const Move &move : (*this)[id].moves)
            result = std::min(
                result, plus(move.kind == Move::Text ? span(move.lexeme) : length(move.rule), distance(move.next)));
    }
    return position.distance = result;
}

}  // namespace localgen

// What all positions share, and the positions of sequences, choices and repeats.
#include "parser/positions.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "support/work.hpp"

namespace localgen {
namespace {

constexpr size_t ARRAY_REST_BYTES = 40;  // One entry of `array_rests`, with the map's own overhead.

Move::Kind move_kind(Rule::Kind symbol) {
    if (symbol == Rule::Kind::Text) return Move::Kind::Text;
    return symbol == Rule::Kind::Token ? Move::Kind::Token : Move::Kind::Call;
}

}  // namespace

Positions::Positions(std::shared_ptr<Grammar> rules, std::shared_ptr<Lexer> shared_lexer, std::vector<bool> token_sets)
    : grammar(std::move(rules)), lexer(std::move(shared_lexer)), usable_token_sets(std::move(token_sets)) {
    assert(grammar->terms == lexer->terms);
    colon = lexer->raw_lexeme(grammar->layout.colon);
    link_rules();
}

size_t Positions::bytes() const {
    return keys.bytes() + progresses.bytes() + all.size() * sizeof(Position) + move_bytes +
           array_rests.size() * ARRAY_REST_BYTES;
}

PositionId Positions::at(const PositionKey &key) {
    const PositionId id = keys.intern_one(key);
    if (id == all.next_id()) all.push_back({key});
    return id;
}

PositionId Positions::moved(const Position &from, Phase phase, ProgressId progress, Index slot) {
    return at({from.rule, phase, progress, slot, from.depth});
}

const Position &Positions::expand(PositionId id) {
    Position &position = all[id];  // Survives the positions that its moves add.
    assert(position.phase != Phase::Capture && "`capture` passes these");
    position.moves.clear();  // An earlier try may have been interrupted.
    const Rule::Kind kind = grammar->rules[position.rule].kind;
    if (position.phase == Phase::End)
        position.final = true;
    else if (kind == Rule::Kind::Object)
        expand_object(position);
    else if (kind == Rule::Kind::Array)
        expand_array(position);
    else
        expand_plain(position);
    spend(cost::POSITION + 2 * position.moves.size());
    move_bytes += position.moves.capacity() * sizeof(Move);
    position.expanded = true;
    return position;
}

void Positions::expand_plain(Position &position) {
    const Rule &rule = grammar->rules[position.rule];
    const Count done = position.index;
    const PositionId end = ended(position);
    if (rule.kind == Rule::Kind::Choice) {
        for (RuleId option : rule.parts) add_symbol(position, option, end);
    } else if (rule.kind == Rule::Kind::Sequence) {
        position.final = rule.parts.empty();
        if (position.final) return;
        add_symbol(position, rule.parts[done], done + 1 == rule.parts.size() ? end : stepped(position, done + 1));
    } else {
        assert(rule.kind == Rule::Kind::Repeat);
        // Empty rounds make up any minimum, and need no counting.
        const Count least = length(rule.body()) == 0 ? 0 : rule.least;
        position.final = done >= least;
        if (done == rule.most) return;
        const Count rounds = rule.most == UNBOUNDED ? std::min(done + 1, least) : done + 1;
        Move round = move_over(rule.body(), rounds == rule.most ? end : stepped(position, rounds));
        round.skippable = false;
        if (length(rule.body()) != NEVER) position.moves.push_back(round);
    }
}

Move Positions::move_over(RuleId symbol, PositionId next) const {
    return {move_kind(grammar->rules[symbol].kind), symbol, links[symbol].lexeme, next, length(symbol) == 0};
}

void Positions::add_symbol(Position &position, RuleId symbol, PositionId next) {
    if (length(symbol) != NEVER) position.moves.push_back(move_over(symbol, next));
}

void Positions::add_text(Position &position, Lexeme lexeme, PositionId next) {
    if (lexeme.state != DEAD) position.moves.push_back({Move::Kind::Text, position.rule, lexeme, next});
}

// An object's `open` and `comma` take the quote of the next key too, which saves a step of the parser.
const Positions::Punctuation &Positions::punctuation(Rule::Kind kind, Count depth) {
    assert(kind == Rule::Kind::Object || kind == Rule::Kind::Array);
    const uint64_t key = pair_key(kind, depth);
    if (const auto known = punctuations.find(key); known != punctuations.end()) return known->second;

    Terms &terms = *grammar->terms;
    const Layout &layout = grammar->layout;
    const auto single = [&](Char c) { return terms.chars({{c, c}}); };
    const auto margin = [&](Count level) {
        const Count spaces = level * layout.indent;
        return terms.repeat(single(' '), spaces, spaces);
    };
    const auto text = [&](Term a, Term b, Term c) { return lexer->raw_lexeme(terms.concat(a, terms.concat(b, c))); };
    const bool object = kind == Rule::Kind::Object;
    const Term open = single(object ? '{' : '['), close = single(object ? '}' : ']');
    const Term quote = object ? single('"') : Terms::EMPTY_TEXT;
    const Term lead = terms.concat(margin(depth + 1), quote);

    Punctuation result;
    result.open = text(open, layout.first, lead);
    result.comma = text(layout.comma, lead, Terms::EMPTY_TEXT);
    result.close = text(layout.last, margin(depth), close);
    result.empty = text(open, layout.empty, close);
    return punctuations.emplace(key, result).first->second;
}

// `contents` counts a separator before every member, the first included.
Size Positions::container_length(Rule::Kind kind, Size contents) {
    const Punctuation &signs = punctuation(kind, 0);
    if (contents == 0) return length(signs.empty);
    if (contents == NEVER) return NEVER;
    assert(contents >= length(signs.comma));
    return plus(contents - length(signs.comma), plus(length(signs.open), length(signs.close)));
}

PositionId Positions::capture(PositionId id, const std::string *text) {
    const Position &position = all[id];
    assert(position.phase == Phase::Capture);
    return moved(position, Phase::AfterKey, remember_key(position.rule, position.progress, text), position.index);
}

Prospects Positions::prospects(PositionId id) {
    const Position &position = all[id];  // Survives the positions that an array's items add.
    const Rule &rule = grammar->rules[position.rule];
    if (position.phase == Phase::End) return {};
    if (rule.kind == Rule::Kind::Object) return object_prospects(position);
    if (rule.kind == Rule::Kind::Array) return array_prospects(position);
    Prospects result;
    if (rule.kind == Rule::Kind::Choice)
        for (RuleId option : rule.parts)
            if (length(option) != NEVER) result.values.push_back(option);
    return result;
}

Size Positions::distance(PositionId id) {
    Position &position = all[id];  // Survives the positions that the search adds.
    if (position.distance == UNSOLVED) position.distance = find_distance(id);
    return position.distance;
}

Size Positions::find_distance(PositionId id) {
    const PositionKey &position = peek(id);
    const Rule &rule = grammar->rules[position.rule];
    if (position.phase == Phase::End) return 0;
    if (position.phase == Phase::Capture) return distance(capture(id, nullptr));
    if (position.phase == Phase::AfterValue) {
        const Size rest = rule.kind == Rule::Kind::Object ? object_rest(position.rule, position.progress)
                                                          : array_rest(position.rule, position.progress);
        return plus(rest, length(punctuation(rule.kind, 0).close));
    }
    if (rule.kind == Rule::Kind::Sequence) {
        Size total = 0;
        spend((rule.parts.size() - position.index) / 16);
        for (Index i = position.index; i < rule.parts.size(); i++) total = plus(total, length(rule.parts[i]));
        return total;
    }
    if (rule.kind == Rule::Kind::Repeat)
        return times(length(rule.body()), rule.least - std::min(rule.least, position.index));
    Size best = NEVER;
    for (const Move &move : (*this)[id].moves) {
        const Size own = move.kind == Move::Kind::Text ? length(move.lexeme) : length(move.rule);
        best = std::min(best, plus(own, distance(move.next)));
    }
    return best;
}

}  // namespace localgen

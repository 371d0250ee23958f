#include "matcher/match_state.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "parser/json_text.hpp"
#include "sets/way_out.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr Size EARNED_BY_BYTE = 200;  // A completion that is long, and no more than that, is not too complex.

}  // namespace

// Where the parser alone gets with the bytes, which is all that matters in a grammar with no sets.
StateId MatchState::parsed(std::string_view bytes) {
    const Rewind rewind{text};
    StateId reached = cursor.state;
    for (size_t i = 0; i < bytes.size() && reached != Parser::REJECTED; i++) {
        text.push_back(bytes[i]);
        reached = machine->parser.step(reached, text);
    }
    assert(reached != Parser::UNDECIDED && "the real text decides everything");
    return reached;
}

// Takes the last byte of `text`. In a set, that may lead to a dead end: `can_go_on` tells.
bool MatchState::step(Cursor &moving) {
    if (machine->positions.has_sets()) return machine->sets.step(moving, text);
    moving.state = machine->parser.step(moving.state, text);
    return moving.state != Parser::REJECTED;
}

// `moving` stands at the end of `text`, which grows with it.
bool MatchState::step_over(Cursor &moving, std::string_view bytes) {
    spend(1 + bytes.size() / 2);
    for (char byte : bytes) {
        text.push_back(byte);
        if (!step(moving)) return false;
    }
    return true;
}

// `found` is told of the dead ends that hold for every text that continues `origin`.
bool MatchState::can_go_on(const Cursor &reached, const Cursor &origin, FingerprintSet &found) {
    return !reached.seen.may_repeat() || WayOut(machine->sets, origin, found).exists(reached, text);
}

// `moving` stands at the end of `text`, which stays as it is.
bool MatchState::take_bytes(Cursor &moving, std::string_view bytes) {
    const Rewind rewind{text};
    return step_over(moving, bytes) && can_go_on(moving, cursor, dead_ends);
}

size_t MatchState::feed(std::string_view bytes) {
    spend_freely(bytes.size() / 2);
    if (machine->positions.has_sets()) return feed_by_bisection(bytes);
    for (size_t i = 0; i < bytes.size(); i++) {
        const StateId next = parsed(bytes.substr(i, 1));
        if (next == Parser::REJECTED) return i;
        text.push_back(bytes[i]);
        cursor.state = next;
    }
    return bytes.size();
}

// What can go on has passed no dead end, so a text that fits needs one search and not one for each byte.
size_t MatchState::feed_by_bisection(std::string_view bytes) {
    Cursor reached = cursor;
    FingerprintSet found = dead_ends;
    size_t taken = 0;
    {
        const Rewind rewind{text};
        size_t too_many = bytes.size() + 1;
        for (size_t tried = bytes.size(); tried > taken; tried = taken + (too_many - taken) / 2) {
            const std::string_view more = bytes.substr(taken, tried - taken);
            Cursor next = reached;
            FingerprintSet found_next = found;
            if (!step_over(next, more) || !can_go_on(next, next, found_next)) {
                text.resize(rewind.size + taken);
                too_many = tried;
                continue;
            }
            reached = std::move(next);
            found = std::move(found_next);
            taken = tried;
        }
    }
    text += bytes.substr(0, taken);
    cursor = std::move(reached);
    dead_ends = std::move(found);
    cursor.seen.consolidate();
    return taken;
}

std::string MatchState::next_bytes() {
    std::string result;
    now().first.each([&](uint8_t byte) {
        if (state_after(std::string(1, char(byte))) != Parser::REJECTED) result.push_back(char(byte));
    });
    return result;
}

std::string MatchState::forced_bytes() {
    const Rewind rewind{text};
    Cursor reached = cursor;
    while (!ended && text.size() - rewind.size < LONGEST_FORCED) {
        const Parser::State &here = machine->parser[reached.state];
        if (here.accepting || here.awaits_token) break;
        int ways = 0;
        uint8_t only = 0;
        const auto count = [&](uint8_t byte) {
            ways++;
            only = byte;
        };
        here.first.each(count);
        if (ways > 1 && (reached.seen.may_repeat() || here.separates_items)) {
            ways = 0;
            here.first.each([&](uint8_t byte) {
                if (ways > 1) return;
                Cursor trial = reached;
                if (take_bytes(trial, std::string(1, char(byte)))) count(byte);
            });
        }
        if (ways != 1) break;
        text.push_back(char(only));
        step(reached);
    }
    return text.substr(rewind.size);
}

bool MatchState::is_text(Token token) const {
    return !index().pieces[token].empty() && !contains(machine->masks->banned, token);
}

bool MatchState::take_token(Cursor &moving, Token token) {
    if (!index().pieces.has(token)) return false;
    if (index().is_end(token)) return can_finish();
    if (ended) return false;
    const bool as_text = is_text(token) && take_bytes(moving, index().pieces[token]);
    if (!now().awaits_token) return as_text;
    std::vector<Item> matched;
    for (const Item &item : now().items)
        if (item.awaits_token() && contains(machine->awaited(item).sorted, token)) matched.push_back(item);
    if (!as_text) moving = {Parser::REJECTED, {}};
    moving.state = machine->parser.resume(moving.state, matched);
    return moving.state != Parser::REJECTED;
}

bool MatchState::advance(Token token) {
    Cursor next = cursor;
    if (!take_token(next, token)) return false;
    cursor = std::move(next);
    cursor.seen.consolidate();
    ended = index().is_end(token);
    text += index().pieces[token];
    tokens.push_back(token);
    return true;
}

void MatchState::fill_mask(uint32_t *mask) {
    if (ended) {
        std::fill_n(mask, index().mask_words(), 0);
        for (Token token : index().end_tokens) allow(mask, token);
        return;
    }
    const std::shared_ptr<const Machine::StateMask> parts = machine->fill(cursor.state, mask);
    if (cursor.seen.may_repeat()) {
        WayOut way_out(machine->sets, cursor, dead_ends);
        machine->set_masks.forbid_repeats(index(), cursor, text, way_out, mask);
    }
    for (Token token : parts->undecided) {
        if (allows(token))
            allow(mask, token);
        else
            forbid(mask, token);
    }
}

bool MatchState::allows_longer(std::string_view prefix) {
    if (ended) return false;
    TrieNode node = TokenIndex::ROOT;
    for (char byte : prefix) {
        node = index().child(node, uint8_t(byte));
        if (node == none<TrieNode>) return false;
    }
    std::string path(prefix);
    return has_token_below(node, path);
}

StateId MatchState::state_after(std::string_view bytes) {
    if (!machine->positions.has_sets()) return parsed(bytes);
    Cursor trial = cursor;
    return take_bytes(trial, bytes) ? trial.state : Parser::REJECTED;
}

bool MatchState::has_token_below(TrieNode node, std::string &path) {
    const TokenIndex &trie = index();
    const ByteSet &first = machine->parser[state_after(path)].first;
    for (TrieNode child : trie.nodes[node].children()) {
        if (!first.has(trie.labels[child])) continue;
        const Rewind rewind{path};
        path.push_back(char(trie.labels[child]));
        const Span<Token> own = trie.own_tokens(trie.nodes[child]);
        if (own.size > 0 && allows(own.front())) return true;
        if (has_token_below(child, path)) return true;
    }
    return false;
}

RuleId MatchState::rule_in_force() {
    // A value that may go on, such as a number, counts for more than the comma that may follow it.
    const Positions &positions = machine->positions;
    const Item *chosen = nullptr;
    for (const Item &item : now().items)
        if (positions.lexer->accepting(item.lexeme.state) && item.rule != positions.peek(item.next).rule)
            chosen = &item;
    if (!chosen) chosen = machine->parser.nearest(cursor.state).item;
    return chosen ? chosen->rule : none<RuleId>;
}

// A step of a completion. False leaves this state spoilt.
bool MatchState::write(char byte, std::string &written) {
    if (machine->limits) meter.raise_allowance(EARNED_BY_BYTE);
    spend(2);
    written.push_back(byte);
    text.push_back(byte);
    return step(cursor);
}

// Feeds a shortest rest of a lexeme, and appends it to `written`. Says whether the parser took it.
bool MatchState::finish_lexeme(Lexeme lexeme, std::string &written) {
    Lexer &lexer = *machine->positions.lexer;
    // In the middle of a character the excluded texts cannot be joined in, so only one byte is safe.
    const bool one_byte = lexeme.excluded != DEAD && !lexer.between_chars(lexeme.state);
    DfaState reading = lexer.joined(lexeme);
    do {
        const char byte = char(lexer.shortest_byte(reading));
        reading = lexer[reading].step(uint8_t(byte));
        if (!write(byte, written)) return false;
    } while (!one_byte && !lexer.accepting(reading) && !can_finish());
    return true;
}

std::optional<MatchState::Completion> MatchState::completion() const {
    MatchState ahead = *this;
    Completion result;
    std::optional<WayOut> way_out;
    while (!ahead.can_finish()) {
        const Item *item = machine->parser.nearest(ahead.cursor.state).item;  // Survives the states added below.
        if (!item) return std::nullopt;
        const Size own = item->awaits_token() ? 1 : machine->positions.lexer->distance(item->lexeme.state);
        const Size to_go = plus(own, machine->parser.distance_after(*item));
        if (plus(result.bytes.size() + result.tokens.size(), to_go) > LONGEST_COMPLETION) return std::nullopt;
        if (ahead.cursor.seen.may_repeat()) {
            if (!way_out) way_out.emplace(machine->sets, cursor, dead_ends);
            const std::optional<std::string> way = way_out->shortest(ahead.cursor, ahead.text);
            if (!way) return std::nullopt;
            for (char byte : *way) ahead.write(byte, result.bytes);
        } else if (item->awaits_token()) {
            const Token token = machine->awaited(*item).preferred;
            result.tokens.push_back({result.bytes.size(), token});
            ahead.advance(token);
        } else if (!ahead.finish_lexeme(item->lexeme, result.bytes)) {
            return std::nullopt;
        }
    }
    return result;
}

std::optional<Tokens> MatchState::completion_tokens() const {
    const std::optional<Completion> way = completion();
    if (!way) return std::nullopt;
    Tokens result;
    size_t start = 0;
    const auto spell_until = [&](size_t end) {
        const std::string_view bytes = std::string_view(way->bytes).substr(start, end - start);
        start = end;
        return index().spell(bytes, machine->masks->banned, result);
    };
    for (const auto &[offset, token] : way->tokens) {
        if (!spell_until(offset)) return std::nullopt;
        result.push_back(token);
    }
    if (!spell_until(way->bytes.size())) return std::nullopt;
    return result;
}

}  // namespace localgen

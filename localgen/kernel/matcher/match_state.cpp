#include "matcher/match_state.hpp"

#include <algorithm>
#include <cassert>

namespace localgen {
namespace {

// Undoes a trial, also when Python interrupts it.
struct Rewind {
    std::string &text;
    const size_t size = text.size();
    ~Rewind() { text.resize(size); }
};

}  // namespace

StateId MatchState::after_bytes(std::string_view bytes) {
    const Rewind rewind{text};
    StateId reached = state;
    for (size_t i = 0; i < bytes.size() && reached != Parser::REJECTED; i++) {
        text.push_back(bytes[i]);
        reached = machine->parser.step(reached, text);
    }
    assert(reached != Parser::UNDECIDED && "the real text decides everything");
    return reached;
}

size_t MatchState::feed(std::string_view bytes) {
    for (size_t i = 0; i < bytes.size(); i++) {
        const StateId next = after_bytes(bytes.substr(i, 1));
        if (next == Parser::REJECTED) return i;
        text.push_back(bytes[i]);
        state = next;
    }
    return bytes.size();
}

std::string MatchState::next_bytes() {
    std::string result;
    now().first.each([&](uint8_t byte) {
        if (after_bytes(std::string(1, char(byte))) != Parser::REJECTED) result.push_back(char(byte));
    });
    return result;
}

std::string MatchState::forced_bytes() {
    const Rewind rewind{text};
    StateId reached = state;
    while (!ended && text.size() - rewind.size < LONGEST_FORCED) {
        const Parser::State &here = machine->parser[reached];
        if (here.accepting || here.awaits_token) break;
        int ways = 0;
        uint8_t only = 0;
        here.first.each([&](uint8_t byte) {
            ways++;
            only = byte;
        });
        if (ways != 1) break;
        text.push_back(char(only));
        reached = machine->parser.step(reached, text);
    }
    return text.substr(rewind.size);
}

bool MatchState::is_text(Token token) const {
    return !index().pieces[token].empty() && !contains(machine->masks->banned, token);
}

StateId MatchState::after_token(Token token) {
    if (!index().pieces.has(token)) return Parser::REJECTED;
    if (index().is_end(token)) return can_finish() ? state : Parser::REJECTED;
    if (ended) return Parser::REJECTED;
    const StateId as_text = is_text(token) ? after_bytes(index().pieces[token]) : Parser::REJECTED;
    if (!now().awaits_token) return as_text;
    std::vector<Item> matched;
    for (const Item &item : now().items)
        if (item.awaits_token() && contains(machine->awaited(item).sorted, token)) matched.push_back(item);
    return machine->parser.resume(as_text, matched);
}

bool MatchState::advance(Token token) {
    const StateId next = after_token(token);
    if (next == Parser::REJECTED) return false;
    state = next;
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
    const std::shared_ptr<const Machine::StateMask> parts = machine->fill(state, mask);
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

bool MatchState::has_token_below(TrieNode node, std::string &path) {
    const TokenIndex &trie = index();
    const ByteSet first = machine->parser[after_bytes(path)].first;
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

// The item on a shortest way to the end. One whose lexeme could stop here is covered by its successors.
const Item *MatchState::nearest_item() const {
    Lexer &lexer = *machine->positions.lexer;
    const Item *nearest = nullptr;
    Size best = NEVER;
    for (const Item &item : now().items) {
        const Size own = item.awaits_token() ? 1 : lexer.distance(lexer.joined(item.lexeme));
        if (own == 0) continue;
        const Size total = plus(own, machine->parser.distance_after(item));
        if (total >= best) continue;
        best = total;
        nearest = &item;
    }
    return nearest;
}

RuleId MatchState::rule_in_force() {
    // A value that may go on, such as a number, counts for more than the comma that may follow it.
    const Positions &positions = machine->positions;
    const Item *chosen = nullptr;
    for (const Item &item : now().items)
        if (positions.lexer->accepting(item.lexeme.state) && item.rule != positions.peek(item.next).rule)
            chosen = &item;
    if (!chosen) chosen = nearest_item();
    return chosen ? chosen->rule : none<RuleId>;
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
        written.push_back(byte);
        if (feed({&byte, 1}) == 0) return false;
    } while (!one_byte && !lexer.accepting(reading) && !can_finish());
    return true;
}

std::optional<MatchState::Completion> MatchState::completion() const {
    MatchState ahead = *this;
    Completion result;
    while (!ahead.can_finish()) {
        const Item *item = ahead.nearest_item();  // Survives the states that are added below.
        if (!item) return std::nullopt;
        const Size own = item->awaits_token() ? 1 : machine->positions.lexer->distance(item->lexeme.state);
        const Size to_go = plus(own, machine->parser.distance_after(*item));
        if (plus(result.bytes.size() + result.tokens.size(), to_go) > LONGEST_COMPLETION) return std::nullopt;
        if (item->awaits_token()) {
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

#include "cursor.hpp"

namespace localgen {
namespace {

// Undoes a trial, also when Python interrupts it.
struct Rewind {
    std::string &text;
    const size_t size = text.size();
    ~Rewind() { text.resize(size); }
};

}  // namespace

StateId Cursor::after_bytes(std::string_view bytes) {
    const Rewind rewind{text};
    StateId reached = state;
    for (size_t i = 0; i < bytes.size() && reached != Parser::REJECTED; i++) {
        text.push_back(bytes[i]);
        reached = machine->parser.step(reached, text);
    }
    return reached;
}

size_t Cursor::feed(std::string_view bytes) {
    for (size_t i = 0; i < bytes.size(); i++) {
        const StateId next = after_bytes(bytes.substr(i, 1));
        if (next == Parser::REJECTED) return i;
        text.push_back(bytes[i]);
        state = next;
    }
    return bytes.size();
}

std::string Cursor::next_bytes() {
    std::string result;
    now().first.each([&](uint8_t byte) {
        if (after_bytes(std::string(1, char(byte))) != Parser::REJECTED) result.push_back(char(byte));
    });
    return result;
}

std::string Cursor::forced_bytes() {
    const Rewind rewind{text};
    for (StateId reached = state; !ended && text.size() - rewind.size < LONGEST_FORCED;) {
        const Parser::State &here = machine->parser[reached];
        int ways = here.accepting + here.awaits_token * 2;
        uint8_t only = 0;
        here.first.each([&](uint8_t byte) { ways++, only = byte; });
        if (ways != 1 || here.accepting) break;
        text.push_back(char(only));
        reached = machine->parser.step(reached, text);
    }
    return text.substr(rewind.size);
}

bool Cursor::is_text(Id token) const {
    const Ids &banned = machine->masks->banned;
    return !index().pieces[token].empty() && !std::binary_search(banned.begin(), banned.end(), token);
}

StateId Cursor::after_token(Id token) {
    if (token >= index().pieces.size()) return Parser::REJECTED;
    if (index().is_end(token)) return can_finish() ? state : Parser::REJECTED;
    if (ended) return Parser::REJECTED;
    const StateId as_text = is_text(token) ? after_bytes(index().pieces[token]) : Parser::REJECTED;
    if (!now().awaits_token) return as_text;
    std::vector<Item> matched;
    for (const Item &item : now().items) {
        if (item.state != DEAD) continue;
        const Ids &set = machine->token_set(item);
        if (std::binary_search(set.begin() + 1, set.end(), token)) matched.push_back(item);
    }
    return machine->parser.resume(as_text, matched);
}

bool Cursor::advance(Id token) {
    const StateId next = after_token(token);
    if (next == Parser::REJECTED) return false;
    state = next;
    ended = index().is_end(token);
    text += index().pieces[token];
    tokens.push_back(token);
    return true;
}

void Cursor::fill_mask(uint32_t *mask) {
    if (ended) {
        std::fill_n(mask, index().mask_words(), 0);
        for (Id token : index().end_tokens) allow(mask, token);
        return;
    }
    const auto parts = machine->fill(state, mask);
    for (Id token : parts->undecided) allows(token) ? allow(mask, token) : forbid(mask, token);
}

bool Cursor::allows_longer(std::string_view prefix) {
    Id node = 0;
    for (size_t i = 0; i < prefix.size() && node != NONE; i++) node = index().child(node, uint8_t(prefix[i]));
    std::string path(prefix);
    return !ended && node != NONE && has_token_below(node, path);
}

bool Cursor::has_token_below(Id id, std::string &path) {
    const TokenIndex::Node &node = index().nodes[id];
    const ByteSet first = machine->parser[after_bytes(path)].first;
    for (Id child = node.first_child; child < node.first_child + node.children; child++) {
        if (!first.has(index().labels[child])) continue;
        const Rewind rewind{path};
        path.push_back(char(index().labels[child]));
        if (index().nodes[child].own && allows(index().sorted[index().nodes[child].begin])) return true;
        if (has_token_below(child, path)) return true;
    }
    return false;
}

// The item on a shortest way to the end. One whose lexeme could stop here is covered by its successors.
const Item *Cursor::nearest_item() const {
    Lexer &lexer = *machine->positions.lexer;
    const Item *nearest = nullptr;
    Size best = NEVER;
    for (const Item &item : now().items) {
        const Size own = item.state == DEAD ? 1 : lexer.distance(lexer.joined({item.state, item.veto}));
        if (own == 0) continue;
        const Size total = plus(own, machine->parser.distance_after(item));
        if (total < best) best = total, nearest = &item;
    }
    return nearest;
}

RuleId Cursor::rule_in_force() {
    // A value that may go on, such as a number, counts for more than the comma that may follow it.
    const Item *chosen = nullptr;
    for (const Item &item : now().items)
        if (machine->positions.lexer->accepting(item.state) && item.rule != machine->positions.peek(item.next).rule)
            chosen = &item;
    if (!chosen) chosen = nearest_item();
    return chosen ? chosen->rule : NONE;
}

std::optional<Cursor::Completion> Cursor::completion() const {
    Lexer &lexer = *machine->positions.lexer;
    Cursor ahead = *this;
    Completion result;
    while (!ahead.can_finish()) {
        const Item *item = ahead.nearest_item();
        if (!item) return std::nullopt;
        const Size to_go =
            plus(item->state == DEAD ? 1 : lexer.distance(item->state), machine->parser.distance_after(*item));
        if (plus(result.bytes.size() + result.tokens.size(), to_go) > LONGEST_COMPLETION) return std::nullopt;
        if (item->state == DEAD) {
            result.tokens.push_back({result.bytes.size(), machine->token_set(*item)[0]});
            ahead.advance(result.tokens.back().second);
            continue;
        }
        // In the middle of a character a veto cannot be joined in, so only that byte is safe.
        LexState reading = lexer.joined({item->state, item->veto});
        const bool one_byte = item->veto != DEAD && !lexer.between_chars(item->state);
        do {
            result.bytes.push_back(char(lexer.shortest_byte(reading)));
            reading = lexer[reading].step(uint8_t(result.bytes.back()));
            if (!ahead.feed(std::string_view(result.bytes).substr(result.bytes.size() - 1))) return std::nullopt;
        } while (!one_byte && !lexer.accepting(reading) && !ahead.can_finish());
    }
    return result;
}

std::optional<Ids> Cursor::completion_tokens() const {
    const std::optional<Completion> way = completion();
    if (!way) return std::nullopt;
    Ids result;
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

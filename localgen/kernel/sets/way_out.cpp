#include "sets/way_out.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "parser/json_text.hpp"
#include "support/unicode.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr Size SEARCH_STEP_COST = 8;
constexpr Size LONG_ARRAY = 16;
constexpr size_t MOST_DEAD_ENDS = 1 << 16;

// The order in which bytes are tried. Examples read best in letters and digits.
struct ByteOrder {
    std::array<uint8_t, 256> bytes{}, places{};

    constexpr ByteOrder() {
        constexpr unsigned RUNS[][2] = {{'a', 'z'}, {'0', '9'}, {'A', 'Z'}, {'!', '/'},   {':', '@'},
                                        {'[', '`'}, {'{', '~'}, {' ', ' '}, {0x7F, 0xFF}, {0, 0x1F}};
        unsigned place = 0;
        for (const auto &run : RUNS) {
            for (unsigned byte = run[0]; byte <= run[1]; byte++, place++) {
                bytes[place] = uint8_t(byte);
                places[byte] = uint8_t(place);
            }
        }
    }
};

constexpr ByteOrder ORDER;

Fingerprint lasting_key(const Cursor &cursor) { return extended(cursor.seen.item_so_far(), raw(cursor.state)); }
Fingerprint exact_key(const Cursor &cursor) { return extended(lasting_key(cursor), cursor.seen.earlier_items()); }

}  // namespace

// One place on the path of a search.
struct WayOut::Step {
    Cursor cursor;
    Size detour;       // How much longer than the shortest the rest may be. NEVER means any way will do.
    uint8_t shortest;  // The parser's own choice.
    uint8_t first;     // Tried first. The others follow in ORDER from `place`, and round to it again.
    uint8_t place;
    unsigned tried = 0;
    StateId after_shortest = Parser::REJECTED;  // If it repeats nothing.
};

bool WayOut::is_known_dead_end(const Cursor &cursor) const {
    return cursor.seen.may_repeat() && lasting.has(lasting_key(cursor));
}

bool WayOut::exists(const Cursor &cursor, std::string &text) {
    return sets.is_safe(cursor) || search(cursor, text, NEVER, {}).has_value();
}

// Iterative deepening, by the length of the detour. A long one is found only to within an eighth.
std::optional<std::string> WayOut::shortest(const Cursor &cursor, std::string &text) {
    const size_t last = text.find_last_not_of(" \t\r\n");
    const bool follows_items = !cursor.seen.in_string() && text[last] == ',' && cursor.seen.array_size() >= LONG_ARRAY;
    Precedent none_yet;
    Precedent &precedent = follows_items ? precedents[cursor.seen.array_id()] : none_yet;
    for (Size detour = precedent.detour;; detour += std::max(least_lacking, detour / 8)) {
        failures = {};
        least_lacking = NEVER;
        if (std::optional<std::string> way = search(cursor, text, detour, precedent.bytes)) {
            precedent = {detour, *way};
            return way;
        }
        if (least_lacking == NEVER) return std::nullopt;
    }
}

WayOut::Step WayOut::step_at(Cursor cursor, Size detour, std::optional<uint8_t> first) {
    if (cursor.seen.at_key_start()) cursor.state = sets.with_one_key_order(cursor.state);
    const uint8_t shortest = sets.shortest_way(cursor.state).byte;
    return {std::move(cursor), detour, shortest, first.value_or(shortest), first ? ORDER.places[*first] : uint8_t(0)};
}

// Leaves out the bytes that could only spell the same values again.
std::optional<uint8_t> WayOut::next_byte(Step &step) {
    const SeenValues &seen = step.cursor.seen;
    const ByteSet &possible = sets.parser[step.cursor.state].first;
    const bool blanks_choose = seen.in_string() || sets.positions.grammar->layout.indent > 0;
    while (step.tried <= ORDER.bytes.size()) {
        const unsigned turn = step.tried++;
        const uint8_t byte = turn == 0 ? step.first : ORDER.bytes[uint8_t(step.place + turn - 1)];
        if (!possible.has(byte) || (turn > 0 && byte == step.first)) continue;
        if (is_blank(byte) && !blanks_choose && byte != step.shortest) continue;
        if (seen.past_a_double() && byte >= '0' && byte < '9') {  // To stop is one extreme; the other is enough.
            uint8_t highest = '9';
            while (!possible.has(highest)) highest--;
            if (byte != highest) continue;
        }
        return byte;
    }
    return std::nullopt;
}

void WayOut::give_up(const Step &step) {
    const Cursor &cursor = step.cursor;
    // What depends on items that are only being tried must not outlast the trial.
    if (step.detour != NEVER || cursor.seen.earlier_items() != real_items) {
        failures[exact_key(cursor)] = step.detour;
    } else if (!lasting.has(lasting_key(cursor))) {
        lasting.insert(lasting_key(cursor));
    }
}

// Begins with the bytes `first`, as far as they go.
std::optional<std::string> WayOut::search(const Cursor &start, std::string &text, Size detour, std::string_view first) {
    const Rewind rewind{text};
    if (lasting.size() > MOST_DEAD_ENDS) lasting = {};
    std::vector<Step> path;
    size_t followed = 0;  // How many bytes of the path are those of `first`.
    const auto enter = [&](Cursor cursor, Size allowed) {
        spend(SEARCH_STEP_COST);
        const bool follows = followed == path.size() && followed < first.size();
        Step step =
            step_at(std::move(cursor), allowed, follows ? std::optional(uint8_t(first[followed])) : std::nullopt);
        const auto failure = failures.find(exact_key(step.cursor));
        if ((failure != failures.end() && failure->second >= allowed) || is_known_dead_end(step.cursor)) return;
        if (allowed != NEVER) {
            text.push_back(char(step.shortest));
            step.after_shortest = sets.parser.step(step.cursor.state, text);
        }
        path.push_back(std::move(step));
    };

    enter(start, detour);
    while (!path.empty()) {
        Step &step = path.back();
        const std::optional<uint8_t> byte = next_byte(step);
        if (!byte) {
            give_up(step);
            path.pop_back();
            continue;
        }
        const size_t depth = path.size() - 1;
        text.resize(rewind.size + depth);
        text.push_back(char(*byte));
        followed = std::min(followed, depth);
        if (followed == depth && depth < first.size() && uint8_t(first[depth]) == *byte) followed++;

        Cursor next = step.cursor;
        if (!sets.step(next, text)) continue;
        Size allowed = step.detour;
        if (allowed != NEVER) {
            const Size rest = sets.shortest_way(next.state).length;
            const Size extra = rest - std::min(rest, sets.shortest_way(step.after_shortest).length);
            if (extra > allowed) {
                least_lacking = std::min(least_lacking, extra - allowed);
                continue;
            }
            allowed -= extra;
        }
        if (allowed == NEVER ? sets.is_safe(next) : !next.seen.may_repeat()) return text.substr(rewind.size);
        // A comma can end a new number and start the next item at once. That one gets a search of its own.
        if (allowed != NEVER && next.seen.earlier_items() != start.seen.earlier_items()) {
            if ((*byte == step.shortest && next.state == step.after_shortest) || exists(next, text))
                return text.substr(rewind.size);
            continue;
        }
        enter(std::move(next), allowed);
    }
    return std::nullopt;
}

}  // namespace localgen

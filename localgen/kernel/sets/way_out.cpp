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
// Each value that has been written makes some, so a long text needs room for more.
constexpr size_t MOST_DEAD_ENDS = 1 << 16, DEAD_ENDS_FOR_BYTE = 4;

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

// Long detours are tried at intervals of an eighth. Which ones must not depend on what is known of dead ends.
Size next_detour(Size tried, Size at_least) {
    while (tried < at_least) tried += 1 + tried / 8;
    return tried;
}

}  // namespace

// One place on the path of a search.
struct WayOut::Step {
    Cursor cursor;
    Size detour;       // How much longer than the shortest the rest may be. NEVER means any way will do.
    uint8_t shortest;  // The parser's own choice.
    uint8_t first;     // Tried first. The others follow in ORDER from `place`, and round to it again.
    uint8_t place;
    unsigned tried = 0, last_turn = 256;
};

bool WayOut::is_known_dead_end(const Cursor &cursor) const {
    return cursor.seen.may_repeat() && lasting.has(extended(lasting_key(cursor), NEVER));
}

bool WayOut::exists(const Cursor &cursor, std::string &text) {
    return sets.is_safe(cursor) || search(cursor, text, NEVER, {}).has_value();
}

// Iterative deepening, by the length of the detour.
std::optional<std::string> WayOut::shortest(const Cursor &cursor, std::string &text) {
    const size_t last = text.find_last_not_of(" \t\r\n");
    const bool follows_items = !cursor.seen.in_string() && text[last] == ',' && cursor.seen.array_size() >= LONG_ARRAY;
    const uint8_t next = sets.shortest_way(cursor.state).byte;
    if (follows_items && is_blank(next)) return std::string(1, char(next));  // So that precedents start with the item.
    Precedent none_yet;
    Precedent &precedent = follows_items ? precedents[cursor.seen.array_id()] : none_yet;
    for (Size detour = precedent.detour;; detour = next_detour(detour, plus(detour, least_lacking))) {
        failures = {};
        least_lacking = NEVER;
        const std::string_view first = detour == precedent.detour ? precedent.bytes : std::string_view();
        if (std::optional<std::string> way = search(cursor, text, detour, first)) {
            precedent = {detour, *way};
            return way;
        }
        if (least_lacking == NEVER) return std::nullopt;
    }
}

WayOut::Step WayOut::step_at(Cursor cursor, Size detour, std::optional<uint8_t> first) {
    if (cursor.seen.at_key_start()) cursor.state = sets.with_one_key_order(cursor.state);
    const SetParser::Way way = sets.shortest_way(cursor.state);
    Step step{std::move(cursor), detour, way.byte, way.byte, 0};
    if (way.least_detour == NEVER || detour < way.least_detour) {
        step.last_turn = 0;
        if (way.least_detour != NEVER) least_lacking = std::min(least_lacking, way.least_detour - detour);
    } else if (first) {
        step.first = *first;
        step.place = ORDER.places[*first];
    }
    return step;
}

// Leaves out the bytes that could only spell the same values again.
std::optional<uint8_t> WayOut::next_byte(Step &step) {
    const SeenValues &seen = step.cursor.seen;
    const ByteSet &possible = sets.parser[step.cursor.state].first;
    while (step.tried <= step.last_turn) {
        const unsigned turn = step.tried++;
        const uint8_t byte = turn == 0 ? step.first : ORDER.bytes[uint8_t(step.place + turn - 1)];
        if (!possible.has(byte) || (turn > 0 && byte == step.first)) continue;
        if (is_blank(byte) && !sets.blanks_choose(step.cursor) && byte != step.shortest) continue;
        if (byte == 'E' && seen.in_word() && possible.has('e')) continue;
        if (byte == '0' && seen.in_fraction() && sets.zero_is_padding(step.cursor.state)) continue;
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
    const bool lasts =
        cursor.seen.earlier_items() == real_items;  // Not if it rests on items that are only being tried.
    if (!lasts || step.detour != NEVER) failures[exact_key(cursor)] = step.detour;
    const Fingerprint fact = extended(lasting_key(cursor), step.detour);
    if (lasts && !lasting.has(fact)) lasting.insert(fact);
}

// Begins with the bytes `first`, as far as they go.
std::optional<std::string> WayOut::search(const Cursor &start, std::string &text, Size detour, std::string_view first) {
    const Rewind rewind{text};
    if (lasting.size() > MOST_DEAD_ENDS + DEAD_ENDS_FOR_BYTE * text.size()) lasting = {};
    std::vector<Step> path;
    size_t followed = 0;  // How many bytes of the path are those of `first`.
    const auto enter = [&](Cursor cursor, Size allowed) {
        spend(SEARCH_STEP_COST);
        const bool follows = followed == path.size() && followed < first.size();
        Step step =
            step_at(std::move(cursor), allowed, follows ? std::optional(uint8_t(first[followed])) : std::nullopt);
        const auto failure = failures.find(exact_key(step.cursor));
        if ((failure != failures.end() && failure->second >= allowed) || is_known_dead_end(step.cursor)) return;
        if (allowed != NEVER && lasting.has(extended(lasting_key(step.cursor), allowed))) {
            least_lacking = 1;  // For all that is known.
            return;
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

        Size allowed = step.detour;
        if (allowed != NEVER) {
            const Size extra = sets.detour(step.cursor.state, *byte);
            if (extra > allowed) {
                least_lacking = std::min(least_lacking, extra - allowed);
                continue;
            }
            allowed -= extra;
        }
        Cursor next = step.cursor;
        if (!sets.step(next, text)) continue;
        if (allowed == NEVER ? sets.is_safe(next) : !next.seen.may_repeat()) return text.substr(rewind.size);
        // A comma can end a new number and start the next item at once. That one gets a search of its own.
        if (allowed != NEVER && next.seen.earlier_items() != start.seen.earlier_items()) {
            const bool needed = *byte == step.shortest && next.state == sets.parser.step(step.cursor.state, text);
            if (needed || exists(next, text)) return text.substr(rewind.size);
            continue;
        }
        enter(std::move(next), allowed);
    }
    return std::nullopt;
}

}  // namespace localgen

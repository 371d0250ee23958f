#include "sets/seen_values.hpp"

#include <algorithm>
#include <utility>

#include "parser/json_text.hpp"

namespace localgen {
namespace {

bool is_in_word(uint8_t byte) {
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || byte == 'E' || byte == '.' || byte == '-' ||
           byte == '+';
}

uint64_t without_final_zeros(uint64_t digits) {
    while (digits != 0 && digits % 10 == 0) digits /= 10;
    return digits;
}

}  // namespace

// Texts nest too deeply for each frame's destructor to call the next.
SeenValues::Outer::~Outer() {
    std::shared_ptr<Outer> next = std::move(frame.outer);
    while (next.use_count() == 1) next = std::shared_ptr<Outer>(next->frame.outer);
}

bool SeenValues::has(Fingerprint print) const {
    const Fingerprint *end = recent.data() + recent_count;
    return std::find(recent.data(), end, print) != end || known.has(print);
}

// Says whether it is new.
bool SeenValues::add(Fingerprint print) {
    if (has(print)) return false;
    if (recent_count == recent.size()) consolidate();
    recent[recent_count++] = print;
    return true;
}

bool SeenValues::add(Fingerprint scope, Identity value) {
    const bool exact_is_new = add(extended(scope, value.exact));
    return (value.parsed == value.exact || add(extended(scope, value.parsed))) && exact_is_new;
}

void SeenValues::consolidate() {
    for (; recent_count > 0; recent_count--) known.insert(recent[recent_count - 1]);
}

void SeenValues::show(Fingerprint feature) {
    if (add(feature)) last_news = time;
}

Fingerprint SeenValues::item_so_far() const {
    const uint64_t escape = uint64_t(scalar.high_surrogate) << 32 | uint64_t(scalar.unit) << 8 |
                            uint64_t(scalar.hex_digits) << 2 | uint64_t(scalar.escape);
    return extended(extended(frame.context, scalar.print), escape);
}

void SeenValues::enter_set(bool as_doubles) {
    if (!reading) {
        reading = true;
        rounds = as_doubles;
        frame.opened = ++time;
    }
    frame.is_set = !frame.is_object;
}

bool SeenValues::take(uint8_t byte) {
    if (!reading) return false;
    time++;
    if (in_string()) return take_in_string(byte);
    if (byte == ']' || byte == '}') return close();
    if (byte == '[' || byte == '{') {
        open(byte);
    } else if (byte == ',') {
        start_item();
    } else if (byte == '"') {
        scalar.kind = frame.is_object && !frame.has_key ? Kind::Key : Kind::String;
        scalar.print = '"';
    } else if (is_in_word(byte)) {
        take_in_word(byte);
    }
    return false;
}

void SeenValues::open(uint8_t bracket) {
    Frame inner;
    inner.is_object = bracket == '{';
    inner.opened = time;
    inner.needs_news_from = frame.needs_news_from;
    inner.path = extended(value_path(), bracket);
    inner.context = extended(frame.context, bracket);
    inner.contents = {bracket, bracket};
    inner.outer = std::make_shared<Outer>();
    inner.outer->frame = std::move(frame);
    frame = std::move(inner);
    show(frame.path);
}

bool SeenValues::close() {
    if (!frame.outer) {
        const Size now = time;  // It goes on, so that no two sets of one text get the same id.
        *this = {};
        time = now;
        return false;
    }
    const Identity value{extended(frame.contents.exact, ']'), extended(frame.contents.parsed, ']')};
    const std::shared_ptr<Outer> outer = std::move(frame.outer);
    frame = outer->frame;
    return finish_value(value);
}

void SeenValues::start_item() {
    if (!frame.is_set) return;
    if (!may_repeat()) {
        frame.context = extended(',', frame.opened);
        earlier = extended(frame.context, extended(frame.contents.exact, frame.contents.parsed));
    }
    frame.needs_news_from = time + 1;
}

bool SeenValues::finish_value(Identity value) {
    if (add(extended(value_path(), '='), value)) last_news = time;
    Identity &contents = frame.contents;
    if (frame.is_object) {
        contents = {contents.exact + extended(frame.key, value.exact),
                    contents.parsed + extended(frame.key, value.parsed)};
    } else {
        contents = {extended(contents.exact, value.exact), extended(contents.parsed, value.parsed)};
        if (frame.outer && add(extended(frame.path, ','), contents)) last_news = time;
    }
    scalar = {};
    frame.items++;
    frame.has_key = false;
    frame.key = 0;
    frame.needs_news_from = frame.outer ? frame.outer->frame.needs_news_from : 0;
    frame.context = extended(frame.outer ? frame.outer->frame.context : 0, extended(contents.exact, contents.parsed));
    return frame.is_set && !add(extended('[', frame.opened), value);
}

void SeenValues::take_in_word(uint8_t byte) {
    if (scalar.kind == Kind::None) scalar.kind = byte >= 'a' ? Kind::Literal : Kind::Number;
    scalar.length++;
    scalar.print = extended(scalar.print, byte);
    if (scalar.kind == Kind::Literal) {
        show(extended(value_path(), scalar.print));
    } else if (scalar.mantissa.take(byte) && byte != '0') {
        // Digits that are just short of an earlier number's can still round up to it.
        const uint64_t digits = scalar.mantissa.leading;
        if (add(digit_feature(digits, false)) && !has(digit_feature(digits + 1, true))) last_news = time;
    }
}

// Some first digits of a number, or all of them. An exponent could move the point anywhere, so that plays no part.
Fingerprint SeenValues::digit_feature(uint64_t digits, bool complete) const {
    const uint64_t flags = (scalar.mantissa.negative ? 2u : 0u) | (complete ? 1u : 0u);
    return extended(extended(value_path(), '0'), without_final_zeros(digits) << 2 | flags);
}

void SeenValues::add_digit_features() {
    const Mantissa &mantissa = scalar.mantissa;
    add(digit_feature(mantissa.leading, true));
    if (mantissa.digits <= Mantissa::TELLING_DIGITS) return;
    // A long number may be the same double as one that starts with the next higher digits.
    for (uint64_t digits = mantissa.leading + 1; digits > 0; digits /= 10) add(digit_feature(digits, false));
}

bool SeenValues::end_word(std::string_view text) {
    if (!in_word() || is_in_word(uint8_t(text.back()))) return false;
    if (scalar.kind == Kind::Literal) return finish_value({scalar.print, scalar.print});
    add_digit_features();
    const size_t length = size_t(scalar.length);
    return finish_value(number_identity(text.substr(text.size() - 1 - length, length), rounds));
}

bool SeenValues::take_in_string(uint8_t byte) {
    scalar.length++;
    if (scalar.escape != Escape::None) {
        take_escaped(byte);
    } else if (byte == '\\') {
        scalar.escape = Escape::Backslash;
    } else if (byte != '"') {
        add_to_string(byte);
    } else if (scalar.kind == Kind::String) {
        return finish_value({scalar.print, scalar.print});
    } else {
        frame.has_key = true;
        frame.key = scalar.print;
        frame.context = extended(frame.context, frame.key);
        scalar = {};
        show(extended(value_path(), ':'));
    }
    return false;
}

void SeenValues::take_escaped(uint8_t byte) {
    if (scalar.escape == Escape::Backslash) {
        scalar.escape = byte == 'u' ? Escape::Hex : Escape::None;
        if (byte != 'u') add_to_string(uint8_t(short_escape_meaning(byte)));
        return;
    }
    scalar.unit = scalar.unit * 16 + hex_value(byte);
    if (++scalar.hex_digits < 4) return;
    Char c = std::exchange(scalar.unit, Char(0));
    scalar.hex_digits = 0;
    scalar.escape = Escape::None;
    if (c >= FIRST_HIGH_SURROGATE && c <= LAST_HIGH_SURROGATE) {
        scalar.high_surrogate = c;
        return;
    }
    if (scalar.high_surrogate != 0) c = join_surrogates(std::exchange(scalar.high_surrogate, Char(0)), c);

    // As UTF-8, so that it equals the same character written plainly.
    constexpr Char LEAD_BITS[] = {0x00, 0xC0, 0xE0, 0xF0};
    const int continuations = c <= LAST_ASCII ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    add_to_string(uint8_t(LEAD_BITS[continuations] | c >> (6 * continuations)));
    for (int left = continuations - 1; left >= 0; left--)
        add_to_string(uint8_t(FIRST_CONTINUATION | (c >> (6 * left) & 0x3F)));
}

void SeenValues::add_to_string(uint8_t byte) {
    scalar.print = extended(scalar.print, byte);
    show(extended(value_path(), scalar.print));
}

}  // namespace localgen

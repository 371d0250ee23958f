// Sets of code points, UTF-8, and JSON's escapes.
#pragma once

#include <string_view>

#include "support.hpp"

namespace localgen {

constexpr Id LAST_CHAR = 0x10FFFF;

struct Range {
    Id low, high;
    bool operator<(const Range &other) const { return low < other.low; }
    bool operator==(const Range &other) const { return low == other.low && high == other.high; }
};

// Sorted ranges that neither overlap nor touch.
using CharSet = std::vector<Range>;

// Surrogates are no characters: UTF-8 cannot hold them.
inline const CharSet EVERY_CHAR = {{0, 0xD7FF}, {0xE000, LAST_CHAR}};

inline CharSet common(const CharSet &a, const CharSet &b) {
    CharSet result;
    for (size_t i = 0, j = 0; i < a.size() && j < b.size(); a[i].high < b[j].high ? i++ : j++) {
        const Range both{std::max(a[i].low, b[j].low), std::min(a[i].high, b[j].high)};
        if (both.low <= both.high) result.push_back(both);
    }
    return result;
}

inline CharSet tidy(CharSet ranges) {
    std::sort(ranges.begin(), ranges.end());
    CharSet merged;
    for (const Range &range : ranges) {
        if (!merged.empty() && range.low <= merged.back().high + 1)
            merged.back().high = std::max(merged.back().high, range.high);
        else
            merged.push_back(range);
    }
    return common(merged, EVERY_CHAR);
}

inline bool overlaps(const CharSet &set, Id low, Id high) {
    const auto found = std::partition_point(set.begin(), set.end(), [&](const Range &r) { return r.high < low; });
    return low <= high && found != set.end() && found->low <= high;
}

inline bool covers(const CharSet &set, Id low, Id high) {
    const auto found = std::partition_point(set.begin(), set.end(), [&](const Range &r) { return r.high < low; });
    return found != set.end() && found->low <= low && high <= found->high;
}

inline bool is_continuation(uint8_t byte) { return (byte & 0xC0) == 0x80; }
inline bool is_blank(uint8_t byte) { return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; }

// The characters that the first bytes of a UTF-8 sequence can still become.
struct PartialChar {
    Id base;     // The bits so far, with zeros for those to come.
    Id missing;  // Continuation bytes to come.
    Id floor;    // Lower characters would be overlong.

    static PartialChar after_lead(uint8_t lead) {
        if (lead < 0xE0) return {Id(lead & 0x1F) << 6, 1, 0x80};
        if (lead < 0xF0) return {Id(lead & 0x0F) << 12, 2, 0x800};
        return {Id(lead & 0x0F) << 18, 3, 0x10000};
    }
    PartialChar after(uint8_t byte) const { return {base | Id(byte & 0x3F) << 6 * (missing - 1), missing - 1, floor}; }
    Id low() const { return std::max(base, floor); }
    Id high() const { return base + (Id(1) << 6 * missing) - 1; }
};

enum class Utf8 { Whole, Unfinished, Malformed };

inline Utf8 decode_utf8(std::string_view bytes, Ids &chars) {
    for (size_t i = 0; i < bytes.size();) {
        const uint8_t lead = bytes[i++];
        if (lead < 0x80) {
            chars.push_back(lead);
            continue;
        }
        if (is_continuation(lead)) return Utf8::Malformed;
        PartialChar partial = PartialChar::after_lead(lead);
        for (; partial.missing && i < bytes.size(); i++) {
            if (!is_continuation(bytes[i])) return Utf8::Malformed;
            partial = partial.after(bytes[i]);
        }
        if (!overlaps(EVERY_CHAR, partial.low(), partial.high())) return Utf8::Malformed;
        if (partial.missing) return Utf8::Unfinished;
        chars.push_back(partial.base);
    }
    return Utf8::Whole;
}

struct ShortEscape {
    uint8_t letter, meaning;
};

constexpr ShortEscape SHORT_ESCAPES[] = {{'"', '"'},  {'/', '/'},  {'\\', '\\'}, {'b', '\b'},
                                         {'f', '\f'}, {'n', '\n'}, {'r', '\r'},  {'t', '\t'}};

inline Id join_surrogates(Id high, Id low) { return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00); }

}  // namespace localgen

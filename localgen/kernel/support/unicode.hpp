// Sets of code points, UTF-8, and JSON's escapes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "support/lengths.hpp"

namespace localgen {

using Char = uint32_t;  // A code point.
using Chars = std::vector<Char>;

constexpr Char LAST_ASCII = 0x7F, LAST_CHAR = 0x10FFFF;
constexpr Char FIRST_HIGH_SURROGATE = 0xD800, LAST_HIGH_SURROGATE = 0xDBFF;
constexpr Char FIRST_LOW_SURROGATE = 0xDC00, LAST_LOW_SURROGATE = 0xDFFF;

// The bytes of UTF-8 that start a character beyond ASCII, and those that continue one.
constexpr unsigned FIRST_LEAD = 0xC2, LAST_LEAD = 0xF4;
constexpr unsigned FIRST_CONTINUATION = 0x80, LAST_CONTINUATION = 0xBF;

struct Range {
    Char low, high;  // Both belong to it.
    bool operator<(const Range &other) const { return low < other.low; }
};

// Sorted ranges that neither overlap nor touch.
using CharSet = std::vector<Range>;

// Surrogates are no characters: UTF-8 cannot hold them.
inline const CharSet EVERY_CHAR = {{0, FIRST_HIGH_SURROGATE - 1}, {LAST_LOW_SURROGATE + 1, LAST_CHAR}};

// Visits each pair that overlaps, with the overlap, from two sorted lists of things that have a `low` and a `high`.
template <class List, class Visit> void each_overlap(const List &a, const List &b, Visit visit) {
    size_t i = 0, j = 0;
    while (i < a.size() && j < b.size()) {
        const Range overlap{std::max(a[i].low, b[j].low), std::min(a[i].high, b[j].high)};
        if (overlap.low <= overlap.high) visit(a[i], b[j], overlap);
        if (a[i].high < b[j].high)
            i++;
        else
            j++;
    }
}

// In such a list, the first that ends at or after `c`.
template <class List> auto first_reaching(const List &list, Char c) {
    return std::partition_point(list.begin(), list.end(), [c](const auto &range) { return range.high < c; });
}

inline CharSet common(const CharSet &a, const CharSet &b) {
    CharSet result;
    each_overlap(a, b, [&](Range, Range, Range overlap) { result.push_back(overlap); });
    return result;
}

// Makes a CharSet of any ranges.
inline CharSet normalized(CharSet ranges) {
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

inline bool overlaps(const CharSet &set, Char low, Char high) {
    const auto found = first_reaching(set, low);
    return low <= high && found != set.end() && found->low <= high;
}

inline bool covers(const CharSet &set, Char low, Char high) {
    const auto found = first_reaching(set, low);
    return found != set.end() && found->low <= low && high <= found->high;
}

inline bool is_continuation(uint8_t byte) { return (byte & 0xC0) == FIRST_CONTINUATION; }
inline bool is_blank(uint8_t byte) { return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; }

// The characters that the first bytes of a UTF-8 sequence can still become.
struct PartialChar {
    Char base;      // The bits so far, with zeros for those to come.
    Count missing;  // Continuation bytes to come, of six bits each.
    Char floor;     // Lower characters would be overlong.

    static PartialChar after_lead(uint8_t lead) {
        if (lead < 0xE0) return {Char(lead & 0x1F) << 6, 1, 0x80};
        if (lead < 0xF0) return {Char(lead & 0x0F) << 12, 2, 0x800};
        return {Char(lead & 0x0F) << 18, 3, 0x10000};
    }
    PartialChar after(uint8_t byte) const {
        const Count left = missing - 1;
        return {base | (Char(byte & 0x3F) << (6 * left)), left, floor};
    }
    Char low() const { return std::max(base, floor); }
    Char high() const { return base + (Char(1) << (6 * missing)) - 1; }
};

enum class Utf8 { Whole, Unfinished, Malformed };

// Appends the characters before any fault to `chars`.
inline Utf8 decode_utf8(std::string_view bytes, Chars &chars) {
    for (size_t i = 0; i < bytes.size();) {
        const uint8_t lead = bytes[i++];
        if (lead <= LAST_ASCII) {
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

inline Char join_surrogates(Char high, Char low) {
    return 0x10000 + ((high - FIRST_HIGH_SURROGATE) << 10) + (low - FIRST_LOW_SURROGATE);
}

}  // namespace localgen

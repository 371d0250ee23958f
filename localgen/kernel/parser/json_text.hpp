// Reads the string at the end of a JSON text that has been matched so far, and is therefore well formed.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/unicode.hpp"

namespace localgen {

// Takes back what a trial has appended to a text, also when the trial is interrupted.
struct Rewind {
    std::string &text;
    const size_t size = text.size();
    ~Rewind() { text.resize(size); }
};

inline size_t opening_quote(std::string_view text, size_t closing) {
    for (size_t at = closing; at-- > 0;) {
        if (text[at] != '"') continue;
        size_t slashes = 0;
        while (slashes < at && text[at - slashes - 1] == '\\') slashes++;
        if (slashes % 2 == 0) return at;
    }
    return 0;
}

inline Char hex_value(Char digit) {
    const Char lower_case = digit | 0x20;
    return digit <= '9' ? digit - '0' : lower_case - 'a' + 10;
}

inline Char short_escape_meaning(Char letter) {
    for (const ShortEscape &escape : SHORT_ESCAPES)
        if (escape.letter == letter) return escape.meaning;
    return letter;
}

// The characters of the string that ends the text, with its escapes decoded.
inline Chars last_string(std::string_view text) {
    assert(!text.empty() && text.back() == '"');
    const size_t closing = text.size() - 1, start = opening_quote(text, closing) + 1;
    Chars written, chars;
    decode_utf8(text.substr(start, closing - start), written);
    for (size_t i = 0; i < written.size();) {
        const Char c = written[i++];
        if (c != '\\') {
            chars.push_back(c);
            continue;
        }
        const Char letter = written[i++];
        if (letter != 'u') {
            chars.push_back(short_escape_meaning(letter));
            continue;
        }
        Char unit = 0;
        for (int digit = 0; digit < 4; digit++) unit = unit * 16 + hex_value(written[i++]);
        if (unit >= FIRST_LOW_SURROGATE && unit <= LAST_LOW_SURROGATE)
            chars.back() = join_surrogates(chars.back(), unit);
        else
            chars.push_back(unit);
    }
    return chars;
}

}  // namespace localgen

// Reads the value at the end of a JSON text that has been matched so far, and is therefore well formed.
#pragma once

#include "unicode.hpp"

namespace localgen {

inline size_t opening_quote(std::string_view text, size_t closing) {
    for (size_t at = closing; at--;) {
        if (text[at] != '"') continue;
        size_t slashes = 0;
        while (slashes < at && text[at - slashes - 1] == '\\') slashes++;
        if (slashes % 2 == 0) return at;
    }
    return 0;
}

inline std::string_view last_value(std::string_view text) {
    size_t start = text.size();
    for (int depth = 0; start > 0;) {
        const char c = text[start - 1];
        if (depth == 0 && (c == ',' || c == '[' || is_blank(uint8_t(c)))) break;
        start = c == '"' ? opening_quote(text, start - 1) : start - 1;
        depth += (c == ']' || c == '}') - (c == '[' || c == '{');
    }
    return text.substr(start);
}

inline Ids last_string(std::string_view text) {
    const size_t start = opening_quote(text, text.size() - 1) + 1;
    Ids written, chars;
    decode_utf8(text.substr(start, text.size() - 1 - start), written);
    for (size_t i = 0; i < written.size(); i++) {
        Id c = written[i];
        if (c == '\\' && written[++i] == 'u') {
            c = 0;
            for (int digit = 0; digit < 4; digit++, i++)
                c = c * 16 + (written[i + 1] & 15) + (written[i + 1] > '9') * 9;
            if (c >= 0xDC00 && c <= 0xDFFF) c = join_surrogates(chars.back(), c), chars.pop_back();
        } else if (c == '\\') {
            for (const ShortEscape &escape : SHORT_ESCAPES)
                if (escape.letter == written[i]) c = escape.meaning;
        }
        chars.push_back(c);
    }
    return chars;
}

}  // namespace localgen

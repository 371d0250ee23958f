// A coarse set of characters, by which a whole branch of the vocabulary is allowed without a walk.
#pragma once

#include <cstdint>

#include "support/bits.hpp"
#include "support/unicode.hpp"

namespace localgen {

// One bit for each ASCII character, but for the two named here.
using CharKinds = Bits<128>;

constexpr unsigned IRREGULAR = 0;  // NUL, 0x01, or bytes that are not the start of a UTF-8 text.
constexpr unsigned NON_ASCII = 1;
constexpr unsigned FIRST_OWN_KIND = 2;

inline unsigned kind_of_byte(uint8_t byte) {
    if (byte > LAST_ASCII) return NON_ASCII;
    return byte < FIRST_OWN_KIND ? IRREGULAR : byte;
}

}  // namespace localgen

// What a JSON number is, however it is spelled.
#pragma once

#include <cstdint>
#include <string_view>

#include "sets/fingerprints.hpp"
#include "support/lengths.hpp"

namespace localgen {

// Two values are the same item if either fingerprint is the same.
struct Identity {
    Fingerprint exact;   // JSON Schema's equality.
    Fingerprint parsed;  // The same once every number with a point or an exponent has been rounded to a double.
};

// Without `as_doubles`, nothing is rounded.
Identity number_identity(std::string_view numeral, bool as_doubles);

// The significant digits of a number that is being written.
struct Mantissa {
    // Numbers that round to one double begin with the same digits, or with neighbours, up to this many.
    static constexpr Count TELLING_DIGITS = 14;
    // So many always come back from a double as they were.
    static constexpr Count SURVIVING_DIGITS = 15;
    // After this many, further digits choose between two doubles at most.
    static constexpr Count DECIDING_DIGITS = 17;

    uint64_t leading = 0;  // The first TELLING_DIGITS.
    Count digits = 0;
    bool negative = false, pointed = false, ended = false;

    // Says whether the byte joined `leading`.
    bool take(uint8_t byte) {
        ended |= byte == 'e' || byte == 'E';
        if (ended) return false;
        negative |= byte == '-';
        pointed |= byte == '.';
        if (byte < '0' || byte > '9' || (byte == '0' && digits == 0) || ++digits > TELLING_DIGITS) return false;
        leading = leading * 10 + uint64_t(byte - '0');
        return true;
    }
};

}  // namespace localgen

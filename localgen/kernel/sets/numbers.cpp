#include "sets/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace localgen {
namespace {

constexpr int64_t LOWEST_PLAIN_EXPONENT = -300;      // Nearer to zero, doubles have fewer digits.
constexpr int64_t LARGEST_EXPONENT = 1'000'000'000;  // Keeps the arithmetic from overflowing.
constexpr double FIRST_SPARSE = 9007199254740992.0;  // From here on, doubles skip integers.

// digits * 10^exponent, with no zero at either end of the digits.
struct Decimal {
    std::string digits;
    int64_t exponent = 0;

    // Whatever else stands between the digits is a point, so this reads what printf writes in any locale.
    explicit Decimal(std::string_view numeral) {
        const size_t mark = std::min(numeral.find_first_of("eE"), numeral.size());
        for (char c : numeral.substr(mark))
            if (c >= '0' && c <= '9') exponent = std::min(exponent * 10 + (c - '0'), LARGEST_EXPONENT);
        if (numeral.find('-', mark) != numeral.npos) exponent = -exponent;
        bool past_point = false;
        for (char c : numeral.substr(0, mark)) {
            if (c < '0' || c > '9') {
                past_point |= c != '-';
                continue;
            }
            if (c != '0' || !digits.empty()) digits.push_back(c);
            if (past_point) exponent--;
        }
        for (; !digits.empty() && digits.back() == '0'; exponent++) digits.pop_back();
    }

    Fingerprint fingerprint(bool negative) const {
        if (digits.empty()) return extended('0', 0);
        Fingerprint print = extended(negative ? '-' : '+', uint64_t(exponent));
        for (char digit : digits) print = extended(print, uint8_t(digit));
        return print;
    }

    bool survives_rounding() const {
        const int64_t size = int64_t(digits.size()), most = Mantissa::SURVIVING_DIGITS;
        return size <= most && size + exponent <= most && exponent >= LOWEST_PLAIN_EXPONENT;
    }

    // Written with no point, which strtod would read by the locale.
    double as_double() const { return std::strtod(("0" + digits + "e" + std::to_string(exponent)).c_str(), nullptr); }
};

// One decimal for each double. For a whole one it is exact, so that it can equal an integer.
Decimal decimal_of(double value) {
    char text[320];
    if (value >= FIRST_SPARSE) {
        std::snprintf(text, sizeof text, "%.0f", value);
        return Decimal(text);
    }
    for (int digits = Mantissa::SURVIVING_DIGITS;; digits++) {
        std::snprintf(text, sizeof text, "%.*e", digits - 1, value);
        Decimal decimal(text);
        if (digits == int(Mantissa::DECIDING_DIGITS) || decimal.as_double() == value) return decimal;
    }
}

}  // namespace

Identity number_identity(std::string_view numeral, bool as_doubles) {
    const Decimal written(numeral);
    const bool negative = numeral.front() == '-';
    const Fingerprint exact = written.fingerprint(negative);
    if (!as_doubles || numeral.find_first_of(".eE") == numeral.npos || written.survives_rounding())
        return {exact, exact};
    const double value = written.as_double();
    return {exact, std::isinf(value) ? exact : decimal_of(value).fingerprint(negative)};
}

}  // namespace localgen

// The meter that stops a compilation which would take too long. README.md says how the charges are chosen.
#pragma once

#include <stdexcept>

#include "support/lengths.hpp"

namespace localgen {

// The fixed part of each charge. Its caller adds about one unit for each element that the step goes through.
namespace cost {
constexpr Size DERIVATIVE = 24;         // Finding and storing the edges of one term.
constexpr Size SEARCH_LEVEL = 8;        // Taking a set of terms one character further.
constexpr Size RULE_LENGTH = 4;         // Measuring one rule once.
constexpr Size OBJECT_SEARCH_STEP = 4;  // One branch of the search for a way to finish an object.
constexpr Size ARRAY_SEARCH_STEP = 16;  // One state of the search for a way to finish an array.
}  // namespace cost

struct TooComplex : std::runtime_error {
    TooComplex() : std::runtime_error("too complex") {}
};

constexpr Size UNMETERED = NEVER;

// Compiling sets an allowance; matching leaves it unmetered, so nothing is refused halfway through a text.
inline thread_local Size allowance = UNMETERED;

inline void spend(Size work) {
    if (allowance == UNMETERED) return;
    if (work > allowance) throw TooComplex();
    allowance -= work;
}

inline void refuse_if_metered() {
    if (allowance != UNMETERED) throw TooComplex();
}

}  // namespace localgen

// Lengths of texts and bounds on counts, with arithmetic that cannot overflow.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace localgen {

using Count = uint32_t;
using Size = uint64_t;

constexpr Count UNBOUNDED = 0xFFFFFFFF;
constexpr Size NEVER = Size(1) << 62;  // The length of a text that does not exist.
constexpr Size VAST = Size(1) << 60;   // Finite lengths saturate here.
constexpr Size UNSOLVED = NEVER + 1;   // Marks a length that has not been worked out. It never enters a sum.

constexpr size_t ALLOCATION_BYTES = 16;  // The allocator's own overhead, for estimates of memory.

inline Size plus(Size a, Size b) { return a == NEVER || b == NEVER ? NEVER : std::min(a + b, VAST); }

inline Size times(Size length, Size count) {
    if (count == 0) return 0;
    if (length == NEVER) return NEVER;
    return length > VAST / count ? VAST : length * count;
}

// What is left of a bound after one more round.
inline Count one_less(Count bound) { return bound == 0 || bound == UNBOUNDED ? bound : bound - 1; }

}  // namespace localgen

// Large tables grow in steps. Filling half a gigabyte takes a third of a second, and must not hold up a cancel.
// These leave their arguments as they were if they throw, so a table grows before it takes a value, not after.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "support/work.hpp"

namespace localgen {

// Visits ranges that make up the indices below `size`. No limit counts this work, since whoever happens to add the last
// value to a shared table is not to blame for it.
template <class Visit> void in_steps(size_t size, Visit visit) {
    constexpr size_t STEP = 1 << 15;
    for (size_t begin = 0; begin < size; begin += STEP) {
        if (begin > 0) {
            meter.raise_share(STEP / 8);
            spend_freely(STEP / 8);
        }
        visit(begin, std::min(begin + STEP, size));
    }
}

// An open-addressed table of twice the size. `home` gives a slot's hash.
template <class Slot, class Home> std::vector<Slot> doubled(const std::vector<Slot> &table, Home home) {
    const size_t size = 2 * table.size();
    std::vector<Slot> wider;
    wider.reserve(size);
    in_steps(size, [&](size_t, size_t end) { wider.resize(end); });
    in_steps(table.size(), [&](size_t begin, size_t end) {
        for (size_t old = begin; old < end; old++) {
            if (table[old].vacant()) continue;
            size_t slot = home(table[old]) & (size - 1);
            while (!wider[slot].vacant()) slot = (slot + 1) & (size - 1);
            wider[slot] = table[old];
        }
    });
    return wider;
}

template <class T> std::vector<T> with_capacity(const T *values, size_t size, size_t capacity) {
    std::vector<T> copy;
    copy.reserve(capacity);
    in_steps(size, [&](size_t begin, size_t end) { copy.insert(copy.end(), values + begin, values + end); });
    return copy;
}

}  // namespace localgen

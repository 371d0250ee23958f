// Frees large tables on a thread of their own. Python destroys objects under the GIL, at any moment, and a million
// small blocks take a tenth of a second to free.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace localgen {

// glibc keeps small blocks for the thread that allocated them, so each thread would hold on to its own peak.
inline void return_free_memory() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

constexpr size_t QUICKLY_FREED = 100'000;

// For a destructor. The table's values must refer to nothing outside it.
template <class Large> void dispose(Large &table) noexcept {
    if (table.size() <= QUICKLY_FREED) return;
    try {
        std::thread([owned = std::make_unique<Large>(std::move(table))]() mutable {
            owned.reset();
            return_free_memory();
        }).detach();
    } catch (const std::exception &) {  // With no thread to be had, it is freed here.
    }
}

}  // namespace localgen

// Whose turn it is to use a store of terms, and all that is built on it. python/call.cpp holds the rules.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "support/work.hpp"

namespace localgen {

struct Turn {
    const Meter *holder = nullptr;  // Stands for its thread.
    uint32_t forks = 0;             // How many forks lay behind the process when the turn was last taken.
    bool closed = false;            // The store cannot be used again.
    std::atomic<uint32_t> waiting{0};
};

// What one machine may use while it matches.
struct StepLimits {
    Meter::Limits work;   // For each call.
    size_t bytes;         // With its store.
    uint32_t delays = 0;  // The ticks for which it has kept other threads waiting.
};

}  // namespace localgen

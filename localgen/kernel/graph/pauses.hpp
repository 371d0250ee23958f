// Interrupts a long graph now and then. mtmd offers no other way to stop an encoding, or to let other work run.
#pragma once

#include <chrono>
#include <cstdint>

namespace localgen::graph {

struct Pauses {
    using Clock = std::chrono::steady_clock;
    static constexpr int64_t NODES = 12;                   // About a third of a layer.
    static constexpr std::chrono::milliseconds LEAST{20};  // Between calls, each of which may wait for the GIL.

    bool (*go_on)() = nullptr;
    int64_t seen = 0;
    Clock::time_point last;

    bool wants() { return ++seen % NODES == 0; }

    // Returns whether the graph goes on.
    bool take() {
        if (Clock::now() - last < LEAST) return true;
        if (!go_on()) return false;
        last = Clock::now();
        return true;
    }
};

}  // namespace localgen::graph

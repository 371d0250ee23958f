// The meter that stops work which would take too long. README.md says how the charges are chosen.
#pragma once

#include <algorithm>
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
constexpr Size DFA_STATE = 24;          // Finding the edges of one state over bytes.
constexpr Size EARLEY_SET = 12;         // Building and interning one set of the parser.
constexpr Size POSITION = 12;           // Finding the moves of one position.
constexpr Size UNWINDING = 4000;        // Leaving a recursion that has gone too deep.
}  // namespace cost

// The allowance has run out.
struct TooComplex : std::runtime_error {
    TooComplex() : std::runtime_error("too complex") {}
};

// The work cannot go on in this store of terms, and must start again in one of its own.
struct Displaced : std::runtime_error {
    Displaced() : std::runtime_error("displaced") {}
};

constexpr Size UNMETERED = NEVER;

// Is told of long work as it goes on, and may throw to end it.
class Watcher {
  public:
    virtual void tick() = 0;

  protected:
    ~Watcher() = default;
};

// One thread's count of work. Its limits are readings of that count.
class Meter {
  public:
    // Work that may still be done: in all, and in a store that others use too.
    struct Limits {
        Size allowance = UNMETERED, share = UNMETERED;
    };

    void spend(Size work) {
        spent += work;
        if (spent > next_stop) stop();
    }
    Size reading() const { return spent; }
    // Takes work out of the reckoning of one limit.
    void raise_allowance(Size work) { allowance_end += work; }
    void raise_share(Size work) { share_end += work; }

    Limits left() const { return {left_until(allowance_end), left_until(share_end)}; }
    void set(Limits limits) {
        allowance_end = spent + limits.allowance;
        share_end = spent + limits.share;
        plan();
    }

    Watcher *watcher = nullptr;

  private:
    static constexpr Size TICK = 10'000;

    Size left_until(Size end) const { return end > VAST ? UNMETERED : end - std::min(end, spent); }
    void plan() { next_stop = std::min({next_tick, allowance_end, share_end}); }
    void stop() {
        if (spent > share_end) throw Displaced();
        if (spent > allowance_end) throw TooComplex();
        const bool due = spent > next_tick;
        if (due) next_tick = spent + TICK;
        plan();
        if (due && watcher) watcher->tick();
    }

    Size spent = 0, next_stop = TICK, next_tick = TICK;
    Size allowance_end = UNMETERED, share_end = UNMETERED;
};

inline thread_local Meter meter;

// Any call of this may throw, so nothing that lasts may be half changed at one.
inline void spend(Size work) { meter.spend(work); }

// For work in proportion to the input's size: it can be interrupted, but is never refused.
inline void spend_freely(Size work) {
    meter.raise_allowance(work);
    meter.spend(work);
}

}  // namespace localgen

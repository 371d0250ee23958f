// One call from Python into a store of terms. It waits for its turn, lets go of the GIL once it proves long, and asks
// Python now and then whether to go on.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <chrono>
#include <new>

#include "matcher/machine.hpp"
#include "regex/terms.hpp"
#include "support/turn.hpp"
#include "support/work.hpp"

namespace localgen::python {

// A charge outside any Call. The GIL stays with the caller.
void spend_in_python(Size work);
void spend_freely_in_python(Size work);

// Gives false if the turn will never come. Nothing runs in the store until the caller lets go of the GIL.
bool wait_for(Turn &turn);

// Frees a store that other objects may still refer to. Their calls then throw Displaced.
void discard(Terms &terms);

class Call final : Watcher {
  public:
    // Compiling, which draws on the thread's allowance.
    explicit Call(Terms &terms) : turn(terms.turn), own_meter(meter) { take_turn(); }
    // One step of matching, which has the machine's limits too, if it has any.
    explicit Call(Machine &stepping) : Call(*stepping.positions.lexer->terms) {
        if (!stepping.limits) return;
        machine = &stepping;
        outer = own_meter.left();
        first_reading = own_meter.reading();
        own_meter.set({std::min(outer.allowance, machine->limits->work.allowance), machine->limits->work.share});
    }
    Call(const Call &) = delete;
    ~Call() {
        if (machine) {
            outer.allowance -= std::min(outer.allowance, own_meter.reading() - first_reading);
            own_meter.set(outer);
        }
        own_meter.watcher = nullptr;
        if (is_long)
            end_long_call();
        else
            turn.holder = nullptr;
    }

    // `work` must touch no Python object after its first `spend`, and give none.
    template <class Work> auto run(Work work) {
        try {
            return work();
        } catch (const std::bad_alloc &) {  // Unlike `spend`, an allocation can fail between two halves of a change.
            is_torn = is_long = true;
            throw;
        }
    }

  private:
    void take_turn();
    void tick() override;
    void check_machine();
    void end_long_call();

    Turn &turn;
    Meter &own_meter;
    Machine *machine = nullptr;
    Meter::Limits outer;
    Size first_reading = 0;
    std::chrono::steady_clock::time_point first_tick{};
    PyThreadState *released = nullptr;  // Set while the GIL is let go.
    bool is_long = false, is_torn = false;
};

}  // namespace localgen::python

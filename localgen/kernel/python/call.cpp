// Calls begin and end under the GIL, so the GIL guards each Turn, and a short call pays for no lock of its own.
#include "python/call.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "python/boundary.hpp"
#include "support/disposal.hpp"

namespace localgen::python {
namespace {

using Clock = std::chrono::steady_clock;

// Getting the GIL back from a busy thread takes 5 ms, so it is neither given up nor asked for lightly.
constexpr std::chrono::milliseconds LONG_CALL{2}, BETWEEN_CHECKS{20};
constexpr std::chrono::microseconds NAP{300};
constexpr int MOST_NAPS = 100;
constexpr uint32_t MOST_DELAYS = 250;  // About 0.1 s.

uint32_t forks = 0;
nb::handle checkpoint;  // Python's function that may end the work by raising. It is never freed.
thread_local Clock::time_point last_check;

// While the interpreter shuts down, it ends a daemon thread that asks for the GIL by unwinding its stack, which would
// abort the process at the first destructor. Such a thread sleeps here instead.
[[noreturn]] void sleep_for_ever() {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

void take_gil(PyThreadState *thread) {
    try {
        PyEval_RestoreThread(thread);
    } catch (...) {
        sleep_for_ever();
    }
}

template <class Work> void without_gil(Work work) {
    PyThreadState *thread = PyEval_SaveThread();
    work();
    take_gil(thread);
}

void nap() {
    without_gil([] { std::this_thread::sleep_for(NAP); });
}

bool is_check_due() { return Clock::now() - last_check > BETWEEN_CHECKS; }

// Runs the signal handlers and the checkpoint. They may use the kernel themselves, so they get a meter of their own.
void check_with_python() {
    const Meter outer = std::exchange(meter, Meter());
    PyObject *answer = nullptr;
    try {
        if (PyErr_CheckSignals() == 0)
            answer = checkpoint ? PyObject_CallNoArgs(checkpoint.ptr()) : nb::none().release().ptr();
    } catch (...) {
        sleep_for_ever();
    }
    meter = outer;
    last_check = Clock::now();
    if (!answer) throw nb::python_error();
    Py_DECREF(answer);
}

// Watches the steps that Python charges for. They keep the GIL, and a check is also where other threads can get it.
struct BetweenCalls final : Watcher {
    void tick() override {
        if (Clock::now() - last_check > LONG_CALL) check_with_python();
    }
} between_calls;

// A context manager. It is not written in Python, where a Ctrl-C could come between two steps of the clean-up and
// leave the thread with a limit that has run out.
struct WorkLimits {
    Meter::Limits inner, outer;

    void enter() {
        outer = meter.left();
        meter.set(inner);
    }
    void leave(nb::args) { meter.set(outer); }
};

struct Waiting {
    explicit Waiting(Turn &wanted) : turn(wanted) { turn.waiting++; }
    ~Waiting() { turn.waiting--; }

    Turn &turn;
};

}  // namespace

void spend_in_python(Size work) {
    work = std::min(work, Size(UNBOUNDED));
    meter.raise_share(work);  // Python's steps keep no one out of a store.
    meter.watcher = &between_calls;
    meter.spend(work);
}

void spend_freely_in_python(Size work) {
    work = std::min(work, Size(UNBOUNDED));
    meter.raise_allowance(work);
    spend_in_python(work);
}

bool wait_for(Turn &turn) {
    if (!turn.holder) return !turn.closed;
    // A fork leaves the holder's thread behind. A signal handler or a finalizer would wait for its own.
    if (turn.forks != forks || turn.holder == &meter) return false;
    const Waiting waiting(turn);
    while (turn.holder) {
        nap();
        if (is_check_due()) check_with_python();
    }
    return !turn.closed;
}

void discard(Terms &terms) {
    if (!wait_for(terms.turn)) return;
    terms.turn.closed = true;
    without_gil([&] {
        terms.clear();
        return_free_memory();
    });
}

void Call::take_turn() {
    if (!wait_for(turn)) throw Displaced();
    if (turn.forks != forks) turn.waiting = 0;
    turn.holder = &own_meter;
    turn.forks = forks;
    own_meter.watcher = this;
}

void Call::tick() {
    if (machine) check_machine();
    const Clock::time_point now = Clock::now();
    if (first_tick == Clock::time_point()) first_tick = now;
    is_long |= now - first_tick > LONG_CALL;
    if (is_check_due()) {
        if (released) take_gil(std::exchange(released, nullptr));
        check_with_python();
    }
    if (is_long && !released) released = PyEval_SaveThread();
}

void Call::check_machine() {
    StepLimits &limits = *machine->limits;
    const bool is_guest = limits.work.share != UNMETERED;
    if (machine->bytes() + machine->positions.lexer->terms->bytes() > limits.bytes) {
        if (is_guest) throw Displaced();
        throw TooComplex();
    }
    // Steps that each stay within the share could still, one after another, slow everyone down.
    if (is_guest && turn.waiting > 0 && ++limits.delays > MOST_DELAYS) throw Displaced();
}

void Call::end_long_call() {
    if (released) take_gil(released);
    turn.closed |= is_torn;
    turn.holder = nullptr;
    // Or this thread's next call would always come first.
    for (int naps = 0; naps < MOST_NAPS && turn.waiting > 0 && !turn.holder; naps++) nap();
}

void bind_calls(nb::module_ &module) {
    nb::exception<TooComplex>(module, "TooComplex");
    nb::exception<Displaced>(module, "Displaced");
    nb::class_<WorkLimits>(module, "WorkLimits")
        .def(
            "__init__",
            [](WorkLimits *self, std::optional<Size> allowance, std::optional<Size> share) {
                new (self) WorkLimits{{as_limit(allowance), as_limit(share)}, {}};
            },
            nb::arg("allowance").none(), nb::arg("share").none() = nb::none())
        .def("__enter__", &WorkLimits::enter)
        .def("__exit__", &WorkLimits::leave);
    module.def("work_done", [] { return meter.reading(); });
    module.def("spend", &spend_in_python);
    module.def("spend_freely", &spend_freely_in_python);
    module.def("set_checkpoint", [](nb::callable function) { checkpoint = function.release(); });
    module.def("return_free_memory", [] { without_gil(return_free_memory); });
    module.def("note_fork", [] { forks++; });
}

}  // namespace localgen::python

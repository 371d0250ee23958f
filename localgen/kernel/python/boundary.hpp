// What all bindings share. Python sees ids as plain numbers, and they are checked here on their way in, so that no
// call can crash the process.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <mutex>
#include <stdexcept>

#include "parser/grammar.hpp"
#include "regex/terms.hpp"

namespace localgen::python {

namespace nb = nanobind;

using Number = uint32_t;  // An id that has not been checked.

// The GIL alone would do, but that arrays of distinct items call back into Python, which can switch threads.
class Exclusive {
  public:
    Exclusive() {
        if (mutex().try_lock()) return;
        const nb::gil_scoped_release release;
        mutex().lock();
    }
    ~Exclusive() { mutex().unlock(); }

  private:
    static std::recursive_mutex &mutex() {
        static auto *const lasting = new std::recursive_mutex;  // Daemon threads may outlive static objects.
        return *lasting;
    }
};

// Binds a method that runs under the kernel's one lock.
template <class Class, class Function, class... Extra>
void def_locked(Class &type, const char *name, Function function, const Extra &...extra) {
    type.def(name, function, extra..., nb::call_guard<Exclusive>());
}

inline void require(bool condition, const char *message) {
    if (!condition) throw std::invalid_argument(message);
}

inline Term known_term(const Terms &terms, Number number) {
    require(terms.has(Term(number)), "no such term");
    return Term(number);
}

inline Term sealed_term(const Terms &terms, Number number) {
    require(terms.has(Term(number)) && terms.is_sealed(Term(number)), "no such sealed term");
    return Term(number);
}

inline RuleId known_rule(const Grammar &grammar, Number number) {
    require(grammar.rules.has(RuleId(number)), "no such rule");
    return RuleId(number);
}

void bind_terms(nb::module_ &module);
void bind_grammar(nb::module_ &module);
void bind_matching(nb::module_ &module);
void bind_sampler(nb::module_ &module);

}  // namespace localgen::python

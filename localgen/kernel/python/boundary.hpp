// What all bindings share. Python sees ids as plain numbers, and they are checked here on their way in, so that no
// call can crash the process.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "matcher/match_state.hpp"
#include "parser/grammar.hpp"
#include "python/call.hpp"
#include "regex/terms.hpp"

namespace localgen::python {

namespace nb = nanobind;

using Number = uint32_t;  // An id that has not been checked.

// A result that Python gets as bytes, once the call is over and the GIL is back.
struct Bytes {
    std::string data;
};

inline Terms &subject(Terms &terms) { return terms; }
inline Terms &subject(const Grammar &grammar) { return *grammar.terms; }
inline Terms &subject(const Machine &machine) { return *machine.positions.lexer->terms; }
inline Machine &subject(const MatchState &state) { return *state.machine; }

template <class Class, class Result, class Self, class... Arguments, class... Extra>
void def_call(Class &type, const char *name, Result (*function)(Self &, Arguments...), const Extra &...extra) {
    const auto in_turn = [function](Self &self, Arguments... arguments) {
        return Call(subject(self)).run([&] { return function(self, std::forward<Arguments>(arguments)...); });
    };
    type.def(name, in_turn, extra...);
}

// Binds a lambda as a method that runs as a Call.
template <class Class, class Lambda, class... Extra>
void def_call(Class &type, const char *name, Lambda lambda, const Extra &...extra) {
    def_call(type, name, +lambda, extra...);
}

inline Size as_limit(std::optional<Size> work) { return std::min(work.value_or(UNMETERED), UNMETERED); }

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

void bind_calls(nb::module_ &module);
void bind_terms(nb::module_ &module);
void bind_grammar(nb::module_ &module);
void bind_matching(nb::module_ &module);
void bind_sampler(nb::module_ &module);
void bind_graph(nb::module_ &module);

}  // namespace localgen::python

template <> struct nanobind::detail::type_caster<localgen::python::Bytes> {
    NB_TYPE_CASTER(localgen::python::Bytes, const_name("bytes"))

    static handle from_cpp(const Value &result, rv_policy, cleanup_list *) noexcept {
        return PyBytes_FromStringAndSize(result.data.data(), Py_ssize_t(result.data.size()));
    }
};

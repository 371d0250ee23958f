// Terms, as Python sees them.
#include "regex/terms.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "python/boundary.hpp"
#include "support/work.hpp"

namespace localgen::python {
namespace {

constexpr Size STRIDE_LIMIT = 10'000'000'000'000'000'000u;  // The first number of 20 digits.
constexpr Count DECIMALS_LIMIT = 1000;
constexpr Size READING_COST = 8;

// Empty for a text with a lone surrogate, which no output can hold.
std::optional<Chars> read_text(const nb::str &text) {
    Chars chars;
    chars.reserve(size_t(PyUnicode_GetLength(text.ptr())));
    for (Py_ssize_t i = 0, size = PyUnicode_GetLength(text.ptr()); i < size; i++) {
        const Char c = PyUnicode_ReadChar(text.ptr(), i);
        if (c >= FIRST_HIGH_SURROGATE && c <= LAST_LOW_SURROGATE) return std::nullopt;
        chars.push_back(c);
    }
    return chars;
}

void bind_builders(nb::class_<Terms> &type) {
    def_call(type, "chars", [](Terms &terms, const std::vector<std::pair<Char, Char>> &ranges) {
        CharSet set;
        for (const auto &[low, high] : ranges)
            if (low <= std::min(high, LAST_CHAR)) set.push_back({low, std::min(high, LAST_CHAR)});
        return raw(terms.chars(normalized(set)));
    });
    type.def("words", [](Terms &terms, const std::vector<nb::str> &texts) {
        std::vector<Chars> words;
        for (const nb::str &text : texts) {
            if (std::optional<Chars> word = read_text(text)) words.push_back(std::move(*word));
            spend_freely_in_python(READING_COST);
        }
        return Call(terms).run([&] { return raw(terms.words(std::exchange(words, {}))); });
    });
    def_call(type, "concat", [](Terms &terms, const std::vector<Number> &parts) {
        Term result = Terms::EMPTY_TEXT;
        for (auto part = parts.rbegin(); part != parts.rend(); ++part)
            result = terms.concat(known_term(terms, *part), result);
        return raw(result);
    });
    def_call(type, "either", [](Terms &terms, const std::vector<Number> &numbers) {
        TermList options;
        options.reserve(numbers.size());
        for (Number number : numbers) options.push_back(known_term(terms, number));
        return raw(terms.either(std::move(options)));
    });
    def_call(type, "both", [](Terms &terms, const std::vector<Number> &numbers) {
        TermList parts;
        parts.reserve(numbers.size());
        for (Number number : numbers) parts.push_back(sealed_term(terms, number));
        return raw(terms.both(std::move(parts)));
    });
    def_call(type, "complement",
             [](Terms &terms, Number term) { return raw(terms.complement(sealed_term(terms, term))); });
    def_call(type, "repeat", [](Terms &terms, Number body, Count least, Count most) {
        return raw(terms.repeat(known_term(terms, body), least, most));
    });
    def_call(type, "sized", [](Terms &terms, Number term, Count least, Count most) {
        return raw(terms.sized(sealed_term(terms, term), least, most));
    });
    def_call(type, "multiple", [](Terms &terms, Count divisor) {
        require(divisor > 0, "divisor is 0");
        return raw(terms.multiple(divisor));
    });
    def_call(type, "stride", [](Terms &terms, Size step, Size low, Size high, Count decimals) {
        require(step > 0 && high < STRIDE_LIMIT && decimals < DECIMALS_LIMIT, "stride out of range");
        return raw(terms.stride(step, low, high, decimals));
    });
    def_call(type, "lookahead", [](Terms &terms, Number term, bool negated) {
        return raw(terms.lookahead(known_term(terms, term), negated));
    });
    def_call(type, "seal", [](Terms &terms, Number term) { return raw(terms.seal(known_term(terms, term))); });
}

void bind_questions(nb::class_<Terms> &type) {
    def_call(type, "is_empty",
             [](Terms &terms, Number term) { return terms.shortest(sealed_term(terms, term)) == NEVER; });
    def_call(type, "is_empty_lazily",
             [](Terms &terms, Number term) { return terms.shortest_lazily(sealed_term(terms, term)) == NEVER; });
    def_call(type, "count",
             [](Terms &terms, Number term, Count enough) { return terms.count(sealed_term(terms, term), enough); });
    def_call(type, "matches", [](Terms &terms, Number term, const nb::str &text) {
        const std::optional<Chars> chars = read_text(text);
        return chars && terms.matches(sealed_term(terms, term), *chars);
    });
    def_call(type, "memory", [](Terms &terms) { return terms.bytes(); });
}

}  // namespace

void bind_terms(nb::module_ &module) {
    nb::class_<Terms> type(module, "Terms");
    type.def(nb::init<>());
    type.def("discard", &discard);
    bind_builders(type);
    bind_questions(type);
}

}  // namespace localgen::python

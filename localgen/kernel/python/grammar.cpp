// The grammar, as Python builds it: a rule is reserved first and defined later, so that rules can refer to each other.
#include "parser/grammar.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "python/boundary.hpp"

namespace localgen::python {
namespace {

// A definition is checked before this is called, so that a refused one leaves the rule undefined.
Rule &define(Grammar &grammar, Number number, Rule::Kind kind) {
    const RuleId id{number};
    require(grammar.rules.has(id) && grammar.rules[id].kind == Rule::Kind::Undefined, "not a reserved rule");
    grammar.rules[id].kind = kind;
    return grammar.rules[id];
}

void define_with_parts(Grammar &grammar, Number number, Rule::Kind kind, const std::vector<Number> &numbers) {
    std::vector<RuleId> parts;
    for (Number part : numbers) parts.push_back(known_rule(grammar, part));
    define(grammar, number, kind).parts = std::move(parts);
}

void check_marks(const std::vector<Index> &marks, size_t limit) {
    for (Index mark : marks) require(mark < limit, "no such clause or tally");
}

void check_variants(const Grammar &grammar, const std::vector<Variant> &variants, size_t marks) {
    for (const Variant &variant : variants) {
        known_rule(grammar, raw(variant.value));
        check_marks(variant.marks, marks);
    }
}

void define_object(Grammar &grammar, Number rule, ObjectRule object) {
    bool among_classes = false;
    for (const Slot &slot : object.slots) {
        if (slot.many)
            require(!slot.required && slot.absence_marks.empty(), "a class of keys is neither required nor absent");
        else
            require(!among_classes, "single keys come before classes of keys");
        among_classes = slot.many;
        require(slot.spelling != Spelling::Raw, "keys are strings");
        sealed_term(*grammar.terms, raw(slot.key));
        check_variants(grammar, slot.variants, object.clauses);
        check_marks(slot.absence_marks, object.clauses);
    }
    define(grammar, rule, Rule::Kind::Object).object = std::move(object);
}

void define_array(Grammar &grammar, Number rule, ArrayRule array) {
    require(!array.places.empty(), "an array needs a place");
    for (const std::vector<Variant> &variants : array.places) check_variants(grammar, variants, array.tallies.size());
    define(grammar, rule, Rule::Kind::Array).array = std::move(array);
}

void set_layout(Grammar &grammar, const Layout &layout) {
    for (Term term : {layout.first, layout.comma, layout.colon, layout.last, layout.empty})
        sealed_term(*grammar.terms, raw(term));
    grammar.layout = layout;
}

// The parts of a definition. They take keywords only, and their ids are checked when a grammar is given them.
void bind_parts(nb::module_ &module) {
    using namespace nb::literals;

    const auto make_layout = [](Layout *self, Number first, Number comma, Number colon, Number last, Number empty,
                                Count indent) {
        new (self) Layout{Term(first), Term(comma), Term(colon), Term(last), Term(empty), indent};
    };
    nb::class_<Layout>(module, "Layout")
        .def("__init__", make_layout, nb::kw_only(), "first"_a, "comma"_a, "colon"_a, "last"_a, "empty"_a, "indent"_a);

    const auto make_variant = [](Variant *self, Number value, std::vector<Index> marks) {
        new (self) Variant{RuleId(value), std::move(marks)};
    };
    nb::class_<Variant>(module, "Variant").def("__init__", make_variant, nb::kw_only(), "value"_a, "marks"_a);

    const auto make_slot = [](Slot *self, Number key, Spelling spelling, bool many, bool required, bool spare,
                              std::vector<Variant> variants, std::vector<Index> absence_marks) {
        new (self) Slot{Term(key), spelling, many, required, spare, std::move(variants), std::move(absence_marks)};
    };
    nb::class_<Slot>(module, "Slot")
        .def("__init__", make_slot, nb::kw_only(), "key"_a, "spelling"_a, "many"_a, "required"_a, "spare"_a,
             "variants"_a, "absence_marks"_a);

    nb::class_<ObjectRule>(module, "ObjectRule")
        .def(nb::init<std::vector<Slot>, Count, Count, Count, bool>(), nb::kw_only(), "slots"_a, "least"_a, "most"_a,
             "clauses"_a, "ordered"_a);

    nb::class_<Tally>(module, "Tally").def(nb::init<Count, Count>(), nb::kw_only(), "least"_a, "most"_a);

    nb::class_<ArrayRule>(module, "ArrayRule")
        .def(nb::init<std::vector<std::vector<Variant>>, Count, Count, std::vector<Tally>, bool, bool>(), nb::kw_only(),
             "places"_a, "least"_a, "most"_a, "tallies"_a, "distinct"_a, "as_doubles"_a);
}

}  // namespace

void bind_grammar(nb::module_ &module) {
    nb::enum_<Spelling>(module, "Spelling")
        .value("RAW", Spelling::Raw)
        .value("CANONICAL", Spelling::Canonical)
        .value("PORTABLE", Spelling::Portable)
        .value("FREE", Spelling::Free);
    bind_parts(module);

    nb::class_<Grammar> type(module, "Grammar");
    type.def("__init__",
             [](Grammar *self, std::shared_ptr<Terms> terms) { new (self) Grammar{std::move(terms), {}, {}}; });
    def_call(type, "set_layout", &set_layout);
    def_call(type, "reserve", [](Grammar &grammar) {
        const RuleId id = grammar.rules.next_id();
        grammar.rules.push_back({});
        return raw(id);
    });
    def_call(type, "text", [](Grammar &grammar, Number rule, Number number, Spelling spelling) {
        const Term term = sealed_term(*grammar.terms, number);
        Rule &text = define(grammar, rule, Rule::Kind::Text);
        text.term = term;
        text.spelling = spelling;
    });
    def_call(type, "token", [](Grammar &grammar, Number rule, Index token_set) {
        define(grammar, rule, Rule::Kind::Token).token_set = token_set;
    });
    def_call(type, "sequence", [](Grammar &grammar, Number rule, const std::vector<Number> &parts) {
        define_with_parts(grammar, rule, Rule::Kind::Sequence, parts);
    });
    def_call(type, "choice", [](Grammar &grammar, Number rule, const std::vector<Number> &options) {
        define_with_parts(grammar, rule, Rule::Kind::Choice, options);
    });
    def_call(type, "repeat", [](Grammar &grammar, Number rule, Number number, Count least, Count most) {
        const RuleId body = known_rule(grammar, number);
        Rule &repeat = define(grammar, rule, Rule::Kind::Repeat);
        repeat.parts = {body};
        repeat.least = least;
        repeat.most = most;
    });
    def_call(type, "object", &define_object);
    def_call(type, "array", &define_array);
}

}  // namespace localgen::python

// The grammar, as Python builds it: a rule is reserved first and defined later, so that rules can refer to each other.
#include "parser/grammar.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <memory>
#include <tuple>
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

using VariantFields = std::vector<std::pair<Number, std::vector<Index>>>;
using SlotFields = std::tuple<Number, Spelling, bool, bool, bool, VariantFields, std::vector<Index>>;

std::vector<Variant> read_variants(const VariantFields &fields) {
    std::vector<Variant> variants;
    for (const auto &[value, marks] : fields) variants.push_back({RuleId(value), marks});
    return variants;
}

void bind_containers(nb::class_<Grammar> &type) {
    def_locked(type, "set_layout",
               [](Grammar &grammar, Number first, Number comma, Number colon, Number last, Number empty, Count indent) {
                   set_layout(grammar, {Term(first), Term(comma), Term(colon), Term(last), Term(empty), indent});
               });
    def_locked(type, "record",
               [](Grammar &grammar, Number rule, const std::vector<SlotFields> &fields, Count least, Count most,
                  Count clauses, bool ordered) {
                   std::vector<Slot> slots;
                   for (const auto &[key, spelling, many, required, spare, variants, absence] : fields)
                       slots.push_back({Term(key), spelling, many, required, spare, read_variants(variants), absence});
                   define_object(grammar, rule, {std::move(slots), least, most, clauses, ordered});
               });
    def_locked(type, "list",
               [](Grammar &grammar, Number rule, const std::vector<VariantFields> &places, Count least, Count most,
                  const std::vector<std::pair<Count, Count>> &tallies, bool distinct, bool plentiful, bool textual) {
                   ArrayRule array{{}, least, most, {}, distinct, plentiful, textual};
                   for (const VariantFields &variants : places) array.places.push_back(read_variants(variants));
                   for (const auto &[low, high] : tallies) array.tallies.push_back({low, high});
                   define_array(grammar, rule, std::move(array));
               });
}

}  // namespace

void bind_grammar(nb::module_ &module) {
    nb::enum_<Spelling>(module, "Spelling")
        .value("RAW", Spelling::Raw)
        .value("CANONICAL", Spelling::Canonical)
        .value("PORTABLE", Spelling::Portable)
        .value("FREE", Spelling::Free);

    nb::class_<Grammar> type(module, "Grammar");
    type.def("__init__",
             [](Grammar *self, std::shared_ptr<Terms> terms) { new (self) Grammar{std::move(terms), {}, {}}; });
    def_locked(type, "reserve", [](Grammar &grammar) {
        const RuleId id = grammar.rules.next_id();
        grammar.rules.push_back({});
        return raw(id);
    });
    def_locked(type, "text", [](Grammar &grammar, Number rule, Number number, Spelling spelling) {
        const Term term = sealed_term(*grammar.terms, number);
        Rule &text = define(grammar, rule, Rule::Kind::Text);
        text.term = term;
        text.spelling = spelling;
    });
    def_locked(type, "token", [](Grammar &grammar, Number rule, Index token_set) {
        define(grammar, rule, Rule::Kind::Token).token_set = token_set;
    });
    def_locked(type, "sequence", [](Grammar &grammar, Number rule, const std::vector<Number> &parts) {
        define_with_parts(grammar, rule, Rule::Kind::Sequence, parts);
    });
    def_locked(type, "choice", [](Grammar &grammar, Number rule, const std::vector<Number> &options) {
        define_with_parts(grammar, rule, Rule::Kind::Choice, options);
    });
    def_locked(type, "repeat", [](Grammar &grammar, Number rule, Number number, Count least, Count most) {
        const RuleId body = known_rule(grammar, number);
        Rule &repeat = define(grammar, rule, Rule::Kind::Repeat);
        repeat.parts = {body};
        repeat.least = least;
        repeat.most = most;
    });
    bind_containers(type);
}

}  // namespace localgen::python

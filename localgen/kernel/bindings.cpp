// The engine as Python sees it. Arguments are checked here, so that no call can crash the process.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "cursor.hpp"

namespace nb = nanobind;
using namespace localgen;

namespace {

// The GIL alone would do, but that lists of distinct items call back into Python, which can switch threads.
struct Exclusive {
    static std::recursive_mutex &mutex() {
        static auto *const lasting = new std::recursive_mutex;  // Daemon threads may outlive static objects.
        return *lasting;
    }
    Exclusive() {
        if (mutex().try_lock()) return;
        const nb::gil_scoped_release release;
        mutex().lock();
    }
    ~Exclusive() { mutex().unlock(); }
};

using Locked = nb::call_guard<Exclusive>;
using Pairs = std::vector<std::pair<Id, Id>>;
using Variants = std::vector<std::pair<RuleId, Ids>>;
using SlotFields = std::tuple<Term, Spelling, bool, bool, bool, Variants, Ids>;

void require(bool condition, const char *message) {
    if (!condition) throw std::invalid_argument(message);
}

std::string_view view(const nb::bytes &bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes to_bytes(const std::string &text) { return nb::bytes(text.data(), text.size()); }

Term known(const Terms &terms, Term term) { return require(term < terms.size(), "no such term"), term; }
Term sealed(const Terms &terms, Term term) { return require(terms.usable(term), "no such sealed term"), term; }

// False for a text with a lone surrogate, which no output can hold.
bool read_text(const nb::str &text, Ids &chars) {
    for (Py_ssize_t i = 0, size = PyUnicode_GetLength(text.ptr()); i < size; i++) {
        chars.push_back(PyUnicode_ReadChar(text.ptr(), i));
        if (chars.back() >= 0xD800 && chars.back() <= 0xDFFF) return false;
    }
    return true;
}

void bind_terms(nb::module_ &module) {
    nb::class_<Terms>(module, "Terms")
        .def(nb::init<>())
        .def(
            "chars",
            [](Terms &terms, const Pairs &ranges) {
                CharSet set;
                for (const auto &[low, high] : ranges)
                    if (low <= std::min(high, LAST_CHAR)) set.push_back({low, std::min(high, LAST_CHAR)});
                return terms.chars(tidy(set));
            },
            Locked())
        .def(
            "words",
            [](Terms &terms, const std::vector<nb::str> &texts) {
                std::vector<Ids> words;
                for (const nb::str &text : texts)
                    if (!read_text(text, words.emplace_back())) words.pop_back();
                return terms.words(words);
            },
            Locked())
        .def(
            "concat",
            [](Terms &terms, const Ids &parts) {
                Term result = Terms::EMPTY_TEXT;
                for (size_t i = parts.size(); i--;) result = terms.concat(known(terms, parts[i]), result);
                return result;
            },
            Locked())
        .def(
            "either",
            [](Terms &terms, const Ids &options) {
                for (Term option : options) known(terms, option);
                return terms.either(options);
            },
            Locked())
        .def(
            "both",
            [](Terms &terms, const Ids &parts) {
                for (Term part : parts) sealed(terms, part);
                return terms.both(parts);
            },
            Locked())
        .def(
            "complement", [](Terms &t, Term term) { return t.complement(sealed(t, term)); }, Locked())
        .def(
            "repeat", [](Terms &t, Term body, Id least, Id most) { return t.repeat(known(t, body), least, most); },
            Locked())
        .def(
            "sized", [](Terms &t, Term term, Id least, Id most) { return t.sized(sealed(t, term), least, most); },
            Locked())
        .def(
            "multiple", [](Terms &t, Id divisor) { return require(divisor, "divisor is 0"), t.multiple(divisor); },
            Locked())
        .def(
            "stride",
            [](Terms &t, Size step, Size low, Size high, Id decimals) {
                require(step && high < 10000000000000000000u && decimals < 1000, "stride out of range");
                return t.stride(step, low, high, decimals);
            },
            Locked())
        .def(
            "ahead", [](Terms &t, Term term, bool negated) { return t.ahead(known(t, term), negated); }, Locked())
        .def(
            "seal", [](Terms &t, Term term) { return t.seal(known(t, term)); }, Locked())
        .def(
            "is_empty", [](Terms &t, Term term) { return t.shortest(sealed(t, term)) == NEVER; }, Locked())
        .def(
            "count", [](Terms &t, Term term, Id enough) { return t.count(sealed(t, term), enough); }, Locked())
        .def(
            "matches",
            [](Terms &t, Term term, const nb::str &text) {
                Ids chars;
                return read_text(text, chars) && t.matches(sealed(t, term), chars);
            },
            Locked())
        .def("memory", &Terms::bytes, Locked());
}

Rule &define(Grammar &grammar, RuleId id, Rule::Kind kind, Id least = 0, Id most = UNBOUNDED) {
    require(id < grammar.rules.size() && grammar.rules[id].kind == Rule::Undefined, "not a reserved rule");
    Rule &rule = grammar.rules[id];
    rule.kind = kind, rule.least = least, rule.most = most;
    return rule;
}

const Ids &below(const Ids &ids, size_t limit) {
    for (Id id : ids) require(id < limit, "index out of range");
    return ids;
}

std::vector<Variant> read_variants(const Grammar &grammar, const Variants &variants, size_t marks) {
    std::vector<Variant> result;
    for (const auto &[value, marked] : variants)
        result.push_back({below({value}, grammar.rules.size())[0], below(marked, marks)});
    return result;
}

void bind_grammar(nb::module_ &module) {
    nb::class_<Grammar>(module, "Grammar")
        .def("__init__",
             [](Grammar *self, std::shared_ptr<Terms> terms) { new (self) Grammar{std::move(terms), {}, {}}; })
        .def(
            "set_layout",
            [](Grammar &g, Term first, Term comma, Term colon, Term last, Term hollow, Id indent) {
                for (Term term : {first, comma, colon, last, hollow}) sealed(*g.terms, term);
                g.layout = {first, comma, colon, last, hollow, indent};
            },
            Locked())
        .def(
            "reserve", [](Grammar &g) { return g.rules.emplace_back(), g.rules.size() - 1; }, Locked())
        .def(
            "text",
            [](Grammar &g, RuleId id, Term term, Spelling spelling) {
                sealed(*g.terms, term);
                Rule &rule = define(g, id, Rule::Text);
                rule.term = term, rule.spelling = spelling;
            },
            Locked())
        .def(
            "token", [](Grammar &g, RuleId id, Id set) { define(g, id, Rule::Token).token_set = set; }, Locked())
        .def(
            "sequence",
            [](Grammar &g, RuleId id, const Ids &parts) {
                define(g, id, Rule::Sequence).parts = below(parts, g.rules.size());
            },
            Locked())
        .def(
            "choice",
            [](Grammar &g, RuleId id, const Ids &parts) {
                define(g, id, Rule::Choice).parts = below(parts, g.rules.size());
            },
            Locked())
        .def(
            "repeat",
            [](Grammar &g, RuleId id, RuleId body, Id least, Id most) {
                const Ids parts = below({body}, g.rules.size());
                define(g, id, Rule::Repeat, least, most).parts = parts;
            },
            Locked())
        .def(
            "record",
            [](Grammar &g, RuleId id, const std::vector<SlotFields> &fields, Id least, Id most, Id clauses,
               bool ordered) {
                std::vector<Slot> slots;
                for (const auto &[key, spelling, many, required, spare, variants, absence] : fields) {
                    require(many ? !required && absence.empty() : slots.empty() || !slots.back().many,
                            "misplaced slot");
                    require(spelling != Spelling::Raw, "keys are strings");
                    slots.push_back({sealed(*g.terms, key), spelling, many, required, spare,
                                     read_variants(g, variants, clauses), below(absence, clauses)});
                }
                Rule &rule = define(g, id, Rule::Record, least, most);
                rule.slots = std::move(slots), rule.clauses = clauses, rule.ordered = ordered;
            },
            Locked())
        .def(
            "list",
            [](Grammar &g, RuleId id, const std::vector<Variants> &items, Id least, Id most, const Pairs &tallies,
               bool distinct, bool plentiful, bool textual) {
                require(!items.empty(), "a list needs a place");
                std::vector<std::vector<Variant>> places;
                for (const Variants &variants : items) places.push_back(read_variants(g, variants, tallies.size()));
                Rule &rule = define(g, id, Rule::List, least, most);
                rule.places = std::move(places), rule.distinct = distinct, rule.plentiful = plentiful,
                rule.textual = textual;
                for (const auto &[low, high] : tallies) rule.tallies.push_back({low, high});
            },
            Locked());
}

// Terms as bytes, and for a vocabulary also as masks.
struct Reader {
    std::shared_ptr<Lexer> lexer;
    std::shared_ptr<LexemeMasks> masks;
};

void bind_machine(nb::module_ &module) {
    nb::class_<TokenIndex>(module, "TokenIndex")
        .def("__init__",
             [](TokenIndex *self, const std::vector<nb::bytes> &pieces, Ids end_tokens) {
                 std::vector<std::string> copies;
                 copies.reserve(pieces.size());
                 for (const nb::bytes &piece : pieces) copies.emplace_back(view(piece));
                 const nb::gil_scoped_release release;
                 new (self) TokenIndex(std::move(copies), std::move(end_tokens));
             })
        .def("alphabet", [](const TokenIndex &index) {
            Pairs ranges;
            for (const Range &range : index.alphabet({})) ranges.push_back({range.low, range.high});
            return ranges;
        });

    nb::class_<Reader>(module, "Reader")
        .def(
            "__init__",
            [](Reader *self, std::shared_ptr<Terms> terms) {
                new (self) Reader{std::make_shared<Lexer>(std::move(terms), EVERY_CHAR), nullptr};
            },
            Locked())
        .def(
            "__init__",
            [](Reader *self, std::shared_ptr<Terms> terms, std::shared_ptr<TokenIndex> index, Ids banned,
               size_t cache_bytes) {
                sort_unique(banned);
                const auto masks =
                    std::make_shared<LexemeMasks>(terms, index, below(banned, index->pieces.size()), cache_bytes);
                new (self) Reader{masks->lexer, masks};
            },
            Locked())
        .def("cached", [](const Reader &reader) { return reader.masks ? reader.masks->cached_bytes() : 0; }, Locked());

    nb::class_<Machine>(module, "Machine")
        .def(
            "__init__",
            [](Machine *self, std::shared_ptr<Grammar> grammar, RuleId root, const Reader &reader,
               std::vector<Ids> token_sets, nb::callable exclude) {
                require(root < grammar->rules.size() && grammar->rules[root].kind == Rule::Sequence,
                        "the root is a sequence");
                require(grammar->terms == reader.lexer->terms, "terms differ");
                for (Ids &set : token_sets) {
                    below(set, reader.masks ? reader.masks->index->pieces.size() : 0);
                    if (set.empty()) continue;
                    set.push_back(set[0]);
                    std::sort(set.begin() + 1, set.end());
                }
                const auto excluder = [exclude, grammar](RuleId rule, const std::vector<std::string> &texts) {
                    nb::list seen;
                    for (const std::string &text : texts) seen.append(to_bytes(text));
                    const RuleId narrowed = nb::cast<RuleId>(exclude(rule, seen));
                    return require(narrowed < grammar->rules.size(), "no such rule"), narrowed;
                };
                new (self) Machine(grammar, root, reader.lexer, reader.masks, std::move(token_sets), excluder);
            },
            Locked())
        .def(
            "can_match",
            [](const Machine &machine, RuleId rule) {
                return machine.positions.is_linked(rule) && machine.positions.length(rule) != NEVER;
            },
            Locked())
        .def("memory", &Machine::bytes, Locked());
}

Cursor &with_tokens(Cursor &cursor) { return require(bool(cursor.machine->masks), "no vocabulary"), cursor; }
Id token_id(int64_t token) { return token < 0 || token > NONE ? NONE : Id(token); }

void bind_cursor(nb::module_ &module) {
    using Mask = nb::ndarray<uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
    nb::class_<Cursor>(module, "Cursor")
        .def(nb::init<std::shared_ptr<Machine>>())
        .def(
            "fork", [](const Cursor &cursor) { return cursor; }, Locked())
        .def("can_finish", &Cursor::can_finish, Locked())
        .def("must_finish", &Cursor::must_finish, Locked())
        .def(
            "feed", [](Cursor &cursor, const nb::bytes &bytes) { return cursor.feed(view(bytes)); }, Locked())
        .def(
            "next_bytes", [](Cursor &cursor) { return to_bytes(cursor.next_bytes()); }, Locked())
        .def(
            "forced_bytes", [](Cursor &cursor) { return to_bytes(cursor.forced_bytes()); }, Locked())
        .def(
            "completion",
            [](const Cursor &cursor) -> std::optional<nb::bytes> {
                auto way = cursor.completion();
                if (!way) return std::nullopt;
                return to_bytes(way->bytes.append(way->tokens.size(), '\0'));
            },
            Locked())
        .def(
            "rule_in_force",
            [](Cursor &cursor) -> std::optional<RuleId> {
                const RuleId rule = cursor.rule_in_force();
                return rule == NONE ? std::nullopt : std::optional(rule);
            },
            Locked())
        .def(
            "fill_mask",
            [](Cursor &cursor, const Mask &mask) {
                require(mask.shape(0) == with_tokens(cursor).machine->masks->index->mask_words(), "wrong mask size");
                cursor.fill_mask(mask.data());
            },
            nb::arg().noconvert(), Locked())
        .def(
            "allows", [](Cursor &cursor, int64_t token) { return with_tokens(cursor).allows(token_id(token)); },
            Locked())
        .def(
            "advance", [](Cursor &cursor, int64_t token) { return with_tokens(cursor).advance(token_id(token)); },
            Locked())
        .def(
            "allows_longer",
            [](Cursor &cursor, const nb::bytes &prefix) { return with_tokens(cursor).allows_longer(view(prefix)); },
            Locked())
        .def(
            "completion_tokens", [](Cursor &cursor) { return with_tokens(cursor).completion_tokens(); }, Locked())
        .def(
            "tokens_from",
            [](const Cursor &cursor, size_t start) {
                return Ids(cursor.tokens.begin() + std::min(start, cursor.tokens.size()), cursor.tokens.end());
            },
            Locked());
}

}  // namespace

void bind_engine(nb::module_ &module) {
    nb::exception<TooComplex>(module, "TooComplex");
    nb::enum_<Spelling>(module, "Spelling")
        .value("RAW", Spelling::Raw)
        .value("CANONICAL", Spelling::Canonical)
        .value("PORTABLE", Spelling::Portable)
        .value("FREE", Spelling::Free);
    module.def(
        "set_allowance",
        [](std::optional<Size> work) {
            const Size before = std::exchange(allowance, std::min(work.value_or(NEVER), NEVER));
            return before == NEVER ? std::nullopt : std::optional(before);
        },
        nb::arg().none());
    module.def("spend", &spend);
    bind_terms(module);
    bind_grammar(module);
    bind_machine(module);
    bind_cursor(module);
}

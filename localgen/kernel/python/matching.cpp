// Vocabularies, machines and the states of their matches, as Python sees them.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "matcher/match_state.hpp"
#include "python/boundary.hpp"

namespace localgen::python {
namespace {

using Numbers = std::vector<Number>;

// Reads terms as bytes, and for a vocabulary also as masks.
struct Reader {
    std::shared_ptr<Lexer> lexer;
    std::shared_ptr<LexemeMasks> masks;
};

std::string_view view(const nb::bytes &bytes) { return {bytes.c_str(), bytes.size()}; }

Tokens known_tokens(const Numbers &numbers, size_t vocabulary_size) {
    Tokens tokens;
    tokens.reserve(numbers.size());
    for (Number number : numbers) {
        require(number < vocabulary_size, "no such token");
        tokens.push_back(Token(number));
    }
    return tokens;
}

// For the calls that answer "no" to a token that does not exist.
Token any_token(int64_t number) { return number < 0 || number > raw(none<Token>) ? none<Token> : Token(number); }

Numbers to_numbers(const Tokens &tokens, size_t start = 0) {
    Numbers numbers;
    for (size_t i = start; i < tokens.size(); i++) numbers.push_back(raw(tokens[i]));
    return numbers;
}

// The first of the tokens is the preferred one.
TokenChoice token_choice(Tokens tokens) {
    const Token preferred = tokens.empty() ? none<Token> : tokens.front();
    std::sort(tokens.begin(), tokens.end());
    return {preferred, std::move(tokens)};
}

MatchState &with_vocabulary(MatchState &state) {
    require(state.machine->masks != nullptr, "no vocabulary");
    return state;
}

void bind_token_index(nb::module_ &module) {
    nb::class_<TokenIndex> type(module, "TokenIndex");
    type.def("__init__", [](TokenIndex *self, const std::vector<nb::bytes> &pieces, const Numbers &end_numbers) {
        std::vector<std::string> copies;
        copies.reserve(pieces.size());
        for (const nb::bytes &piece : pieces) copies.emplace_back(view(piece));
        Tokens end_tokens;
        for (Number number : end_numbers) end_tokens.push_back(Token(number));  // The constructor checks them.
        const nb::gil_scoped_release release;
        new (self) TokenIndex(std::move(copies), std::move(end_tokens));
    });
    type.def("alphabet", [](const TokenIndex &index) {
        std::vector<std::pair<Char, Char>> ranges;
        for (const Range &range : index.alphabet({})) ranges.push_back({range.low, range.high});
        return ranges;
    });
}

void bind_reader(nb::module_ &module) {
    nb::class_<Reader> type(module, "Reader");
    type.def("__init__", [](Reader *self, std::shared_ptr<Terms> terms) {
        Call(*terms).run([&] { new (self) Reader{std::make_shared<Lexer>(terms, EVERY_CHAR), nullptr}; });
    });
    type.def("__init__", [](Reader *self, std::shared_ptr<Terms> terms, std::shared_ptr<TokenIndex> index,
                            const Numbers &banned_numbers, size_t cache_bytes) {
        Tokens banned = known_tokens(banned_numbers, index->pieces.size());
        sort_unique(banned);
        const auto masks = Call(*terms).run(
            [&] { return std::make_shared<LexemeMasks>(terms, index, std::move(banned), cache_bytes); });
        new (self) Reader{masks->lexer, masks};
    });
    type.def("cached", [](const Reader &reader) {
        return Call(*reader.lexer->terms).run([&] { return reader.masks ? reader.masks->cached_bytes() : 0; });
    });
}

void construct_machine(Machine *self, std::shared_ptr<Grammar> grammar, Number root_number, const Reader &reader,
                       const std::vector<Numbers> &token_sets) {
    const RuleId root = known_rule(*grammar, root_number);
    require(grammar->rules[root].kind == Rule::Kind::Sequence, "the root is a sequence");
    require(grammar->terms == reader.lexer->terms, "terms differ");
    const size_t vocabulary_size = reader.masks ? reader.masks->index->pieces.size() : 0;
    std::vector<TokenChoice> choices;
    for (const Numbers &set : token_sets) choices.push_back(token_choice(known_tokens(set, vocabulary_size)));
    Call(*grammar->terms).run([&] {
        new (self) Machine(grammar, root, reader.lexer, reader.masks, std::move(choices));
    });
}

void bind_machine(nb::module_ &module) {
    nb::class_<Machine> type(module, "Machine");
    type.def("__init__", &construct_machine);
    const auto limit = [](Machine &machine, Size work, std::optional<Size> share, size_t bytes) {
        machine.limits = StepLimits{{as_limit(work), as_limit(share)}, bytes};
    };
    def_call(type, "limit", limit, nb::arg(), nb::arg().none(), nb::arg());
    def_call(type, "can_match", [](const Machine &machine, Number number) {
        const RuleId rule{number};
        return machine.positions.is_linked(rule) && machine.positions.length(rule) != NEVER;
    });
    def_call(type, "memory", [](const Machine &machine) { return machine.bytes(); });
}

void bind_text_methods(nb::class_<MatchState> &type) {
    def_call(type, "fork", [](const MatchState &state) { return state; });
    def_call(type, "can_finish", [](const MatchState &state) { return state.can_finish(); });
    def_call(type, "must_finish", [](const MatchState &state) { return state.must_finish(); });
    def_call(type, "feed", [](MatchState &state, const nb::bytes &bytes) { return state.feed(view(bytes)); });
    def_call(type, "next_bytes", [](MatchState &state) { return Bytes{state.next_bytes()}; });
    def_call(type, "forced_bytes", [](MatchState &state) { return Bytes{state.forced_bytes()}; });
    def_call(type, "completion", [](const MatchState &state) -> std::optional<Bytes> {
        std::optional<MatchState::Completion> way = state.completion();
        if (!way) return std::nullopt;
        way->bytes.append(way->tokens.size(), '\0');  // So that each whole token counts in the length.
        return Bytes{std::move(way->bytes)};
    });
    def_call(type, "rule_in_force", [](MatchState &state) -> std::optional<Number> {
        const RuleId rule = state.rule_in_force();
        if (rule == none<RuleId>) return std::nullopt;
        return raw(rule);
    });
}

void bind_token_methods(nb::class_<MatchState> &type) {
    using Mask = nb::ndarray<uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
    const auto fill_mask = [](MatchState &state, const Mask &mask) {
        require(mask.shape(0) == with_vocabulary(state).machine->masks->index->mask_words(), "wrong mask size");
        state.fill_mask(mask.data());
    };
    def_call(type, "fill_mask", fill_mask, nb::arg().noconvert());
    def_call(type, "allows",
             [](MatchState &state, int64_t token) { return with_vocabulary(state).allows(any_token(token)); });
    def_call(type, "advance",
             [](MatchState &state, int64_t token) { return with_vocabulary(state).advance(any_token(token)); });
    def_call(type, "allows_longer", [](MatchState &state, const nb::bytes &prefix) {
        return with_vocabulary(state).allows_longer(view(prefix));
    });
    def_call(type, "completion_tokens", [](MatchState &state) -> std::optional<Numbers> {
        const std::optional<Tokens> tokens = with_vocabulary(state).completion_tokens();
        if (!tokens) return std::nullopt;
        return to_numbers(*tokens);
    });
    // This works in a store that is lost too, since the tokens are what carries a match to another one.
    type.def("tokens_from", [](const MatchState &state, size_t start) {
        wait_for(subject(*state.machine->positions.grammar).turn);
        return to_numbers(state.tokens, start);
    });
}

}  // namespace

void bind_matching(nb::module_ &module) {
    bind_token_index(module);
    bind_reader(module);
    bind_machine(module);

    nb::class_<MatchState> type(module, "MatchState");
    type.def(nb::init<std::shared_ptr<Machine>>());
    bind_text_methods(type);
    bind_token_methods(type);
}

}  // namespace localgen::python

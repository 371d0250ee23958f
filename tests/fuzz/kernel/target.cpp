// The target of scripts/fuzz_kernel.sh. An input is a grammar, a vocabulary and a walk, along which the invariants of
// the kernel's README must hold.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "matcher/match_state.hpp"
#include "random_grammar.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr Size WORK_FOR_INPUT = 150'000;
constexpr size_t LONGEST_WALK = 48;
constexpr Token END{0}, NAMED{1};  // These two have no text.

// Single bytes, and tokens that cross from one part of a text to the next.
std::shared_ptr<const TokenIndex> vocabulary(std::string_view missing) {
    std::vector<std::string> pieces{"",
                                    "",
                                    "ab",
                                    "abab",
                                    "{\"",
                                    "\":",
                                    "\": \"",
                                    "\",",
                                    "\",\"",
                                    "\"]",
                                    "a\"",
                                    "\"a\"",
                                    "a\",\"a",
                                    "\"a\"]",
                                    "\":1,\"",
                                    "\"\":0,\"\":",
                                    "],[",
                                    "]]",
                                    "[]",
                                    "},{",
                                    ", ",
                                    ",\n  ",
                                    " ]",
                                    "1,1",
                                    ", 1",
                                    "12]",
                                    ".0",
                                    "e1",
                                    "true",
                                    "\\u",
                                    "\\u0061",
                                    "\\ud83e\\udd80",
                                    "\\\"",
                                    "é",
                                    "🦀",
                                    "\xA9\"",
                                    "1]",
                                    "\xF0\x9F",
                                    "aaaaaaaaaaaaaa",
                                    "111111111111111"};
    for (char byte : std::string_view("abcdeflnrtuE0123456789.-\"\\,:[]{} \n\xC3\xA9\xF0\x9F\xA6\x80"))
        if (missing.find(byte) == missing.npos) pieces.emplace_back(1, byte);
    return std::make_shared<TokenIndex>(pieces, Tokens{END});
}

std::shared_ptr<Machine> machine_from(FuzzedDataProvider &input) {
    static const std::shared_ptr<const TokenIndex> VOCABULARIES[] = {vocabulary(""), vocabulary("\\b\xA9")};
    const std::shared_ptr<Grammar> grammar = RandomGrammar(input).grammar;
    const size_t cache_bytes = input.ConsumeBool() ? 2000 : 1 << 20;
    const auto masks =
        std::make_shared<LexemeMasks>(grammar->terms, VOCABULARIES[input.ConsumeBool()], Tokens{}, cache_bytes);
    return std::make_shared<Machine>(grammar, RandomGrammar::ROOT, masks->lexer, masks,
                                     std::vector<TokenChoice>{{NAMED, {NAMED}}});
}

void check(bool holds, const char *claim, const MatchState &state) {
    if (holds) return;
    std::fprintf(stderr, "Not so: %s. After: ", claim);
    for (Token token : state.tokens) std::fprintf(stderr, "%s|", state.machine->masks->index->pieces[token].c_str());
    std::abort();
}

Tokens mask_of(MatchState &state) {
    const TokenIndex &index = *state.machine->masks->index;
    std::vector<uint32_t> mask(index.mask_words(), ~0u);
    state.fill_mask(mask.data());
    Tokens tokens;
    for (Token token : index.pieces.ids())
        if (mask[raw(token) / 32] >> raw(token) % 32 & 1) tokens.push_back(token);
    return tokens;
}

// Begins a step and cuts it short, as a cancel would.
void interrupt(MatchState &state, FuzzedDataProvider &input) {
    const Meter::Limits before = meter.left();
    meter.set({input.ConsumeIntegralInRange<Size>(0, 2000), UNMETERED});
    try {
        mask_of(state);
        state.completion();
    } catch (const TooComplex &) {
    }
    meter.set(before);
}

void check_against_steps(MatchState &state, const Tokens &mask) {
    const TokenIndex &index = *state.machine->masks->index;
    const std::string forced = state.forced_bytes();
    for (Token token : index.pieces.ids()) {
        check(contains(mask, token) == state.allows(token), "a mask agrees with `advance`", state);
        if (forced.empty() || !contains(mask, token)) continue;
        const std::string &piece = index.pieces[token];
        const size_t common = std::min(piece.size(), forced.size());
        check(common > 0 && piece.compare(0, common, forced, 0, common) == 0, "forced bytes are forced", state);
    }
    state.allows_longer("\"");
    state.rule_in_force();
}

// Then a completion may be too long to be given.
bool has_vast_rule(const Machine &machine) {
    for (RuleId rule : machine.positions.grammar->rules.ids())
        if (const Size length = machine.positions.length(rule); length != NEVER && length > 10'000) return true;
    return false;
}

void check_completion(MatchState state) {
    const std::optional<Tokens> rest = state.completion_tokens();
    if (!rest) return check(has_vast_rule(*state.machine), "there is a completion", state);
    for (Token token : *rest) check(state.advance(token), "a completion is allowed", state);
    check(state.can_finish(), "a completion finishes", state);
}

// `again` builds the same grammar in a new store.
void check_against_fresh_machine(MatchState &state, FuzzedDataProvider &again) {
    MatchState fresh(machine_from(again));
    for (Token token : state.tokens) check(fresh.advance(token), "a fresh machine takes the same tokens", state);
    check(mask_of(fresh) == mask_of(state), "a mask does not depend on earlier work", state);
}

void walk(const uint8_t *data, size_t size) {
    FuzzedDataProvider input(data, size), from_start(data, size);
    MatchState state(machine_from(input));
    if (state.machine->positions.length(RandomGrammar::ROOT) == NEVER) return;
    while (input.remaining_bytes() > 0 && state.tokens.size() < LONGEST_WALK) {
        const int extra = input.ConsumeIntegralInRange(0, 15);
        if (extra == 1) interrupt(state, input);
        const Tokens mask = mask_of(state);
        check(!mask.empty(), "there is no dead end", state);
        if (extra == 2) check_against_steps(state, mask);
        if (extra == 3) check_completion(state);
        const Token token = mask[input.ConsumeIntegralInRange<size_t>(0, mask.size() - 1)];
        if (token == END) break;
        check(state.advance(token), "a token of the mask is taken", state);
    }
    check_against_steps(state, mask_of(state));
    check_completion(state);
    if (state.tokens.size() % 4 == 3) check_against_fresh_machine(state, from_start);
}

}  // namespace
}  // namespace localgen

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    using namespace localgen;
    meter.set({WORK_FOR_INPUT, UNMETERED});
    try {
        walk(data, size);
    } catch (const TooComplex &) {
    }
    return 0;
}

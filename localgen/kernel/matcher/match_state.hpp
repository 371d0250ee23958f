// One text being matched: a state of the parser, the values of its open sets, and the text so far. Copying it is a
// fork.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "matcher/machine.hpp"
#include "sets/fingerprints.hpp"
#include "sets/set_parser.hpp"

namespace localgen {

class MatchState {
  public:
    static constexpr Size LONGEST_COMPLETION = 1 << 20;
    static constexpr size_t LONGEST_FORCED = 4096;

    // A way to the end: bytes, with whole tokens to go in at some offsets.
    struct Completion {
        struct Insertion {
            size_t offset;
            Token token;
        };

        std::string bytes;
        std::vector<Insertion> tokens;
    };

    explicit MatchState(std::shared_ptr<Machine> shared)
        : machine(std::move(shared)), cursor{machine->parser.initial, {}} {}

    bool can_finish() const { return now().accepting; }
    bool must_finish() const { return ended || (can_finish() && now().items.empty()); }
    // Takes as many bytes as fit, and says how many.
    size_t feed(std::string_view bytes);
    // Each byte that may come next.
    std::string next_bytes();
    // The bytes that follow with no choice.
    std::string forced_bytes();
    // Empty if it would be longer than LONGEST_COMPLETION.
    std::optional<Completion> completion() const;
    // The rule whose text is being written, or none.
    RuleId rule_in_force();

    // These need a vocabulary.
    void fill_mask(uint32_t *mask);
    bool allows(Token token) {
        Cursor trial = cursor;
        return take_token(trial, token);
    }
    bool advance(Token token);
    // Whether a token is allowed that starts with `prefix` and goes on.
    bool allows_longer(std::string_view prefix);
    std::optional<Tokens> completion_tokens() const;

    const std::shared_ptr<Machine> machine;
    Tokens tokens;

  private:
    const Parser::State &now() const { return machine->parser[cursor.state]; }
    const TokenIndex &index() const {
        assert(machine->masks);
        return *machine->masks->index;
    }
    bool is_text(Token token) const;
    StateId parsed(std::string_view bytes);
    bool step(Cursor &moving);
    bool step_over(Cursor &moving, std::string_view bytes);
    bool can_go_on(const Cursor &reached, const Cursor &origin, FingerprintSet &found);
    bool take_bytes(Cursor &moving, std::string_view bytes);
    bool take_token(Cursor &moving, Token token);
    size_t feed_by_bisection(std::string_view bytes);
    bool write(char byte, std::string &written);
    bool finish_lexeme(Lexeme lexeme, std::string &written);
    StateId state_after(std::string_view bytes);
    bool has_token_below(TrieNode node, std::string &path);

    Cursor cursor;
    std::string text;
    mutable FingerprintSet dead_ends;  // A cache: see WayOut.
    bool ended = false;                // By an end token.
};

}  // namespace localgen

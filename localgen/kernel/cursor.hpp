// One text being matched. Copying it is a fork.
#pragma once

#include <optional>

#include "machine.hpp"

namespace localgen {

class Cursor {
  public:
    static constexpr Size LONGEST_COMPLETION = 1 << 20;
    static constexpr size_t LONGEST_FORCED = 4096;

    // A way to the end: bytes, with whole tokens to go in at some offsets.
    struct Completion {
        std::string bytes;
        std::vector<std::pair<size_t, Id>> tokens;
    };

    explicit Cursor(std::shared_ptr<Machine> shared) : machine(std::move(shared)), state(machine->parser.initial) {}

    bool can_finish() const { return now().accepting; }
    bool must_finish() const { return ended || (can_finish() && now().items.empty()); }
    // Takes as many bytes as fit, and says how many.
    size_t feed(std::string_view bytes);
    std::string next_bytes();
    std::string forced_bytes();
    // Empty if it would be longer than LONGEST_COMPLETION.
    std::optional<Completion> completion() const;
    // The rule whose text is being written, or NONE.
    RuleId rule_in_force();

    // These need a vocabulary.
    void fill_mask(uint32_t *mask);
    bool allows(Id token) { return after_token(token) != Parser::REJECTED; }
    bool advance(Id token);
    bool allows_longer(std::string_view prefix);
    std::optional<Ids> completion_tokens() const;

    const std::shared_ptr<Machine> machine;
    Ids tokens;

  private:
    const Parser::State &now() const { return machine->parser[state]; }
    const TokenIndex &index() const { return *machine->masks->index; }
    bool is_text(Id token) const;
    StateId after_bytes(std::string_view bytes);
    StateId after_token(Id token);
    const Item *nearest_item() const;
    bool has_token_below(Id node, std::string &path);

    StateId state;
    std::string text;
    bool ended = false;
};

}  // namespace localgen

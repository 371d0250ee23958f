// A grammar joined to a vocabulary (or to none, to match plain text), with the masks of its states.
#pragma once

#include "lexeme_masks.hpp"
#include "parser.hpp"

namespace localgen {

class Machine {
  public:
    // A state's mask is its lexemes' masks, corrected by what only the parser knows.
    struct StateMask {
        Ids lexemes;
        TokenSet crossing;  // Tokens that run on past the end of a lexeme.
        Ids vetoed;
        Ids undecided;  // Tokens that must be tried against the real text.
    };

    Machine(std::shared_ptr<Grammar> grammar, RuleId root, std::shared_ptr<Lexer> lexer,
            std::shared_ptr<LexemeMasks> masks, std::vector<Ids> token_sets, Excluder excluder);

    // Writes the mask, less the tokens that it returns as undecided.
    std::shared_ptr<const StateMask> fill(StateId state, uint32_t *mask);
    const Ids &token_set(const Item &item) const { return token_sets[positions.grammar->rules[item.rule].token_set]; }
    size_t bytes() const { return positions.bytes() + parser.bytes(); }

    const std::shared_ptr<LexemeMasks> masks;
    const std::vector<Ids> token_sets;  // Sorted, but for the token to prefer, which stands first once more.
    Positions positions;
    Parser parser;

  private:
    std::shared_ptr<const StateMask> compute(StateId state);
    void walk(Id node, StateId state, Ids &allowed, Ids &undecided);
    void apply_veto(StateId state, LexState veto, StateMask &mask);

    bool with_exits;
    std::vector<std::shared_ptr<const StateMask>> cache;
    size_t cached_bytes = 0;
};

}  // namespace localgen

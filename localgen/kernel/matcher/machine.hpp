// A grammar joined to a vocabulary (or to none, to match plain text), with the masks of its states.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "matcher/lexeme_masks.hpp"
#include "matcher/set_masks.hpp"
#include "matcher/token_index.hpp"
#include "matcher/token_set.hpp"
#include "parser/parser.hpp"
#include "parser/positions.hpp"
#include "sets/set_parser.hpp"
#include "support/turn.hpp"

namespace localgen {

// The tokens that a Token rule takes.
struct TokenChoice {
    Token preferred;  // The one that a completion writes.
    Tokens sorted;
};

class Machine {
  public:
    // A state's mask is its lexemes' masks, corrected by what only the parser knows.
    struct StateMask {
        std::vector<DfaState> lexemes;
        TokenSet crossing;  // Tokens that run on past the end of a lexeme.
        Tokens excluded;    // Tokens that close a string which is not allowed again.
        Tokens undecided;   // Tokens that must be tried against the real text.
    };

    Machine(std::shared_ptr<Grammar> grammar, RuleId root, std::shared_ptr<Lexer> lexer,
            std::shared_ptr<LexemeMasks> masks, std::vector<TokenChoice> token_sets);

    // Writes the mask. The bits of the tokens that it returns as undecided mean nothing.
    std::shared_ptr<const StateMask> fill(StateId state, uint32_t *mask);
    const TokenChoice &awaited(const Item &item) const;
    size_t bytes() const { return positions.bytes() + parser.bytes() + sets.bytes() + set_masks.bytes(); }

    const std::shared_ptr<LexemeMasks> masks;  // Null without a vocabulary.
    const std::vector<TokenChoice> token_sets;
    Positions positions;
    Parser parser;
    SetParser sets;
    SetMasks set_masks;
    std::optional<StepLimits> limits;

  private:
    std::shared_ptr<const StateMask> compute(StateId state);
    void remember(StateId state, const std::shared_ptr<const StateMask> &mask);
    void cross(DfaState lexeme, StateId after, Tokens &allowed, Tokens &undecided);
    void find_later_items(StateId state, Tokens &undecided);
    void walk(TrieNode node, StateId state, bool in_later_item, Tokens &allowed, Tokens &undecided);
    void exclude(StateId state, DfaState excluded, StateMask &mask);

    const bool with_exits;  // False if the whole grammar is one lexeme.
    Table<StateId, std::shared_ptr<const StateMask>> cache;
    size_t cached_bytes = 0;
};

}  // namespace localgen

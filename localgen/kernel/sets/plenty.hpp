// Finds, from the grammar alone, where an item of a set still has more endings than any text has items. No earlier
// values can make a dead end of such a place. "No" is always a safe answer here: it only leads to a search.
#pragma once

#include <cstddef>

#include "lexer/lexer.hpp"
#include "parser/parser.hpp"
#include "parser/positions.hpp"
#include "support/id_maps.hpp"
#include "support/ids.hpp"

namespace localgen {

class Plenty {
  public:
    // How many more characters of a number are looked at. Rounding must leave them all their meaning.
    static constexpr Count NUMBER_REACH = 9;

    enum class Reading { String, Word, Fixed };  // A word is a number or a literal; the last is a key or punctuation.

    Plenty(Positions &all, Parser &earley) : positions(all), parser(earley), lexer(*all.lexer) {}

    // The rest of a number that has been begun does not count. Where an item ends, it is taken to be no repeat.
    bool at(StateId state);
    // Only that rest counts.
    bool in_number(StateId state);
    // Whether there is plenty once the item's lexeme has ended.
    bool after(const Item &item);
    bool in_lexeme(DfaState state, Reading reading);
    Reading reading(const Item &item) const;
    size_t bytes() const { return states.bytes() + lexemes.bytes() + rules.bytes() + continuations.bytes(); }

  private:
    template <class A, class B> using Answers = PairMap<A, B, Index>;

    bool in_item(const Item &item);
    bool count_endings(DfaState state, Reading reading);
    bool in_rule(RuleId rule);
    bool in_rest(PositionId position);

    Positions &positions;
    Parser &parser;
    Lexer &lexer;
    Answers<StateId, Index> states;
    Answers<DfaState, Reading> lexemes;
    Answers<RuleId, Index> rules;
    Answers<PositionId, OriginId> continuations;
};

}  // namespace localgen

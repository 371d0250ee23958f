// Each rule as a lazily built automaton whose moves are lexemes, tokens and calls of other rules.
//
// Only moves that can be followed to an end are ever offered. That is why there are no dead ends.
#pragma once

#include <functional>

#include "grammar.hpp"

namespace localgen {

using PositionId = Id;

struct Move {
    enum Kind { Text, Token, Call };
    Kind kind;
    RuleId rule;  // What is called, or what the text belongs to.
    Lexeme lexeme;
    PositionId next;
    bool skippable = false;
};

// While masks are computed, the text of a key or item that ends inside a token is not known. What depends on
// that text is then left open: either whatever follows the blanks, or everything.
enum Blindness : Id { Sighted, PastBlanks, Blind };

struct Position {
    enum Phase : Id { Start, Step, BeforeKey, AfterKey, BeforeValue, AfterValue, Capture, End };

    RuleId rule;
    Phase phase;
    Id progress;  // A count, or an interned record or list state.
    Id slot;
    Id depth;  // Stays 0 unless the layout indents.

    bool expanded = false, final = false;
    Blindness blindness = Sighted;
    Size distance = NEVER + 1;
    std::vector<Move> moves{};
};

// Gives the rule for the values of a rule that equal none of some JSON texts.
using Excluder = std::function<RuleId(RuleId, const std::vector<std::string> &)>;

class Positions {
  public:
    Positions(std::shared_ptr<Grammar> grammar, std::shared_ptr<Lexer> lexer, std::vector<bool> usable_token_sets,
              Excluder excluder);

    PositionId start(RuleId rule, Id depth) { return at(rule, Position::Start, 0, 0, depth); }
    const Position &operator[](PositionId id) { return all[id].expanded ? all[id] : expand(id); }
    const Position &peek(PositionId id) const { return all[id]; }
    // Passes a Capture position. `text` ends with the key or item, and is null where it is not known.
    PositionId capture(PositionId id, const std::string *text);
    // About how many characters it takes to finish: a guide for completions, and exact only about NEVER.
    Size distance(PositionId id);
    Size length(RuleId rule) const { return links[rule].length; }
    bool is_linked(RuleId rule) const { return rule < links.size(); }
    size_t bytes() const;

    const std::shared_ptr<Grammar> grammar;
    const std::shared_ptr<Lexer> lexer;

  private:
    struct Literal {
        Id slot, variant;  // `variant` is NONE for the slot's absence.
    };

    // What a rule comes to under this vocabulary.
    struct Link {
        Size length = NEVER;
        Lexeme lexeme;
        bool spares = false;
        std::vector<Lexeme> keys;
        Ids capacities;  // How many keys each class has.
        Id single_keys = 0;
        std::vector<std::vector<Literal>> clauses;
    };

    struct Punctuation {
        Lexeme open, comma, close, hollow;
    };

    struct RecordState;
    struct RecordSolver;
    struct ListState;

    // positions.cpp
    PositionId at(RuleId rule, Position::Phase phase, Id progress, Id slot, Id depth);
    PositionId moved(const Position &from, Position::Phase phase, Id progress, Id slot = 0);
    const Position &expand(PositionId id);
    void expand_plain(Position &position);
    Move move_over(RuleId symbol, PositionId next, bool may_skip = true) const;
    void add_symbol(Position &position, RuleId symbol, PositionId next, bool may_skip = true);
    void add_text(Position &position, Lexeme lexeme, PositionId next);
    const Punctuation &punctuation(Rule::Kind kind, Id depth);
    Size span(Lexeme lexeme) const { return lexer->distance(lexeme.state); }
    Size container_length(Rule::Kind kind, Size contents);

    // linking.cpp
    void link_new_rules();
    Size measure(RuleId rule);

    // records.cpp
    void link_record(RuleId rule);
    Size record_length(RuleId rule);
    Size record_rest(RuleId rule, Id progress);
    void expand_record(Position &position);
    bool can_follow(RuleId rule, const RecordState &state, Id slot, Id variant);
    std::vector<Id> open_slots(RuleId rule, const RecordState &state, size_t enough);
    Id remember_key(RuleId rule, Id progress, const std::string *text);

    // lists.cpp
    Size list_length(RuleId rule);
    Size list_rest(RuleId rule, const ListState &state, Id depth = 0);
    Size list_rest(RuleId rule, Id progress);
    void expand_list(Position &position);
    std::vector<Move> next_items(const Position &position, const ListState &state, bool exclude_seen);
    RuleId unseen(RuleId value, Id seen);
    Id remember_item(Id progress, const std::string *text);

    std::vector<bool> usable_token_sets;
    Excluder excluder;
    std::deque<Link> links;
    Interner keys, progresses, seen_items;
    std::deque<Position> all;
    std::unordered_map<uint64_t, Punctuation> punctuations;
    std::unordered_map<uint64_t, Size> rests;
    Ids seen_words{Terms::NOTHING};  // For each entry of `seen_items`, its items and all before as one term.
    PairMap excluded;
    Lexeme colon;
    size_t move_bytes = 0;
};

}  // namespace localgen

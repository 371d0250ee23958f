// Each rule as a lazily built automaton whose moves are lexemes, tokens and calls of other rules: a recursive
// transition network. A position is what a dotted rule is to a textbook Earley parser.
//
// Only moves that can be followed to an end are ever offered. That is why there are no dead ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lexer/lexer.hpp"
#include "parser/grammar.hpp"
#include "support/descent.hpp"
#include "support/disposal.hpp"
#include "support/id_maps.hpp"
#include "support/ids.hpp"
#include "support/interner.hpp"
#include "support/lengths.hpp"

namespace localgen {

enum class PositionId : uint32_t {};
enum class ProgressId : uint32_t {};  // An interned ObjectState or ArrayState.

struct Move {
    enum class Kind { Text, Token, Call };
    Kind kind;
    RuleId rule;  // What is called, or what the text belongs to.
    Lexeme lexeme;
    PositionId next;
    bool skippable = false;  // It can match the empty text.
};

enum class Phase : Cell {
    Start,
    Step,  // Within a sequence or repeat. The next five are within an object or array.
    BeforeKey,
    AfterKey,
    BeforeValue,
    AfterValue,
    Capture,  // Just after a key whose text must be remembered.
    End,
};

// What makes a position the one that it is.
struct PositionKey {
    RuleId rule;
    Phase phase;
    ProgressId progress;  // Only within an object or array.
    Index index;          // The parts or rounds that are done, or the slot of the member being written.
    Count depth;          // Stays 0 unless the layout indents.
};

struct Position : PositionKey {
    bool expanded = false;
    bool final = false;  // The rule may end here.
    // Its moves depend on a key that ended inside a token, whose text is not known while masks are computed.
    bool needs_text = false;
    Size distance = UNSOLVED;
    std::vector<Move> moves{};
};

// Some of what a rule is sure to allow before it ends.
struct Prospects {
    bool endless = false;        // Any number of further items or members.
    std::vector<RuleId> values;  // Each can still come, with any of its texts.
};

class Positions {
  public:
    Positions(std::shared_ptr<Grammar> grammar, std::shared_ptr<Lexer> lexer, std::vector<bool> usable_token_sets);
    ~Positions() { dispose(all); }

    PositionId start(RuleId rule, Count depth) { return at({rule, Phase::Start, none<ProgressId>, 0, depth}); }
    // The reference stays valid while more positions are added: `all` is a deque.
    const Position &operator[](PositionId id) {
        const Position &position = all[id];
        return position.expanded ? position : expand(id);
    }
    // Looks at a position without working out its moves.
    const PositionKey &peek(PositionId id) const { return all[id]; }
    // Passes a Capture position. `text` ends with the key, and is null where it is not known.
    PositionId capture(PositionId id, const std::string *text);
    // About how many characters it takes to finish: a guide for completions, and exact only about NEVER.
    Size distance(PositionId id);
    // The same for a whole rule.
    Size length(RuleId rule) const { return links[rule].length; }
    bool is_linked(RuleId rule) const { return links.has(rule); }
    Lexeme lexeme(RuleId text) const { return links[text].lexeme; }
    Prospects prospects(PositionId id);
    bool has_sets() const { return any_set; }
    bool is_set(RuleId rule) const { return any_set && grammar->rules[rule].array.distinct; }
    bool compares_doubles() const { return any_set_of_doubles; }
    size_t bytes() const;

    const std::shared_ptr<Grammar> grammar;
    const std::shared_ptr<Lexer> lexer;

  private:
    // One way to satisfy a clause.
    struct Literal {
        Index slot;
        Index variant;  // none<Index> stands for the slot's absence.

        bool is_absence() const { return variant == none<Index>; }
    };

    // What a rule comes to under this vocabulary.
    struct Link {
        Size length = NEVER;
        Lexeme lexeme;  // Of a text. The other fields are an object's.
        bool uses_spares = false;
        std::vector<Lexeme> keys;       // By slot.
        Count single_keys = 0;          // The slots before the first class of keys.
        std::vector<Count> capacities;  // How many keys each class has.
        std::vector<std::vector<Literal>> clauses;
    };

    struct Punctuation {
        Lexeme open, comma, close;
        Lexeme empty;  // Both brackets.
    };

    class ObjectState;
    class ObjectSolver;
    class ArrayState;

    // positions.cpp
    PositionId at(const PositionKey &key);
    PositionId moved(const Position &from, Phase phase, ProgressId progress, Index slot = 0);
    PositionId stepped(const Position &from, Index done) { return moved(from, Phase::Step, none<ProgressId>, done); }
    PositionId ended(const Position &from) { return moved(from, Phase::End, none<ProgressId>); }
    const Position &expand(PositionId id);
    void expand_plain(Position &position);
    Move move_over(RuleId symbol, PositionId next) const;
    void add_symbol(Position &position, RuleId symbol, PositionId next);
    void add_text(Position &position, Lexeme lexeme, PositionId next);
    const Punctuation &punctuation(Rule::Kind kind, Count depth);
    Size length(Lexeme lexeme) const { return lexer->distance(lexeme.state); }
    Size container_length(Rule::Kind kind, Size contents);
    Size find_distance(PositionId id);

    // linking.cpp
    void link_rules();
    Size measure(RuleId rule);

    // objects.cpp
    void link_object(RuleId rule);
    ObjectState object_state(RuleId rule, ProgressId progress) const;
    Size object_length(RuleId rule);
    Size object_rest(RuleId rule, ProgressId progress);
    void expand_object(Position &position);
    bool can_follow(const ObjectState &state, Index slot, Index variant);
    std::vector<Index> open_slots(const ObjectState &state, size_t enough);
    Prospects object_prospects(const Position &position);
    ProgressId remember_key(RuleId rule, ProgressId progress, const std::string *text);

    // arrays.cpp
    ArrayState array_state(RuleId rule, ProgressId progress) const;
    Size array_length(RuleId rule);
    Size array_rest(RuleId rule, ProgressId progress);
    Size array_rest(RuleId rule, const ArrayState &state);
    void search_array_rest(RuleId rule, ProgressId progress);
    void expand_array(Position &position);
    std::vector<Move> next_items(const Position &position, const ArrayState &state);
    Prospects array_prospects(const Position &position);

    std::vector<bool> usable_token_sets;
    Table<RuleId, Link> links;
    Interner<PositionId, PositionKey> keys;
    StableTable<PositionId, Position> all;
    Interner<ProgressId, Cell> progresses;
    std::unordered_map<uint64_t, Punctuation> punctuations;  // By kind and depth. Its values never move.
    std::unordered_map<uint64_t, Size> array_rests;          // By rule and progress.
    Descent<std::pair<RuleId, ProgressId>> planning;
    Lexeme colon;
    bool any_set = false, any_set_of_doubles = false;
    size_t move_bytes = 0;
};

}  // namespace localgen

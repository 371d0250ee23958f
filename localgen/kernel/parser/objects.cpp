// The positions of an object: which key may come next, with which values, and when it may close.
#include <algorithm>
#include <cassert>
#include <string>
#include <vector>

#include "parser/json_text.hpp"
#include "parser/object_solver.hpp"
#include "parser/object_state.hpp"
#include "parser/positions.hpp"
#include "support/work.hpp"

namespace localgen {
namespace {

constexpr Size COUNTLESS = 1 << 24;  // More keys than any output holds.

}  // namespace

void Positions::link_object(RuleId id) {
    const ObjectRule &rule = grammar->rules[id].object;
    Link &link = links[id];
    link.clauses.resize(rule.clauses);
    for (Index i = 0; i < rule.slots.size(); i++) {
        const Slot &slot = rule.slots[i];
        const Lexeme key = lexer->lexeme(slot.key, slot.spelling, OpeningQuote::AlreadyRead);
        spend_freely(8);
        link.keys.push_back(key);
        if (slot.many) {
            const bool endless = key.excluded != DEAD;  // Only an endless term has its exceptions split off.
            const Size capacity =
                endless ? COUNTLESS : grammar->terms->count(lexer->spellable(slot.key, slot.spelling), COUNTLESS);
            link.capacities.push_back(capacity == COUNTLESS ? UNBOUNDED : Count(capacity));
        } else {
            assert(link.capacities.empty() && "single keys come first");
            link.single_keys++;
        }
        for (Index clause : slot.absence_marks) link.clauses[clause].push_back({i, none<Index>});
        for (Index variant = 0; variant < slot.variants.size(); variant++)
            for (Index clause : slot.variants[variant].marks) link.clauses[clause].push_back({i, variant});
    }
}

// With no progress, the state before the opening brace.
Positions::ObjectState Positions::object_state(RuleId id, ProgressId progress) const {
    assert(grammar->rules[id].kind == Rule::Kind::Object);
    ObjectState state(grammar->rules[id].object, links[id]);
    if (progress != none<ProgressId>) state.load(progresses[progress]);
    return state;
}

Size Positions::object_length(RuleId id) {
    return container_length(Rule::Kind::Object, object_rest(id, none<ProgressId>));
}

Size Positions::object_rest(RuleId id, ProgressId progress) {
    return ObjectSolver(*this, ObjectSolver::SHORT_WAY).solve(object_state(id, progress));
}

// Whether the object can still be finished after that member.
bool Positions::can_follow(const ObjectState &state, Index index, Index variant) {
    const ObjectRule &rule = state.rule;
    const Slot &slot = rule.slots[index];
    if (length(slot.variants[variant].value) == NEVER) return false;
    // The object can be finished from `state`; a member that rules nothing out leaves it so.
    const bool has_clauses = rule.clauses > 0;
    const bool skipping_matters = rule.ordered && (has_clauses || rule.least > state.members() + 1);
    const bool takes_a_chance = has_clauses && (slot.many || slot.variants.size() > 1 || !slot.absence_marks.empty());
    if (rule.most == UNBOUNDED && !skipping_matters && !takes_a_chance) return true;
    return ObjectSolver(*this, ObjectSolver::ANY_WAY).solve(state.after(index, variant)) != NEVER;
}

// The first `enough` slots whose key may come next.
std::vector<Index> Positions::open_slots(const ObjectState &state, size_t enough) {
    const ObjectRule &rule = state.rule;
    std::vector<Index> open;
    if (length(colon) == NEVER || length(punctuation(Rule::Kind::Object, 0).close) == NEVER) return open;
    for (Index slot = 0; slot < rule.slots.size() && open.size() < enough; slot++) {
        if (slot % 8 == 7) spend(1);
        if (state.room(slot) == 0) continue;
        for (Index variant = 0; variant < rule.slots[slot].variants.size(); variant++) {
            if (!can_follow(state, slot, variant)) continue;
            open.push_back(slot);
            break;
        }
        if (rule.ordered && rule.slots[slot].required) break;
    }
    return open;
}

Prospects Positions::object_prospects(const Position &position) {
    const ObjectState state = object_state(position.rule, position.progress);
    const ObjectRule &rule = state.rule;
    Prospects result;
    if (length(colon) == NEVER || punctuation(Rule::Kind::Object, position.depth).comma.state == DEAD) return result;
    const bool unhindered = rule.clauses == 0 && rule.most == UNBOUNDED;  // Any member can be added.
    for (Index index = rule.ordered ? std::min(position.index, state.link.single_keys) : 0; index < rule.slots.size();
         index++) {
        const Slot &slot = rule.slots[index];
        if (state.room(index) == 0 || !(unhindered || (slot.required && slot.variants.size() == 1))) continue;
        for (const Variant &variant : slot.variants) {
            if (length(variant.value) == NEVER) continue;
            result.values.push_back(variant.value);
            result.endless |= state.room(index) == UNBOUNDED;
        }
    }
    return result;
}

ProgressId Positions::remember_key(RuleId id, ProgressId progress, const std::string *text) {
    ObjectState state = object_state(id, progress);
    if (text)
        state.set_used_keys(grammar->terms->with_word(state.used_keys(), last_string(*text)));
    else
        state.set_used_keys_unknown();
    return progresses.intern(state.cells());
}

void Positions::expand_object(Position &position) {
    const ObjectState state = object_state(position.rule, position.progress);
    const std::vector<Slot> &slots = state.rule.slots;
    switch (position.phase) {
    case Phase::Start:
    case Phase::AfterValue: {
        const bool starting = position.phase == Phase::Start;
        const Punctuation &signs = punctuation(Rule::Kind::Object, position.depth);
        if (state.can_close()) add_text(position, starting ? signs.empty : signs.close, ended(position));
        if (!open_slots(state, 1).empty()) {
            const PositionId before_key = moved(position, Phase::BeforeKey, progresses.intern(state.cells()));
            add_text(position, starting ? signs.open : signs.comma, before_key);
        }
        break;
    }
    case Phase::BeforeKey:
        if (state.used_keys_unknown()) {
            position.needs_text = true;
            break;
        }
        for (Index index : open_slots(state, slots.size())) {
            const Slot &slot = slots[index];
            const Lexeme key =
                slot.many ? lexer->lexeme(slot.key, slot.spelling, OpeningQuote::AlreadyRead, state.used_keys())
                          : state.link.keys[index];
            add_text(position, key,
                     moved(position, slot.many ? Phase::Capture : Phase::AfterKey, position.progress, index));
        }
        break;
    case Phase::AfterKey:
        add_text(position, colon, moved(position, Phase::BeforeValue, position.progress, position.index));
        break;
    case Phase::BeforeValue: {
        const std::vector<Variant> &variants = slots[position.index].variants;
        for (Index variant = 0; variant < variants.size(); variant++) {
            if (!can_follow(state, position.index, variant)) continue;
            const ProgressId progress = progresses.intern(state.after(position.index, variant).cells());
            add_symbol(position, variants[variant].value, moved(position, Phase::AfterValue, progress));
        }
        assert(!position.moves.empty() && "a key is offered only if a value can follow");
        break;
    }
    default: assert(false && "no other phase of an object has moves");
    }
}

}  // namespace localgen

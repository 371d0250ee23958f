// The positions of a record: which key may come next, with which values, and when it may close.
#include "json_text.hpp"
#include "record_state.hpp"

namespace localgen {
namespace {

constexpr Size COUNTLESS = 1 << 24;  // More keys than any output holds.

}  // namespace

void Positions::link_record(RuleId id) {
    const Rule &rule = grammar->rules[id];
    Link &link = links[id];
    link.clauses.resize(rule.clauses);
    for (Id i = 0; i < rule.slots.size(); i++) {
        const Slot &slot = rule.slots[i];
        link.keys.push_back(lexer->lexeme(slot.key, slot.spelling, false));
        link.single_keys += !slot.many;
        if (slot.many) {
            const bool endless = link.keys.back().veto != DEAD;
            const Size keys =
                endless ? COUNTLESS : grammar->terms->count(lexer->spellable(slot.key, slot.spelling), COUNTLESS);
            link.capacities.push_back(keys == COUNTLESS ? UNBOUNDED : Id(keys));
        }
        for (Id clause : slot.absence_marks) link.clauses[clause].push_back({i, NONE});
        for (Id variant = 0; variant < slot.variants.size(); variant++)
            for (Id clause : slot.variants[variant].marks) link.clauses[clause].push_back({i, variant});
    }
}

Size Positions::record_length(RuleId id) {
    const RecordState state(grammar->rules[id], links[id]);
    return container_length(Rule::Record, RecordSolver(*this, RecordSolver::EXTRA_BRANCHES).solve(state));
}

Size Positions::record_rest(RuleId id, Id progress) {
    const RecordState state(grammar->rules[id], links[id], progresses[progress]);
    return RecordSolver(*this, RecordSolver::EXTRA_BRANCHES).solve(state);
}

bool Positions::can_follow(RuleId id, const RecordState &state, Id index, Id variant) {
    const Rule &rule = grammar->rules[id];
    const Slot &slot = rule.slots[index];
    if (length(slot.variants[variant].value) == NEVER) return false;
    // The record can be finished from `state`; a member that rules nothing out leaves it so.
    const bool skipping_matters = rule.ordered && (rule.clauses || rule.least > state.data[RecordState::Count] + 1);
    const bool takes_a_chance = rule.clauses && (slot.many || slot.variants.size() > 1 || !slot.absence_marks.empty());
    if (rule.most == UNBOUNDED && !skipping_matters && !takes_a_chance) return true;
    return RecordSolver(*this, 0).solve(state.after(index, variant)) != NEVER;
}

std::vector<Id> Positions::open_slots(RuleId id, const RecordState &state, size_t enough) {
    const Rule &rule = grammar->rules[id];
    Ids open;
    if (span(colon) == NEVER || span(punctuation(Rule::Record, 0).close) == NEVER) return open;
    for (Id slot = 0; slot < rule.slots.size() && open.size() < enough; slot++) {
        if (!state.room(slot)) continue;
        for (Id variant = 0; variant < rule.slots[slot].variants.size(); variant++) {
            if (!can_follow(id, state, slot, variant)) continue;
            open.push_back(slot);
            break;
        }
        if (rule.ordered && rule.slots[slot].required) break;
    }
    return open;
}

Id Positions::remember_key(RuleId id, Id progress, const std::string *text) {
    RecordState state(grammar->rules[id], links[id], progresses[progress]);
    if (text)
        state.data[RecordState::Seen] = grammar->terms->with_word(state.data[RecordState::Seen], last_string(*text));
    else
        state.data[RecordState::Unseen] = true;
    return progresses.intern(state.data);
}

void Positions::expand_record(Position &position) {
    const RuleId id = position.rule;
    const Rule &rule = grammar->rules[id];
    const bool starting = position.phase == Position::Start;
    const RecordState state =
        starting ? RecordState(rule, links[id]) : RecordState(rule, links[id], progresses[position.progress]);

    if (starting || position.phase == Position::AfterValue) {
        const Punctuation &marks = punctuation(Rule::Record, position.depth);
        if (state.complete())
            add_text(position, starting ? marks.hollow : marks.close, moved(position, Position::End, 0));
        if (!open_slots(id, state, 1).empty())
            add_text(position, starting ? marks.open : marks.comma,
                     moved(position, Position::BeforeKey, progresses.intern(state.data)));
    } else if (position.phase == Position::BeforeKey && state.data[RecordState::Unseen]) {
        position.blindness = Blind;
    } else if (position.phase == Position::BeforeKey) {
        const Term seen = state.data[RecordState::Seen];
        for (Id index : open_slots(id, state, rule.slots.size())) {
            const Slot &slot = rule.slots[index];
            const Lexeme key = slot.many ? lexer->lexeme(slot.key, slot.spelling, false, seen) : links[id].keys[index];
            add_text(position, key,
                     moved(position, slot.many ? Position::Capture : Position::AfterKey, position.progress, index));
        }
    } else if (position.phase == Position::AfterKey) {
        add_text(position, colon, moved(position, Position::BeforeValue, position.progress, position.slot));
    } else {
        const std::vector<Variant> &variants = rule.slots[position.slot].variants;
        for (Id variant = 0; variant < variants.size(); variant++) {
            if (!can_follow(id, state, position.slot, variant)) continue;
            const Id progress = progresses.intern(state.after(position.slot, variant).data);
            add_symbol(position, variants[variant].value, moved(position, Position::AfterValue, progress));
        }
    }
}

}  // namespace localgen

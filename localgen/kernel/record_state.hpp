// How far a record has got, and the search for a cheapest way to finish it.
#pragma once

#include "positions.hpp"

namespace localgen {

// One flat array, so that it can be interned as it is.
struct Positions::RecordState {
    enum Field : Id { Count, Seen, Unseen, FIELDS };

    RecordState(const Rule &rule, const Link &link)
        : rule(rule), link(link), settled_at(FIELDS + Id(link.capacities.size())),
          marked_at(settled_at + (link.single_keys + 31) / 32), data(marked_at + (rule.clauses + 31) / 32) {}
    RecordState(const Rule &rule, const Link &link, Span stored) : RecordState(rule, link) {
        data.assign(stored.begin(), stored.end());
    }

    bool marked(Id clause) const { return bit(marked_at, clause); }
    bool settled(Id slot) const { return bit(settled_at, slot); }
    Id room(Id slot) const {
        if (rule.slots[slot].spare && !link.spares) return 0;
        if (slot < link.single_keys) return !settled(slot) && link.keys[slot].state != DEAD;
        const Id capacity = link.capacities[slot - link.single_keys];
        return capacity == UNBOUNDED ? capacity : capacity - data[FIELDS + slot - link.single_keys];
    }

    void leave_out(Id slot) {
        set(settled_at, slot);
        for (Id clause : rule.slots[slot].absence_marks) set(marked_at, clause);
    }

    void put(Id slot, Id variant) {
        data[Count]++;
        if (slot < link.single_keys)
            set(settled_at, slot);
        else if (link.capacities[slot - link.single_keys] != UNBOUNDED)
            data[FIELDS + slot - link.single_keys]++;
        for (Id clause : rule.slots[slot].variants[variant].marks) set(marked_at, clause);
    }

    // The state after a member has been written.
    RecordState after(Id slot, Id variant) const {
        RecordState next = *this;
        for (Id earlier = 0; rule.ordered && earlier < std::min(slot, link.single_keys); earlier++)
            if (!settled(earlier)) next.leave_out(earlier);
        next.put(slot, variant);
        if (rule.most == UNBOUNDED) next.data[Count] = std::min(next.data[Count], rule.least);
        return next;
    }

    // Whether the record may close here.
    bool complete() const {
        RecordState closed = *this;
        for (Id slot = 0; slot < link.single_keys; slot++) {
            if (settled(slot)) continue;
            if (rule.slots[slot].required) return false;
            closed.leave_out(slot);
        }
        for (Id clause = 0; clause < rule.clauses; clause++)
            if (!closed.marked(clause)) return false;
        return data[Count] >= rule.least;
    }

    const Rule &rule;
    const Link &link;
    const Id settled_at, marked_at;
    Ids data;

  private:
    bool bit(Id at, Id index) const { return data[at + index / 32] >> index % 32 & 1; }
    void set(Id at, Id index) { data[at + index / 32] |= Id(1) << index % 32; }
};

// Branches on the clause with the fewest ways left. Whether a way exists is exact; once one is found,
// only a little more effort goes into a cheaper one.
struct Positions::RecordSolver {
    static constexpr int EXTRA_BRANCHES = 200;

    RecordSolver(Positions &owner, int effort)
        : owner(owner), effort(effort),
          overhead(plus(owner.span(owner.punctuation(Rule::Record, 0).comma), owner.span(owner.colon))) {}

    Size solve(const RecordState &state) {
        search(state, 0);
        return best;
    }

  private:
    Size cost(const RecordState &state, Id slot, Id variant) const {
        const Size value = owner.length(state.rule.slots[slot].variants[variant].value);
        return plus(plus(overhead, owner.span(state.link.keys[slot])), value);
    }

    Size cheapest(const RecordState &state, Id slot) const {
        Size result = NEVER;
        for (Id i = 0; state.room(slot) && i < state.rule.slots[slot].variants.size(); i++)
            result = std::min(result, cost(state, slot, i));
        return result;
    }

    bool possible(const RecordState &state, const Literal &literal) const {
        if (literal.variant == NONE) return !state.settled(literal.slot) && !state.rule.slots[literal.slot].required;
        return state.room(literal.slot) && cost(state, literal.slot, literal.variant) != NEVER;
    }

    // The cost of `missing` more members, of any kind.
    Size padding(const RecordState &state, Size missing) const {
        std::vector<std::pair<Size, Id>> offers;
        for (Id slot = 0; slot < state.rule.slots.size(); slot++)
            if (!state.rule.slots[slot].required) offers.push_back({cheapest(state, slot), state.room(slot)});
        std::sort(offers.begin(), offers.end());
        Size total = 0;
        for (const auto &[price, room] : offers) {
            const Size taken = std::min<Size>(missing, room);
            total = plus(total, times(price, taken));
            missing -= taken;
        }
        return missing ? NEVER : total;
    }

    void search(const RecordState &state, Size spent) {
        if (best != NEVER && effort-- <= 0) return;
        const Rule &rule = state.rule;
        spend(4 + rule.slots.size() / 4 + rule.clauses);
        Size total = spent, members = state.data[RecordState::Count];
        for (Id slot = 0; slot < state.link.single_keys; slot++)
            if (rule.slots[slot].required && !state.settled(slot))
                total = plus(total, cheapest(state, slot)), members++;
        if (std::max<Size>(members, rule.least) > rule.most) return;
        const bool short_of_members = members < rule.least;
        if (short_of_members) total = plus(total, padding(state, rule.least - members));
        if (total >= best) return;

        Id tightest = NONE, fewest = NONE;
        for (Id clause = 0; clause < rule.clauses; clause++) {
            if (state.marked(clause)) continue;
            Id ways = 0;
            bool by_default = false;  // Keys that nothing asks for are left out, unless members are lacking.
            for (const Literal &literal : state.link.clauses[clause])
                if (possible(state, literal)) ways++, by_default |= literal.variant == NONE;
            if (ways < fewest && (short_of_members || !by_default)) tightest = clause, fewest = ways;
        }
        if (tightest == NONE) {
            best = total;
            return;
        }
        std::vector<std::tuple<Size, Id, Id>> ways;
        for (const Literal &literal : state.link.clauses[tightest])
            if (possible(state, literal))
                ways.push_back({literal.variant == NONE ? 0 : cost(state, literal.slot, literal.variant), literal.slot,
                                literal.variant});
        std::sort(ways.begin(), ways.end());
        for (const auto &[price, slot, variant] : ways) {
            RecordState next = state;
            variant == NONE ? next.leave_out(slot) : next.put(slot, variant);
            if (dead_ends.find(tried.intern(next.data), 0) != NONE) continue;
            search(next, plus(spent, price));
            if (best == NEVER) dead_ends.insert(tried.intern(next.data), 0);
        }
    }

    Positions &owner;
    int effort;
    const Size overhead;
    Size best = NEVER;
    Interner tried;
    PairMap dead_ends;
};

}  // namespace localgen
